"""ccpwModel (Zhang et al. 2018): Ward clusters on the status of driver genes and core cancer pathways."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastmut.cohort import Cohort
from fastmut.core.checks import Labels
from fastmut.core.distances import pairwise_distances
from fastmut.core.ward import Tree, ward_tree
from fastmut.knowledge.drivers import core_pathways, load_drivers
from fastmut.models.base import Knowledge, MaxPatients, Seed, SubtypeModel
from fastmut.models.lookup import Lookup
from fastmut.models.space import EuclideanSpace, Rows, Space
from fastmut.models.training import MUTATIONS


def _status(cohort: Cohort, pathways: pd.DataFrame) -> sparse.csr_array:
    genes = cohort.mutations_in(pathways.index).astype(np.float32)
    return sparse.hstack([genes, genes @ sparse.csr_array(pathways.to_numpy(np.float32)) > 0], "csr", np.float32)


@dataclass(eq=False)
class _StatusSpace(EuclideanSpace):
    pathways: pd.DataFrame
    points: sparse.csr_array

    def subset(self, rows: Rows) -> Space:
        return replace(self, points=self.points[rows])

    @cached_property
    def tree(self) -> Tree:
        return ward_tree(pairwise_distances(self.points), overwrite=True)

    def cuts(self, counts: Sequence[int]) -> dict[int, Labels]:
        return {count: self.tree.cut(count) for count in counts}

    def lookups(self) -> Iterator[tuple[str, Lookup]]:
        yield MUTATIONS, Lookup(self.points, lambda new: _status(new, self.pathways))


class CCPW(SubtypeModel):
    """Ward clusters of tumours, by which driver genes and which of the 12 core pathways are mutated.

    The arguments are as for `XGene`.
    """

    def __init__(
        self, n_clusters: int = 4, *, drivers: Any = None, max_patients: MaxPatients = None, random_state: Seed = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.drivers = drivers
        self.max_patients = max_patients
        self.random_state = random_state

    def make_space(self, cohort: Cohort) -> Space:
        return _StatusSpace(self._pathways(), _status(cohort, self._pathways()))

    def _load_knowledge(self, cohort: Cohort) -> Knowledge:
        return Knowledge(pathways=core_pathways().reindex(load_drivers(self.drivers).index, fill_value=False))

    def _pathways(self) -> pd.DataFrame:
        assert self.knowledge_.pathways is not None
        return self.knowledge_.pathways

    def _genes(self) -> pd.Index:
        return self._pathways().index

    def _peak_bytes(self, n_patients: int) -> float:
        return 4 * n_patients**2
