"""Time a model of the zoo in PyTorch, in fp16 at batch 1, and print the result as JSON.

    graph    captured once in a CUDA graph and replayed
    compile  torch.compile(mode="reduce-overhead")
    frozen   torch.compile with weights folded as constants, captured in a CUDA graph and replayed

A sample is the wall clock from launch to torch.cuda.synchronize(), with inputs and outputs on the
GPU. Convolutional models run channels-last, with the algorithms that cuDNN measures as fastest.
"""

import argparse
import copy
import json
import statistics
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from zoo import MODELS
from zoo.model import Model, as_tuple

MODES = ("graph", "compile", "frozen")
SAMPLES = 100
WARM_UP_SECONDS = 0.2  # lets the GPU's clock rise

Run = Callable[[], Tensor | Sequence[Tensor]]


def place_inputs(model: Model, dtype: torch.dtype) -> list[Tensor]:
    def place(x: Tensor) -> Tensor:
        x = x.to("cuda", dtype if x.is_floating_point() else x.dtype)
        if model.convolutional and x.ndim == 4:
            return x.contiguous(memory_format=torch.channels_last)
        return x

    return [place(x) for x in model.inputs().values()]


def in_fp16(model: Model, fp32: nn.Module) -> nn.Module:
    net = copy.deepcopy(fp32).half()
    for path, buffer in fp32.named_buffers():
        if path.endswith(".inv_freq"):  # RoPE frequencies are too coarse in fp16
            net.get_submodule(path.rpartition(".")[0]).inv_freq = buffer
    if model.convolutional:
        net.to(memory_format=torch.channels_last)
    return net


def capture(run: Run) -> Run:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        outputs = run()

    def replay() -> Tensor | Sequence[Tensor]:
        graph.replay()
        return outputs

    return replay


def prepare(net: nn.Module, inputs: Sequence[Tensor], mode: str) -> Run:
    torch.backends.cudnn.benchmark = True
    if mode == "graph":
        return capture(lambda: net(*inputs))
    from torch._inductor import config  # slow to import

    config.freezing = mode == "frozen"
    compiled = torch.compile(
        net, mode=None if mode == "frozen" else "reduce-overhead", dynamic=False
    )
    compiled(*inputs)
    torch.cuda.synchronize()
    return capture(lambda: compiled(*inputs)) if mode == "frozen" else lambda: compiled(*inputs)


def sample_ms(run: Run) -> float:
    start = time.perf_counter()
    run()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start)


def measure(model: Model, mode: str) -> dict[str, float | str]:
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False  # keeps the fp32 reference exact
    with torch.no_grad():
        fp32 = model.module().to("cuda")
        net = in_fp16(model, fp32)
        reference = as_tuple(fp32(*place_inputs(model, torch.float32)))[0]
        inputs = place_inputs(model, torch.float16)

    with torch.inference_mode():
        run = prepare(net, inputs, mode)
        run()
        warm_until = time.perf_counter() + WARM_UP_SECONDS
        while time.perf_counter() < warm_until:
            sample_ms(run)
        samples = [sample_ms(run) for _ in range(SAMPLES)]
        error = as_tuple(run())[0].float() - reference

    deciles = statistics.quantiles(samples, n=10, method="inclusive")
    return {
        "device": torch.cuda.get_device_name(),
        "median_ms": deciles[4],
        "p10_ms": deciles[0],
        "p90_ms": deciles[8],
        "error": (error.norm() / reference.norm()).item(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("--mode", choices=MODES, default="graph")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    print(json.dumps(measure(MODELS[args.name], args.mode)))


if __name__ == "__main__":
    main()
