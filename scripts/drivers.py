"""Drivers beside lavapipe that the tests use where the system has them."""

from pathlib import Path

from console import say


def swiftshader() -> Path | None:
    """A software device with no fp16, 64-bit types or narrow storage."""
    return _find("SwiftShader", "/usr/lib/chromium", "vk_swiftshader_icd.json", "chromium-common")


def radv() -> Path | None:
    """Mesa's driver for AMD, whose compiler runs without a GPU."""
    return _find("RADV", "/usr/share/vulkan/icd.d", "radeon_icd*.json", "mesa-vulkan-drivers")


def _find(name: str, folder: str, pattern: str, package: str) -> Path | None:
    manifest = max(Path(folder).glob(pattern), default=None)  # x86_64 before i686
    if manifest is None:
        say(f"==> Skipping the tests on {name}. On Debian: apt install {package}")
    return manifest
