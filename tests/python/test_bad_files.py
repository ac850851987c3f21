"""Damaged or mistaken models get exit status 2 and a message that names the cause."""

import io
import json
import os
import struct
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import pumice, refusal
from pumice import ModelError, Session

WEIGHTS = np.arange(256, dtype=np.float32).reshape(4, 64) / 256
SCRATCH = "scratch.bin"  # well-formed weights outside the model's folder, which it must not read
CASES = []


def case(cause):
    """Register a function that takes the case's folder and returns the file's bytes."""

    def register(build):
        CASES.append(pytest.param(build, cause, id=build.__name__))
        return build

    return register


def value(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def node(op_type, inputs, output="y", **attributes):
    return helper.make_node(op_type, inputs, [output], f"make_{output}", **attributes)


def model(nodes, initializers=(), x=(1, 4), y=(1, 4), opsets=(("", 17),), functions=()):
    graph = helper.make_graph(nodes, "g", [value("x", x)], [value("y", y)], initializers)
    imports = [helper.make_opsetid(*opset) for opset in opsets]
    proto = helper.make_model(graph, opset_imports=imports, ir_version=8, functions=functions)
    return proto.SerializeToString()


def integers(name, *values):
    return numpy_helper.from_array(np.int64(values), name)


def dense(weight):
    return model([node("MatMul", ["x", "w"])], [weight], y=(1, 64))


def raw_weight(dims, data):
    return TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=data)


def external_weight(location):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape)
    weight.data_location = TensorProto.EXTERNAL
    for key, entry in {
        "location": location,
        "offset": 0,
        "length": WEIGHTS.nbytes,
    }.items():
        weight.external_data.add(key=key, value=str(entry))
    return weight


def field(number, payload):
    """Encode a length-delimited protobuf field (field numbers below 16)."""
    size, head = len(payload), bytearray([number << 3 | 2])
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(head) + bytes([size]) + payload


# Files that are not a whole ONNX model


@case("truncated")
def half_downloaded(_folder):
    data = dense(numpy_helper.from_array(WEIGHTS, "w"))
    return data[: len(data) // 2]


@case("empty")
def zero_length_file(_folder):
    return b""


@case("lfs")
def large_file_stub(_folder):
    version = "version https://git-lfs.github.com/spec/v1"
    return f"{version}\noid sha256:{'0123456789abcdef' * 4}\nsize 102400000\n".encode()


@case("web page")
def saved_error_page(_folder):
    return b"<!DOCTYPE html>\n<html><body><h1>404 Not Found</h1></body></html>\n"


@case("safetensors")
def renamed_weights_file(_folder):
    entry = {
        "dtype": "F32",
        "shape": WEIGHTS.shape,
        "data_offsets": [0, WEIGHTS.nbytes],
    }
    header = json.dumps({"w": entry}).encode()
    header += b" " * (-len(header) % 8)
    return struct.pack("<Q", len(header)) + header + WEIGHTS.tobytes()


@case("zip")
def renamed_checkpoint(_folder):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("checkpoint/data/0"), WEIGHTS.tobytes())
    return buffer.getvalue()


# External data


@case("weights.bin")
def side_file_not_copied(_folder):
    return dense(external_weight("weights.bin"))


@case("weights.bin")
def side_file_half_copied(folder):
    (folder / "weights.bin").write_bytes(WEIGHTS.tobytes()[:300])
    return dense(external_weight("weights.bin"))


@case("outside")
def side_file_in_parent_folder(_folder):
    return dense(external_weight(f"../{SCRATCH}"))


@case("outside")
def side_file_by_full_path(folder):
    return dense(external_weight(folder.resolve().parent / SCRATCH))


@case("outside")
def side_file_by_a_way_round(folder):
    (folder / "inner").mkdir()
    return dense(external_weight(f"inner/../../{SCRATCH}"))


@case("null character")
def side_file_whose_name_ends_early(folder):
    (folder / "weights.bin").write_bytes(WEIGHTS.tobytes())
    return dense(external_weight("weights.bin\0.txt"))


@case("not a regular file")
def side_file_that_is_a_pipe(folder):
    os.mkfifo(folder / "weights.bin")
    return dense(external_weight("weights.bin"))


# Broken graphs


@case("cycle")
def nodes_feed_each_other(_folder):
    nodes = [node("Add", ["x", "b"], "a"), node("Relu", ["a"], "b"), node("Neg", ["b"])]
    return model(nodes)


@case("ghost_bias")
def input_never_defined(_folder):
    return model([node("Add", ["x", "ghost_bias"])])


@case("more than once")
def one_name_two_writers(_folder):
    second = helper.make_node("Neg", ["x"], ["y"], "second")
    return model([node("Relu", ["x"]), second])


@case("frobnicate")
def unknown_operator(_folder):
    return model([node("Frobnicate", ["x"])])


@case("com.example.custom")
def unknown_domain(_folder):
    """The operator's name is a standard one, but its domain is not."""
    custom = node("Relu", ["x"], domain="com.example.custom")
    return model([custom], opsets=[("", 17), ("com.example.custom", 1)])


@case("999")
def from_the_future(_folder):
    return model([node("Relu", ["x"])], opsets=[("", 999)])


@case("nest")
def two_hundred_ifs(_folder):
    """Encoded by hand, since the protobuf library refuses this depth itself."""

    def shell(name, nodes):
        graph = helper.make_graph(nodes, name, [], [value(name, (1, 4))])
        return graph.SerializeToString()

    def branch(name, graph):
        attribute = helper.make_attribute(name, helper.make_graph([], "g", [], []))
        attribute.ClearField("g")
        return field(5, attribute.SerializeToString() + field(6, graph))

    inner = shell("leaf", [node("Relu", ["x"], "leaf")])
    for level in reversed(range(200)):
        name, other = f"if{level}" if level else "y", f"else{level}"
        choice = node("If", ["flag"], name).SerializeToString()
        choice += branch("then_branch", inner)
        choice += branch("else_branch", shell(other, [node("Neg", ["x"], other)]))
        inner = field(1, choice) + shell(name, [])
    flag = numpy_helper.from_array(np.array(True), "flag")
    top = helper.make_graph([], "g", [value("x", (1, 4))], [], [flag])
    header = helper.make_model(top, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    header.ClearField("graph")
    return header.SerializeToString() + field(7, inner + top.SerializeToString())


# Impossible tensors and shapes


@case("bytes")
def weight_data_cut_short(_folder):
    return dense(raw_weight(WEIGHTS.shape, WEIGHTS.tobytes()[:100]))


@case("negative")
def weight_axis_below_zero(_folder):
    return dense(raw_weight([4, -64], WEIGHTS.tobytes()))


@case("too large")
def element_count_wraps(_folder):
    """The count wraps to zero in 64 bits, which agrees with the zero bytes given."""
    nodes = [node("ReduceSum", ["w"], "s", keepdims=0), node("Add", ["x", "s"])]
    return model(nodes, [raw_weight([2**32, 2**32], b"")])


@case("memory")
def terabyte_constant(_folder):
    """The four-terabyte tensor is the output, so it cannot be optimized away."""
    shape = [2**20, 2**20]
    dims = numpy_helper.from_array(np.array(shape, np.int64), "dims")
    return model([node("ConstantOfShape", ["dims"])], [dims], y=shape)


@case("channel")
def conv_rgb_weights_on_rgba(_folder):
    weight = numpy_helper.from_array(np.ones((8, 3, 3, 3), np.float32), "w")
    return model([node("Conv", ["x", "w"])], [weight], x=(1, 4, 8, 8), y=(1, 8, 6, 6))


@case("broadcast")
def add_four_to_five(_folder):
    weight = numpy_helper.from_array(np.ones(5, np.float32), "w")
    return model([node("Add", ["x", "w"])], [weight])


@case("another type")
def floats_listed_as_integers(_folder):
    return dense(TensorProto(name="w", data_type=1, dims=[4, 64], int32_data=range(256)))


def sparse_dense(index, shape):
    values, indices = integers("w", 1), integers("", index)
    sparse = helper.make_sparse_tensor(values, indices, shape)
    return model([node("Constant", [], sparse_value=sparse)])


@case("index 4 is out of range")
def sparse_value_beyond_the_end(_folder):
    return sparse_dense(4, [4])


# Beyond the limits of docs/files.md


@case("limit of 1073741824 bytes")
def sparse_terabyte(_folder):
    return sparse_dense(0, [2**40])


@case("too large for any memory")
def empty_input_with_an_endless_axis(_folder):
    return model([node("Concat", ["x", "x"], axis=1)], x=[0, 2**62])


@case("rank 17")
def input_of_too_many_axes(_folder):
    return model([node("Relu", ["x"])], x=[1] * 17)


@case("rank 17")
def weight_of_too_many_axes(_folder):
    return dense(raw_weight([1] * 17, bytes(4)))


@case("rank 60000")
def reshape_to_a_long_list(_folder):
    return model([node("Reshape", ["x", "ones"])], [integers("ones", *[1] * 60000)])


@case("rank 60002")
def unsqueeze_by_a_long_list(_folder):
    return model([node("Unsqueeze", ["x", "axes"])], [integers("axes", *range(60000))])


@case("limit of 65536")
def expand_by_a_computed_list(_folder):
    ones = node("ConstantOfShape", ["count"], "ones", value=integers("", 1))
    return model([ones, node("Expand", ["x", "ones"])], [integers("count", 2**30)])


@case("too many nodes")
def a_million_and_one(_folder):
    nodes = field(1, field(2, b"y")) * 1_000_001
    header = helper.make_model(helper.make_graph([], "g", [], []))
    header.ClearField("graph")
    return header.SerializeToString() + field(7, nodes)


@case("functions expand")
def large_function_called_often(_folder):
    body = [node("Identity", ["x"], doc_string=" " * 2**20)]
    large = helper.make_function("f", "large", ["x"], ["y"], body, [])
    calls = [node("large", ["x"], f"y{i or ''}", domain="f") for i in range(1000)]
    return model(calls, functions=[large])


@case("limit of 256")
def einsum_of_a_crowd(_folder):
    return model([node("Einsum", ["x"] * 257, equation=",".join(["ij"] * 257))])


@case("limit of 256")
def n_gram_as_long_as_a_book(_folder):
    pool = {"pool_int64s": [1], "ngram_counts": [0] * 10000, "ngram_indexes": [0]}
    return model([node("TfIdfVectorizer", ["tokens"], **pool)], [integers("tokens", 1)])


@case("limit of 33554432 table elements")
def many_large_vocabularies(_folder):
    pool = {"pool_int64s": [1], "ngram_counts": [0], "ngram_indexes": [2**23], "mode": "TF"}
    pool |= {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0}
    nodes = [node("TfIdfVectorizer", ["tokens"], f"t{i}", **pool) for i in range(1000)]
    return model([*nodes, node("Sum", [n.output[0] for n in nodes])], [integers("tokens", 1)])


def doubling_calls(leaf, depth):
    """A model that calls `leaf`, which is named f0, 2**depth times."""
    functions = [leaf]
    for k in range(depth):
        body = [node(f"f{k}", ["x"], "t", domain="f"), node(f"f{k}", ["t"], domain="f")]
        functions.append(helper.make_function("f", f"f{k + 1}", ["x"], ["y"], body, []))
    return model([node(f"f{depth}", ["x"], domain="f")], functions=functions)


@case("functions expand")
def function_of_a_crowd_called_often(_folder):
    inputs = ["x", *map(str, range(20000))]
    body = [node("Relu", ["x"])]
    return doubling_calls(helper.make_function("f", "f0", inputs, ["y"], body, []), 12)


@case("functions expand")
def long_attribute_referred_to_often(_folder):
    body = [node("Constant", [], f"y{i or ''}") for i in range(6000)]
    for constant in body:
        constant.attribute.add(name="value_ints", ref_attr_name="v")
    function = helper.make_function("f", "many", [], ["y"], body, [], ["v"])
    return model([node("many", [], domain="f", v=[1] * 200000)], functions=[function])


@case("limit of 1000000 tensors")
def many_long_sequences_at_once(_folder):
    copies = [node("Identity", ["s"], f"s{i}") for i in range(300)]
    lengths = [node("SequenceLength", [f"s{i}"], f"n{i}") for i in range(300)]
    total = node("Sum", [n.output[0] for n in lengths])
    return model([node("SplitToSequence", ["x"], "s"), *copies, *lengths, total], x=[4096])


@case("diagonal")
def einsum_diagonal_of_a_row(_folder):
    return model([node("Einsum", ["x"], equation="ii->i")])


@pytest.mark.parametrize(("build", "cause"), CASES)
def test_the_message_names_the_cause(tmp_path, build, cause):
    (tmp_path / SCRATCH).write_bytes(WEIGHTS.tobytes())
    folder = tmp_path / "case"
    folder.mkdir()
    (folder / "model.onnx").write_bytes(build(folder))
    # The folder's path holds the test's name, which must not count as naming the cause.
    assert cause in refusal("run", folder).replace(str(tmp_path), "").lower()


def test_the_links_of_a_hugging_face_cache_are_followed(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "abc" / "onnx"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    files = {"model.onnx": dense(external_weight("model.data")), "model.data": WEIGHTS.tobytes()}
    for number, (name, contents) in enumerate(files.items()):
        (blobs / str(number)).write_bytes(contents)
        (snapshot / name).symlink_to(f"../../../blobs/{number}")
    np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
    pumice("run", snapshot / "model.onnx", "-i", f"x={tmp_path}/x.npy", "-o", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), [WEIGHTS.sum(0)])


def test_a_long_name_is_cut():
    relu = helper.make_node("Relu", ["x", "x", "missing"], ["y"], "n" * 30000)
    with pytest.raises(ModelError, match=f"'{'n' * 1024}'"):
        Session(model([relu]))
