"""Running a model."""

import copy
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from pumice import _core
from pumice._arrays import from_core, to_core
from pumice._devices import DeviceInfo, describe_device, mention_software_driver
from pumice._errors import InputError
from pumice._graph import Graph
from pumice._hub import resolve
from pumice._options import (
    choice_option,
    device_option,
    dims_option,
    limit_option,
    names_option,
    pairs_option,
    path_option,
    range_option,
    seconds_option,
    seed_option,
    shape_option,
)
from pumice._pending import Pending
from pumice._ports import Port, describe_port
from pumice._tensor import Tensor, wrap


@runtime_checkable
class ModelProto(Protocol):
    """What pumice needs of onnx.ModelProto, so that it does not need onnx."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Model = str | os.PathLike[str] | bytes | bytearray | memoryview | ModelProto | Graph
Feeds = Mapping[str, ArrayLike | Tensor]


class Session:
    """A model on a device. Threads may share one; their runs take turns.

    Args:
        model: The path of an ONNX file, hf://OWNER/REPO/FILE, its bytes, an onnx.ModelProto or a
            Graph. A file is mapped, and must not change while the Session lives.
        device: "vulkan:N", "opencl:N", part of a device's name, or "cpu" for the slow, plain
            reference. By default $PUMICE_DEVICE, or else the best GPU, or else a software driver.
        precision: "model" for the file's own types, or "fp16" for fp16 storage and matrix
            operands, with fp32 wherever range matters. Inputs and outputs keep their types.
        keep_fp32: The names of nodes that "fp16" leaves alone.
        storage: "auto" for what suits the device, "buffer", or "texture" for textures wherever
            the device can hold the tensor in one.
        fuse: Whether a kernel may hold more than one operator.
        dims: Fixes named dimensions of the inputs. The others stay dynamic.
        layouts: The order in which inputs are given or outputs wanted, as in {"x": "NHWC"}.
        weights: "model", or "int8" or "int4" to quantize matrices and embedding tables at load.
        state: From an output to the input that it feeds in the next run. A "*" matches alike in
            both. These stay on the device.
        state_limit: The longest that state may grow.
        seed: For random operators.
        keep_warm: Keeps the GPU's clock up for so many seconds after a run.
        tune: Measures kernel variants, and remembers the best.
        cache_dir: Where compiled kernels are kept. By default $PUMICE_CACHE_DIR, or else the
            user's cache folder.
        memory_limit: The most bytes of device memory that the Session and its clones may hold.
        disable: Device features to hide, as a list or as one string with commas.
        validate: Runs Khronos validation. Any message is a DeviceError.
    """

    def __init__(
        self,
        model: Model,
        *,
        device: str | DeviceInfo | None = None,
        precision: str = "model",
        keep_fp32: str | Iterable[str] | None = None,
        storage: str = "auto",
        fuse: bool = True,
        dims: Mapping[str, int] | None = None,
        layouts: Mapping[str, object] | None = None,
        weights: str = "model",
        state: Mapping[str, str] | None = None,
        state_limit: int | None = None,
        seed: int = 0,
        keep_warm: float = 0,
        tune: bool = False,
        cache_dir: str | os.PathLike[str] | None = None,
        memory_limit: int | None = None,
        disable: str | Iterable[str] | None = None,
        validate: bool = False,
    ) -> None:
        options = _core.Options()
        options.device = device_option(device)
        options.precision = choice_option("precision", _core.Precision, precision)
        options.keep_fp32 = names_option("keep_fp32", keep_fp32)
        options.storage = choice_option("storage", _core.StoragePolicy, storage)
        options.fuse = bool(fuse)
        options.dims = dims_option(dims)
        options.layouts = pairs_option("layouts", layouts)
        options.weights = choice_option("weights", _core.Weights, weights)
        options.state = pairs_option("state", state)
        options.state_limit = limit_option("state_limit", state_limit)
        options.seed = seed_option(seed)
        options.keep_warm = seconds_option("keep_warm", keep_warm)
        options.tune = bool(tune)
        options.cache_dir = path_option("cache_dir", cache_dir)
        options.memory_limit = limit_option("memory_limit", memory_limit)
        options.disable = names_option("disable", disable)
        options.validate = bool(validate)
        self._session = _core.Session(_load(model), options)
        self._input_dtypes = {port.name: str(port.dtype) for port in self._session.inputs()}
        self._output_names = [port.name for port in self._session.outputs()]
        if self.device.kind == "software" and not (device or os.environ.get("PUMICE_DEVICE")):
            mention_software_driver(self.device.name)

    @property
    def device(self) -> DeviceInfo:
        """Where it runs."""
        return describe_device(self._session.device())

    def get_inputs(self) -> list[Port]:
        """The model's inputs, with `dims` filled in."""
        return [describe_port(port) for port in self._session.inputs()]

    def get_outputs(self) -> list[Port]:
        """The model's outputs."""
        return [describe_port(port) for port in self._session.outputs()]

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Feeds,
        *,
        into: Mapping[str, Tensor] | None = None,
    ) -> list[Any]:
        """The named outputs, or all for None: new arrays, or Tensors if an input is one.

        An input may be a Tensor, or anything that NumPy can make an array of, which is converted
        to the model's type if that loses nothing. A missing, unknown or ill-fitting input is an
        InputError. The outputs in `into` are written to those Tensors. Ctrl-C ends the run, and
        leaves the Session usable.
        """
        names = names_option("output_names", output_names)
        results = self._session.run(self._convert(input_feed), names, _targets(into))
        return self._outputs(results, names, into)

    def run_async(
        self,
        output_names: Iterable[str] | None,
        input_feed: Feeds,
        *,
        into: Mapping[str, Tensor] | None = None,
    ) -> Pending:
        """Starts that run, after those before it, and returns. Arrays are copied first."""
        names = names_option("output_names", output_names)
        pending = self._session.run_async(self._convert(input_feed), names, _targets(into))
        targets = dict(into or {})
        return Pending(pending, lambda results: self._outputs(results, names, targets))

    def reset_state(self) -> None:
        """Empties the state."""
        self._session.reset_state()

    def truncate_state(self, length: int) -> None:
        """Keeps the first `length` entries of the state."""
        self._session.truncate_state(*shape_option([length]))

    def clone(self) -> "Session":
        """A Session with the same weights and kernels, and state of its own, which starts empty."""
        other = copy.copy(self)
        other._session = self._session.clone()
        return other

    def warm_up(self, /, **ranges: tuple[int, int]) -> None:
        """Compiles now for all the sizes in `ranges`, ends included, as in `seq=(1, 512)`."""
        self._session.warm_up({name: range_option(name, sizes) for name, sizes in ranges.items()})

    def explain(self) -> dict[str, Any]:
        """The kernels, barriers and memory for the shapes last run, as `pumice explain --json`."""
        explanation: dict[str, Any] = json.loads(self._session.explain())
        return explanation

    def _convert(self, input_feed: Feeds) -> dict[str, _core.Array | _core.Tensor]:
        if not isinstance(input_feed, Mapping):
            given = type(input_feed).__name__
            raise InputError(f"the inputs must be a dict of arrays by name, not a {given}")
        inputs: dict[str, _core.Array | _core.Tensor] = {}
        for name, value in input_feed.items():
            if not isinstance(name, str):
                raise InputError(f"an input's name must be a string, not {name!r}")
            if isinstance(value, Tensor):
                inputs[name] = value._tensor
            else:
                # A name that is not listed may still be that of state, or of a replaceable weight.
                inputs[name] = to_core(name, value, self._input_dtypes.get(name))
        return inputs

    def _outputs(
        self,
        results: list[_core.Array | _core.Tensor],
        names: list[str],
        into: Mapping[str, Tensor] | None,
    ) -> list[Any]:
        outputs = [from_core(r) if isinstance(r, _core.Array) else wrap(r) for r in results]
        if not into:
            return outputs
        named = zip(names or self._output_names, outputs, strict=True)
        return [into.get(name, output) for name, output in named]


def _targets(into: Mapping[str, Tensor] | None) -> dict[str, _core.Tensor]:
    if into is None:
        return {}
    if not isinstance(into, Mapping) or not all(
        isinstance(name, str) and isinstance(tensor, Tensor) for name, tensor in into.items()
    ):
        raise InputError("into must be a dict of pumice.Tensor by the names of outputs")
    return {name: tensor._tensor for name, tensor in into.items()}


def _load(model: Model) -> "_core.Graph":
    if isinstance(model, Graph):
        return model._core
    if isinstance(model, str | os.PathLike):
        if "\0" in os.fsdecode(model):
            raise InputError(f"the path {model!r} has a null character in it")
        return _core.load_onnx(resolve(model) if isinstance(model, str) else model)
    if isinstance(model, ModelProto):
        model = model.SerializeToString()
    if isinstance(model, bytes | bytearray | memoryview):
        return _core.parse_onnx(np.frombuffer(bytes(model), np.uint8))
    raise InputError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")
