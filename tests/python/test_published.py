"""Published models of many kinds, in fp32, against ONNX Runtime. Inputs are small, for lavapipe."""

import hashlib
import inspect
import os
from importlib.metadata import version

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper

import pumice

pytestmark = pytest.mark.slow

TOLERANCE = 1e-4


def relative_error(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def open_judge(model, options=None):
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def check(model, feeds):
    session = pumice.Session(model)
    results = session.get_outputs(), session.run(None, feeds), open_judge(model).run(None, feeds)
    errors = {port.name: relative_error(*pair) for port, *pair in zip(*results, strict=True)}
    print(", ".join(f"{name}: {error:.1e}" for name, error in errors.items()))
    assert all(error <= TOLERANCE for error in errors.values()), errors
    assert session.explain()["host_nodes"] == []


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


# Models published for PyTorch


def export(net, feeds, outputs, path):
    import torch

    class Positional(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.net = net

        def forward(self, *inputs):
            result = self.net(**dict(zip(feeds, inputs, strict=True)))
            return tuple(result[name] for name in outputs)

    inputs = tuple(map(torch.from_numpy, feeds.values()))
    names = {"input_names": list(feeds), "output_names": outputs}
    # Other workers share the cache, so a file appears whole or not at all.
    draft = path.with_suffix(f".{os.getpid()}")
    torch.onnx.export(Positional().eval(), inputs, draft, dynamo=False, **names)
    draft.replace(path)


@pytest.fixture
def check_export(cache):
    """Exports what `load` returns, unless pytest's cache has it, and checks that."""

    def run(load, feeds, outputs):
        shapes = {name: array.shape for name, array in feeds.items()}
        sources = inspect.getsource(load), inspect.getsource(export)
        recipe = version("torch"), version("transformers"), sources, shapes, outputs
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
        path = cache.mkdir("exports") / f"{load.__name__}-{digest}.onnx"
        if not path.exists():
            export(load(), feeds, outputs, path)
        check(str(path), feeds)

    return run


def gpt2():
    from transformers import GPT2LMHeadModel

    return GPT2LMHeadModel.from_pretrained("openai-community/gpt2", use_cache=False)


def test_gpt2(check_export):
    ids = np.array([[464, 3139, 286, 4881, 318]])  # "The capital of France is"
    check_export(gpt2, {"input_ids": ids, "attention_mask": np.ones_like(ids)}, ["logits"])


def dinov2():
    from transformers import Dinov2Model

    return Dinov2Model.from_pretrained("facebook/dinov2-small")


def test_dinov2_with_positions_resized_to_the_picture(check_export):
    check_export(dinov2, {"pixel_values": noise(1, 3, 56, 70)}, ["last_hidden_state"])


def whisper_encoder():
    from transformers import WhisperModel

    return WhisperModel.from_pretrained("openai/whisper-tiny").encoder


def test_whisper_encoder_on_all_30_seconds(check_export):
    check_export(whisper_encoder, {"input_features": noise(1, 80, 3000) / 2}, ["last_hidden_state"])


def whisper_decoder():
    from transformers import WhisperModel

    return WhisperModel.from_pretrained("openai/whisper-tiny", use_cache=False).decoder


def test_whisper_decoder(check_export):
    prompt = np.array([[50258, 50259, 50359, 50363]])  # start, English, transcribe, no timestamps
    feeds = {
        "input_ids": prompt,
        "attention_mask": np.ones_like(prompt),
        "encoder_hidden_states": noise(1, 50, 384),
    }
    check_export(whisper_decoder, feeds, ["last_hidden_state"])


def detr():
    from transformers import DetrForObjectDetection

    return DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")


def test_detr_on_a_padded_picture(check_export):
    mask = np.ones((1, 64, 96), np.int64)
    mask[..., 64:] = 0
    feeds = {"pixel_values": noise(1, 3, 64, 96), "pixel_mask": mask}
    check_export(detr, feeds, ["logits", "pred_boxes"])


# Models published as ONNX. The length of their speech depends on durations that they predict.


def test_piper():
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    phonemes = np.array([[1, 0, 20, 0, 14, 0, 74, 0, 2]])
    feeds = {
        "input": phonemes,
        "input_lengths": np.array([phonemes.size]),
        "scales": np.array([0, 1, 0], np.float32),  # noise, length, noise of durations
    }
    check(hf_hub_download("rhasspy/piper-voices", voice), feeds)


# Many made-up styles drive the waveform far beyond full scale. This one gives a plausible level.
KOKORO_FEEDS = {
    "input_ids": np.array([[0, 50, 156, 25, 0]]),
    "style": np.random.default_rng(1).normal(size=(1, 256)).astype(np.float32) * 0.2,
    "speed": np.array([2], np.float32),
}

# Kokoro takes the sine of a phase that grows without bound, and then the angles of that sine's
# spectrum, most of whose bins hold only rounding errors. Both steps amplify those errors.
KOKORO_CUTS = [
    "/decoder/decoder/generator/m_source/l_sin_gen/Transpose_3_output_0",
    "/decoder/decoder/generator/STFT_output_0",
]


def kokoro():
    return hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")


def cut(model, names, feeds):
    """Makes outputs of these values, and feeds their readers what ONNX Runtime computes for them.

    Every node still runs, but no error crosses a cut. Returns the new model and its feeds.
    """
    graph = model.graph
    graph.output.extend(helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in names)
    values = open_judge(model.SerializeToString()).run(names, feeds)
    given = {f"{name}.given": value for name, value in zip(names, values, strict=True)}
    for name, value in given.items():
        graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, value.shape))
    for node in graph.node:
        node.input[:] = [f"{name}.given" if name in names else name for name in node.input]
    return model.SerializeToString(), feeds | given


def spectrogram(waveform):
    frames = np.lib.stride_tricks.sliding_window_view(waveform.ravel(), 512)[::128]
    return np.abs(np.fft.rfft(frames * np.hanning(512)))


def with_real_ends(model):
    """Zeroes the imaginary parts of the STFT's first and last bin, as a real signal has them.

    Kokoro takes their angles, so the sign of ONNX Runtime's rounding error there decides between
    pi and -pi, and that alone changes its waveform by 100 %. pumice computes exact zeros.
    """
    mask = np.ones((11, 2), np.float32)
    mask[[0, -1], 1] = 0
    model.graph.initializer.append(onnx.numpy_helper.from_array(mask, "real ends"))
    ((place, stft),) = ((i, n) for i, n in enumerate(model.graph.node) if n.op_type == "STFT")
    masking = helper.make_node("Mul", ["spectrum", "real ends"], stft.output)
    stft.output[0] = "spectrum"
    model.graph.node.insert(place + 1, masking)
    return model.SerializeToString()


def test_kokoro_whole_is_about_as_close_as_onnxruntime_is_to_itself():
    """The published export has no random nodes: the two steps above make all of the spread."""
    plain = onnxruntime.SessionOptions()
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    judged = with_real_ends(onnx.load(kokoro()))
    sessions = open_judge(judged), open_judge(judged, plain), pumice.Session(kokoro())
    optimized, unoptimized, ours = (spectrogram(s.run(None, KOKORO_FEEDS)[0]) for s in sessions)
    spread, error = relative_error(unoptimized, optimized), relative_error(ours, optimized)
    print(f"ONNX Runtime against itself: {spread:.1e}, pumice against it: {error:.1e}")
    assert spread < 0.25  # Silence would be off by 1.
    assert error <= 2 * spread


def test_kokoro_between_its_ill_conditioned_steps():
    check(*cut(onnx.load(kokoro()), KOKORO_CUTS, KOKORO_FEEDS))
