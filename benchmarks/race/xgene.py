"""xGene's similarity beside a plain parallel Numba loop, and Ward beside fastcluster and SciPy."""

from functools import cache, partial

import numpy as np

from ..inputs import DATA
from .harness import Race


@cache
def real_tumours():
    """The driver mutations of 16 TCGA cohorts, and the default catalogue's M5."""
    from fastmut import read_cohort
    from fastmut.knowledge.drivers import load_drivers
    from fastmut.knowledge.ontology import gene_similarity

    confidence = load_drivers()
    functional = gene_similarity(confidence.index)
    weights = confidence[functional.index].to_numpy()
    cohort = read_cohort(sorted(DATA.glob("cohorts/tcga/*/mutations.maf.gz")))
    weighted = functional.to_numpy() * np.sqrt(np.outer(weights, weights))
    return cohort.mutations_in(functional.index), weighted.astype(np.float32)


@cache
def plain_loop():
    import numba

    @numba.njit(parallel=True)
    def plain(starts, genes, similarity, n_pairs):
        n = len(starts) - 1
        out = np.empty((n, n), np.float32)
        for turn in numba.prange(n):
            p = np.int64(turn) // 2 if turn % 2 == 0 else n - 1 - np.int64(turn) // 2  # shares the triangle evenly
            own_used, other_used = np.zeros(len(similarity), np.bool_), np.zeros(len(similarity), np.bool_)
            own = genes[starts[p] : starts[p + 1]]
            for q in range(p + 1):
                other = genes[starts[q] : starts[q + 1]]
                own_used[: len(own)] = other_used[: len(other)] = False
                total = 0.0
                for _ in range(min(n_pairs, len(own), len(other))):
                    best, row, column = -1.0, 0, 0
                    for i in range(len(own)):
                        if not own_used[i]:
                            for j in range(len(other)):
                                if not other_used[j] and similarity[own[i], other[j]] > best:
                                    best, row, column = similarity[own[i], other[j]], i, j
                    own_used[row] = other_used[column] = True
                    total += best
                out[p, q] = out[q, p] = total / n_pairs
        return out

    return plain


def _same_matrix(ours, theirs):
    error = np.abs(ours - theirs).max()
    assert error < 1e-6, error
    return f"within {error:.0e}"


def _similarity_race(n_pairs, goal):
    from fastmut import xgene_similarity

    mutations, similarity = real_tumours()
    mutations, plain = mutations[:6400], plain_loop()
    plain(mutations.indptr[:2], mutations.indices, similarity, n_pairs)  # compiles
    return Race(
        f"xgene_similarity, {mutations.shape[0]:,} real patients, {n_pairs} pairs",
        partial(xgene_similarity, mutations, similarity, n_pairs=n_pairs),
        {"plain parallel Numba loop": partial(plain, mutations.indptr, mutations.indices, similarity, n_pairs)},
        _same_matrix,
        goal,
    )


def _same_clusters(ours, linkage):
    from scipy.cluster.hierarchy import fcluster
    from sklearn.metrics import adjusted_rand_score

    assert adjusted_rand_score(ours, fcluster(linkage, 4, "maxclust")) == 1
    return "same clusters"


def _as_tight(condensed, ours, linkage):
    """Where distances tie, several trees are right. They must leave about the same sum of squares within clusters."""
    from scipy.cluster.hierarchy import fcluster
    from scipy.spatial.distance import squareform

    squares = squareform(condensed) ** 2

    def within(labels):
        members = (labels[:, None] == np.unique(labels)).astype(float)
        return ((squares @ members * members).sum(axis=0) / members.sum(axis=0)).sum()

    gap = within(ours) / within(fcluster(linkage, 4, "maxclust")) - 1
    assert abs(gap) < 0.05, gap
    return f"ties differ; within-cluster squares {gap:+.2%}"


def _ward_race(job, condensed, check, goal):
    import fastcluster
    from scipy.cluster import hierarchy

    from fastmut import ward

    peers = {
        "fastcluster": partial(fastcluster.linkage, condensed, "ward"),
        "SciPy": partial(hierarchy.ward, condensed),
    }
    return Race(f"ward, {job}", partial(ward, condensed, 4), peers, check, goal)


def races():
    from scipy.spatial.distance import pdist, squareform

    from fastmut import xgene_similarity

    for n_pairs, goal in ((2, 50), (3, 15), (4, 15)):
        yield _similarity_race(n_pairs, goal)
    rng = np.random.default_rng(0)
    for n, goal in ((1000, 2), (10_000, 5)):
        yield _ward_race(f"{n:,} Gaussian points", pdist(rng.normal(size=(n, 20))), _same_clusters, goal)
    mutations, similarity = real_tumours()
    resampled = mutations[rng.integers(mutations.shape[0], size=10_000)]
    condensed = squareform(1 - xgene_similarity(resampled, similarity), checks=False).astype(np.float64)
    yield _ward_race("10,000 resampled real patients", condensed, partial(_as_tight, condensed), 5)
