"""Pretrained models against ONNX Runtime. Their weights have the outliers that random ones lack."""

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import pumice

TOLERANCES = {"model": 1e-4, "fp16": 1e-2}
CLS, SEP, FIRST_WORD, LAST_WORD = 101, 102, 1996, 29611


class Comparison:
    def __init__(self, path, precision):
        self.tolerance = TOLERANCES[precision]
        self.session = pumice.Session(str(path), precision=precision)
        self.judge = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])

    def check(self, feeds):
        """Returns the explanation of the run."""
        (got,), (expected,) = self.session.run(None, feeds), self.judge.run(None, feeds)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        error = np.linalg.norm(got - expected) / np.linalg.norm(expected)
        print(f"{got.shape}: relative L2 error {error:.1e}")
        assert error <= self.tolerance
        explanation = self.session.explain()
        assert explanation["host_nodes"] == []
        return explanation


def sentences(batch, length):
    """Random words between BERT's markers. Each row is padded more than the one before."""
    ids = np.random.default_rng(length).integers(FIRST_WORD, LAST_WORD, (batch, length))
    used = length - np.arange(batch) * length // (2 * batch)
    ids[:, 0] = CLS
    ids[np.arange(batch), used - 1] = SEP
    mask = (np.arange(length) < used[:, None]).astype(np.int64)
    return {"input_ids": ids * mask, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


@pytest.mark.parametrize(
    ("precision", "sizes"),
    [
        ("model", [(2, 7), (2, 5)]),
        pytest.param("model", [(1, 16), (3, 37), (1, 11), (1, 128)], marks=pytest.mark.slow),
        pytest.param("fp16", [(1, 16), (3, 37), (1, 11), (1, 128)], marks=pytest.mark.slow),
    ],
    ids=["small", "fp32", "fp16"],
)
def test_minilm_at_several_sizes_in_one_session(precision, sizes):
    minilm = Comparison(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), precision)
    weight_bytes = [minilm.check(sentences(*size))["weight_bytes"] for size in sizes]
    assert max(weight_bytes) == weight_bytes[0]


@pytest.fixture(scope="module")
def resnet50(tmp_path_factory):
    import timm
    import torch

    net = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    path = tmp_path_factory.mktemp("resnet50") / "model.onnx"
    torch.onnx.export(net, (torch.zeros(1, 3, 224, 224),), path, input_names=["image"])
    return path


def picture():
    """Patches of several sizes, since plain noise excites little in a trained network."""
    rng = np.random.default_rng(0)
    layers = [
        rng.normal(size=(1, 3, 224 // n, 224 // n)).repeat(n, 2).repeat(n, 3)
        for n in (1, 4, 16, 56)
    ]
    return (sum(layers) / 2).astype(np.float32)


@pytest.mark.slow
@pytest.mark.parametrize("precision", TOLERANCES)
def test_resnet50(resnet50, precision):
    Comparison(resnet50, precision).check({"image": picture()})
