"""The examples that download pretrained models."""

import importlib
import itertools
from pathlib import Path

import pytest

import pumice

pytestmark = pytest.mark.slow


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module


def test_greedy_decoding_gives_the_tokens_of_pytorch(example):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    text = example("generate_text")
    prompt = AutoTokenizer.from_pretrained(text.MODEL).encode(text.CHAT.format("What is lava?"))
    session = pumice.Session(text.model_file(), state={"present.*": "past.*"})
    tokens = list(itertools.islice(text.generate(session, prompt), 64))
    # Each token must be PyTorch's choice after those before it.
    judge = AutoModelForCausalLM.from_pretrained(text.MODEL, dtype=torch.float32)
    with torch.no_grad():
        logits = judge(torch.tensor([prompt + tokens[:-1]])).logits
    assert logits[0, -64:].argmax(-1).tolist() == tokens


def test_whisper_hears_what_piper_says(example, tmp_path):
    example("speak").speak("This stone can float.", tmp_path / "speech.wav")
    whisper = example("transcribe")
    heard = whisper.transcribe(whisper.read_sound(tmp_path / "speech.wav"))
    assert heard.lower().rstrip(".!") == "this stone can float"
