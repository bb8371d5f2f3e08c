"""Seeded, made-up cohorts over real gene symbols."""

import numpy as np
import pandas as pd

from fastmut.knowledge.drivers import load_drivers

DEFINING = ["TP53", "KRAS", "PIK3CA", "ARID1A", "BRAF", "CTNNB1", "VHL", "IDH1"]


def _frame(calls, genes):
    return pd.DataFrame(calls.astype(np.int8), [f"P{row:05}" for row in range(len(calls))], genes)


def _genes(count):
    others = load_drivers().index.difference(DEFINING)
    return DEFINING + np.random.default_rng(0).choice(others, count - len(DEFINING), replace=False).tolist()


def planted(n, k, seed=0, genes=60):
    """Each subtype has a gene of its own in 90% of its patients. Returns the mutations and the subtypes."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    rates = np.full((n, genes), 0.03) * rng.lognormal(0, 0.4, (n, 1))
    rates[np.arange(n), truth] = 0.9
    return _frame(rng.random(rates.shape) < rates, _genes(genes)), truth


def subtype_free(n, seed, ignoring_burden=0, genes=100):
    """Every gene follows the patient's mutation burden, but for the `ignoring_burden` most frequent ones."""
    rng = np.random.default_rng(seed)
    burden = np.repeat(rng.lognormal(0, 0.7, (n, 1)), genes, axis=1)
    burden[:, :ignoring_burden] = 1
    rates = 0.5 / np.arange(1, genes + 1) ** 0.8
    return _frame(rng.random(burden.shape) < 1 - np.exp(-burden * rates), _genes(genes))


def view(patients, truth, seed, features=30, separation=1.2):
    rng = np.random.default_rng(seed)
    centres = separation * np.random.default_rng(features).standard_normal((truth.max() + 1, features))
    values = centres[truth] + rng.standard_normal((len(truth), features))
    return pd.DataFrame(values, patients, [f"f{column}" for column in range(features)])


def network(genes, seed=0):
    """A ring with a few chords."""
    rng = np.random.default_rng(seed)
    genes = rng.permutation(list(genes))
    return pd.DataFrame({"gene1": [*genes, *genes[::4]], "gene2": [*np.roll(genes, 1), *np.roll(genes, 7)[::4]]})


def clinical(patients, truth, seed=0, hazard_ratio=3.0):
    """The first subtype dies `hazard_ratio` times as fast."""
    rng = np.random.default_rng(seed)
    death = rng.exponential(1000 / np.where(truth == 0, hazard_ratio, 1))
    censoring = rng.uniform(200, 2500, len(truth))
    return pd.DataFrame(
        {
            "patient": patients,
            "os_days": np.minimum(death, censoring).round() + 1,
            "os_event": (death <= censoring).astype(int),
            "age": rng.integers(40, 85, len(truth)),
            "sex": rng.choice(["female", "male"], len(truth)),
        }
    )
