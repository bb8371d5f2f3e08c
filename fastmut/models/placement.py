"""Label patients who took no part in the fit, by a vote of their nearest fitted patients in each view they have."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastmut.cohort import Cohort
from fastmut.core.checks import Floats, Labels
from fastmut.models.space import Lookup, Space
from fastmut.progress import track

VOTERS = 10
_REACH_QUANTILE = 0.99
_REACH_SAMPLE = 1000
_CHUNK = 4096


def place(
    space: Space, labels: Labels, cohort: Cohort, has_view: Callable[[Cohort, str], NDArray[np.bool_]]
) -> pd.DataFrame:
    """Per patient: `label` (-1 for one with no view), `confidence` (its share of the vote) and `resembles_nothing`.

    A view in which a patient lies beyond the reach of every fitted one votes only if no other view can.
    """
    n_clusters, voters = labels.max() + 1, min(VOTERS, len(space))
    near, far = np.zeros((2, len(cohort), n_clusters))
    for name, lookup in space.lookups() if len(cohort) else ():
        present = np.flatnonzero(has_view(cohort, name))
        reach = _reach(lookup, len(space)) if len(present) else 0
        for first in track(range(0, len(present), _CHUNK), f"Placing by {name}"):
            rows = present[first : first + _CHUNK]
            neighbours, distances = lookup.for_new(cohort.select(cohort.patients[rows]), voters)
            shares = _vote(labels[neighbours], distances, n_clusters)
            within = distances[:, 0] <= reach
            near[rows[within]] += shares[within]
            far[rows[~within]] += shares[~within]
    resembles = near.any(axis=1)
    votes = np.where(resembles[:, None], near, far)
    totals = votes.sum(axis=1)
    return pd.DataFrame(
        {
            "label": np.where(totals > 0, votes.argmax(axis=1), -1),
            "confidence": votes.max(axis=1) / np.where(totals > 0, totals, np.nan),
            "resembles_nothing": ~resembles,
        },
        index=cohort.patients,
    )


def _reach(lookup: Lookup, n_fitted: int) -> float:
    """The distance within which nearly every fitted patient has another."""
    if n_fitted < 2:
        return 0.0
    rows = np.linspace(0, n_fitted - 1, min(n_fitted, _REACH_SAMPLE)).astype(np.intp)
    return float(np.quantile(lookup.among_fitted(rows, 2)[1][:, 1], _REACH_QUANTILE, method="higher"))


def _vote(labels: Labels, distances: Floats, n_clusters: int) -> NDArray[np.float64]:
    """Votes fall with the square of the distance, so an identical patient decides and equally far ones count alike."""
    distances = distances.astype(np.float64)
    weights = np.divide(distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0) ** 2
    votes = np.zeros((len(labels), n_clusters))
    np.add.at(votes, (np.arange(len(labels))[:, None], labels), weights)
    return votes / votes.sum(axis=1, keepdims=True)
