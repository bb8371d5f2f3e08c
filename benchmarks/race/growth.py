"""From arrays to labels as the cohort grows, beside the same steps by the peers."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.spatial.distance import squareform

from ..suites.fusion import view
from .fusion import patched_snfpy, same_labels
from .harness import Race
from .xgene import plain_loop, real_tumours


def _xgene(n_patients: int) -> Race:
    import fastcluster
    from scipy.cluster.hierarchy import fcluster
    from sklearn.metrics import adjusted_rand_score

    from fastmut import ward, xgene_similarity

    real, similarity = real_tumours()
    mutations, plain = real[np.random.default_rng(0).integers(real.shape[0], size=n_patients)], plain_loop()
    plain(mutations.indptr[:2], mutations.indices, similarity, 2)  # compiles

    def ours():
        return ward(_distances(xgene_similarity(mutations, similarity)), 4)

    def peer():
        distances = _distances(plain(mutations.indptr, mutations.indices, similarity, 2))
        return fcluster(fastcluster.linkage(squareform(distances, checks=False), "ward"), 4, "maxclust")

    def alike(ours, theirs):
        agreement = adjusted_rand_score(ours, theirs)
        assert agreement > 0.5, agreement  # the two break ties differently
        return f"ARI {agreement:.2f}"

    return Race(f"xGene to labels, {n_patients:,} patients", ours, {"plain Numba loop, fastcluster": peer}, alike, 2)


def _distances(similarity: np.ndarray) -> np.ndarray:
    np.fill_diagonal(similarity, 1)
    return np.subtract(1, similarity, out=similarity)


def _snf(n_patients: int) -> Race:
    from sklearn.cluster import spectral_clustering

    from fastmut import affinity, fuse, spectral

    views = cache(lambda: [view(n_patients, 500, seed) for seed in range(3)])

    def peer():
        snfpy = patched_snfpy()
        fused = snfpy.snf(snfpy.make_affinity(views(), metric="euclidean", normalize=False))
        return spectral_clustering(fused, n_clusters=5, assign_labels="discretize", random_state=0)

    return Race(
        f"SNF to labels, 3 views, {n_patients:,} patients",
        lambda: spectral(fuse(map(affinity, views()), rule="matlab"), 5),
        {"snfpy, scikit-learn": peer},
        same_labels,
        goal=20,
    )


def races() -> Iterator[Race]:
    yield from map(_xgene, (1000, 3000, 10_000, 20_000))
    yield from map(_snf, (1000, 3000))
