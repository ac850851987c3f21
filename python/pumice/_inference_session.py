"""ONNX Runtime's InferenceSession, so that `import pumice as ort` runs its programs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumice import _core
from pumice._errors import Error, InputError
from pumice._hub import resolve
from pumice._io_binding import IOBinding, OrtValue, unwrap
from pumice._ort_options import (
    PROVIDER,
    RunOptions,
    SessionOptions,
    device_for,
    get_available_providers,
)
from pumice._ports import Port
from pumice._session import Model, ModelProto, Session

Settings = Mapping[str, Any]
Providers = Sequence[str | tuple[str, Settings]]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model's file says about it."""

    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


class InferenceSession:
    """A Session, with ONNX Runtime's arguments and methods.

    It runs on pumice's device whichever providers are named. Session's options may be given as
    keywords, or as the options of "VulkanExecutionProvider".
    """

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Settings] | None = None,
        **options: Any,
    ) -> None:
        self._sess_options = sess_options or SessionOptions()
        self._options = _options_of(providers or [], provider_options) | options
        for own_keyword in ("disabled_optimizers", "enable_fallback", "read_config_from_model"):
            self._options.pop(own_keyword, None)
        if dims := self._sess_options._dims:
            self._options["dims"] = dims | dict(self._options.get("dims") or {})
        model = path_or_bytes
        if isinstance(model, str):
            model = resolve(model)
        elif isinstance(model, ModelProto):
            model = model.SerializeToString()
        self.session = Session(model, **self._options)
        """The Session that does the work."""
        self._model = model
        self._metadata = _metadata_of(model)

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """The named outputs, or all for None, as new arrays. An input may be an OrtValue."""
        return [np.asarray(output) for output in self._run(output_names, input_feed, run_options)]

    def run_with_ort_values(
        self,
        output_names: Iterable[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """The outputs stay on the device if an input is there."""
        return list(map(OrtValue, self._run(output_names, input_dict_ort_values, run_options)))

    def io_binding(self) -> IOBinding:
        """With nothing bound."""
        return IOBinding()

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """The binding then holds the outputs."""
        _require_not_terminated(run_options)
        iobinding._run(self.session)

    def get_inputs(self) -> list[Port]:
        """Each has a `name`, a `shape` and a `type`."""
        return self.session.get_inputs()

    def get_outputs(self) -> list[Port]:
        """Each has a `name`, a `shape` and a `type`."""
        return self.session.get_outputs()

    def get_modelmeta(self) -> ModelMetadata:
        """Empty for a Graph that was built by calls."""
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        """Those it was given."""
        return self._sess_options

    def get_providers(self) -> list[str]:
        """The first does all the work."""
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, Any]]:
        """By provider."""
        return {
            name: dict(self._options) if name == PROVIDER else {} for name in self.get_providers()
        }

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Settings] | None = None
    ) -> None:
        """Loads the model again if they change Session's options."""
        options = self._options | _options_of(providers or [], provider_options)
        if options != self._options:
            self.session, self._options = Session(self._model, **options), options

    def disable_fallback(self) -> None:
        """pumice never falls back."""

    def _run(
        self, names: Iterable[str] | None, feeds: Mapping[str, Any], options: RunOptions | None
    ) -> list[Any]:
        _require_not_terminated(options)
        if isinstance(feeds, Mapping):  # Otherwise the Session says what is wrong.
            feeds = {name: unwrap(value) for name, value in feeds.items()}
        return self.session.run(names, feeds)


def _require_not_terminated(options: RunOptions | None) -> None:
    if options is not None and options.terminate:
        raise Error("the run was not started, since its RunOptions say to terminate")


def _options_of(providers: Providers, settings: Sequence[Settings] | None) -> dict[str, Any]:
    """Session's options: all of pumice's own provider's, and another's device_id."""
    if settings is not None and len(settings) != len(providers):
        raise InputError(
            f"there are {len(providers)} providers, but {len(settings)} provider_options"
        )
    options: dict[str, Any] = {}
    for index, provider in reversed(list(enumerate(providers))):
        given = settings[index] if settings else {}
        name, given = (provider, given) if isinstance(provider, str) else provider
        if "device_id" in given:
            options["device"] = device_for(int(given["device_id"]))
        if name == PROVIDER:
            options |= {key: value for key, value in given.items() if key != "device_id"}
    return options


def _metadata_of(model: Model) -> ModelMetadata:
    if isinstance(model, str | os.PathLike):
        return ModelMetadata(**_core.load_metadata(model))
    if isinstance(model, bytes | bytearray | memoryview):
        return ModelMetadata(**_core.parse_metadata(np.frombuffer(bytes(model), np.uint8)))
    return ModelMetadata()
