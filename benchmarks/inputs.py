"""Inputs for the benchmarks. The asv suites use only seeded, made-up data, so that they run from any clone."""

import os
from pathlib import Path

DATA = Path(os.environ.get("FASTMUT_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def sizes(*all_sizes: int) -> list[int]:
    """A suite's sizes. FASTMUT_BENCH_SMALL keeps the first, for a quick check that the suites still run."""
    return list(all_sizes[:1] if os.environ.get("FASTMUT_BENCH_SMALL") else all_sizes)
