"""Compile models' kernels with AMD's compiler, for three generations of GPU, and report spills.

It needs no GPU: RADV, Mesa's driver, can pose as a device that compiles and runs nothing. The exit
status is 1 if a kernel fails to compile.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path

GENERATIONS = ["polaris10", "navi21", "gfx1100"]
PRECISIONS = ["fp32", "fp16"]


@dataclass
class Kernel:
    name: str
    registers: int
    spills: int


def parse(report: str) -> Kernel:
    def figure(label: str) -> int:
        found = re.search(rf"^{label}: (\d+)$", report, re.MULTILINE)
        if found is None:
            sys.exit(f"RADV did not report {label} for {report}")
        return int(found[1])

    spills = figure("Spilled VGPRs") + figure("Spilled SGPRs")
    return Kernel(report.splitlines()[0], figure("VGPRs"), spills)


def compile_kernels(command: list[str], driver: Path, generation: str) -> list[Kernel]:
    result = subprocess.run(
        command,
        env=os.environ
        | {
            "VK_DRIVER_FILES": str(driver),
            "RADV_FORCE_FAMILY": generation,
            "RADV_DEBUG": "shaderstats,nocache",
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(f"{generation} failed:\n{result.stdout[-2000:]}")
    return [parse(report) for report in result.stdout.split("kernel: ")[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="compile_kernels, as built from this folder")
    parser.add_argument("driver", type=Path, help="RADV's manifest, radeon_icd*.json")
    parser.add_argument("models", nargs="+", help="ONNX files of fixed shapes")
    parser.add_argument("--storage", choices=["buffer", "texture"], default="buffer")
    args = parser.parse_args()
    for generation, precision in product(GENERATIONS, PRECISIONS):
        command = [args.tool, precision, args.storage, *args.models]
        kernels = compile_kernels(command, args.driver, generation)
        spilling = [kernel for kernel in kernels if kernel.spills]
        print(
            f"{generation} {precision}: {len(kernels)} kernels, "
            f"up to {max(kernel.registers for kernel in kernels)} registers, {len(spilling)} spill",
            flush=True,
        )
        for kernel in spilling:
            print(f"  {kernel.spills:4} spilled by {kernel.name[:90]}")


if __name__ == "__main__":
    main()
