"""Streams the answer of the pretrained SmolLM2, whose KV cache stays on the device.

The first call exports the model to ONNX, which needs PyTorch and transformers.
"""

# The type checker does not read PyTorch, so to it nn.Module is Any.
# mypy: allow-subclassing-any

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path, hf_hub_download
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import pumice

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def export(path: Path) -> None:
    """One step: tokens and the past in, the last token's logits and the longer past out."""
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    class Step(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.lm = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)

        def forward(self, tokens: torch.Tensor, past: list[torch.Tensor]) -> list[torch.Tensor]:
            cache = DynamicCache(config=self.lm.config)
            for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
                layer.keys, layer.values, layer.is_initialized = keys, values, True
                layer.dtype, layer.device = keys.dtype, keys.device
            places = torch.arange(past[0].shape[2] + tokens.shape[1])
            positions = places[past[0].shape[2] :]
            mask = (places <= positions[:, None])[None, None]
            logits = self.lm(tokens, mask, positions[None], cache, logits_to_keep=1).logits
            return [logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))]

    step = Step().eval()
    config = step.lm.config
    parts = range(2 * config.num_hidden_layers)
    past = [torch.zeros(1, config.num_key_value_heads, 7, config.head_dim) for _ in parts]
    torch.onnx.export(
        step,
        (torch.zeros(1, 5, dtype=torch.long), past),
        str(path.with_suffix(".partial")),
        input_names=["tokens", *(f"past.{part}" for part in parts)],
        output_names=["logits", *(f"present.{part}" for part in parts)],
        dynamic_axes={"tokens": {1: "new"}} | {f"past.{part}": {2: "past"} for part in parts},
        dynamo=False,  # Tracing is several times as fast.
        do_constant_folding=False,
    )
    path.with_suffix(".partial").rename(path)


def model_file() -> Path:
    path = Path(cached_assets_path("pumice", MODEL)) / "step.onnx"
    if not path.exists():
        print(f"Exporting {MODEL} to {path}", file=sys.stderr)
        export(path)
    return path


def generate(session: pumice.Session, tokens: list[int]) -> Iterator[int]:
    """The likeliest token, again and again. Each run is given only what is new."""
    while True:
        (logits,) = session.run(["logits"], {"tokens": [tokens]})
        tokens = [int(np.argmax(logits))]
        yield tokens[0]


def answer(session: pumice.Session, question: str, most_tokens: int) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    stream, times = DecodeStream(), []
    for token in generate(session, tokenizer.encode(CHAT.format(question)).ids):
        times.append(time.perf_counter())
        if token == tokenizer.token_to_id("<|im_end|>") or len(times) > most_tokens:
            break
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()
    if len(times) > 1:
        print(
            f"{np.median(np.diff(times)) * 1e3:.2f} ms a token on {session.device}", file=sys.stderr
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="Why does pumice float?")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    parser.add_argument("--precision", default="model", choices=["model", "fp16"])
    parser.add_argument("--weights", default="model", choices=["model", "int8", "int4"])
    arguments = parser.parse_args()
    try:
        session = pumice.Session(
            model_file(),
            state={"present.*": "past.*"},
            precision=arguments.precision,
            weights=arguments.weights,
        )
        answer(session, arguments.question, arguments.tokens)
    except pumice.Error as error:
        sys.exit(f"pumice: {error}")


if __name__ == "__main__":
    main()
