"""Random models, each run fused, unfused and on the reference.

    python random_suite.py check 1000 --seed 0            # compares them here
    python random_suite.py write 1000 --seed 0 --to DIR   # as folders for `pumice check`
    python random_suite.py show 1 --seed 17 --steps 4     # one as text, cut short

A seed decides everything about its model: the operators, the precision, and which sizes vary.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

import pumice
from random_graphs import RandomGraph

# Both relative and absolute, for each element. The values are near 1.
TOLERANCES = {"model": 1e-4, "fp16": 2e-2}


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    runs: list[dict]
    precision: str

    @classmethod
    def of(cls, seed, steps=8):
        g = RandomGraph(seed, dynamic=seed % 5 == 4)
        return cls(g.model(g.grow(steps)), g.runs(), "fp16" if seed % 2 else "model")

    def outputs(self, **options):
        """Those of each run."""
        session = pumice.Session(self.model, **options)
        return [session.run(None, feeds) for feeds in self.runs]

    def differences(self, **options):
        """A line for each output that differs from the reference's, fused or unfused."""
        reference = self.outputs(device="cpu")
        names = [port.name for port in self.model.graph.output]
        for fuse in (True, False):
            results = self.outputs(fuse=fuse, precision=self.precision, **options)
            for run, pair in enumerate(zip(results, reference, strict=True)):
                for name, got, want in zip(names, *pair, strict=True):
                    if not (error := worst_error(got, want)) <= TOLERANCES[self.precision]:
                        yield f"{self.precision}, {fuse=}, run {run}: {name} is off by {error:.2g}"

    def write(self, folder):
        """In the layout of ONNX's own tests, with the reference's outputs as those to expect."""
        folder.mkdir(parents=True)
        onnx.save(self.model, folder / "model.onnx")
        tolerance = TOLERANCES[self.precision]
        precision = "fp16" if self.precision == "fp16" else "fp32"
        case = {"precision": precision, "rtol": tolerance, "atol": tolerance}
        (folder / "case.json").write_text(json.dumps(case))
        for run, outputs in enumerate(self.outputs(device="cpu")):
            data = folder / f"test_data_set_{run}"
            data.mkdir()
            for kind, arrays in [("input", self.runs[run].values()), ("output", outputs)]:
                for i, array in enumerate(arrays):
                    onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{kind}_{i}.pb")


def worst_error(got, want):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return np.inf
    return float(np.max(abs(got - want) / (1 + abs(want))))


def check(seed, steps, **options):
    """Prints what is wrong with one model, and says whether it is right."""
    try:
        problems = list(Case.of(seed, steps).differences(**options))
    except pumice.Error as error:
        problems = [f"{type(error).__name__}: {error}"]
    for problem in problems:
        print(f"seed {seed}: {problem}", flush=True)
    return not problems


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=["check", "write", "show"])
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--steps", type=int, default=8, help="fewer give a model's beginning")
    parser.add_argument("--storage", default="auto")
    parser.add_argument("--to", type=Path, default=Path("random"))
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.count)
    if args.command == "check":
        passed = sum(check(seed, args.steps, storage=args.storage) for seed in seeds)
        print(f"{passed} of {args.count} agree with the reference")
        sys.exit(passed != args.count)
    for seed in seeds:
        case = Case.of(seed, args.steps)
        if args.command == "write":
            case.write(args.to / f"seed_{seed}")
        else:
            print(onnx.helper.printable_graph(case.model.graph))


if __name__ == "__main__":
    main()
