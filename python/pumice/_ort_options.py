"""ONNX Runtime's settings. Most tune what pumice does not have, so they are only remembered."""

import enum
from dataclasses import dataclass, field

from pumice._devices import devices
from pumice._errors import DeviceError

PROVIDER = "VulkanExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    """pumice always optimises. To turn fusion off, give InferenceSession `fuse=False`."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """pumice always runs independent kernels together."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Any attribute may be set. Only the overrides of dimensions have an effect."""

    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_profiling: bool = False
    log_severity_level: int = -1
    _dims: dict[str, int] = field(default_factory=dict, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """As Session's `dims`."""
        self._dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Remembers it."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """What was added."""
        return self._entries[key]


@dataclass
class RunOptions:
    """Any attribute may be set. With `terminate`, a run refuses to start."""

    terminate: bool = False
    log_severity_level: int = -1
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Remembers it."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """What was added."""
        return self._entries[key]


def get_available_providers() -> list[str]:
    """The CPU's is listed because programs look for it. Whichever is named, pumice runs."""
    return [PROVIDER, "CPUExecutionProvider"]


def get_device() -> str:
    """Either "GPU" or, if there is none, "CPU"."""
    return "GPU" if _gpus() else "CPU"


def set_default_logger_severity(level: int) -> None:
    """pumice keeps no log."""


def disable_telemetry_events() -> None:
    """pumice sends none."""


def nth_gpu(number: int) -> str:
    """The id of a GPU, for those who count GPUs and nothing else."""
    gpus = _gpus()
    if not 0 <= number < len(gpus):
        raise DeviceError(f"there is no GPU number {number}: pumice finds {len(gpus)}")
    return gpus[number]


def device_for(device_id: int) -> str | None:
    """0 is the default of most programs, so it means pumice's default."""
    return nth_gpu(device_id) if device_id else None


def _gpus() -> list[str]:
    """Discrete ones come first. OpenCL's count only if Vulkan has none, so no GPU counts twice."""
    found = devices()
    gpus = [d.id for kind in ("discrete", "integrated", "other") for d in found if d.kind == kind]
    return [gpu for gpu in gpus if gpu.startswith("vulkan:")] or gpus
