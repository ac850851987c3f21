"""Speaks a text with a pretrained Piper voice, into a WAV file."""

import argparse
import json
import sys
import wave
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper.phonemize_espeak import EspeakPhonemizer

import pumice

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def speak(text: str, path: Path) -> None:
    config = json.loads(Path(hf_hub_download(REPOSITORY, f"{VOICE}.json")).read_text("utf-8"))
    ids, rate = config["phoneme_id_map"], config["audio"]["sample_rate"]
    scales = [config["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
    session = pumice.Session(hf_hub_download(REPOSITORY, VOICE))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for sentence in EspeakPhonemizer().phonemize(config["espeak"]["voice"], text):
            # A start, an end, and a pad after each phoneme.
            symbols = [s for phoneme in ["^", *sentence] if phoneme in ids for s in (phoneme, "_")]
            numbers = [ids[symbol][0] for symbol in [*symbols, "$"]]
            (samples,) = session.run(
                None, {"input": [numbers], "input_lengths": [len(numbers)], "scales": scales}
            )
            file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
        print(f"{path}: {file.getnframes() / rate:.1f} s of speech, made on {session.device}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    try:
        speak(arguments.text, arguments.file)
    except (pumice.Error, OSError) as error:
        sys.exit(f"speak: {error}")


if __name__ == "__main__":
    main()
