"""Patients' scores on the leading singular vector, for many sets of genes or of patients."""

from collections.abc import Sequence

import numpy as np

from fastmut.core.checks import Floats, Labels
from fastmut.core.squares import spans
from fastmut.core.threaded import map_threads
from fastmut.kernels.singular import leading_vector

_STEPS = 64
_RESTARTS = 20  # only tied singular values need more, and any vector between theirs is as good


def leading_scores(
    z: Floats, gene_sets: Sequence[Labels], keep: np.ndarray | bool = True, guess: Floats | None = None
) -> Floats:
    """Sets x patients: the first principal component of each set's rows of `z`, which is genes x patients.

    `keep` marks each set's patients; over them a score has mean 0 and variance 1, and elsewhere it is 0. An empty set
    scores 0. Signs are arbitrary. A `guess` near the answers saves steps.
    """
    n, z = z.shape[1], np.require(z, np.float32, ["C", "W"])
    kept = np.array(np.broadcast_to(keep, (len(gene_sets), n)), np.float32, order="C")
    scores = np.tile(
        np.random.default_rng(0).standard_normal(n, np.float32) if guess is None else guess, (len(kept), 1)
    )

    def solve(sets: slice) -> None:
        basis, work = np.empty((_STEPS + 1, n), np.float32), np.empty((4, _STEPS))
        for at in range(sets.start, sets.stop):
            any(leading_vector(z, gene_sets[at], kept[at], basis, work, scores[at]) for _ in range(_RESTARTS))

    step = 4_000_000 // (n * (16 + max(map(len, gene_sets))))
    map_threads(solve, spans(len(gene_sets), step), "Scoring")
    return scores * np.sqrt(kept.sum(axis=1, keepdims=True) - 1)
