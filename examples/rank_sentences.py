"""Ranks sentences by how well they answer a question, with the pretrained MiniLM."""

import argparse
import sys
import time
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

import pumice

MODEL = "Xenova/all-MiniLM-L6-v2"
QUESTION = "Which rock can float on water?"
SENTENCES = [
    "The train to Lisbon leaves at nine.",
    "Granite is a hard stone, often used for kitchen counters.",
    "Pumice is a volcanic stone so full of air that it does not sink.",
    "Ducks spend most of the day on the pond.",
    "The band played rock music all night.",
]


def download(name: str) -> str:
    cached = try_to_load_from_cache(MODEL, name)
    if isinstance(cached, str):
        return cached
    print(f"Downloading {name} of {MODEL}", file=sys.stderr)
    try:
        return str(hf_hub_download(MODEL, name))
    except OSError as error:
        sys.exit(f"cannot download {name}: {error}")


def tokenize(texts: list[str]) -> dict[str, NDArray[np.int64]]:
    tokenizer = Tokenizer.from_file(download("tokenizer.json"))
    tokenizer.enable_padding()  # To the longest text.
    encodings = tokenizer.encode_batch(texts)
    return {
        "input_ids": np.array([e.ids for e in encodings], np.int64),
        "attention_mask": np.array([e.attention_mask for e in encodings], np.int64),
        "token_type_ids": np.array([e.type_ids for e in encodings], np.int64),
    }


def embed(session: pumice.Session, tokens: dict[str, NDArray[np.int64]]) -> NDArray[Any]:
    """A unit vector for each text: the direction of the sum of its tokens' vectors."""
    (vectors,) = session.run(["last_hidden_state"], tokens)
    sums = (vectors * tokens["attention_mask"][..., None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def rank(question: str, sentences: list[str]) -> None:
    model, tokens = download("onnx/model.onnx"), tokenize([question, *sentences])
    start = time.perf_counter()
    session = pumice.Session(model)
    embed(session, tokens)  # The first run compiles the kernels.
    compiled = time.perf_counter()
    embeddings = embed(session, tokens)
    finished = time.perf_counter()

    print(f"\n{question}\n")
    for score, text in sorted(zip(embeddings[1:] @ embeddings[0], sentences, strict=True))[::-1]:
        print(f"  {score:5.2f}  {text}")
    is_software = session.device.kind == "software"
    print(f"\nmodel   {MODEL}")
    print(f"device  {session.device}{', a software driver on the CPU' if is_software else ''}")
    print(f"time    {(finished - compiled) * 1e3:.1f} ms a run, ", end="")
    print(f"after {compiled - start:.1f} s to load, compile and run once")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default=QUESTION)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    arguments = parser.parse_args()
    try:
        rank(arguments.question, arguments.sentences)
    except pumice.Error as error:
        sys.exit(f"pumice: {error}")


if __name__ == "__main__":
    main()
