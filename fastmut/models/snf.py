"""Similarity network fusion (Wang et al. 2014), as the ndmaSNF paper's two baselines use it."""

import pandas as pd

from fastmut.cohort import Cohort
from fastmut.errors import InputError
from fastmut.models import encodings
from fastmut.models.base import Knowledge, MaxPatients, Seed
from fastmut.models.fusion import FusionModel
from fastmut.models.training import FEATURES


class SNF(FusionModel):
    """Spectral clusters of the fused views. Discrete views are compared by the chi-squared distance.

    Mutations are ignored, unless `use_mutations` makes them a discrete view too. The other arguments are as for
    `NdmaSNF`. `X` may be one DataFrame of patients x features, or a mapping of names to several.
    """

    def __init__(
        self,
        n_clusters: int = 4,
        *,
        use_mutations: bool = False,
        n_neighbors: int = 20,
        mu: float = 0.5,
        iterations: int = 20,
        rule: str = "snftool",
        max_patients: MaxPatients = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.use_mutations = use_mutations
        self.n_neighbors = n_neighbors
        self.mu = mu
        self.iterations = iterations
        self.rule = rule
        self.max_patients = max_patients
        self.random_state = random_state

    def _load_knowledge(self, cohort: Cohort) -> Knowledge:
        if self.use_mutations and not cohort.mutations.nnz:
            raise InputError("snf-chi2 needs mutations; give some, or use snf.")
        if not self.use_mutations and not cohort.views:
            raise InputError("snf ignores mutations and needs another view; add --omics NAME=FILE, or use snf-chi2.")
        return Knowledge()

    def _lone_view(self) -> str | None:
        return None if self.use_mutations else FEATURES

    def _genes(self) -> pd.Index | None:
        return None if self.use_mutations else pd.Index([], dtype=str)

    def _encode_calls(self, cohort: Cohort, name: str) -> encodings.Encoded:
        return encodings.chi_squared(cohort, name)
