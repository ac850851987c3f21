"""Transcribes up to 30 seconds of English from a WAV file, with the pretrained Whisper-tiny.

The first call exports the model to ONNX. What the encoder makes of the sound stays on the device as
Tensors, and the decoder keeps its cache there as state.
"""

# The type checker does not read PyTorch, so to it nn.Module is Any.
# mypy: allow-subclassing-any

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as attention
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import pumice

MODEL = "openai/whisper-tiny"
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
RATE, LAYERS, HEADS, WIDTH, MOST_TOKENS = 16000, 4, 6, 64, 448
PARTS = range(2 * LAYERS)


def heads(x: Tensor) -> Tensor:
    return x.reshape(1, -1, HEADS, WIDTH).transpose(1, 2)


class Part(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.whisper = WhisperForConditionalGeneration.from_pretrained(MODEL).model.eval()


class Encoder(Part):
    """From a spectrogram to the keys and values that each layer of the decoder attends to."""

    def forward(self, features: Tensor) -> list[Tensor]:
        sound = self.whisper.encoder(features).last_hidden_state
        layers = [layer.encoder_attn for layer in self.whisper.decoder.layers]
        return [heads(project(sound)) for a in layers for project in (a.k_proj, a.v_proj)]


class Decoder(Part):
    """One token's step."""

    def forward(self, token: Tensor, sound: list[Tensor], past: list[Tensor]) -> list[Tensor]:
        decoder, present = self.whisper.decoder, []
        x = decoder.embed_tokens(token) + decoder.embed_positions.weight[past[0].shape[2]]
        for i, layer in enumerate(decoder.layers):
            own, normed = layer.self_attn, layer.self_attn_layer_norm(x)
            for before, project in [(past[2 * i], own.k_proj), (past[2 * i + 1], own.v_proj)]:
                present.append(torch.cat([before, heads(project(normed))], 2))
            x = x + self.attend(own, normed, present[-2:])
            normed = layer.encoder_attn_layer_norm(x)
            x = x + self.attend(layer.encoder_attn, normed, sound[2 * i : 2 * i + 2])
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        return [decoder.layer_norm(x) @ decoder.embed_tokens.weight.T, *present]

    @staticmethod
    def attend(layer: Any, x: Tensor, memory: list[Tensor]) -> Tensor:
        return layer.out_proj(attention(heads(layer.q_proj(x)), *memory).transpose(1, 2).flatten(2))


def names(kind: str) -> list[str]:
    return [f"{kind}.{part}" for part in PARTS]


def exported(part: type[Part], example: tuple[Any, ...], **options: Any) -> Path:
    path = Path(cached_assets_path("pumice", MODEL)) / f"{part.__name__}.onnx"
    if not path.exists():
        print(f"Exporting {path}", file=sys.stderr)
        draft = path.with_suffix(".partial")
        torch.onnx.export(part().eval(), example, str(draft), dynamo=False, **options)
        draft.rename(path)
    return path


def model_files() -> tuple[Path, Path]:
    sound, past = ([torch.zeros(1, HEADS, n, WIDTH) for _ in PARTS] for n in (1500, 7))
    encoder = exported(
        Encoder, (torch.zeros(1, 80, 3000),), input_names=["features"], output_names=names("sound")
    )
    decoder = exported(
        Decoder,
        (torch.zeros(1, 1, dtype=torch.long), sound, past),
        input_names=["token", *names("sound"), *names("past")],
        output_names=["logits", *names("present")],
        dynamic_axes={name: {2: "past"} for name in names("past")},
    )
    return encoder, decoder


def read_sound(path: Path) -> NDArray[Any]:
    rate, samples = wavfile.read(path)
    mono = samples.reshape(len(samples), -1).mean(axis=1)
    return np.asarray(resample_poly(mono / max(np.abs(mono).max(), 1e-9), RATE, rate))


def transcribe(samples: NDArray[Any]) -> str:
    processor = WhisperProcessor.from_pretrained(MODEL)
    encoder, decoder = model_files()
    features = processor(samples, sampling_rate=RATE, return_tensors="np").input_features
    outputs = pumice.Session(encoder).run(None, {"features": pumice.Tensor(features)})
    sound = dict(zip(names("sound"), outputs, strict=True))

    session = pumice.Session(decoder, state={"present.*": "past.*"}, state_limit=MOST_TOKENS)
    tokens = processor.tokenizer.convert_tokens_to_ids(PROMPT)
    for position in range(MOST_TOKENS):
        (logits,) = session.run(None, {"token": [[tokens[position]]], **sound})
        if position + 1 == len(tokens):
            tokens.append(int(logits.numpy().argmax()))
        if tokens[-1] == processor.tokenizer.eos_token_id:
            break
    return str(processor.tokenizer.decode(tokens, skip_special_tokens=True)).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    try:
        print(transcribe(read_sound(parser.parse_args().file)))
    except (pumice.Error, OSError, ValueError) as error:
        sys.exit(f"transcribe: {error}")


if __name__ == "__main__":
    main()
