"""How often `-k auto` is right on made-up cohorts. None of these seeds was used to choose its rule."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import fastmut
from fastmut.analysis.sweep import choose_k
from fastmut.knowledge.drivers import load_drivers
from tests import cohorts
from validation.cohorts import Tables

_PATIENTS = 300
_SEEDS = range(3000, 3050)


def _planted(seed: int, k: int, genes: int, rate: float) -> pd.DataFrame:
    """Each subtype has its own well-known drivers, over a background that follows mutation burden."""
    rng = np.random.default_rng(seed)
    known = rng.permutation(load_drivers().sort_values(ascending=False, kind="stable").index[:50])[: k * genes]
    truth = rng.choice(k, _PATIENTS, p=rng.dirichlet([20] * k))
    background = cohorts.subtype_free(_PATIENTS, seed).drop(columns=known, errors="ignore").iloc[:, 10:]
    own = (np.arange(k * genes) // genes == truth[:, None]) * rate + 0.02
    return background.join(pd.DataFrame(rng.random(own.shape) < own, background.index, known))


def _views(seed: int, k: int) -> dict[str, pd.DataFrame]:
    """Two views with k subtypes. With k = 1, three continuous factors run through both."""
    rng = np.random.default_rng(seed)
    truth, factors = rng.integers(k, size=_PATIENTS), rng.standard_normal((_PATIENTS, 3)) * (k == 1)
    return {
        name: cohorts.view(range(_PATIENTS), truth, rng.integers(2**31), size)
        + factors @ rng.standard_normal((3, size))
        for name, size in (("a", 30), ("b", 60))
    }


def calibration() -> Tables:
    cases: list[tuple[str, type, bool, Callable]] = [
        (
            "no subtypes; every gene follows burden",
            fastmut.XGene,
            False,
            lambda s, _: cohorts.subtype_free(_PATIENTS, s),
        ),
        (
            "no subtypes; five top genes ignore it",
            fastmut.XGene,
            False,
            lambda s, _: cohorts.subtype_free(_PATIENTS, s, 5),
        ),
        ("no subtypes; two correlated views", fastmut.SNF, False, _views),
        ("2-6 subtypes of 3 genes at 80%", fastmut.XGene, True, lambda s, k: _planted(s, k, 3, 0.8)),
        ("2-6 subtypes of 2 genes at 85%", fastmut.XGene, True, lambda s, k: _planted(s, k, 2, 0.85)),
        ("2-6 subtypes of 5 genes at 50%", fastmut.XGene, True, lambda s, k: _planted(s, k, 5, 0.5)),
        ("2-6 subtypes of 1 gene at 90%", fastmut.XGene, True, lambda s, k: _planted(s, k, 1, 0.9)),
        ("2-6 subtypes in two views", fastmut.SNF, True, _views),
    ]
    rows = []
    for name, estimator, is_planted, make in cases:
        truths = [2 + seed % 5 if is_planted else 1 for seed in _SEEDS]
        right = sum(choose_k(estimator().prepare(make(seed, k))).k == k for seed, k in zip(_SEEDS, truths, strict=True))
        rows.append([name, estimator.__name__, f"{right} of {len(_SEEDS)}"])
    yield f"Cohorts of {_PATIENTS} patients", pd.DataFrame(rows, columns=["cohort", "method", "right"])
