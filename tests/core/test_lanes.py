import numpy as np
import pytest
from numba import njit

from fastmut.kernels import lanes as ln

pytestmark = pytest.mark.kernel
WIDTH = 32


@njit
def _floats(a, b, out):
    x, y = ln.load(a, 0, WIDTH), ln.load(b, 0, WIDTH)
    total = ln.splat(np.float32(1), WIDTH)
    for _ in range(2):
        total += ln.madd(2, x, y) / 4 - x * y
    ln.store(out, 0, total)
    ln.store(out, WIDTH, ln.where(x > y, ln.square_root(ln.absolute(x)), 7))
    ln.store(out, 2 * WIDTH, ln.maximum(x, y) - ln.minimum(1 - x, 0))
    return ln.total(x), ln.largest(x), ln.smallest(x), ln.bits((x < y) & (x != 0))


@njit
def _integers(a, out):
    x = ln.load(a, 0, WIDTH)
    ln.store(out, 0, ((x << 3) ^ (x >> 1) | 1) & 0xFFFF)
    ln.store(out, WIDTH, ln.reinterpret(ln.convert(x, np.float32), np.int32))


def test_float_lanes_equal_numpy():
    a, b = np.random.default_rng(0).integers(-9, 9, (2, WIDTH)).astype(np.float32)
    out = np.empty((3, WIDTH), np.float32)
    mask = sum(1 << int(lane) for lane in np.flatnonzero((a < b) & (a != 0)))
    assert _floats(a, b, out) == (a.sum(), a.max(), a.min(), mask)
    expected = [
        1 + 2 * ((2 * a + b) / 4 - a * b),
        np.where(a > b, np.sqrt(abs(a)), 7),
        np.maximum(a, b) - np.minimum(1 - a, 0),
    ]
    np.testing.assert_array_equal(out, expected)


def test_integer_lanes_equal_numpy():
    a, out = np.arange(-16, 16, dtype=np.int32) * 37, np.empty((2, WIDTH), np.int32)
    _integers(a, out)
    np.testing.assert_array_equal(out, [((a << 3) ^ (a >> 1) | 1) & 0xFFFF, a.astype(np.float32).view(np.int32)])


def test_transpose16_moves_one_tile():
    source, target = np.arange(20 * 40, dtype=np.float32).reshape(20, 40), np.zeros((17, 19), np.float32)
    njit(lambda a, b: ln.transpose16(a, 43, 40, b, 20, 19))(source, target)
    np.testing.assert_array_equal(target[1:, 1:17], source[1:17, 3:19].T)
    assert target.sum() == source[1:17, 3:19].sum()


def test_bounds_checks_cover_lanes():
    read = njit(boundscheck=True)(lambda a, offset: ln.total(ln.load(a, offset, 16)))
    assert read(np.ones(20, np.float32), 4) == 16
    for offset in (5, -1):
        with pytest.raises(IndexError):
            read(np.ones(20, np.float32), offset)


def test_aligned_starts_on_a_cache_line():
    array = ln.aligned((3, 5), zeroed=True)
    assert array.ctypes.data % 64 == 0
    np.testing.assert_array_equal(array, np.zeros((3, 5), np.float32), strict=True)
