"""ONNX's own test of each operator, built call by call."""

import re

import numpy as np
import onnx
import pytest
from onnx.backend.test.runner import Runner

import pumice
from expected_failures import EVERYWHERE, ON_CPU
from test_onnx_backend import CASES, PLAIN, as_arrays, data_sets, model_of

FAILING = {name for names in (EVERYWHERE | ON_CPU).values() for name in names}
SCHEMAS = {s.name: s for s in onnx.defs.get_all_schemas() if not s.domain and not s.deprecated}
# Their inputs or attributes are not arrays and numbers. test_builder.py has those with bodies.
WITHOUT_CASE = ("If", "Loop", "Scan", "Sequence", "Optional", "String", "Regex", "Image")


def attribute_of(proto):
    value = onnx.helper.get_attribute_value(proto)
    if proto.type == proto.TENSOR:
        return onnx.numpy_helper.to_array(value)
    if proto.type == proto.STRINGS:
        return [text.decode() for text in value]
    return value.decode() if isinstance(value, bytes) else value


def is_in_newest_form(model):
    """Whether it is one node, which the builder's operator of that name can stand for."""
    if len(model.graph.node) != 1 or model.graph.initializer:
        return False
    op_type = model.graph.node[0].op_type
    if op_type not in SCHEMAS or op_type.startswith(WITHOUT_CASE):
        return False
    return model.opset_import[0].version >= SCHEMAS[op_type].since_version


NAMES = [n for n in PLAIN if n not in FAILING and is_in_newest_form(model_of(CASES[n]))]


def check(case, *, constants):
    """The inputs after the first are constants, or else all are fed."""
    model = model_of(case)
    (node,) = model.graph.node
    inputs, expected = (as_arrays(arrays) for arrays in data_sets(case)[0])
    feeds = {port.name: np.asarray(x) for port, x in zip(model.graph.input, inputs, strict=True)}
    fixed = {name: feeds.pop(name) for name in list(feeds)[1:] if constants}
    g = pumice.Graph()
    values = {name: g.input(name, x.dtype, x.shape) for name, x in feeds.items()} | fixed
    results = g.op(
        node.op_type,
        *(values.get(name) for name in node.input),
        outputs=len(node.output),
        **{proto.name: attribute_of(proto) for proto in node.attribute},
    )
    named = dict(zip(node.output, results if len(node.output) > 1 else [results], strict=True))
    for port, want in zip(model.graph.output, map(np.asarray, expected), strict=True):
        value = named[port.name]
        assert value.dtype == want.dtype.name
        assert all(a in (b, None) for a, b in zip(value.shape, want.shape, strict=True))
        g.output(port.name, value)
    outputs = pumice.Session(g, device="cpu").run(None, feeds)
    Runner.assert_similar_outputs(expected, outputs, case.rtol, case.atol)


@pytest.mark.parametrize("name", NAMES)
def test_the_type_is_known_at_the_call_and_the_result_is_right(name):
    check(CASES[name], constants=True)
    try:
        check(CASES[name], constants=False)
    except pumice.ModelError as error:
        # The sizes that these are given must fit their data exactly, which no guess does.
        if not re.match("(Col2Im|Unpack).*with made-up elements", str(error)):
            raise


@pytest.mark.parametrize("schema", SCHEMAS.values(), ids=SCHEMAS)
def test_the_builder_knows_each_operator_that_a_file_may_use(schema):
    node = onnx.helper.make_node(schema.name, [], ["y"])
    graph = onnx.helper.make_graph([node], "g", [], [onnx.helper.make_empty_tensor_value_info("y")])
    with pytest.raises(pumice.Error) as refusal:
        pumice.Graph().op(schema.name, unheard_of=1)
    try:
        pumice.Session(onnx.helper.make_model(graph), device="cpu")
    except pumice.Error as error:
        if "operators that are not supported" in str(error):
            assert "there is no operator" in str(refusal.value)
            return
    listed = str(refusal.value).partition("it has [")[2].partition("]")[0].split(", ")
    never_tensors = {"type", "sparse_value", "value_string", "value_strings"}
    assert "no attribute 'unheard_of'" in str(refusal.value)
    assert set(schema.attributes) - never_tensors <= set(listed)
