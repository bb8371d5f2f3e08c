"""Each subtype's driver genes, with their pathways and network modules."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from fastmut.analysis.alterations import Alterations
from fastmut.analysis.enrichment import GeneSets, enrich
from fastmut.analysis.modules import Subnetwork, find_modules
from fastmut.analysis.statistics import SIGNIFICANT, fdr
from fastmut.core.drivernet import Null, OutlierGraph
from fastmut.errors import InputError
from fastmut.knowledge.networks import Network
from fastmut.progress import track

LEAST_PATIENTS = 5


@dataclass(frozen=True, eq=False)
class SubtypeDrivers:
    """One subtype's findings.

    `genes` is the whole ranking, and `top` its first rows. `candidates` are the genes that could have been chosen:
    those joined to at least one of the `n_events` outliers. `pathways` has a row for each gene set that was tested.
    """

    n_patients: int
    n_events: int
    candidates: pd.Index
    genes: pd.DataFrame
    top: pd.DataFrame
    pathways: pd.DataFrame
    subnetwork: Subnetwork

    def summary(self) -> dict[str, Any]:
        nodes = self.subnetwork.genes
        return {
            "n_patients": self.n_patients,
            "n_events": self.n_events,
            "events_covered": int(self.genes["events_covered"].sum()),
            "n_candidates": len(self.candidates),
            "n_drivers": len(self.genes),
            "n_significant": int((self.genes["fdr"] < SIGNIFICANT).sum()),
            "tied_to_expression": list(self.genes["gene"][self.genes["expression_fdr"] < SIGNIFICANT]),
            "top_drivers": list(self.top["gene"]),
            "n_pathways_tested": len(self.pathways),
            "n_pathways_enriched": int((self.pathways["fdr"] < SIGNIFICANT).sum()),
            "pathways_beyond_network": list(self.pathways["pathway"][self.pathways["network_fdr"] < SIGNIFICANT]),
            "n_linkers": int((nodes["role"] == "linker").sum()),
            "n_modules": int(nodes["module"].max()),
            "modularity": self.subnetwork.modularity,
            "hubs": self.subnetwork.hubs,
        }


@dataclass(frozen=True, eq=False)
class DriverFindings:
    """`subtypes` holds those that were analysed, and `skipped` says for each of the others why it was not."""

    subtypes: dict[Hashable, SubtypeDrivers]
    skipped: dict[Hashable, str]

    @property
    def drivers(self) -> pd.DataFrame:
        """Every subtype's ranking."""
        return _stacked({subtype: found.genes for subtype, found in self.subtypes.items()})

    @property
    def pathways(self) -> pd.DataFrame:
        """The tests of the gene sets that hold at least one of a subtype's top drivers."""
        table = _stacked({subtype: found.pathways for subtype, found in self.subtypes.items()})
        return table[table["overlap"] > 0].reset_index(drop=True)

    @property
    def modules(self) -> pd.DataFrame:
        """The genes of every subnetwork."""
        return _stacked({subtype: found.subnetwork.genes for subtype, found in self.subtypes.items()})

    @property
    def file_names(self) -> dict[Hashable, str]:
        """A name for each subtype's files that is safe and unique on any file system."""
        names = [re.sub(r"[^A-Za-z0-9+-]+", "_", str(subtype))[:40] for subtype in self.subtypes]
        if len({name.lower() for name in names}) < len(names):
            names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
        return {subtype: f"subtype_{name}" for subtype, name in zip(self.subtypes, names, strict=True)}


def analyse_subtypes(
    labels: pd.Series,
    alterations: Alterations,
    network: Network,
    gene_sets: GeneSets,
    *,
    top: int,
    permutations: int,
    inflation: float,
    seed: int,
) -> DriverFindings:
    """Rank each subtype's genes, and pass the first `top` on to enrichment and modules.

    Raises InputError only if no subtype can be analysed.
    """
    findings = DriverFindings({}, {})
    altered = reduce(add, alterations.kinds.values())
    subtype_of = labels[alterations.patients]
    for subtype in track(sorted(labels.unique().tolist()), "Subtypes"):
        rows = np.flatnonzero(subtype_of == subtype)
        if len(rows) < LEAST_PATIENTS:
            findings.skipped[subtype] = (
                f"it needs {LEAST_PATIENTS} patients with both mutation and expression data, and has {len(rows)}"
            )
            continue
        graph = OutlierGraph(altered[rows], alterations.outliers[rows], alterations.influence)
        candidates = alterations.genes[graph.joined_events() > 0]
        if candidates.empty:
            findings.skipped[subtype] = _why_no_candidates(graph)
            continue
        null = graph.relabelled(permutations, top=top, seed=seed)
        genes = _ranking(graph, null, alterations, rows, seed)
        leading = genes.head(top)
        pathways = enrich(leading["gene"], candidates, gene_sets, by_chance=pd.Series(null.leads, alterations.genes))
        subnetwork = find_modules(leading["gene"], network, inflation=inflation)
        findings.subtypes[subtype] = SubtypeDrivers(
            len(rows), graph.outliers.nnz, candidates, genes, leading, pathways, subnetwork
        )
    if not findings.subtypes:
        reasons = "; ".join(f"subtype {subtype}: {why}" for subtype, why in list(findings.skipped.items())[:3])
        raise InputError(f"none of the {len(findings.skipped):,} subtypes can be analysed ({reasons}).")
    return findings


def _ranking(graph: OutlierGraph, null: Null, alterations: Alterations, rows: np.ndarray, seed: int) -> pd.DataFrame:
    chosen, gains = graph.cover()
    p_values = null.p_values(gains)
    expression_p = graph.shuffled_patient_p(seed=seed)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(chosen) + 1),
            "gene": alterations.genes[chosen],
            "events_covered": gains,
            "p_value": p_values,
            "fdr": fdr(p_values),
            "expression_p": expression_p[chosen],
            "expression_fdr": fdr(expression_p)[chosen],  # over every gene tested: the cover favours the lucky ones
            "altered": graph.alterations.sum(axis=0)[chosen],
            **{kind: matrix[rows].sum(axis=0)[chosen] for kind, matrix in alterations.kinds.items()},
        }
    )


def _why_no_candidates(graph: OutlierGraph) -> str:
    if graph.alterations.nnz == 0:
        return "its altered genes and the network have no genes in common"
    if graph.outliers.nnz == 0:
        return "none of its patients has an expression outlier in a gene of the network"
    return "none of its altered genes has a neighbour in the network that is an outlier in the same patient"


def _stacked(tables: dict[Hashable, pd.DataFrame]) -> pd.DataFrame:
    parts = [table.assign(subtype=subtype)[["subtype", *table.columns]] for subtype, table in tables.items()]
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
