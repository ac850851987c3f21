"""What the command leaves behind when the disk is full, which a limit on files' size imitates."""

import resource
import subprocess

import numpy as np
import pytest

from command import pumice
from small_models import identity


def run_with_room(room, *arguments):
    return subprocess.run(
        ["pumice", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("through_link", [False, True])
def test_an_output_is_replaced_whole_or_not_at_all(tmp_path, through_link):
    model, out = identity(tmp_path, [1000]), tmp_path / "out"
    out.mkdir()
    file = out / ("linked" if through_link else "y.npy")
    file.write_text("before")
    file.chmod(0o600)
    if through_link:
        (out / "y.npy").symlink_to("linked")
    files = sorted(out.iterdir())
    command = ("run", model, "--device", "cpu", "-o", out)

    result = run_with_room(1000, *command)
    assert (result.returncode, "cannot write" in result.stderr) == (2, True)
    assert (file.read_text(), sorted(out.iterdir())) == ("before", files)

    pumice(*command)
    assert (np.load(file).shape, sorted(out.iterdir())) == ((1000,), files)
    assert file.stat().st_mode & 0o777 == 0o600


def test_standard_output_is_written_to_even_if_it_is_a_file(tmp_path):
    with (tmp_path / "log").open("a+") as log:
        command = ["pumice", "explain", identity(tmp_path, [4]), "--dot", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
        log.seek(0)
        assert log.read().count("digraph") == 1
