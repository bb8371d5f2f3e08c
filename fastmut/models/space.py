"""What every method reduces a cohort to. Stability, the choice of k and assignment are written once, against this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastmut.cohort import Cohort
from fastmut.core.affinity import affinity
from fastmut.core.checks import Floats, Labels
from fastmut.core.distances import nearest, pairwise_distances
from fastmut.models.silhouette import silhouette_of_distances

Rows = NDArray[np.intp]
Runs = NDArray[np.signedinteger]  # resamples x patients, and -1 where a patient was not drawn


@dataclass(frozen=True)
class Lookup:
    """Finds the nearest fitted patients in one view.

    `among_fitted(rows, k)` searches for fitted patients, and `for_new(cohort, k)` for others. Both return the indices
    of the k nearest and their distances.
    """

    among_fitted: Callable[[Rows, int], tuple[Rows, Floats]]
    for_new: Callable[[Cohort, int], tuple[Rows, Floats]]

    @classmethod
    def by_features(cls, features: Any, encode: Callable[[Cohort], Any]) -> Self:
        return cls(
            lambda rows, k: nearest(features[rows], features, k), lambda new, k: nearest(encode(new), features, k)
        )

    @classmethod
    def by_distances(cls, distances: Floats, measure: Callable[[Cohort], Floats]) -> Self:
        return cls(lambda rows, k: _smallest(distances[rows], k), lambda new, k: _smallest(measure(new), k))


def _smallest(distances: Floats, k: int) -> tuple[Rows, Floats]:
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, axis=1)


class Space(ABC):
    """The fitted patients as one method sees them."""

    # About how many pairs of patients the method reclusters in a second. It sizes the resamples, and is a constant
    # so that results do not depend on the machine.
    pairs_per_second = 1e8
    # How many structureless cohorts the choice of k can afford to cluster.
    null_cohorts = 10

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def subset(self, rows: Rows) -> "Space":
        """The same method on these patients alone."""

    @abstractmethod
    def cuts(self, counts: Sequence[int]) -> dict[int, Labels]:
        """The clusters for each number of clusters."""

    @abstractmethod
    def similarity(self, rows: Rows, n_clusters: int) -> Floats:
        """rows x rows, where more means more alike."""

    @abstractmethod
    def silhouette(self, labels: Labels, n_clusters: int) -> NDArray[np.float64]:
        """Each patient's silhouette width, in the method's own measure."""

    @abstractmethod
    def lookups(self) -> Iterator[tuple[str, Lookup]]:
        """Each view's name, and how to search it."""

    def own_runs(self, n_clusters: int) -> Runs | None:
        """The resamples behind the clusters, for a method that is itself a consensus."""
        return None

    def for_survey(self) -> "Space":
        """A form of the method that is quick enough to try at every k, also on null cohorts."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave behind what can be computed again: it may be patients x patients."""
        kind = type(self)
        return {
            key: value for key, value in vars(self).items() if not isinstance(getattr(kind, key, 0), cached_property)
        }


class EuclideanSpace(Space):
    """Patients as points, for the methods that cluster a few features."""

    points: Any

    def __len__(self) -> int:
        return self.points.shape[0]

    def similarity(self, rows: Rows, n_clusters: int) -> Floats:
        return affinity(self.points[rows], k=min(20, len(rows) - 1))

    def silhouette(self, labels: Labels, n_clusters: int) -> NDArray[np.float64]:
        points = self.points
        return silhouette_of_distances(lambda rows, columns: pairwise_distances(points[rows], points[columns]), labels)
