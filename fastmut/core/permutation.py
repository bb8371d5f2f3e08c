"""What all permutation tests share: how many to run, when to stop, and a P value that is never 0."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fastmut.core.checks import Labels
from fastmut.kernels.permutations import WIDTH
from fastmut.progress import track

_FIRST_BATCH = 1024
_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Tally:
    """For each statistic, how many of the `permutations` gave one at least as large as was observed."""

    hits: NDArray[np.int64]
    permutations: int

    def p_value(self, which: int = 0) -> float:
        """The observed arrangement counts as one of the permutations."""
        return float(self.hits[which] + 1) / (self.permutations + 1)

    def at_floor(self, which: int = 0) -> bool:
        return bool(self.hits[which] == 0)

    def is_clear(self, which: int, precision: float) -> bool:
        """Whether the 95% interval lies within `precision` of P, as a share of it, and on one side of 0.05."""
        p = self.p_value(which)
        margin = 1.96 * np.sqrt(p * (1 - p) / self.permutations)
        return bool(margin < min(precision * min(p, 0.1), abs(p - _LEVEL)))


def affordable(cost: float, budget: float, least: int, most: int) -> int:
    """A limit on the permutations, at `cost` each, whose floor is a power of ten from 1/`least` to 1/`most`."""
    return int(np.clip(10 ** np.floor(np.log10(budget / cost)), least, most)) - 1


def permute_until_clear(
    count_hits: Callable[[int], NDArray[np.int64]],
    limit: int,
    batch: float,
    *,
    watched: int = 1,
    precision: float = 0.1,
) -> Tally:
    """Call `count_hits(permutations)` until the first `watched` P values are clear, or `limit` permutations have run.

    Calls grow to about `batch` permutations. Their sizes depend on nothing else, so neither does the result.
    """
    largest = max(1, int(batch) // (2 * WIDTH)) * 2 * WIDTH
    growing = [min(largest, _FIRST_BATCH)]
    while growing[-1] < largest:
        growing.append(2 * growing[-1])
    ends = [end for end in growing if end < limit]
    steady = range(growing[-1] + largest, limit, largest)
    tally = Tally(np.zeros(1, np.int64), 0)
    for end in track(chain(ends, steady, [limit]), "Permuting", len(ends) + len(steady) + 1):
        tally = Tally(tally.hits + count_hits(end - tally.permutations), end)
        if all(tally.is_clear(which, precision) for which in range(watched)):
            break
    return tally


def lane_states(rng: np.random.Generator, count: int) -> NDArray[np.uint32]:
    """A generator's state for each of `count` permutations, as blocks x (4 x lanes)."""
    return rng.bit_generator.random_raw((-(-count // WIDTH), 2 * WIDTH)).view(np.uint32)


def shuffles(rng: np.random.Generator, classes: Labels, count: int) -> NDArray[np.int32]:
    """`count` x rows: permutations of the rows that move each only within its class."""
    order = np.argsort(classes, kind="stable").astype(np.int32)
    shuffled = np.tile(order, (count, 1))
    for part in np.split(shuffled, np.flatnonzero(np.diff(classes[order])) + 1, axis=1):
        rng.permuted(part, axis=1, out=part)
    return shuffled.take(np.argsort(order), axis=1)
