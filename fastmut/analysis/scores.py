"""Cox tests of a signature's score: on everyone, on resamples, and beside random sets of genes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastmut.analysis.expression import Expression
from fastmut.analysis.outcomes import NotTestable, risk_sets
from fastmut.analysis.regression import usable_age
from fastmut.cohort import Clinical
from fastmut.core.checks import Floats, Labels
from fastmut.core.cox import fit_cox, hazard_ratios, wald_p
from fastmut.core.singular import leading_scores
from fastmut.core.squares import spans
from fastmut.progress import track

RESAMPLED_SHARE = 0.75


@dataclass(frozen=True)
class ScoreTest:
    """A Cox model's hazard ratio per standard deviation of the score, with 95% limits and Wald's two-sided P."""

    hazard_ratio: float
    low: float
    high: float
    p_value: float
    n: int
    events: int
    with_age: bool


class ScoreModel:
    """Cox regression on a score and age, for the patients with expression and survival data. May raise NotTestable."""

    def __init__(self, expression: Expression, clinical: Clinical) -> None:
        self.expression = expression
        self.risk, self.patients = risk_sets(clinical, expression.patients)
        self.age = None
        if (age := usable_age(clinical, self.patients)) is not None:
            known = age.notna().to_numpy()
            self.risk, self.patients = self.risk.select(known), self.patients[known]
            self.age = ((age - age.mean()) / age.std()).to_numpy()[known]
        self.columns = expression.patients.get_indexer(self.patients)

    def fit(self, scores: np.ndarray, keep: np.ndarray | bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The coefficient and standard error of each score, given as scores x rows of the risk sets."""
        design = np.empty((len(scores), 1 if self.age is None else 2, len(self.risk)))
        design[:, 0] = scores
        if self.age is not None:
            design[:, 1] = self.age
        coefficients, errors = fit_cox(self.risk, design, keep)
        return coefficients[:, 0], errors[:, 0]

    def test(self, score: np.ndarray) -> ScoreTest:
        """Test one score, given for every patient with expression."""
        fit = self.fit(score[None, self.columns])
        if np.isnan(fit[0][0]):
            raise NotTestable("The Cox model of the score does not converge: there are too few events.")
        ratio, low, high = (float(values[0]) for values in hazard_ratios(*fit).values())
        p_value = max(float(wald_p(*fit)[0]), np.finfo(np.float64).tiny)
        return ScoreTest(ratio, low, high, p_value, len(self.risk), int(self.risk.event.sum()), self.age is not None)

    def draw_resamples(self, count: int, seed: int) -> np.ndarray:
        """Resamples x rows, true for the patients drawn."""
        drawn = np.arange(len(self.risk)) < round(RESAMPLED_SHARE * len(self.risk))
        return np.random.default_rng(seed).permuted(np.tile(drawn, (count, 1)), axis=1)

    def resample(self, genes: Labels, score: Floats, drawn: np.ndarray) -> pd.DataFrame:
        """Repeat the SVD and the Cox test on each row of `drawn`. Each new score points the way of `score`."""
        z, guess = self.expression.z[np.ix_(genes, self.columns)], score[self.columns]
        fits = []
        for part in self._batches(len(drawn), "Resampling"):
            scores = leading_scores(z, [np.arange(len(genes))] * len(drawn[part]), drawn[part], guess)
            scores *= np.sign((scores * guess).sum(axis=1, keepdims=True))
            fits.append(self.fit(scores, drawn[part]))
        coefficient, error = np.concatenate(fits, axis=1)
        return pd.DataFrame({"hazard_ratio": np.exp(coefficient), "p_value": wald_p(coefficient, error)})

    def random_sets(self, size: int, count: int, seed: int) -> np.ndarray:
        """The Cox P value of the leading singular vector of each of `count` random sets of `size` genes."""
        rng, z = np.random.default_rng([seed, 1]), self.expression.z
        sets = [np.sort(rng.choice(len(z), size, replace=False)) for _ in range(count)]
        batches = self._batches(count, "Testing random genes")
        return np.concatenate([wald_p(*self.fit(leading_scores(z, sets[part])[:, self.columns])) for part in batches])

    def _batches(self, count: int, description: str) -> Iterable[slice]:
        step = max(2, 2**20 // len(self.expression.patients))
        return track(spans(count, step), description)
