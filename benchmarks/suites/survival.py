"""The log-rank test, and the whole of `fastmut evaluate` but its page."""

import numpy as np
import pandas as pd

from ..inputs import sizes


def _patients(count):
    """Four subtypes in three cancer types. The first dies so much sooner that the permutations run to their limit."""
    random = np.random.default_rng(0)
    subtype = random.integers(4, size=count)
    death, censoring = random.exponential(np.where(subtype == 0, 250, 1000)), random.uniform(200, 2500, count)
    columns = {
        "patient": [f"P{number:06}" for number in range(count)],
        "os_days": np.minimum(death, censoring).round(),
        "os_event": (death < censoring).astype(int),
        "cancer_type": random.choice(["BLCA", "GBM", "OV"], count),
        "age": random.integers(40, 85, count),
        "stage": random.choice(["I", "II", "III", "IV"], count),
    }
    return pd.Series(subtype + 1, columns["patient"]), pd.DataFrame(columns)


class LogRank:
    params = sizes(400, 9_000, 250_000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut import logrank

        labels, table = _patients(n_patients)
        self.logrank, self.inputs = logrank, (table["os_days"], table["os_event"], labels)
        self.strata = table["cancer_type"]
        logrank(*self.inputs, max_permutations=1)

    def time_logrank(self, _):
        self.logrank(*self.inputs)

    def time_stratified(self, _):
        self.logrank(*self.inputs, strata=self.strata)

    def peakmem_stratified(self, n_patients):
        self.time_stratified(n_patients)


class Evaluate:
    params = sizes(400, 9_000, 250_000)
    param_names = ("patients",)
    timeout = 300

    def setup(self, n_patients):
        from fastmut import evaluate_subtypes

        self.evaluate_subtypes, self.inputs = evaluate_subtypes, _patients(n_patients)
        evaluate_subtypes(*_patients(100))

    def time_evaluate_subtypes(self, _):
        self.evaluate_subtypes(*self.inputs)

    def peakmem_evaluate_subtypes(self, _):
        self.evaluate_subtypes(*self.inputs)
