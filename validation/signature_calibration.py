"""How often a signature's P values fall below 0.05, with and without a link to survival."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import fastmut
from benchmarks.inputs import DATA
from fastmut.analysis.expression import Expression, prepare
from fastmut.analysis.scores import ScoreModel
from fastmut.analysis.selection import select
from fastmut.cohort import Account, Clinical
from fastmut.io.clinical import read_clinical
from tests.signatures import made_up
from validation import cohorts
from validation.cohorts import Tables

_SEEDS = range(5000, 5300)
Inputs = tuple[pd.Series, Expression, Clinical, float]  # the last is the t-test's cutoff


def trials(make: Callable[[int], Inputs], seeds: Iterable[int]) -> pd.DataFrame:
    """For each seed's cohort: whether there is a signature, and whether each of its P values is below 0.05."""
    rows = []
    for seed in seeds:
        labels, expression, clinical, cutoff = make(seed)
        model = ScoreModel(expression, clinical)
        chosen = select(labels, model, clinical, Account(), cutoff=cutoff, seed=seed)
        found = len(chosen.genes) > 0
        rows.append([found, chosen.tally.p_value() < 0.05, found and model.test(chosen.score).p_value < 0.05])
    return pd.DataFrame(rows, columns=["signature found", "headline P < 0.05", "paper's Cox P < 0.05"])


def simulated(seed: int, cutoff: float = 1e-5, **design: float) -> Inputs:
    cohort = made_up(seed, **design)
    clinical = read_clinical(cohort["clinical"])
    return cohort["labels"], prepare(cohort["expression"].T, clinical, "", Account()), clinical, cutoff


def shuffled(load: Callable[[], Inputs], seed: int) -> Inputs:
    """Each patient takes another's survival."""
    labels, expression, clinical, cutoff = load()
    survival = clinical.survival.set_axis(np.random.default_rng([seed, 1]).permutation(clinical.survival.index))
    return labels, expression, replace(clinical, survival=survival), cutoff


@cache
def _tcga(cancer: str, estimator: type, cutoff: float) -> Inputs:
    cohort, folder = cohorts.tcga(cancer), DATA / "omics/expression" / cancer
    labels = pd.Series(estimator().fit_predict(cohort) + 1, cohort.patients)
    table, clinical = (
        pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0),
        read_clinical(folder / "survival.tsv"),
    )
    return labels, prepare(table.T, clinical, "", Account()), clinical, cutoff


def _table(cases: dict[str, Callable[[int], Inputs]], seeds: range) -> pd.DataFrame:
    shares = {name: trials(make, seeds).mean().map("{:.1%}".format) for name, make in cases.items()}
    return pd.DataFrame(shares).T.rename_axis("cohort").reset_index()


def calibration() -> Tables:
    null = partial(simulated, hazard_ratio=1)
    unrelated = {
        "TCGA BLCA, xgene, survival shuffled": partial(shuffled, partial(_tcga, "BLCA", fastmut.XGene, 1e-5)),
        "TCGA LIHC, ccpw, survival shuffled": partial(shuffled, partial(_tcga, "LIHC", fastmut.CCPW, 5e-4)),
        "made up: 6 subtypes, each with its genes": partial(null, k=6),
        "made up: 1 of 4 is 15 years older, and age kills": partial(null, older=15),
    }
    yield f"No link to survival: {len(_SEEDS)} trials each", _table(unrelated, _SEEDS)
    planted = {f"hazard ratio {ratio} in 1 of 4": partial(simulated, hazard_ratio=ratio) for ratio in (1.5, 2, 3)}
    yield "A planted signature in 240 patients: 50 trials each", _table(planted, _SEEDS[:50])
