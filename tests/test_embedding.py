"""The array API inside a host program. Each case runs in a fresh interpreter."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastmut
from tests import host

ROOT = Path(__file__).parents[1]


def in_fresh_process(code, *, cwd=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=cwd, env=os.environ | environment
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def expected():
    return f"{host.digest()}\n"


def test_importing_loads_not_even_numpy():
    assert in_fresh_process("import sys, fastmut; print({'numpy', 'numba'} & set(sys.modules))") == "set()\n"


def test_every_public_name_loads():
    assert all(callable(getattr(fastmut, name)) for name in fastmut.__all__)


def test_the_array_api_is_light_silent_and_leaves_the_host_alone(expected):
    assert in_fresh_process("from tests import host; host.undisturbed()") == expected


@pytest.mark.parametrize("layer", ["default", "workqueue"])
@pytest.mark.parametrize("pool", ["threads", "fork"] if hasattr(os, "fork") else ["threads"])
def test_pools_give_the_same_bytes(pool, layer, expected):
    assert in_fresh_process(f"from tests import host; host.pooled({pool!r})", NUMBA_THREADING_LAYER=layer) == expected


def test_spawned_workers_give_the_same_bytes(expected):
    assert in_fresh_process("from tests import host; host.pooled('spawn')") == expected


@pytest.mark.parametrize("count", ["1", "3"])
def test_other_thread_counts_give_the_same_bytes(count, expected):
    code = "from tests import host; print(host.digest())"
    assert in_fresh_process(code, NUMBA_NUM_THREADS=count, OPENBLAS_NUM_THREADS=count) == expected


def test_a_cold_a_partly_warm_and_a_warm_cache_all_work(tmp_path):
    ward = "import fastmut, numpy; print(fastmut.ward(numpy.array([[0, 1, 5], [1, 0, 5], [5, 5, 0]]), 2));"
    for code in (ward, f"import fastmut\nwith fastmut.threads(1): {ward}", ward):
        assert in_fresh_process(code, NUMBA_CACHE_DIR=str(tmp_path)) == "[0 0 1]\n"
    assert list(tmp_path.rglob("*.nbc"))


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    """A file in each cache folder's place stops even root from writing there."""
    copy = tmp_path / "fastmut"
    shutil.copytree(Path(fastmut.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__", "data"))
    blocked = copy / "kernels" / "__pycache__"
    blocked.touch()
    code = "import fastmut; print(fastmut.__file__, fastmut.ward([[0, 1, 5], [1, 0, 5], [5, 5, 0]], 2))"
    environment = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert in_fresh_process(code, cwd=tmp_path, **environment) == f"{copy / '__init__.py'} [0 0 1]\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_threads_nest_and_are_checked():
    from fastmut.concurrency import thread_count

    before = thread_count()
    with fastmut.threads(1), fastmut.threads(None):
        assert thread_count() == 1
    assert thread_count() == before
    with pytest.raises(fastmut.InputError, match="got 0"), fastmut.threads(0):
        pass
