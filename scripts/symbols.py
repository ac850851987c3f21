"""Lets two versions of LLVM live in one process, as PoCL's and lavapipe's must.

GCC marks the static data of templates as unique, and the loader then shares it between all
libraries, whatever their versions. The LLVM that loads second would use the other's, and abort.
"""

import shutil
import struct
from pathlib import Path

_DYNAMIC_SYMBOLS = 11
_UNIQUE, _WEAK = 10, 2


def weaken_unique_symbols(library: Path) -> None:
    """Makes a 64-bit ELF library what -fno-gnu-unique would have."""
    elf = bytearray(library.read_bytes())
    (sections,) = struct.unpack_from("<Q", elf, 0x28)
    section_bytes, count = struct.unpack_from("<HH", elf, 0x3A)
    for section in range(sections, sections + count * section_bytes, section_bytes):
        kind, start, size, symbol_bytes = struct.unpack_from("<4xI16xQQ16xQ", elf, section)
        if kind != _DYNAMIC_SYMBOLS:
            continue
        for info in range(start + 4, start + size, symbol_bytes):
            if elf[info] >> 4 == _UNIQUE:
                elf[info] = _WEAK << 4 | elf[info] & 15
    # A new file, because the old one may be a hard link into the cache of packages.
    changed = library.with_name(library.name + ".new")
    changed.write_bytes(elf)
    shutil.copymode(library, changed)
    changed.replace(library)
