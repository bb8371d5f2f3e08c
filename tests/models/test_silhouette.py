import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

from fastmut import TwoGene
from fastmut.models import silhouette
from tests import cohorts
from tests.data import shared
from tests.reference import silhouette as reference


def _case(seed, n):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 3, (n, 4))
    return cdist(points, points).astype(np.float32), rng.permutation([0, 1, 1, *rng.integers(0, 4, n - 3)])


@given(st.integers(0, 999), st.integers(3, 40))
def test_distance_widths_equal_scikit_learns_whatever_the_diagonal(seed, n):
    distances, labels = _case(seed, n)
    found = silhouette.silhouette_of_distances(lambda a, b: (distances + np.eye(n))[np.ix_(a, b)], labels)
    np.testing.assert_allclose(found, silhouette_samples(distances, labels, metric="precomputed"), atol=1e-5)


def test_several_blocks_give_the_same_widths(monkeypatch):
    distances, labels = _case(0, 600)
    monkeypatch.setattr(silhouette, "_BLOCK_CELLS", 600 * 8 * 7)
    found = silhouette.silhouette_of_distances(lambda a, b: (distances + np.eye(600))[np.ix_(a, b)], labels)
    np.testing.assert_allclose(found, silhouette_samples(distances, labels, metric="precomputed"), atol=1e-5)
    similarity = np.exp(-distances)
    np.testing.assert_allclose(
        silhouette.silhouette_of_similarity(similarity, labels),
        reference.silhouette_of_similarity(similarity, labels),
        atol=1e-5,
    )


def test_similarity_widths_equal_cancersubtypes():
    folder = shared("oracle/snf")
    labels = pd.read_table(folder / "labels.tsv")["euclidean_k3"].to_numpy()
    widths = silhouette.silhouette_of_similarity(np.loadtxt(folder / "fused_euclidean.tsv", np.float32), labels)
    np.testing.assert_allclose(widths, pd.read_table(folder / "silhouette.tsv").iloc[:, -1], atol=1e-5)


def test_two_gene_widths_from_counts_equal_the_pairwise_ones():
    model = TwoGene(3).fit(cohorts.planted(80, 3)[0])
    labels = model.labels_[model.fitted_rows_]
    np.testing.assert_allclose(
        model.space_.silhouette(labels, 3), silhouette_samples(model.space_.points, labels), atol=1e-6
    )
