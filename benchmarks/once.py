"""`python -m benchmarks.once` calls each asv benchmark once, at its smallest size, to see that it still works.

asv's own quick run starts a process for each case, and spends over ten minutes on imports.
"""

import os
import pkgutil
import tempfile
from contextlib import chdir
from importlib import import_module
from inspect import getmembers, isclass
from itertools import product

from . import suites


def _run(suite: type) -> int:
    methods = [method for name, method in getmembers(suite) if name.startswith(("time_", "peakmem_", "track_"))]
    if not methods:
        return 0
    cache = (suite().setup_cache(),) if hasattr(suite, "setup_cache") else ()
    params = getattr(suite, "params", [])
    cases = list(product(*(params if not params or isinstance(params[0], list | tuple) else [params])))
    for case in cases:
        benchmark = suite()
        for step in (getattr(suite, "setup", None), *methods, getattr(suite, "teardown", None)):
            if step:
                step(benchmark, *cache, *case)
    return len(cases) * len(methods)


def main() -> None:
    os.environ["FASTMUT_BENCH_SMALL"] = "1"
    for found in pkgutil.iter_modules(suites.__path__):
        module = import_module(f"{suites.__name__}.{found.name}")
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            calls = sum(_run(suite) for name, suite in getmembers(module, isclass) if not name.startswith("_"))
        assert calls, f"{module.__name__} has no benchmark"
        print(f"{module.__name__}: {calls} calls", flush=True)


if __name__ == "__main__":
    main()
