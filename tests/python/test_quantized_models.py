"""Pretrained models, quantized by ONNX Runtime's tools and by the option `weights`."""

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download

import pumice
from quantizers import METHODS, assert_agrees_with_onnxruntime, quantize
from test_models import Comparison, picture, sentences
from test_published import export, gpt2

pytestmark = pytest.mark.slow


def minilm():
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


@pytest.mark.parametrize("method", METHODS)
def test_minilm(method, tmp_path):
    feeds = sentences(2, 8)
    assert_agrees_with_onnxruntime(quantize(onnx.load(minilm()), feeds, method, tmp_path), feeds)


def test_minilm_after_the_transformer_optimizer(tmp_path):
    from onnxruntime.transformers.optimizer import optimize_model

    fused = optimize_model(minilm(), num_heads=12, hidden_size=384, opt_level=0).model
    operators = {node.op_type for node in fused.graph.node}
    assert {"Attention", "BiasGelu", "SkipLayerNormalization"} <= operators
    onnx.save(fused, tmp_path / "fused.onnx")
    Comparison(tmp_path / "fused.onnx", "model").check(sentences(2, 8))


@pytest.fixture(scope="module")
def small_resnet50(tmp_path_factory):
    """For a quarter of the usual width. Its head is a MatMul, the one thing that 4 bits take."""
    import timm
    import torch

    net = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    net.fc = torch.nn.Sequential(torch.nn.Unflatten(1, (1, -1)), net.fc)
    image = picture()[..., :56, :56].copy()
    path = tmp_path_factory.mktemp("resnet50") / "model.onnx"
    torch.onnx.export(net, (torch.from_numpy(image),), path, input_names=["image"], dynamo=False)
    return onnx.load(path), {"image": image}


@pytest.mark.parametrize("method", METHODS)
def test_resnet50(small_resnet50, method, tmp_path):
    model, feeds = small_resnet50
    assert_agrees_with_onnxruntime(quantize(model, feeds, method, tmp_path), feeds)


TEXT = (
    "Pumice is a rock that forms when a volcano throws out lava that is full of gas. The pressure "
    "falls so quickly that bubbles grow in the melt, much as they do when a bottle of soda is "
    "opened, and the foam cools into glass before they can escape. The stone is often light enough "
    "to float, and after a large eruption at sea, rafts of it may drift for years. The Romans put "
    "it in the concrete of their domes to save weight. Today it is used in building blocks, in "
    "polishes and soaps, and by gardeners, who add it to soil so that water drains away from the "
    "roots."
)


def test_gpt2s_perplexity(tmp_path):
    from transformers import AutoTokenizer

    ids = np.array([AutoTokenizer.from_pretrained("openai-community/gpt2").encode(TEXT)])
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    export(gpt2(), feeds, ["logits"], tmp_path / "gpt2.onnx")

    def measure(weights):
        session = pumice.Session(tmp_path / "gpt2.onnx", weights=weights)
        logits = session.run(None, feeds)[0][0, :-1].astype(np.float64)
        losses = np.logaddexp.reduce(logits, 1) - logits[np.arange(len(logits)), ids[0, 1:]]
        result = np.exp(losses.mean()), session.explain()["weight_bytes"]
        print(f"{weights}: perplexity {result[0]:.3f} on {ids.size} tokens, {result[1]} bytes")
        return result

    (exact, _), (int8, int8_bytes), (int4, int4_bytes) = map(measure, ["model", "int8", "int4"])
    assert int8 <= 1.01 * exact
    assert int8 < int4 <= 1.5 * exact
    fp32_bytes = 4 * gpt2().num_parameters()
    assert int8_bytes <= 0.28 * fp32_bytes
    assert int4_bytes <= 0.16 * fp32_bytes
