"""LRAcluster (Wu et al. 2015): k-means on a low-rank approximation that all the views share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fastmut.cohort import Cohort
from fastmut.core.checks import Labels
from fastmut.core.lowrank import LowRank, low_rank, project
from fastmut.errors import InputError
from fastmut.models import encodings
from fastmut.models.base import MaxPatients, Seed, SubtypeModel
from fastmut.models.encodings import Encoded
from fastmut.models.space import EuclideanSpace, Lookup, Rows, Space
from fastmut.models.training import MUTATIONS, has_view

_ANY_VIEW = "any view"
_STARTS = 20


@dataclass(eq=False)
class _LatentSpace(EuclideanSpace):
    encoded: dict[str, Encoded]
    kinds: list[str]
    size: int
    rank: int
    seed: int

    def __len__(self) -> int:
        return self.size

    def subset(self, rows: Rows) -> Space:
        return replace(self, encoded={name: (x[rows], f) for name, (x, f) in self.encoded.items()}, size=len(rows))

    @cached_property
    def fit(self) -> LowRank:
        return low_rank([features for features, _ in self.encoded.values()], self.kinds, self.rank)

    @property
    def points(self) -> np.ndarray:
        return self.fit.coordinates

    def cuts(self, counts: Sequence[int]) -> dict[int, Labels]:
        from sklearn.cluster import KMeans

        distinct = len(np.unique(self.points, axis=0))
        return {
            count: KMeans(min(count, distinct), n_init=_STARTS, random_state=self.seed).fit_predict(self.points)
            for count in counts
        }

    def lookups(self) -> Iterator[tuple[str, Lookup]]:
        yield _ANY_VIEW, Lookup.by_features(self.points, self._project)

    def _project(self, cohort: Cohort) -> np.ndarray:
        present = np.column_stack([has_view(cohort, name) for name in self.encoded])
        coordinates = np.empty((len(cohort), self.points.shape[1]))
        for pattern in np.unique(present, axis=0):
            rows = (present == pattern).all(axis=1)
            group = cohort.select(cohort.patients[rows])
            views = [
                encode(group) if has else None for has, (_, encode) in zip(pattern, self.encoded.values(), strict=True)
            ]
            coordinates[rows] = project(self.fit, views)
        return coordinates


def _binary(cohort: Cohort, name: str, features: pd.Index) -> sparse.csr_array:
    return sparse.hstack(encodings.calls_of(cohort, name, features), "csr")


class LRAcluster(SubtypeModel):
    """K-means clusters in a low-rank space: mutations and discrete views are binary, the others Gaussian or Poisson.

    Args:
        n_clusters: The number of subtypes.
        rank: The dimension of the shared space.
        counts: The names of the views that hold raw counts, to be modelled as Poisson.
        max_patients: As for `XGene`.
        random_state: Seeds k-means.
    """

    takes_views = True

    def __init__(
        self,
        n_clusters: int = 4,
        *,
        rank: int = 2,
        counts: Sequence[str] = (),
        max_patients: MaxPatients = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.rank = rank
        self.counts = counts
        self.max_patients = max_patients
        self.random_state = random_state

    def make_space(self, cohort: Cohort) -> Space:
        for name in self.counts:
            if name not in cohort.views or cohort.views[name].kind != "continuous":
                raise InputError(f"counts names {name!r}, which is not among the --omics views {list(cohort.views)}.")
        views = {name: self._encode(cohort, name) for name in self._view_names(cohort)}
        encoded = {name: view for name, (view, _) in views.items()}
        return _LatentSpace(encoded, [kind for _, kind in views.values()], len(cohort), self.rank, self.seed_ % 2**32)

    def _encode(self, cohort: Cohort, name: str) -> tuple[Encoded, str]:
        kind = "discrete" if name == MUTATIONS else cohort.views[name].kind
        if kind == "squared_distances":
            return encodings.classically_scaled(cohort, name), "gaussian"
        if kind == "continuous" and name not in self.counts:
            return encodings.standardised(cohort, name, missing=np.nan), "gaussian"
        read: Any = _binary if kind == "discrete" else encodings.values_of
        encode = partial(read, name=name, features=encodings.features_of(cohort, name))
        return (encode(cohort), encode), "binary" if kind == "discrete" else "poisson"

    def _has_view(self, cohort: Cohort, name: str) -> NDArray[np.bool_]:
        names = self._view_names(self.cohort_) if name == _ANY_VIEW else [name]
        return np.logical_or.reduce([has_view(cohort, name) for name in names])

    def _peak_bytes(self, n_patients: int) -> float:
        features = len(self.cohort_.genes) + sum(2 * view.data.shape[1] for view in self.cohort_.views.values())
        return 8 * n_patients * features
