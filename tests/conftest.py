import hashlib
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from hypothesis import HealthCheck, settings

# Numba's cache notices a change only in a kernel's own file, and ignores NUMBA_BOUNDSCHECK.
_kernels = Path(find_spec("fastmut").origin).parent / "kernels"
_sources = b"".join(path.read_bytes() for path in (_kernels / "jit.py", _kernels / "lanes.py"))
_key = hashlib.sha256(_sources + os.environ.get("NUMBA_BOUNDSCHECK", "").encode()).hexdigest()[:12]
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir()) / f"fastmut-numba-{_key}"))

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
