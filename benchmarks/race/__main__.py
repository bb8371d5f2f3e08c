"""`python -m benchmarks.race [GROUP[:WORD]...]` prints the table in docs/performance.md.

A group is a module of this folder with a `races()` generator; WORD picks the jobs whose names contain it.
"""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    # These two would hold the peers' BLAS to older, slower code. They are read when NumPy loads.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    from .harness import run

    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    print("| job | fastmut | peer | peer's time | ratio | goal | agreement |\n|---|--:|---|--:|--:|--:|---|")
    for choice in sys.argv[1:] or [name for name in modules if name not in ("__main__", "harness")]:
        group, _, word = choice.partition(":")
        for race in import_module(f"{__package__}.{group}").races():
            if word in race.job:
                print(*run(race), sep="\n", flush=True)


if __name__ == "__main__":
    main()
