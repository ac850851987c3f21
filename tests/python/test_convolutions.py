"""Random settings of Conv and ConvTranspose, against ONNX Runtime."""

import numpy as np
import pytest

import pumice
from single_node import assert_close, make_model, normal, on_onnxruntime, on_pumice


def random_case(operator, seed):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, 4))
    groups = int(rng.choice([1, 1, 2, 3]))
    channels, filters = rng.choice([1, 2, 3, 8, 9], 2)
    kernel = rng.integers(1, 5 if rank < 3 else 4, rank)
    strides = rng.integers(1, 5 if rank < 3 else 3, rank)
    padding = str(rng.choice(["NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]))
    # ONNX Runtime takes SAME only with neither dilation nor gaps between the windows.
    is_same = padding.startswith("SAME")
    dilations = rng.integers(1, 2 if is_same else 4, rank)
    strides = np.minimum(strides, kernel) if is_same else strides
    reach = (kernel - 1) * dilations + 1
    size = rng.integers(0, 4, rank) + (reach if operator == "Conv" else 5)
    attributes = {"group": groups, "strides": strides, "dilations": dilations, "auto_pad": padding}
    if padding == "NOTSET":
        attributes["pads"] = rng.integers(0, 3, 2 * rank)

    weights = (groups * filters, channels)
    if operator == "ConvTranspose":
        weights = (groups * channels, filters)
        if not is_same:
            attributes["output_padding"] = rng.integers(0, strides)
        if rng.random() < 0.25:
            attributes.pop("pads", None)
            attributes["output_shape"] = (size - 1) * strides + reach - rng.integers(0, 4, rank)

    values = [normal(rng.integers(1, 3), groups * channels, *size, seed=seed)]
    values.append(normal(*weights, *kernel, seed=seed + 1))
    if rng.random() < 0.5:
        values.append(normal(groups * filters, seed=seed + 2))
    fed = len(values) if rng.random() < 0.3 else 1
    dynamic = [0, *range(2, rank + 2)] if rng.random() < 0.3 else []
    plain = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in attributes.items()}
    return make_model(operator, values[:fed], values[fed:], dynamic=dynamic, **plain)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("seed", range(100))
def test_lowering(operator, seed):
    case = random_case(operator, seed)
    assert_close(on_pumice(*case, device="cpu"), on_onnxruntime(*case), 1e-4)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize(
    "seed", [s if s < 12 else pytest.param(s, marks=pytest.mark.slow) for s in range(60)]
)
def test_kernels(operator, seed):
    case = random_case(operator, seed)
    assert_close(on_pumice(*case), on_onnxruntime(*case), 1e-4)


@pytest.mark.parametrize("dynamic", [[], [2, 3]])
@pytest.mark.parametrize(
    ("kernel", "stride", "pad", "extra"),
    [(2, 2, 0, 0), (4, 2, 1, 0), (3, 2, 1, 1), (3, 2, 1, 0), (3, 2, 0, 0), (5, 3, 0, 0)],
)
def test_conv_transpose_is_one_dispatch(kernel, stride, pad, extra, dynamic):
    constants = [normal(8, 4, kernel, kernel), normal(4)]
    geometry = {"strides": [stride] * 2, "pads": [pad] * 4, "output_padding": [extra] * 2}
    x = normal(1, 8, 5, 5)
    model, feeds = make_model("ConvTranspose", [x], constants, dynamic=dynamic, **geometry)
    session = pumice.Session(model)
    assert_close(session.run(None, feeds), on_onnxruntime(model, feeds), 1e-4)
    assert session.explain()["dispatches"] == 1


def test_conv_transpose_spreads_infinity_no_further_than_its_kernel():
    x = np.float32([[[1, np.inf, 1, 1]]])
    (y,) = on_pumice(*make_model("ConvTranspose", [x], [np.ones((1, 1, 3), "f")], strides=[2]))
    assert y.ravel().tolist() == [1, 1, np.inf, np.inf, np.inf, 1, 2, 1, 1]
