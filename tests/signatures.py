"""A seeded, made-up cohort for `find_signature`."""

import numpy as np
import pandas as pd

MARKERS = 15


def made_up(seed, n=240, k=4, genes=120, hazard_ratio=3.0, marked=None, older=0, prefix="P"):
    """Each of the first `marked` subtypes raises 15 genes of its own. Subtype 1 dies `hazard_ratio` times as fast.

    It is also `older` by some years, and the hazard doubles every 17.
    """
    rng = np.random.default_rng([seed, 2])
    truth, patients = rng.permutation(np.arange(n) % k), [f"{prefix}{number:05}" for number in range(n)]
    owner = np.arange(genes)[:, None] // MARKERS
    values = rng.standard_normal((genes, n)) + 1.5 * ((owner == truth) & (owner < (k if marked is None else marked)))
    age = rng.normal(60, 10, n).round() + older * (truth == 0)
    death = rng.exponential(1000 / np.where(truth == 0, hazard_ratio, 1) / np.exp(0.04 * (age - 60)))
    censoring = rng.uniform(200, 2500, n)
    outcomes = {"os_days": np.ceil(np.minimum(death, censoring)), "os_event": 1 * (death <= censoring), "age": age}
    return {
        "labels": pd.Series(truth + 1, patients),
        "expression": pd.DataFrame(values, [f"gene{number:05}" for number in range(genes)], patients),
        "clinical": pd.DataFrame({"patient": patients} | outcomes),
    }
