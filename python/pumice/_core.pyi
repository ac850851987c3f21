"""The types of what core.cpp binds."""

import enum
import os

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
    problem: str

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
    seed: int
    disable: list[str]
    validate: bool

class SizeRange:
    def __init__(self, smallest: int, largest: int, /) -> None: ...

class Session:
    def __init__(self, graph: Graph, options: Options, /) -> None: ...
    def inputs(self) -> list[Port]: ...
    def outputs(self) -> list[Port]: ...
    def device(self) -> DeviceInfo: ...
    def run(self, feeds: dict[str, Array], /) -> list[Array]: ...
    def warm_up(self, ranges: dict[str, SizeRange], /) -> None: ...
    def explain(self) -> str: ...
