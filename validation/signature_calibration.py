"""How often a signature's P values fall below 0.05 on made-up cohorts, with and without a link to survival."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

import fastmut
from benchmarks.inputs import DATA
from tests.signatures import made_up
from validation import cohorts
from validation.cohorts import Tables

_SEEDS = range(5000, 5400)
_COLUMNS = ["signature found", "headline P", "paper's Cox P", "paper's clusters' P"]


def trials(make: Callable[[int], dict], seeds: Iterable[int]) -> pd.DataFrame:
    """For each seed's cohort: whether there is a signature, and whether each of its P values is below 0.05."""
    rows = []
    for seed in seeds:
        signature = fastmut.find_signature(**make(seed), resamples=0, random_sets=0, seed=seed).signature
        found = signature.discovery
        cox = found.cox.p_value if found and found.cox else 1
        clusters = found.groups.test.p_value if found and found.groups else 1
        rows.append([found is not None, *(np.array([signature.p_value, cox, clusters]) < 0.05)])
    return pd.DataFrame(rows, columns=_COLUMNS)


def _shuffled(cancer: str, estimator: type, cutoff: float) -> Callable[[int], dict]:
    """Real subtypes and expression. Each patient takes another's survival and age."""
    cohort, folder = cohorts.tcga(cancer), DATA / "omics/expression" / cancer
    labels = pd.Series(estimator().fit_predict(cohort) + 1, cohort.patients)
    expression = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    clinical = pd.read_csv(folder / "survival.tsv", sep="\t")[["sample", "time_days", "event", "age"]]
    return lambda seed: {
        "labels": labels,
        "expression": expression,
        "clinical": clinical.assign(sample=np.random.default_rng([seed, 1]).permutation(clinical["sample"])),
        "cutoff": cutoff,
    }


def _table(cases: dict[str, Callable[[int], dict]], seeds: range) -> pd.DataFrame:
    shares = {name: trials(make, seeds).mean().map("{:.1%}".format) for name, make in cases.items()}
    return pd.DataFrame(shares).T.rename_axis("cohort").reset_index()


def calibration() -> Tables:
    null = partial(made_up, hazard_ratio=1)
    unrelated = {
        "4 subtypes, each with its genes": null,
        "6 subtypes, each with its genes": partial(null, k=6),
        "6 subtypes, one with genes": partial(null, k=6, marked=1),
        "4 subtypes; one is 15 years older, and age kills": partial(null, older=15),
        "TCGA BLCA, xgene, survival shuffled": _shuffled("BLCA", fastmut.XGene, 1e-5),
        "TCGA LIHC, ccpw, survival shuffled": _shuffled("LIHC", fastmut.CCPW, 5e-4),
    }
    yield f"No link to survival: the share of {len(_SEEDS)} trials below 0.05", _table(unrelated, _SEEDS)
    planted = {f"hazard ratio {ratio} in 1 of 4": partial(made_up, hazard_ratio=ratio) for ratio in (1.5, 2, 3)}
    yield "A planted signature, 240 patients: the share of 100 trials below 0.05", _table(planted, _SEEDS[:100])
