"""Export a model of the zoo to ONNX, with PyTorch's fp32 results as its test data.

FOLDER gets model.onnx and test_data_set_0, which `pumice check FOLDER` reads. With --dynamic the
batch, and any length or side, stay symbolic, and test_data_set_1 holds a second shape.
"""

import argparse
import copy
import inspect
import shutil
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import torch
from onnx import numpy_helper
from torch import nn

from zoo import MODELS
from zoo.model import Axes, Inputs, Model, as_tuple
from zoo.weights import BATCH_NORMS

OPSET = 20


def write_test_data(folder: Path, model: Model, net: nn.Module, inputs: Inputs) -> None:
    with torch.no_grad():
        outputs = dict(zip(model.outputs, as_tuple(net(*inputs.values())), strict=True))
    folder.mkdir()
    for kind, tensors in (("input", inputs), ("output", outputs)):
        for index, (name, tensor) in enumerate(tensors.items()):
            proto = numpy_helper.from_array(tensor.numpy(), name)
            (folder / f"{kind}_{index}.pb").write_bytes(proto.SerializeToString())


def for_old_onnxscript(net: nn.Module) -> nn.Module:
    """An equivalent copy that avoids two faults of onnxscript 0.5.6, both absent from 0.7.2."""
    net = copy.deepcopy(net)
    for layer, after in pairwise(net.modules()):
        # Once BatchNorm is folded, bias-free convolutions that read the same tensor share one
        # bias, and ResNet-50 comes out wrong. Giving them the norm's mean as a bias prevents it.
        is_conv = isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d)
        if is_conv and layer.bias is None and isinstance(after, BATCH_NORMS):
            layer.bias = nn.Parameter(-after.running_mean, requires_grad=False)
            after.running_mean.zero_()
        # Pooling ConvNeXt's channels-last activations would become a Loop over a sequence.
        if isinstance(layer, nn.AdaptiveAvgPool2d):
            layer.register_forward_pre_hook(lambda _, args: args[0].contiguous())
    return net


def to_onnx(model: Model, net: nn.Module, inputs: Inputs, axes: Axes) -> bytes:
    is_old = [int(part) for part in version("onnxscript").split(".")[:2]] < [0, 7]
    if is_old and model.convolutional:
        net = for_old_onnxscript(net)
    shapes: list[object] = [axes.get(name) for name in inputs]
    kinds = [p.kind for p in inspect.signature(net.forward).parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL in kinds:  # *args count as one argument, a tuple
        first = kinds.index(inspect.Parameter.VAR_POSITIONAL)
        shapes[first:] = [tuple(shapes[first:])]
    program = torch.onnx.export(
        net,
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=list(model.outputs),
        dynamic_shapes=tuple(shapes) if axes else None,
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return bytes(program.model_proto.SerializeToString())


def export(model: Model, folder: Path, dynamic: bool, batch: int = 1) -> None:
    net = model.module()
    data_sets = [model.inputs(batch=batch)]
    if dynamic:
        # The last set is the one traced: an axis of length one would be taken for a constant.
        data_sets.append(model.inputs(**model.other_sizes))
    # The fused inference path of nn.MultiheadAttention has no ONNX translation.
    torch.backends.mha.set_fastpath_enabled(False)
    graph = to_onnx(model, net, data_sets[-1], model.dynamic_axes if dynamic else {})

    # The model goes first and comes last, so a folder that holds one is complete.
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").unlink(missing_ok=True)
    for stale in folder.glob("test_data_set_*"):
        shutil.rmtree(stale)
    for index, inputs in enumerate(data_sets):
        write_test_data(folder / f"test_data_set_{index}", model, net, inputs)
    draft = folder / "model.partial"
    draft.write_bytes(graph)
    draft.rename(folder / "model.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--dynamic", action="store_true", help="keep dynamic axes symbolic")
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()
    export(MODELS[args.name], args.folder, args.dynamic, args.batch)


if __name__ == "__main__":
    main()
