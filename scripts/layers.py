"""Checks that src/ keeps to the layers in the table of docs/architecture.md."""

import re
from collections.abc import Iterator
from pathlib import Path

# Who may include a back end's own headers, or those of its API.
BACK_END_USERS = {
    r"device/vulkan/|vulkan/|vk_mem_alloc|pumice/vulkan\.h": (
        "device/vulkan/",
        "device/catalog.cpp",
        "api/vulkan.cpp",
    ),
    r"device/opencl/|CL/": ("device/opencl/", "device/catalog.cpp"),
}

# These see a device only as a Target.
NEUTRAL_FOLDERS = ["ops", "passes", "kernels"]
BACK_END_NAMES = re.compile(r"vulkan|opencl|spir-?v", re.IGNORECASE)


def findings(root: Path) -> list[str]:
    """Each as "FILE:LINE: what is wrong"."""
    below = _folders_below((root / "docs/architecture.md").read_text())
    found = []
    for path in sorted((root / "src").glob("*/**/*.*")):
        name = path.relative_to(root / "src").as_posix()
        if name.partition("/")[0] not in below:
            found.append(f"src/{name}:1: its folder is not in docs/architecture.md")
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            found += [f"src/{name}:{number}: {fault}" for fault in _faults(name, line, below)]
    return found


def _folders_below(architecture: str) -> dict[str, set[str]]:
    """What each folder may include. A row can only use earlier ones, so there are no circles."""
    below: dict[str, set[str]] = {}
    for folder, uses in re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", architecture, re.MULTILINE):
        direct = list(below) if uses.strip() == "all" else re.findall(r"\w+", uses)
        below[folder] = {folder}.union(*(below[other] for other in direct))
    return below


def _faults(name: str, line: str, below: dict[str, set[str]]) -> Iterator[str]:
    folder = name.partition("/")[0]
    if folder in NEUTRAL_FOLDERS and (named := BACK_END_NAMES.search(line)):
        yield f"{folder}/ may not name a back end, such as {named[0]}"
    if not (include := re.match(r'\s*#\s*include ["<](.*)[">]', line)):
        return
    header = include[1]
    other = header.partition("/")[0]
    if other == ".." or other in below.keys() - below[folder]:
        yield f"{folder}/ may not include {header}"
    for headers, users in BACK_END_USERS.items():
        if re.match(headers, header) and not name.startswith(users):
            yield f"only {', '.join(users)} may include {header}"
