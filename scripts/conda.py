"""Usage: conda.py PREFIX SPEC...   Installs conda-forge's packages with py-rattler."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    this_machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=this_machine)
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"{len(records)} packages, {megabytes:.0f} MB", flush=True)
    await rattler.install(records, prefix, show_progress=False)


def main() -> int:
    try:
        asyncio.run(install(sys.argv[1], sys.argv[2:]))
    except Exception as error:  # py-rattler's errors have no common base.
        print(f"cannot install from conda-forge: {error}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # py-rattler's threads race with the interpreter's shutdown and can crash it, so skip it.
    os._exit(main())
