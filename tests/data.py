"""Real cohorts and reference outputs, which are not part of the repository and are read where they lie."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("FASTMUT_DATA", Path(__file__).parents[2] / "shared" / "data"))


def shared(relative):
    """The path of a file or folder in the data collection. Skips the test where it is absent."""
    path = ROOT / relative
    if not path.exists():
        pytest.skip(f"{relative} is absent; set FASTMUT_DATA to the folder of real cohorts and reference outputs")
    return path
