"""Mutations, copy-number calls and expression outliers, on the same patients and on a network's genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fastmut.cohort import Account, Cohort
from fastmut.core.drivernet import expression_outliers
from fastmut.errors import InputError
from fastmut.io.account import leave_out, note
from fastmut.knowledge.networks import Network

OUTLIER_DEVIATIONS = 2.0
_LEAST_FOR_OUTLIERS = 6  # among five values, none can lie two standard deviations from their mean


@dataclass(frozen=True, eq=False)
class Alterations:
    """DriverNet's inputs.

    `kinds` maps "mutated", and with copy number "amplified" and "deleted", to a boolean `patients` x `genes` matrix.
    `outliers` is `patients` x `measured`. `influence` is `genes` x `measured`: the network, with each gene joined to
    itself, since an alteration can change the gene's own expression.
    """

    patients: pd.Index
    genes: pd.Index
    measured: pd.Index
    kinds: dict[str, sparse.csr_array]
    outliers: sparse.csr_array
    influence: sparse.csr_array


def align(
    labelled: pd.Index,
    cohort: Cohort,
    expression: pd.DataFrame,
    copy_number: pd.DataFrame | None,
    network: Network,
    account: Account,
) -> Alterations:
    """Keep the `labelled` patients who were sequenced and have expression. `account` is told about the others.

    Outliers are called among all the labelled patients with expression, whatever their subtype.
    """
    expression = expression.loc[expression.index.intersection(labelled).sort_values()].dropna(how="all")
    sequenced = cohort.patients[cohort.sequenced]
    patients = expression.index.intersection(sequenced).sort_values()
    _check_patients(labelled, expression.index, sequenced, patients)
    left_out = {
        "has a subtype but no expression": labelled.difference(expression.index),
        "has a subtype but no mutation data": labelled.difference(sequenced),
        "has mutation data but no subtype": sequenced.difference(labelled),
    }
    for reason, who in left_out.items():
        leave_out(account, reason, who)

    _check_genes("mutations", cohort.genes, network)
    _check_genes("expression table", expression.columns, network)
    expression = expression[expression.columns.intersection(network.genes).sort_values()]
    outliers = expression_outliers(expression, threshold=OUTLIER_DEVIATIONS)[expression.index.get_indexer(patients)]

    genes = network.genes
    if cohort.panel is not None:  # the null may not put an alteration in a gene that was never assayed
        genes = genes[genes.isin(cohort.panel) | genes.isin([] if copy_number is None else copy_number.columns)]
    kinds = {"mutated": cohort.mutations_in(genes)[cohort.patients.get_indexer(patients)] > 0}
    if copy_number is not None:
        _check_genes("copy-number table", copy_number.columns, network)
        kinds |= _copy_number_calls(copy_number, patients, genes, account)
    influence = network.adjacency + sparse.eye_array(len(network.genes), format="csr")
    influence = influence[network.genes.get_indexer(genes)][:, network.genes.get_indexer(expression.columns)]
    return Alterations(patients, genes, expression.columns, kinds, outliers, influence)


def _copy_number_calls(
    calls: pd.DataFrame, patients: pd.Index, genes: pd.Index, account: Account
) -> dict[str, sparse.csr_array]:
    """GISTIC's -1 and 1 are mostly whole chromosome arms, so only -2 and 2 count, if there are any."""
    level = 2 if (np.abs(calls.to_numpy()) == 2).any() else 1
    note(account, f"Copy-number calls of -{level} and {level} count as alterations.")
    if missing := len(patients.difference(calls.index)):
        note(account, f"{missing:,} of {len(patients):,} patients lack copy number: only their mutations count.")
    values = calls.reindex(index=patients, columns=genes).to_numpy()
    return {"amplified": sparse.csr_array(values == level), "deleted": sparse.csr_array(values == -level)}


def _check_patients(labelled: pd.Index, measured: pd.Index, sequenced: pd.Index, patients: pd.Index) -> None:
    if len(measured) < _LEAST_FOR_OUTLIERS:
        raise InputError(
            f"expression outliers need at least {_LEAST_FOR_OUTLIERS} patients with a subtype and expression, "
            f"found {len(measured)}; check that the ids match (the labels have {labelled[0]!r})."
        )
    if patients.empty:
        raise InputError(
            f"no patient with a subtype and expression (such as {measured[0]!r}) has mutation data "
            f"(such as {next(iter(sequenced), None)!r}); check that the ids match."
        )


def _check_genes(source: str, genes: pd.Index, network: Network) -> None:
    if not genes.isin(network.genes).any():
        raise InputError(
            f"the {source} and the network have no genes in common: one has {next(iter(genes), 'none')!r} and the "
            f"other {network.genes[0]!r}; name genes by their symbols in both."
        )
