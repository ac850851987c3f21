"""Models on the Hugging Face Hub."""

import mmap
import os
import posixpath
import re

from pumice._errors import InputError, ModelError, UnsupportedError

_ADDRESS = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?/(?P<file>.+)")

# How a tensor names the file of its external data, up to the name's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


def resolve(path: str) -> str:
    """The local copy of hf://OWNER/REPO[@REVISION]/FILE. Any other path stays as it is."""
    if not path.startswith("hf://"):
        return path
    if not (address := _ADDRESS.fullmatch(path)):
        raise InputError(f"an address on the Hub is hf://OWNER/REPO/FILE, not {path!r}")
    repo, revision, file = address.group("repo", "revision", "file")
    model = _download(repo, revision, file)
    for name in _data_files(model):
        _download(repo, revision, posixpath.join(posixpath.dirname(file), name))
    return model


def _download(repo: str, revision: str | None, file: str) -> str:
    try:
        import huggingface_hub
    except ImportError as error:
        raise UnsupportedError(
            "hf:// needs the Hub's client: pip install huggingface_hub"
        ) from error
    try:
        return huggingface_hub.hf_hub_download(repo, file, revision=revision)
    except Exception as error:  # Its own errors and those of its HTTP client have no common base.
        raise ModelError(f"cannot get {file} from {repo}: {error}") from error


def _data_files(model: str) -> list[str]:
    """Those that lead out of the model's folder are left for the reader to refuse."""
    if os.path.getsize(model) == 0:
        return []
    with open(model, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        names = {data[m.end() : m.end() + m[1][0]] for m in _LOCATION.finditer(data)}
    paths = {posixpath.normpath(name.decode(errors="replace")) for name in names}
    return sorted(path for path in paths if not path.startswith(("/", "..")))
