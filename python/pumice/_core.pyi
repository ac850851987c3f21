"""The types of what core.cpp binds."""

import enum
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumice._core_graph import Graph as Graph

version: str

class Array:
    @staticmethod
    def view(dtype: str, shape: tuple[int, ...], data: NDArray[np.uint8], /) -> Array: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    def bytes(self) -> NDArray[np.uint8]: ...

class Dimension:
    size: int | None
    name: str

class Port:
    name: str
    dtype: str | None
    shape: list[Dimension] | None
    layout: str

def load_onnx(path: str | os.PathLike[str], /) -> Graph: ...
def parse_onnx(data: NDArray[np.uint8], /) -> Graph: ...

class DeviceInfo:
    id: str
    name: str
    kind: str
    driver: str
    memory_bytes: int
    features: list[str]

class DeviceList:
    devices: list[DeviceInfo]
    vulkan_problem: str

def devices() -> DeviceList: ...

class Precision(enum.Enum):
    model = 0
    fp16 = 1

class StoragePolicy(enum.Enum):
    auto = 0
    buffer = 1
    texture = 2

class Weights(enum.Enum):
    model = 0
    int8 = 1
    int4 = 2

class Options:
    device: str
    precision: Precision
    keep_fp32: list[str]
    fuse: bool
    dims: dict[str, int]
    storage: StoragePolicy
    layouts: dict[str, str]
    weights: Weights
    state: dict[str, str]
    state_limit: int
    keep_warm: float
    tune: bool
    cache_dir: str
    memory_limit: int
    seed: int
    disable: list[str]
    validate: bool

class Storage(enum.Enum):
    buffer = 0
    texture2d = 1
    texture3d = 2

class Quantization:
    scale: float
    zero_point: int
    def __init__(self, scale: float, zero_point: int, /) -> None: ...

class Tensor:
    def __init__(
        self, array: Array, layout: str, storage: Storage, device: str, q: Quantization | None, /
    ) -> None: ...
    def dtype(self) -> str: ...
    def layout(self) -> str: ...
    def storage(self) -> Storage: ...
    def quantization(self) -> Quantization | None: ...
    def device(self) -> str: ...
    def shape(self) -> list[int]: ...
    def strides(self) -> list[int]: ...
    def padded_shape(self) -> list[int]: ...
    def padded_strides(self) -> list[int]: ...
    def extents(self) -> list[int]: ...
    def nbytes(self) -> int: ...
    def to_array(self) -> Array: ...
    def assign(self, array: Array, /) -> None: ...
    def resize(self, shape: list[int], /) -> None: ...
    def reallocate(self, shape: list[int], /) -> None: ...
    def view(self, shape: list[int], layout: str, /) -> Tensor: ...

class Pending:
    def wait(self) -> list[Array | Tensor]: ...
    def done(self) -> bool: ...
    def cancel(self) -> bool: ...

class SizeRange:
    def __init__(self, smallest: int, largest: int, /) -> None: ...

class Session:
    def __init__(self, graph: Graph, options: Options, /) -> None: ...
    def inputs(self) -> list[Port]: ...
    def outputs(self) -> list[Port]: ...
    def device(self) -> DeviceInfo: ...
    def run(
        self, inputs: dict[str, Array | Tensor], outputs: list[str], into: dict[str, Tensor], /
    ) -> list[Array | Tensor]: ...
    def run_async(
        self, inputs: dict[str, Array | Tensor], outputs: list[str], into: dict[str, Tensor], /
    ) -> Pending: ...
    def reset_state(self) -> None: ...
    def truncate_state(self, length: int, /) -> None: ...
    def clone(self) -> Session: ...
    def warm_up(self, ranges: dict[str, SizeRange], /) -> None: ...
    def explain(self) -> str: ...

def load_metadata(path: str | os.PathLike[str], /) -> dict[str, Any]: ...
def parse_metadata(data: NDArray[np.uint8], /) -> dict[str, Any]: ...
