"""The pumice command's archives and pictures, against NumPy and Pillow."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from command import pumice, pumice_json, refusal
from small_models import CPU, floats, identity, run_on_cpu, subtraction

PIXELS = np.random.default_rng(0).integers(0, 256, (10, 14, 3), np.uint8)


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_inputs_by_name(tmp_path, monkeypatch, save, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    save(tmp_path / "in.npz", b=floats(1, 2), a=floats(5, 7).astype(">f4"))
    assert run_on_cpu(subtraction(tmp_path), "-i", tmp_path / "in.npz")[0].tolist() == [4, 5]


def test_an_archive_of_one_array_needs_no_names(tmp_path):
    x = np.arange(100_000, dtype=np.float32)
    np.savez_compressed(tmp_path / "in.npz", x)
    (y,) = run_on_cpu(identity(tmp_path, x.shape), "-i", tmp_path / "in.npz")
    np.testing.assert_array_equal(y, x)


def test_a_name_picks_one_array_of_an_archive(tmp_path):
    model, archive = identity(tmp_path, [1]), tmp_path / "in.npz"
    np.savez(archive, other=floats(1), x=floats(2))
    assert run_on_cpu(model, "-i", f"x={archive}")[0] == 2
    assert "no array 'z'" in refusal("run", model, *CPU, "-i", f"z={archive}")


def test_a_damaged_archive_is_refused(tmp_path):
    model, archive = identity(tmp_path, [2]), tmp_path / "in.npz"
    np.savez_compressed(archive, x=floats(1, 2))
    good = archive.read_bytes()
    directory = good.index(b"PK\1\2")
    # The data, the directory's method, checksum, packed size, name's length and offset, its place.
    for at in [directory - 9, *(directory + i for i in (10, 16, 23, 29, 45)), len(good) - 4]:
        archive.write_bytes(good[:at] + b"\xfe" + good[at + 1 :])
        assert "cannot read" in refusal("run", model, *CPU, "-i", archive)
    archive.write_bytes(good[:-30])
    assert "not a whole ZIP" in refusal("run", model, *CPU, "-i", archive)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [("png", "RGB"), ("png", "RGBA"), ("png", "P"), ("png", "L"), ("JPG", "RGB"), ("jpeg", "L")],
)
def test_a_picture_has_the_pixels_that_pillow_reads(tmp_path, suffix, mode):
    path = tmp_path / f"in.{suffix}"
    Image.fromarray(PIXELS).convert(mode).save(path)
    (y,) = run_on_cpu(identity(tmp_path, ["n", "h", "w", 3], "uint8"), "-i", path)
    np.testing.assert_allclose(y[0], np.asarray(Image.open(path).convert("RGB")), atol=1)


@pytest.mark.parametrize(
    ("shape", "options", "size"),
    [([1, 3, 4, 6], [], (6, 4)), (["n", 3, "h", "w"], ["--resize", "31x17"], (31, 17))],
)
def test_a_picture_is_resized_and_normalised(tmp_path, shape, options, size):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    scaling = ("--mean", "0.1,0.2,0.3", "--std", "0.5")
    (y,) = run_on_cpu(identity(tmp_path, shape), "-i", tmp_path / "in.png", *scaling, *options)
    resized = np.asarray(Image.fromarray(PIXELS).resize(size, Image.Resampling.BILINEAR))
    expected = (resized / 255 - [0.1, 0.2, 0.3]) / 0.5
    np.testing.assert_allclose(y[0], expected.transpose(2, 0, 1), atol=1.01 / 255 / 0.5)


def test_one_channel_is_grey(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    (y,) = run_on_cpu(identity(tmp_path, [1, 1, 10, 14], "uint8"), "-i", tmp_path / "in.png")
    np.testing.assert_allclose(y[0, 0], np.asarray(Image.fromarray(PIXELS).convert("L")), atol=1)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "cause"),
    [
        ([5], "float32", "", "not shaped like one picture"),
        ([2, 3, 8, 8], "float32", "", "not shaped like one picture"),
        ([3, 8, 8], "int64", "", "floats or uint8"),
        ([3, 8, 8], "uint8", "--mean 0.5", "cannot apply"),
        ([3, 8, 8], "float32", "--mean 1,2", "3 channels"),
        ([3, 8, 8], "float32", "--std 0", "cannot be 0"),
        ([3, "h", "w"], "float32", "--resize 9999999999x9999999999", "cannot be"),
    ],
)
def test_a_picture_that_does_not_suit_is_refused(tmp_path, shape, dtype, options, cause):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    model = identity(tmp_path, shape, dtype)
    assert cause in refusal("run", model, *CPU, "-i", tmp_path / "in.png", *options.split())


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif"])
def test_a_damaged_picture_is_refused(tmp_path, kind):
    whole = io.BytesIO()
    Image.fromarray(PIXELS).save(whole, kind)
    (tmp_path / "in.png").write_bytes(whole.getvalue()[:-40])
    model = identity(tmp_path, [3, "h", "w"])
    assert "as a picture" in refusal("run", model, *CPU, "-i", tmp_path / "in.png")


@pytest.mark.parametrize(
    "array",
    [PIXELS, PIXELS.transpose(2, 0, 1)[None] / 255, PIXELS / 127.5 - 1, PIXELS.astype(np.int32)],
    ids=["bytes", "planes", "signed", "integers"],
)
def test_an_output_is_written_as_a_picture(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    model = identity(tmp_path, array.shape, array.dtype)
    arguments = ("-i", tmp_path / "x.npy", "-o", tmp_path, "--pictures")
    (output,) = pumice_json("run", model, *CPU, *arguments)["outputs"]
    np.testing.assert_array_equal(np.asarray(Image.open(output["picture"])), PIXELS)


def test_scores_are_not_written_as_a_picture(tmp_path):
    result = pumice("run", identity(tmp_path, [1, 10]), *CPU, "-o", tmp_path, "--pictures")
    assert "no output is shaped like a picture" in result.stderr
    assert not list(tmp_path.glob("*.png"))
