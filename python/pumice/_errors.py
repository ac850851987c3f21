"""The errors that pumice raises. Each message names its cause."""


class Error(Exception):
    """The base of every error."""


class ModelError(Error):
    """The model is damaged, or breaks ONNX's rules."""


class UnsupportedError(Error):
    """The model is valid, but pumice or this device cannot run it."""


class LayoutError(Error):
    """A layout does not fit its tensor."""


class InputError(Error):
    """An input or an option is wrong. The Session stays usable."""


class DeviceError(Error):
    """There is no device, or it failed."""


class OutOfMemoryError(Error):
    """The model or its tensors do not fit in memory."""


# Tracebacks then show the names that users can import.
for _error in (Error, *Error.__subclasses__()):
    _error.__module__ = "pumice"
