"""Random models agree fused, unfused and on the reference. random_suite.py runs any number."""

import numpy as np
import onnx
import pytest

from command import pumice_json
from random_graphs import RandomGraph
from random_suite import Case


@pytest.mark.parametrize(
    "seed", [*range(100, 104), *(pytest.param(s, marks=pytest.mark.slow) for s in range(104, 200))]
)
def test_fused_and_unfused_agree_with_the_reference(seed):
    assert list(Case.of(seed).differences()) == []


@pytest.mark.parametrize("after_product", [False, True])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in range(1, 60))]
)
def test_a_chain_of_maps_and_views_is_one_dispatch(seed, after_product):
    g = RandomGraph(seed)
    session = g.check([g.chain(5, after_product=after_product)])
    assert session.explain()["dispatches"] == 1


def test_a_written_case_is_one_that_check_can_pass_and_fail(tmp_path):
    for seed in (3, 4):
        Case.of(seed, steps=2).write(tmp_path / str(seed))
    expected = tmp_path / "4" / "test_data_set_2" / "output_0.pb"
    wrong = onnx.numpy_helper.to_array(onnx.load_tensor(expected)) + np.float32(0.01)
    onnx.save_tensor(onnx.numpy_helper.from_array(wrong), expected)
    report = pumice_json("check", tmp_path, "--device", "cpu", status=1)
    assert [model["result"] for model in report["models"]] == ["pass", "differs"]
