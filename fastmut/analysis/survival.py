"""Whether subtypes differ in survival."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastmut.analysis.contrasts import MOST_PAIRED, BestContrast, contrast_subtypes, splits
from fastmut.analysis.outcomes import Groups, NotTestable, joint_shuffles, strata_name
from fastmut.analysis.regression import Cox, cox_model, kaplan_meier
from fastmut.cohort import Clinical
from fastmut.core.logrank import TIE, Comparison, LogRank
from fastmut.core.permutation import Tally, affordable
from fastmut.kernels.permutations import OMNIBUS, WIDTH
from fastmut.progress import track


@dataclass(frozen=True, eq=False)
class Survival:
    """The survival of `n` patients by subtype.

    Attributes:
        strata: The column within whose `n_strata` values the tests and models compare patients, if any.
        test: The log-rank test of all subtypes.
        groups: Indexed by subtype: `n`, `events`, `expected`, `median`, `median_low` and `median_high`.
        curves: Each subtype's Kaplan-Meier curve.
        contrasts: A row per contrast: its `kind`, `group` and `against`; `n` and `events` of both sides together; the
            unadjusted `hazard_ratio`, `low` and `high`; `chi2`, `p_value` and `at_floor`; and for pairs `fdr`.
        notes: Plain sentences on what could not be estimated.
    """

    n: int
    events: int
    time_unit: str | None
    strata: str | None
    n_strata: int
    test: LogRank
    groups: pd.DataFrame
    curves: dict[Hashable, pd.DataFrame]
    cox: Cox | None
    contrasts: pd.DataFrame
    best: BestContrast
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        cox = self.cox and vars(self.cox) | {"table": self.cox.table.to_dict("records")}
        return {
            "n": self.n,
            "events": self.events,
            "logrank_chi2": self.test.statistic,
            "logrank_df": self.test.df,
            "logrank_p": self.test.p_value,
            "at_floor": self.test.at_floor,
            "logrank_p_asymptotic": self.test.p_asymptotic,
            "permutations": self.test.permutations,
            "strata": self.strata,
            "n_strata": self.n_strata,
            "time_unit": self.time_unit,
            "subtypes": self.groups.reset_index().to_dict("records"),
            "best_contrast": asdict(self.best),
            "cox": cox,
            "notes": self.notes,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        curves = pd.concat(self.curves, names=["subtype"]).reset_index("subtype")
        tables = {
            "survival.tsv": self.groups.reset_index(),
            "kaplan_meier.tsv": curves,
            "contrasts.tsv": self.contrasts,
        }
        return tables | ({"cox.tsv": self.cox.table} if self.cox else {})


def compare_survival(
    labels: pd.Series, clinical: Clinical, *, covariates: Sequence[str] = (), seed: int = 0
) -> Survival:
    """Curves, tests, contrasts and the Cox model. Raises NotTestable if there is nothing to compare."""
    groups = Groups.of(labels, clinical)
    risk, notes = groups.risk, []
    comparison, tally = _permuted(groups, seed)
    contrasts, best = contrast_subtypes(groups, comparison, tally, seed)
    if len(groups.names) > MOST_PAIRED:
        notes.append(f"With more than {MOST_PAIRED} subtypes, each is contrasted only with all the rest.")
    if contrasts["hazard_ratio"].isna().any():
        notes.append("A contrast has no hazard ratio where one side has no event while the other is at risk.")
    try:
        cox = cox_model(groups, clinical, covariates, notes)
    except NotTestable as reason:
        cox = None
        notes.append(str(reason))

    curves, rows = {}, []
    for code in groups.display_order:
        own = risk.select(groups.codes == code)
        curves[groups.names[code]], medians = kaplan_meier(own)
        events = int(own.event.sum())
        rows.append({"n": len(own), "events": events, "expected": events - comparison.excess[code]} | medians)
    n_strata = len(risk.starts) - 1
    return Survival(
        n=len(risk),
        events=int(risk.event.sum()),
        time_unit=clinical.time_unit,
        strata=strata_name(clinical) if n_strata > 1 else None,
        n_strata=n_strata,
        test=comparison.result(tally),
        groups=pd.DataFrame(rows, pd.Index(list(curves), name="subtype")),
        curves=curves,
        cox=cox,
        contrasts=contrasts,
        best=best,
        notes=notes,
    )


def survival_test(labels: pd.Series, clinical: Clinical | None, *, seed: int = 0) -> LogRank | None:
    """The log-rank test of all subtypes, as `compare_survival` gives it, or None where it cannot be run."""
    groups = _testable(labels, clinical)
    if groups is None:
        return None
    comparison, tally = _permuted(groups, seed)
    return comparison.result(tally)


def best_of_several(labelings: Mapping[str, pd.Series], clinical: Clinical | None, *, seed: int = 0) -> pd.DataFrame:
    """Each labeling's `logrank_p` and `at_floor`, and `logrank_p_corrected` for having tried them all.

    The corrected P is the chance that, with survival shuffled, any of the labelings does as well (Westfall and Young's
    minimum P). A labeling that cannot be tested gets NaN.
    """
    table = pd.DataFrame({"logrank_p": np.nan, "at_floor": False, "logrank_p_corrected": np.nan}, list(labelings))
    tested = {name: groups for name, labels in labelings.items() if (groups := _testable(labels, clinical))}
    if clinical is None or not tested:
        return table
    smallest = _smallest_null_p(list(tested.values()), clinical, seed)
    for name, groups in tested.items():
        tally = _permuted(groups, seed)[1]
        p = tally.p_value(OMNIBUS)
        corrected = float(np.count_nonzero(smallest <= p) + 1) / (len(smallest) + 1)
        if p * len(smallest) < 10:  # too small for these shuffles to resolve
            corrected = 1.0
        table.loc[name] = p, tally.at_floor(OMNIBUS), float(np.clip(corrected, p, min(1, p * len(tested))))
    return table


def _testable(labels: pd.Series, clinical: Clinical | None) -> Groups | None:
    try:
        return None if clinical is None else Groups.of(labels, clinical)
    except NotTestable:
        return None


def _permuted(groups: Groups, seed: int) -> tuple[Comparison, Tally]:
    comparison = Comparison(groups.risk, groups.codes, splits(len(groups.names)))
    return comparison, comparison.permute(seed)


def _smallest_null_p(labelings: list[Groups], clinical: Clinical, seed: int) -> np.ndarray:
    """For each of many shuffles of survival, the smallest P of any labeling."""
    shuffled = joint_shuffles(clinical, [groups.patients for groups in labelings], seed)
    largest = max(len(groups.patients) for groups in labelings)
    count, step = affordable(largest, 2e7, 1_000, 10**4), max(1, 2**21 // (WIDTH * largest)) * WIDTH
    statistics = np.empty((len(labelings), count), np.float32)
    for start in track(range(0, count, step), "Permuting"):
        for groups, places, out in zip(labelings, shuffled(min(step, count - start)), statistics, strict=True):
            labels = groups.codes.astype(np.int8).take(places)
            out[start : start + step] = groups.comparison.statistics(labels)[:, OMNIBUS]
    as_large = [count - np.searchsorted(np.sort(own), own * (1 - TIE)) for own in statistics]
    return np.min(as_large, axis=0) / count
