import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings

if os.environ.get("NUMBA_BOUNDSCHECK"):  # code that is already cached would ignore it
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir()) / "fastmut-bounds-checked"))

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
