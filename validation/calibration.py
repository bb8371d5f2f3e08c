"""How often each headline P falls below 0.05 when survival is shuffled, and so has nothing to do with the subtypes."""

import numpy as np
import pandas as pd

from fastmut.analysis.contrasts import splits
from fastmut.analysis.statistics import SIGNIFICANT
from fastmut.core.logrank import Comparison
from fastmut.core.permutation import shuffles
from fastmut.core.risk_sets import RiskSets
from fastmut.kernels.permutations import BEST, CONTRASTS
from validation.cohorts import Tables, tcga

_TRIALS = 1000


def false_alarms(risk: RiskSets, codes: np.ndarray, trials: int, limit: int | None = None) -> dict[str, float]:
    """The share of trials with P below 0.05. Each moves the rows' `codes` within strata, and has its own seed."""
    rows = []
    for seed, moved in enumerate(shuffles(np.random.default_rng(trials), risk.stratum, trials)):
        comparison = Comparison(risk, risk.rank_groups(codes[moved])[0], splits(codes.max() + 1))
        tally = comparison.permute(seed, limit)
        test, each = comparison.result(tally), range(CONTRASTS, len(tally.hits))
        rows.append(
            {
                "all subtypes": test.p_value,
                "best contrast": tally.p_value(BEST),
                "chi-square": test.p_asymptotic,
                "best contrast, uncorrected": min(map(tally.p_value, each)),
            }
        )
    return (pd.DataFrame(rows) < SIGNIFICANT).mean().to_dict()


def shuffled_survival() -> Tables:
    """Each case is real survival data and the sizes of all subtypes but the last, which takes the other patients."""
    cases = [
        (["BLCA"], [100, 100, 100]),
        (["BLCA"], [5, 130, 130]),
        (["BLCA"], [5]),
        (["BLCA"], [5, *[40] * 8]),
        (["UCEC"], [5, 80, 80]),
        (["THCA"], [5, 160, 160]),
        (["GBM", "KIRP", "LIHC"], [5, 300, 300]),
    ]
    rows = []
    for cancers, sizes in cases:
        parts = [tcga(cancer).clinical.survival.assign(stratum=number) for number, cancer in enumerate(cancers)]
        risk = RiskSets.sort(*pd.concat(parts)[["time", "event", "stratum"]].to_numpy(float).T)[0]
        sizes = [*sizes, len(risk) - sum(sizes)]
        codes = np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))
        case = {"survival": " + ".join(cancers), "events": risk.event.sum(), "sizes": ", ".join(map(str, sizes))}
        rows.append(case | {name: f"{rate:.1%}" for name, rate in false_alarms(risk, codes, _TRIALS).items()})
    yield f"P below 0.05 in {_TRIALS:,} shuffles; the first two are the headline P values", pd.DataFrame(rows)
