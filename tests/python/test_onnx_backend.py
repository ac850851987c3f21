"""ONNX's own backend tests, with its own tolerances, on the reference and on the default device."""

import os
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import pumice
import pumice.backend
from expected_failures import EVERYWHERE, ON_CPU

NOT_NUMBERS = {
    onnx.TensorProto.DataType.Value(name)
    for name in ["UNDEFINED", "STRING", "COMPLEX64", "COMPLEX128"]
}

# Recent releases of onnx no longer ship these, so `./dev test` takes them from an older one.
STORED_KINDS = ["pytorch-converted", "pytorch-operator"]
STORED_DATA = os.environ.get("ONNX_BACKEND_DATA")


def load_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [*load_model_tests(kind="node"), *load_model_tests(kind="simple")]
    for kind in STORED_KINDS if STORED_DATA else []:
        cases += load_model_tests(STORED_DATA, kind)
    return {case.name: case for case in sorted(cases, key=lambda case: case.name)}


def model_of(case):
    return case.model or onnx.load(Path(case.model_dir, "model.onnx"))


def data_sets(case):
    def read(folder, kind):
        count = len(list(folder.glob(f"{kind}_*.pb")))
        return [onnx.load_tensor(folder / f"{kind}_{i}.pb") for i in range(count)]

    if case.data_sets is not None:
        return case.data_sets
    folders = Path(case.model_dir).glob("test_data_set_*")
    return [(read(folder, "input"), read(folder, "output")) for folder in folders]


def as_arrays(values):
    return [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values]


def is_plain(model):
    """Whether it takes and gives only tensors of numbers, in the default domain."""
    ports = [*model.graph.input, *model.graph.output]
    return all(port.type.tensor_type.elem_type not in NOT_NUMBERS for port in ports) and not any(
        node.domain for node in model.graph.node
    )


CASES = load_cases()
PLAIN = [name for name, case in CASES.items() if is_plain(model_of(case))]


def parameters(failures):
    reasons = {name: reason for reason, names in failures.items() for name in names}
    for name in PLAIN:
        marks = []
        if name in reasons:
            wrong = (AssertionError, pumice.UnsupportedError)
            marks.append(pytest.mark.xfail(reason=reasons[name], raises=wrong, strict=True))
        yield pytest.param(CASES[name], id=name, marks=marks)


def check(case, device):
    prepared = pumice.backend.prepare(model_of(case), device)
    sets = data_sets(case)
    assert sets
    for inputs, expected in sets:
        outputs = prepared.run(as_arrays(inputs))
        Runner.assert_similar_outputs(as_arrays(expected), outputs, case.rtol, case.atol)


@pytest.mark.parametrize("case", list(parameters(EVERYWHERE | ON_CPU)))
def test_on_the_reference(case):
    check(case, "cpu")


@pytest.mark.parametrize("case", list(parameters(EVERYWHERE)))
def test_on_a_device(case):
    try:
        check(case, "CPU")
    except pumice.UnsupportedError as error:
        if not re.search(r"has no (u?int|float)64 arithmetic", str(error)):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("name", sorted(CASES.keys() - set(PLAIN)))
def test_the_others_are_refused(name):
    with pytest.raises(pumice.UnsupportedError):
        check(CASES[name], "cpu")


@pytest.mark.skipif(not STORED_DATA, reason="ONNX_BACKEND_DATA is not set")
def test_every_suite_is_run():
    assert {CASES[name].kind for name in PLAIN} == {"node", "simple", *STORED_KINDS}


def test_expected_failures_exist():
    listed = {name for names in (EVERYWHERE | ON_CPU).values() for name in names}
    assert listed - set(PLAIN) == set()


def test_run_node_names_its_outputs():
    node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
    outputs = pumice.backend.run_node(node, [np.float32([1, 5]), np.float32(2)])
    assert outputs["y"].tolist() == [1, 2]
    with pytest.raises(pumice.InputError, match=r"expected 2 inputs \(x, most\), got 1"):
        pumice.backend.run_node(node, np.float32([1, 5]))


def test_is_compatible():
    assert pumice.backend.is_compatible(model_of(CASES["test_relu"]))
    assert not pumice.backend.is_compatible(model_of(CASES["test_string_concat"]))
