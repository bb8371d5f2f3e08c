"""The array API on 100 patients, where overheads count most, beside plain NumPy."""

from functools import partial

import numpy as np

from ..suites.fusion import affinities, view
from .fusion import entries_agree, same_labels
from .harness import Race


def _numpy_affinity(features):
    """The reference's formula, from a Gram matrix and without its loop over patients."""
    squares = (features**2).sum(axis=1)
    distances = np.sqrt(np.maximum(squares + squares[:, None] - 2 * features @ features.T, 0))
    np.fill_diagonal(distances, 0)
    means = np.partition(distances, 20, axis=1)[:, :21].sum(axis=1) / 20
    spread = (means + means[:, None] + distances) / 6
    return np.exp(-((distances / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))


def _numpy_ward(distances):
    from tests.reference.ward import ward

    labels = np.arange(len(distances))
    for kept, gone in ward(distances)[0][:-3]:
        labels[labels == gone] = kept
    return labels


def races():
    import fastmut
    from tests.reference import snf, xgene

    rng = np.random.default_rng(0)
    features, views = view(100, 500), [matrix.astype(float) for matrix in affinities(100)]
    fused, distances = snf.fuse(views), snf.distances(features)
    mutations, strengths = rng.random((100, 300)) < 0.015, rng.random((300, 300))
    strengths += strengths.T
    cases = {
        "affinity": (partial(fastmut.affinity, features), partial(_numpy_affinity, features), entries_agree),
        "fuse": (partial(fastmut.fuse, views), partial(snf.fuse, views), entries_agree),
        "spectral": (partial(fastmut.spectral, fused, 5), partial(snf.spectral, fused, 5), same_labels),
        "ward": (partial(fastmut.ward, distances, 4), partial(_numpy_ward, distances), same_labels),
        "xgene_similarity": (
            partial(fastmut.xgene_similarity, mutations, strengths),
            partial(xgene.tumour_similarity, mutations, mutations, strengths, 2),
            lambda ours, theirs: entries_agree(ours + 1, theirs + 1),
        ),
    }
    for name, (ours, peer, check) in cases.items():
        yield Race(f"{name}, 100 patients", ours, {"NumPy": peer}, check, goal=1)
