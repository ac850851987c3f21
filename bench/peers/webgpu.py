"""ONNX Runtime's WebGPU provider, which runs on Vulkan, with host arrays in and out.

fp16 is its own converter's. `captured` replays recorded commands, on buffers that stay bound.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import onnxruntime_ep_webgpu

from peers.runtime import Arrays, CannotRunError, Prepared, Task

VERSION = f"{version('onnxruntime-ep-webgpu')} in {onnxruntime.__version__}"
PROVIDER = onnxruntime_ep_webgpu.get_ep_name()

FASTEST = {
    "powerPreference": "high-performance",
    "preferredLayout": "NHWC",
    "validationMode": "disabled",
    "enableInt64": "1",
}


def placement(session: Any) -> str:
    """Nothing to say if every node is on the GPU."""
    counts: Counter[str] = Counter()
    for part in session.get_provider_graph_assignment_info():
        counts[part.ep_name] += len(part.get_nodes())
    if not counts[PROVIDER]:
        raise CannotRunError("it put no node on the GPU")
    on_cpu = counts.total() - counts[PROVIDER]
    return f"{on_cpu} of {counts.total()} nodes ran on the CPU" if on_cpu else ""


def bound(session: Any, task: Task) -> Callable[[], Arrays]:
    allocate = onnxruntime.OrtValue.ortvalue_from_shape_and_type
    binding = session.io_binding()
    buffers = {name: allocate(x.shape, x.dtype, "webgpu") for name, x in task.inputs.items()}
    for name, buffer in buffers.items():
        binding.bind_ortvalue_input(name, buffer)
    outputs = {
        port.name: allocate(port.shape, "float32", "webgpu") for port in session.get_outputs()
    }
    for name, buffer in outputs.items():
        binding.bind_ortvalue_output(name, buffer)

    def run() -> Arrays:
        for name, buffer in buffers.items():
            buffer.update_inplace(task.inputs[name])
        session.run_with_iobinding(binding)
        return list(binding.copy_outputs_to_cpu())

    return run


class Runtime:
    def __init__(self, task: Task) -> None:
        self._task = task
        library = onnxruntime_ep_webgpu.get_library_path()
        onnxruntime.register_execution_provider_library("webgpu", library)
        self._devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == PROVIDER]
        if not self._devices:
            raise CannotRunError("it finds no device")

    def prepare(self, setting: str) -> Prepared:
        is_captured = setting.endswith("captured")
        options = onnxruntime.SessionOptions()
        options.enable_mem_pattern = not is_captured
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        capture = {"enableGraphCapture": str(int(is_captured))}
        options.add_provider_for_devices(self._devices[:1], FASTEST | capture)
        path = self._in_fp16 if setting.startswith("fp16") else self._task.folder / "model.onnx"
        session = onnxruntime.InferenceSession(path, options)
        session.disable_fallback()
        inputs = self._task.inputs
        run = bound(session, self._task) if is_captured else lambda: session.run(None, inputs)
        run()  # compiles the shaders
        return Prepared(run, note=placement(session))

    @cached_property
    def _in_fp16(self) -> Path:
        from onnxruntime.transformers.float16 import convert_float_to_float16
        from onnxruntime.transformers.onnx_model import OnnxModel

        model = onnx.load(self._task.folder / "model.onnx")
        converted = OnnxModel(convert_float_to_float16(model, keep_io_types=True))
        converted.topological_sort()
        onnx.save(converted.model, self._task.scratch / "fp16.onnx")
        return self._task.scratch / "fp16.onnx"
