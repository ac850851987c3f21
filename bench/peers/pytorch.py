"""PyTorch on CUDA, with inputs and outputs on the GPU.

    graph    captured once in a CUDA graph and replayed
    compile  torch.compile(mode="reduce-overhead")
    frozen   torch.compile with weights folded as constants, captured in a CUDA graph and replayed

Convolutional models run channels-last, with the algorithms that cuDNN measures as fastest.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor, nn

from peers.runtime import Arrays, CannotRunError, Prepared, Task
from zoo import MODELS
from zoo.model import as_tuple

VERSION = str(torch.__version__)

Outputs: TypeAlias = Tensor | Sequence[Tensor]
Run = Callable[[], Outputs]


def to_half(net: nn.Module) -> None:
    # RoPE frequencies are too coarse in fp16.
    exact = {path: buffer for path, buffer in net.named_buffers() if path.endswith(".inv_freq")}
    net.half()
    for path, buffer in exact.items():
        net.get_submodule(path.rpartition(".")[0]).inv_freq = buffer


class Captured:
    """The first call captures. cuDNN measures its algorithms then, and needs the GPU to itself."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._graph = torch.cuda.CUDAGraph()
        self._outputs: Outputs | None = None

    def __call__(self) -> Outputs:
        if self._outputs is None:
            self._outputs = self._capture()
        self._graph.replay()
        return self._outputs

    def _capture(self) -> Outputs:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._run()
        torch.cuda.synchronize()
        with torch.cuda.graph(self._graph, stream=stream):
            return self._run()


def to_arrays(outputs: Outputs) -> Arrays:
    return [tensor.float().cpu().numpy() for tensor in as_tuple(outputs)]


class Runtime:
    def __init__(self, task: Task) -> None:
        if not torch.cuda.is_available():
            raise CannotRunError("it finds no CUDA device")
        torch.set_num_threads(1)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # so that fp32 means the same on both sides
        model = MODELS[task.case.model]
        self._net = model.module().to("cuda")
        self._inputs = [torch.from_numpy(x).to("cuda") for x in task.inputs.values()]
        if task.case.precision == "fp16":
            to_half(self._net)
            self._inputs = [x.half() if x.is_floating_point() else x for x in self._inputs]
        if model.convolutional:
            last = torch.channels_last
            self._net.to(memory_format=last)
            self._inputs = [x.to(memory_format=last) if x.ndim == 4 else x for x in self._inputs]
        # For the rest of the process, so that no sample pays for entering it.
        self._inference = torch.inference_mode()
        self._inference.__enter__()

    def prepare(self, mode: str) -> Prepared:
        net = self._net if mode == "graph" else self._compile(frozen=mode == "frozen")

        def call() -> Outputs:
            return net(*self._inputs)

        launch = call if mode == "compile" else Captured(call)

        def run() -> Outputs:
            outputs = launch()
            torch.cuda.synchronize()
            return outputs

        return Prepared(run, to_arrays, torch.cuda.get_device_name())

    def _compile(self, frozen: bool) -> Callable[..., Outputs]:
        from torch._inductor import config  # slow to import

        torch.compiler.reset()
        config.freezing = frozen
        mode = None if frozen else "reduce-overhead"
        compiled: Callable[..., Outputs] = torch.compile(self._net, mode=mode, dynamic=False)
        compiled(*self._inputs)
        torch.cuda.synchronize()
        return compiled
