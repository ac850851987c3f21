"""ncnn on Vulkan, with host arrays in and out. pnnx converts the model for it."""

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import pnnx
import torch

from peers.runtime import Arrays, CannotRunError, Prepared, Task
from zoo import MODELS

VERSION = str(ncnn.__version__)
NO_BATCH_AXIS = 233  # as ncnn spells it


class Converted:
    """What pnnx makes of a TorchScript or an ONNX file."""

    def __init__(self, source: Path, task: Task) -> None:
        shapes = ",".join(
            f"{list(x.shape)}{x.dtype.kind}{8 * x.itemsize}".replace(" ", "")
            for x in task.inputs.values()
        )
        command = [pnnx.EXEC_PATH, source.name, f"inputshape={shapes}", "fp16=0"]
        env = os.environ | {"OMP_NUM_THREADS": "1"}  # All models are converted at once.
        if status := subprocess.run(command, cwd=source.parent, env=env, check=False).returncode:
            raise CannotRunError(f"pnnx failed with status {status}")
        self.param, self.weights = (source.with_suffix(f".ncnn.{s}") for s in ("param", "bin"))
        # Only the example that it writes says which axis of each tensor became ncnn's batch.
        self._example = source.with_name(f"{source.stem}_ncnn.py").read_text()
        self.outputs = re.findall(r'extract\("(\w+)"\)', self._example)
        # It leaves what it cannot convert under PyTorch's or ONNX's name.
        kinds = {line.split()[0] for line in self.param.read_text().splitlines()[2:]}
        if unknown := sorted(kind for kind in kinds if ncnn.layer_to_index(kind) < 0):
            raise CannotRunError(f"pnnx cannot convert {', '.join(unknown[:4])}")

    def batch_axis(self, blob: str) -> int:
        found = re.search(rf"\b{blob}\.numpy\(.*?batch_index=(\d+)", self._example)
        return int(found[1]) if found else NO_BATCH_AXIS


def from_torchscript(task: Task) -> Converted:
    source = task.scratch / "traced.pt"
    inputs = tuple(map(torch.from_numpy, task.inputs.values()))
    torch.set_num_threads(1)
    torch.backends.mha.set_fastpath_enabled(False)
    with torch.no_grad():
        torch.jit.trace(MODELS[task.case.model].module(), inputs, check_trace=False).save(source)
    return Converted(source, task)


def from_onnx(task: Task) -> Converted:
    source = task.scratch / "exported.onnx"
    source.symlink_to((task.folder / "model.onnx").resolve())
    return Converted(source, task)


def load(model: Converted, setting: str) -> Any:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = setting.startswith("fp16")
    net.opt.use_fp16_arithmetic = setting == "fp16 arithmetic"
    if net.load_param(str(model.param)) or net.load_model(str(model.weights)):
        raise CannotRunError("it cannot load what pnnx wrote")
    return net


def placement(net: Any) -> str:
    """Nothing to say if every layer is on the GPU."""
    on_cpu = [layer.type for layer in net.layers() if not layer.support_vulkan]
    kinds = ", ".join(sorted(set(on_cpu)))
    return f"{len(on_cpu)} of {len(net.layers())} layers ran on the CPU ({kinds})" if on_cpu else ""


class Runtime:
    def __init__(self, task: Task) -> None:
        if ncnn.get_gpu_count() == 0:
            raise CannotRunError("it finds no device")
        self._task = task

    def prepare(self, setting: str) -> Prepared:
        if isinstance(model := self._model, str):
            raise CannotRunError(model)
        net = load(model, setting)
        inputs = {
            f"in{index}": x.astype(np.int32) if x.dtype == np.int64 else x
            for index, x in enumerate(self._task.inputs.values())
        }
        axes = {blob: model.batch_axis(blob) for blob in (*inputs, *model.outputs)}

        def run() -> Arrays:
            outputs = []
            with net.create_extractor() as extractor:
                for blob, x in inputs.items():
                    extractor.input(blob, ncnn.Mat(x, batch_index=axes[blob]).clone())
                for blob in model.outputs:
                    status, output = extractor.extract(blob)
                    if status:
                        raise CannotRunError(f"a run failed with status {status}")
                    outputs.append(output.numpy(batch_index=axes[blob]))
            return outputs

        run()
        device = ncnn.get_gpu_info(ncnn.get_default_gpu_index()).device_name()
        return Prepared(run, device=device, note=placement(net))

    @cached_property
    def _model(self) -> Converted | str:
        """Or why there is none. ncnn recommends TorchScript, so that is tried first."""
        try:
            return from_torchscript(self._task)
        except Exception as first:  # Tracing runs the model's own code, which may raise anything.
            try:
                return from_onnx(self._task)
            except CannotRunError as second:
                reason = first if isinstance(first, CannotRunError) else "tracing failed"
                return f"from TorchScript, {reason}; from ONNX, {second}"
