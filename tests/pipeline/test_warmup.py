import inspect
import pkgutil
from importlib import import_module

import fastmut.kernels
from fastmut.pipeline.warmup import warm_up
from tests.test_embedding import in_fresh_process


def print_cold_kernels():
    warm_up()
    variants = {}
    for module in pkgutil.iter_modules(fastmut.kernels.__path__):
        for name, kernel in vars(import_module(f"fastmut.kernels.{module.name}")).items():
            if inspect.isfunction(kernel) and "threaded" in (cells := inspect.getclosurevars(kernel).nonlocals):
                variants[f"{module.name}.{name}"] = cells["threaded"], cells["unthreaded"]
    assert variants
    print([name for name, both in variants.items() if not all(variant.signatures for variant in both)])


def test_warmup_reaches_both_variants_of_every_parallel_kernel():
    assert in_fresh_process("from tests.pipeline.test_warmup import *; print_cold_kernels()") == "[]\n"
