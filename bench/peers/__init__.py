"""The runtimes that pumice is compared with. Each has a module here with a class `Runtime`."""

from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True)
class Peer:
    module: str
    needs: tuple[str, ...]  # the packages that it imports
    # Each setting that is tried, in order, and the column that it counts for.
    settings: dict[str, str]

    def missing(self) -> list[str]:
        return [package for package in self.needs if not find_spec(package)]


PEERS = [
    Peer("pytorch", ("torch",), {mode: mode for mode in ("graph", "compile", "frozen")}),
    Peer(
        "webgpu",
        ("onnxruntime", "onnxruntime_ep_webgpu"),
        dict.fromkeys(["fp16", "fp32", "fp16 captured", "fp32 captured"], "webgpu"),
    ),
    Peer(
        "ncnn_vulkan",
        ("ncnn", "pnnx"),
        dict.fromkeys(["fp16 arithmetic", "fp16 storage", "fp32"], "ncnn"),
    ),
]
