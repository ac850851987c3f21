"""pumice runs ONNX models on any Vulkan or OpenCL GPU.

session = pumice.Session("resnet50.onnx", precision="fp16")
(logits,) = session.run(None, {"input": image})
"""

import importlib as _importlib
import types as _types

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
from pumice._from_torch import from_torch
from pumice._graph import Graph
from pumice._inference_session import InferenceSession, ModelMetadata
from pumice._io_binding import IOBinding, OrtValue
from pumice._layout import Layout
from pumice._ort_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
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
    "ExecutionMode",
    "Graph",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InputError",
    "Layout",
    "LayoutError",
    "ModelError",
    "ModelMetadata",
    "OrtValue",
    "OutOfMemoryError",
    "Pending",
    "Port",
    "RunOptions",
    "Session",
    "SessionOptions",
    "Sketch",
    "Status",
    "Tensor",
    "UnsupportedError",
    "Value",
    "devices",
    "disable_telemetry_events",
    "from_torch",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]


def __getattr__(name: str) -> _types.ModuleType:
    # The backend needs onnx, so it is imported only on demand.
    if name == "backend":
        return _importlib.import_module("pumice.backend")
    raise AttributeError(f"module 'pumice' has no attribute {name!r}")
