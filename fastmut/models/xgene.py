"""xGeneModel (Zhang et al. 2018): tumours are alike when their best pairs of driver genes are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fastmut.cohort import Cohort
from fastmut.core.checks import Floats, Labels
from fastmut.core.ward import Tree, ward_tree
from fastmut.core.xgene import TumourScorer
from fastmut.errors import InputError
from fastmut.knowledge.drivers import load_drivers
from fastmut.knowledge.ontology import gene_similarity
from fastmut.models.base import Knowledge, MaxPatients, Seed, SubtypeModel
from fastmut.models.lookup import Lookup
from fastmut.models.silhouette import silhouette_of_distances
from fastmut.models.space import Rows, Space
from fastmut.models.training import MUTATIONS

_LANDMARKS = 256


@dataclass(eq=False)
class _TumourSpace(Space):
    genes: pd.Index
    scorer: TumourScorer
    mutations: sparse.csr_array

    def __len__(self) -> int:
        return self.mutations.shape[0]

    def subset(self, rows: Rows) -> Space:
        return replace(self, mutations=self.mutations[rows])

    @cached_property
    def tree(self) -> Tree:
        return ward_tree(self.scorer.distances(self.mutations), overwrite=True)

    def cuts(self, counts: Sequence[int]) -> dict[int, Labels]:
        return {count: self.tree.cut(count) for count in counts}

    def similarity(self, rows: Rows, n_clusters: int) -> Floats:
        return self.scorer.square(self.mutations[rows])

    def silhouette(self, labels: Labels, n_clusters: int) -> NDArray[np.float64]:
        def distances(rows: Rows, columns: Rows) -> Floats:
            block = self.scorer.block(self.mutations[rows], self.mutations[columns])
            return np.subtract(1, block, out=block)

        return silhouette_of_distances(distances, labels)

    def lookups(self) -> Iterator[tuple[str, Lookup]]:
        """Tumours are compared by their rows of similarities, to an even sample of the fitted ones."""
        landmarks = self.mutations[np.linspace(0, len(self) - 1, min(len(self), _LANDMARKS)).astype(np.intp)]
        profiles = self.scorer.block(self.mutations, landmarks)
        yield (
            MUTATIONS,
            Lookup(profiles, lambda new: self.scorer.block(new.mutations_in(self.genes), landmarks)),
        )


class XGene(SubtypeModel):
    """Ward clusters of tumours, by the functional similarity and the confidence of their mutated driver genes.

    Args:
        n_clusters: The number of subtypes.
        n_pairs: How many gene pairs are averaged for two tumours. More lets their lesser drivers count.
        drivers: A driver catalogue: a file, a table of genes and weights, or a list of genes. None is fastmut's own.
        ontology, annotations: An OBO and a GAF file, in place of the embedded Gene Ontology.
        max_patients: Cluster a sample of at most this many, or with "auto" as many as fit in memory; place the rest.
        random_state: Draws that sample. The method itself has no randomness.
    """

    def __init__(
        self,
        n_clusters: int = 4,
        *,
        n_pairs: int = 2,
        drivers: Any = None,
        ontology: Any = None,
        annotations: Any = None,
        max_patients: MaxPatients = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_pairs = n_pairs
        self.drivers = drivers
        self.ontology = ontology
        self.annotations = annotations
        self.max_patients = max_patients
        self.random_state = random_state

    def explain(self, first: Any, second: Any) -> pd.DataFrame:
        """The gene pairs behind two patients' similarity, strongest first. `contribution` sums to it."""
        check_is_fitted(self, "labels_")
        confidence, functional = self._weights()
        mutations = self.cohort_.mutations_in(confidence.index)
        rows = self.patients_.get_indexer([first, second])
        for patient, row in zip((first, second), rows, strict=True):
            if row < 0 or not self.cohort_.sequenced[row]:
                raise InputError(
                    f"{patient} is not among the sequenced patients, whose ids look like {self.patients_[0]}."
                )
        pairs = self._scorer().pairs(*(mutations[[row]].indices for row in rows))
        genes, weights = confidence.index, confidence.to_numpy()
        return pd.DataFrame(
            [
                (genes[a], genes[b], functional[a, b], weights[a], weights[b], m5, m5 / self.n_pairs)
                for a, b, m5 in pairs
            ],
            columns=["gene_1", "gene_2", "go_similarity", "confidence_1", "confidence_2", "strength", "contribution"],
        )

    def make_space(self, cohort: Cohort) -> Space:
        return _TumourSpace(self._genes(), self._scorer(), cohort.mutations_in(self._genes()))

    def _load_knowledge(self, cohort: Cohort) -> Knowledge:
        confidence = load_drivers(self.drivers)
        functional = gene_similarity(confidence.index, ontology=self.ontology, annotations=self.annotations)
        return Knowledge(confidence=confidence[functional.index], gene_similarity=functional)

    def _weights(self) -> tuple[pd.Series, np.ndarray]:
        """The paper's W and M4."""
        assert self.knowledge_.confidence is not None and self.knowledge_.gene_similarity is not None
        return self.knowledge_.confidence, self.knowledge_.gene_similarity.to_numpy()

    def _scorer(self) -> TumourScorer:
        confidence, functional = self._weights()
        return TumourScorer(functional * np.sqrt(np.outer(confidence, confidence)), self.n_pairs)

    def _genes(self) -> pd.Index:
        return self._weights()[0].index

    def _peak_bytes(self, n_patients: int) -> float:
        return 4 * n_patients**2
