"""Corners of ONNX's operator texts, and the few places where pumice departs from them."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

import pumice
from single_node import assert_close, make_model, normal, on_onnxruntime, on_pumice

DEVICES = pytest.mark.parametrize("device", ["cpu", None])
FIRST = np.iinfo(np.int64).min


def floats(*values):
    return np.float32(values)


@DEVICES
@pytest.mark.parametrize("training", [0, 1])
def test_batch_normalization_takes_a_vector_as_one_channel(training, device):
    x = floats(1, 2, 6)
    parameters = [floats(2), floats(1), floats(4), floats(9)]
    attributes = {"training_mode": training, "outputs": 1 + 2 * training, "epsilon": 0.0}
    y, *_ = on_pumice(
        *make_model("BatchNormalization", [x], parameters, **attributes), device=device
    )
    mean, deviation = (x.mean(), x.std()) if training else (4, 3)
    assert_close([y], [(x - mean) / deviation * 2 + 1])


def test_an_empty_axis_stays_empty_when_it_is_reversed():
    (y,) = on_pumice(*make_model("Slice", [normal(2, 0)], [[-1], [FIRST], [1], [-1]]))
    assert y.shape == (2, 0)


@DEVICES
def test_shrink_keeps_every_digit_of_an_integer(device):
    x = np.int32([2**24 + 3, -(2**30) - 1, 1])
    (y,) = on_pumice(*make_model("Shrink", [x], bias=2.0, lambd=1.5), device=device)
    assert y.tolist() == [2**24 + 1, -(2**30) + 1, 0]


@pytest.mark.parametrize(
    ("index", "opset", "expected"),
    [
        (np.int32(-1), 11, [0, 0, 1]),
        (np.int32(-1), 9, [0, 0, 0]),
        (np.uint64(2**64 - 1), 11, [0] * 3),
    ],
)
def test_one_hot_counts_back_only_by_negative_indices_and_from_opset_11(index, opset, expected):
    (y,) = on_pumice(*make_model("OneHot", [index], [3, floats(0, 1)], opset=opset))
    assert y.tolist() == expected


def test_the_mask_of_an_old_dropout_has_the_type_of_its_input():
    _, mask = on_pumice(*make_model("Dropout", [normal(3)], opset=9, outputs=2))
    assert_close([mask], [floats(1, 1, 1)])


def test_layer_normalization_gives_its_statistics_in_the_stash_type():
    attributes = {"outputs": 3, "stash_type": TensorProto.BFLOAT16}
    case = make_model("LayerNormalization", [floats(1, 5)], [floats(1, 1)], **attributes)
    _, mean, scale = on_pumice(*case)
    assert (mean.dtype, scale.dtype) == (ml_dtypes.bfloat16, ml_dtypes.bfloat16)
    assert (mean.item(), scale.item()) == (3, 0.5)


@DEVICES
@pytest.mark.parametrize(("operator", "test"), [("IsInf", np.isinf), ("IsNaN", np.isnan)])
def test_every_8_bit_float_can_be_tested(operator, test, device):
    x = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e5m2)
    (y,) = on_pumice(*make_model(operator, [x]), device=device)
    np.testing.assert_array_equal(y, test(x.astype(np.float32)))


@pytest.mark.parametrize(("mode", "expected"), [("TFIDF", [200, 0, 10]), ("IDF", [100, 0, 10])])
def test_weights_belong_to_the_n_grams_of_the_pool(mode, expected):
    attributes = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "mode": mode}
    pool = {"pool_int64s": [1, 2], "ngram_counts": [0], "ngram_indexes": [2, 0]}
    tokens = np.int32([1, 2, 2])
    case = make_model("TfIdfVectorizer", [tokens], weights=[10.0, 100.0], **attributes, **pool)
    assert on_pumice(*case)[0].tolist() == expected


def test_a_recurrent_threshold_lets_its_own_value_through():
    one = np.ones((1, 1, 1), np.float32)
    case = make_model("RNN", [one], [one, one], activations=["ThresholdedRelu"])
    assert on_pumice(*case)[0].item() == 1


def test_an_ignored_index_that_no_label_can_hold_ignores_none():
    inputs = [floats([-2, -3]), np.int32([0])]
    case = make_model("NegativeLogLikelihoodLoss", inputs, ignore_index=2**32)
    assert on_pumice(*case)[0].item() == 2


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
@pytest.mark.parametrize("is_initializer", [False, True])
def test_sparse_constants(indices, is_initializer):
    values = numpy_helper.from_array(floats(7, 8), "x1")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    model, feeds = make_model("Add", [floats(1)], [floats(0)])
    del model.graph.initializer[:]
    if is_initializer:
        model.graph.sparse_initializer.append(sparse)
    else:
        model.graph.node.append(helper.make_node("Constant", [], ["x1"], sparse_value=sparse))
    assert on_pumice(model, feeds)[0].tolist() == [[1, 8, 1], [1, 1, 9]]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (make_model("Add", [normal(2)] * 3), "has 3 inputs, but takes at most 2"),
        (make_model("Split", [normal(6)], outputs=2, num_outputs=3), "num_outputs is 3"),
    ],
)
def test_what_a_text_forbids_is_not_passed_over(case, cause):
    with pytest.raises(pumice.ModelError, match=cause):
        on_pumice(*case, device="cpu")


# The departures that docs/operators.md lists.

STOPS_AT_ONCE = """
<ir_version: 9, opset_import: ["": 17]>
g (float x) => (float y) <int64 n = {3}> {
  y = Loop(n, "", x)<body = b (int64 i, bool c, float s) => (bool d, float t) {
    d = Constant<value = bool {0}>()
    t = Add(s, s)
  }>
}"""
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
CELL = [normal(2, 1, 1) + 4, np.ones((1, 4, 1), np.float32), np.ones((1, 4, 1), np.float32)]
BOX = [floats([[0, 0, 1, 1]]), floats([[0.5]])]

AS_IN_ONNXRUNTIME = {
    "Loop": (parser.parse_model(STOPS_AT_ONCE), {"x": np.ones((), np.float32)}),
    "LSTM": make_model("LSTM", CELL, clip=0.5, hidden_size=1, activations=["Relu"] * 3),
    "NonMaxSuppression": make_model("NonMaxSuppression", BOX, [[3], floats(0.5), floats(0.5)]),
    "Resize": make_model(
        "Resize", [normal(2, 8)], [floats(0, 0.25, 1, 0.75), floats(1, 2)], **CROP
    ),
}


@pytest.mark.parametrize("operator", AS_IN_ONNXRUNTIME)
def test_departures_that_follow_onnxruntime(operator):
    case = AS_IN_ONNXRUNTIME[operator]
    assert_close(on_pumice(*case, device="cpu"), on_onnxruntime(*case))


def test_clip_without_a_bound_lets_infinity_through():
    (y,) = on_pumice(*make_model("Clip", [floats(np.inf, -np.inf)], [np.float32(0)]))
    assert y.tolist() == [np.inf, 0]


def test_a_window_larger_than_its_input_is_an_error():
    with pytest.raises(pumice.ModelError, match="larger than the padded input"):
        on_pumice(*make_model("MaxPool", [normal(1, 1, 2)], kernel_shape=[3]), device="cpu")
