"""pumice runs ONNX models on any Vulkan GPU.

session = pumice.Session("resnet50.onnx", precision="fp16")
(logits,) = session.run(None, {"input": image})
"""

import importlib
from types import ModuleType

from pumice import _core
from pumice._devices import DeviceInfo, devices
from pumice._errors import (
    DeviceError,
    Error,
    InputError,
    LayoutError,
    ModelError,
    OutOfMemoryError,
    UnsupportedError,
)
from pumice._graph import Graph
from pumice._layout import Layout
from pumice._pending import Pending
from pumice._ports import Port
from pumice._session import Session
from pumice._sketch import Sketch, Status
from pumice._tensor import Tensor
from pumice._value import Value

__version__ = _core.version

__all__ = [
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Graph",
    "InputError",
    "Layout",
    "LayoutError",
    "ModelError",
    "OutOfMemoryError",
    "Pending",
    "Port",
    "Session",
    "Sketch",
    "Status",
    "Tensor",
    "UnsupportedError",
    "Value",
    "devices",
]


def __getattr__(name: str) -> ModuleType:
    # The backend needs onnx, so it is imported only on demand.
    if name == "backend":
        return importlib.import_module("pumice.backend")
    raise AttributeError(f"module 'pumice' has no attribute {name!r}")
