"""Export the models of the zoo that are missing, and print the folder that has one folder each."""

import sys

from compare import default_cache, export_missing, is_exported
from results import Case
from zoo import MODELS


def main() -> None:
    cases, cache = [Case(name) for name in MODELS], default_cache()
    export_missing(cases, cache, jobs=1)
    if not all(is_exported(case, cache) for case in cases):
        sys.exit(1)
    print(cache)


if __name__ == "__main__":
    main()
