"""Cohorts like the real one, but without subtypes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from fastmut.cohort import Cohort, View
from fastmut.models import encodings


def coordinates(cohort: Cohort, name: str) -> np.ndarray:
    """A view as centred patients x features."""
    is_distances = cohort.views[name].kind == "squared_distances"
    return (encodings.classically_scaled if is_distances else encodings.standardised)(cohort, name)[0]


def random_frame(rng: np.random.Generator, n_patients: int, n_columns: int) -> np.ndarray:
    """Orthonormal columns that each sum to 0, drawn uniformly."""
    draws = rng.standard_normal((n_patients, n_columns))
    frame, triangle = np.linalg.qr(draws - draws.mean(axis=0))
    return frame * np.sign(np.diag(triangle))


def null_cohort(cohort: Cohort, rng: np.random.Generator, counts: Collection[str] = ()) -> Cohort:
    """Shuffle each gene's mutations on its own, and rotate the patients of the continuous views all alike.

    The rotation keeps every covariance, within and between views. Discrete views and `counts` have no such rotation,
    so each of their features is shuffled as a gene is.
    """
    n = len(cohort)
    views, rotation = {}, None
    for name, view in cohort.views.items():
        if view.kind == "discrete" or name in counts:
            shuffled = rng.permuted(view.data.to_numpy(), axis=0)
            views[name] = replace(view, data=pd.DataFrame(shuffled, view.data.index, view.data.columns))
            continue
        if rotation is None:
            rotation = (random_frame(rng, n, n - 1) @ random_frame(rng, n, n - 1).T).astype(np.float32)
        views[name] = View(pd.DataFrame(rotation @ coordinates(cohort, name), cohort.patients), standardise=False)
    by_gene = rng.permuted(cohort.mutations.T.astype(np.int8).toarray(order="C"), axis=1)
    return replace(cohort, mutations=sparse.csr_array(by_gene.T), views=views)
