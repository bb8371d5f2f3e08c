"""The papers' contrasts between subtypes: one or two against the rest, and each pair."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from fastmut.analysis.outcomes import Groups
from fastmut.analysis.statistics import fdr
from fastmut.core.cox import fit_cox, hazard_ratios
from fastmut.core.logrank import Comparison
from fastmut.core.permutation import Tally
from fastmut.core.risk_sets import RiskSets
from fastmut.kernels.permutations import BEST, CONTRASTS
from fastmut.progress import track

MOST_PAIRED = 20
_MOST_PER_PAIR = 99_999
_KINDS = {1: "one against the rest", 2: "two against the rest"}
_UNTESTED = {"chi2": np.nan, "p_value": np.nan, "at_floor": False}


@dataclass(frozen=True)
class BestContrast:
    """The strongest of `n_tried` contrasts with the rest. `subtypes` is the side that fares worse.

    `p_value` allows for its having been picked: it is the share of permutations whose own best contrast is as strong.
    The hazard ratio, with its 95% limits, is not corrected, and is NaN where it has no estimate.
    """

    subtypes: tuple[Hashable, ...]
    against: tuple[Hashable, ...]
    hazard_ratio: float
    low: float
    high: float
    chi2: float
    p_uncorrected: float
    p_value: float
    at_floor: bool
    n_tried: int


def splits(n_groups: int) -> list[tuple[int, ...]]:
    """Each way to set one or two groups against the rest, once."""
    everyone = range(n_groups)
    sides = [side for size in (1, 2) for side in combinations(everyone, size) if size == 1 or n_groups <= MOST_PAIRED]
    return [side for side in sides if 2 * len(side) < n_groups or (2 * len(side) == n_groups and 0 in side)]


def joined(names: Iterable[Hashable]) -> str:
    return " + ".join(map(str, names))


def contrast_subtypes(
    groups: Groups, comparison: Comparison, tally: Tally, seed: int
) -> tuple[pd.DataFrame, BestContrast]:
    """A row for each contrast, and the best one. `tally` holds the permutations of `comparison`'s contrasts."""
    sides = list(comparison.contrasts)
    ratios = _ratios(groups.risk, [np.isin(groups.codes, side) for side in sides])
    rows = [
        _row(_KINDS[len(side)], joined(groups.named(side)), "the rest", groups.risk, ratios[number])
        | (_tested(comparison.contrast(side)[1], tally, CONTRASTS + number) if comparison.variance(side) else _UNTESTED)
        for number, side in enumerate(sides)
    ]
    best = int(np.nanargmax([row["chi2"] for row in rows]))
    found = _best(groups, sides[best], rows[best], comparison.contrast(sides[best])[0] < 0, tally, len(sides))
    place = groups.display_order.index
    rows = [rows[sides.index(side)] for side in sorted(sides, key=lambda side: (len(side), sorted(map(place, side))))]
    if 2 < len(groups.names) <= MOST_PAIRED:
        limit = min(comparison.limit(), _MOST_PER_PAIR)
        pairs = list(combinations(groups.display_order, 2))
        rows += [_pair(groups, *pair, seed, limit) for pair in track(pairs, "Comparing pairs")]
    table = pd.DataFrame(rows)
    return table.assign(fdr=fdr(table["p_value"].where(table["kind"] == "pair"))), found


def _ratios(risk: RiskSets, members: list[np.ndarray]) -> list[dict[str, float]]:
    """The hazard ratio of each set of rows against the other rows."""
    step = max(2, 2**21 // len(risk))
    fits = [fit_cox(risk, np.array(members[at : at + step])[:, None]) for at in range(0, len(members), step)]
    columns = hazard_ratios(*np.concatenate(fits, axis=1)[:, :, 0])
    return [{name: float(values[row]) for name, values in columns.items()} for row in range(len(members))]


def _row(kind: str, group: str, against: str, risk: RiskSets, ratio: dict[str, float]) -> dict[str, Any]:
    return {"kind": kind, "group": group, "against": against, "n": len(risk), "events": int(risk.event.sum())} | ratio


def _tested(chi2: float, tally: Tally, which: int) -> dict[str, Any]:
    return {"chi2": chi2, "p_value": tally.p_value(which), "at_floor": tally.at_floor(which)}


def _pair(groups: Groups, first: int, second: int, seed: int, limit: int) -> dict[str, Any]:
    rows = (groups.codes == first) | (groups.codes == second)
    risk, codes = groups.risk.select(rows), groups.codes[rows]
    row = _row("pair", str(groups.names[first]), str(groups.names[second]), risk, _ratios(risk, [codes == first])[0])
    comparison = Comparison(risk, (codes == max(first, second)).astype(np.intp))
    if comparison.df == 0:
        return row | _UNTESTED
    return row | _tested(comparison.statistic, comparison.permute(seed, limit), 0)


def _best(
    groups: Groups, side: tuple[int, ...], row: dict[str, Any], fares_better: bool, tally: Tally, n_tried: int
) -> BestContrast:
    ratio, low, high = row["hazard_ratio"], row["low"], row["high"]
    if fares_better:
        ratio, low, high = 1 / ratio, 1 / high, 1 / low
    worse, better = groups.named(side, others=fares_better), groups.named(side, others=not fares_better)
    corrected = tally.p_value(BEST), tally.at_floor(BEST)
    return BestContrast(worse, better, ratio, low, high, row["chi2"], row["p_value"], *corrected, n_tried)
