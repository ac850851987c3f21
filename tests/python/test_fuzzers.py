"""A moment of each fuzzer. docs/fuzzing.md says how to run them in earnest."""

import subprocess

import pytest

import fuzz_seeds

RUNS = 10_000


@pytest.mark.parametrize("parser", fuzz_seeds.SEEDS)
def test_damaged_input_is_read_or_refused(parser, tmp_path):
    fuzz_seeds.write(parser, tmp_path)
    command = [f"fuzz_{parser}", f"-runs={RUNS}", tmp_path]
    result = subprocess.run(command, capture_output=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    assert f"Done {RUNS} runs".encode() in result.stderr
