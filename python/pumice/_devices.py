"""The devices that a Session can run on."""

import functools
import logging
from dataclasses import dataclass

from pumice import _core

_log = logging.getLogger("pumice")


@dataclass(frozen=True)
class DeviceInfo:
    """A Vulkan or OpenCL device, or the CPU reference."""

    id: str
    """What Session's `device` takes: "vulkan:0", "opencl:0", or "cpu"."""
    name: str
    kind: str
    """One of discrete, integrated, software, other and reference."""
    driver: str
    memory_bytes: int
    features: tuple[str, ...]
    """Those that Session's `disable` can hide."""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


def devices() -> list[DeviceInfo]:
    """The Vulkan devices, the OpenCL ones, then "cpu". If there is no Vulkan device, logs why."""
    found = _core.devices()
    if found.vulkan_problem:
        _log.warning("pumice: %s", found.vulkan_problem)
    return [describe_device(device) for device in found.devices]


def describe_device(device: _core.DeviceInfo) -> DeviceInfo:
    return DeviceInfo(
        device.id,
        device.name,
        device.kind,
        device.driver,
        device.memory_bytes,
        tuple(device.features),
    )


@functools.cache  # Once for each driver is enough.
def mention_software_driver(name: str) -> None:
    _log.warning("pumice: no GPU was found, so this runs slowly on a software driver: %s", name)
