"""Cyclic loess, the tests of a score, and the whole of `fastmut signature`, on 20 genes for each patient."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ..inputs import sizes
from ..processes import run_fastmut


def _cohort(n_patients):
    """Labels, read counts and survival. One subtype of four dies sooner, and doubles 1% of the genes."""
    random, n_genes = np.random.default_rng(0), 20 * n_patients
    patients = pd.Index([f"P{number:05}" for number in range(n_patients)], name="patient")
    labels = np.arange(n_patients) % 4 + 1
    means = random.lognormal(5, 1.5, (n_genes, 1)) * random.lognormal(0, 0.3, n_patients)
    means *= np.exp(0.1 * random.normal(size=(n_genes, 8)) @ random.normal(size=(8, n_patients)))
    means[: n_genes // 100, labels == 1] *= 2
    genes = pd.Index([f"gene{number}" for number in range(n_genes)], name="gene")
    counts = pd.DataFrame(random.poisson(means * random.lognormal(0, 0.3, means.shape)), genes, patients)
    death, censoring = random.exponential(1000 / np.where(labels == 1, 4, 1)), random.uniform(200, 2500, n_patients)
    outcomes = {"os_days": np.ceil(np.minimum(death, censoring)), "os_event": 1 * (death <= censoring)}
    clinical = pd.DataFrame(outcomes | {"age": random.integers(40, 85, n_patients)}, patients)
    return pd.Series(labels, patients, name="subtype"), counts, clinical


class _Sized:
    params = sizes(100, 1000)
    param_names = ("patients",)
    timeout = 300


class Loess(_Sized):
    def setup(self, n_patients):
        from fastmut.core.loess import cyclic_loess

        self.normalise, self.values = cyclic_loess, np.log2(_cohort(n_patients)[1].to_numpy().T + 1)
        cyclic_loess(self.values[:2])

    def time_cyclic_loess(self, _):
        self.normalise(self.values)

    def peakmem_cyclic_loess(self, _):
        self.normalise(self.values)


class Scores(_Sized):
    def setup(self, n_patients):
        from fastmut.analysis.expression import prepare
        from fastmut.analysis.scores import ScoreModel
        from fastmut.analysis.selection import select
        from fastmut.cohort import Account
        from fastmut.io.clinical import read_clinical

        labels, counts, table = _cohort(n_patients)
        clinical = read_clinical(table.reset_index())
        self.model = ScoreModel(prepare(counts.T, clinical, "expression", Account(), normalise=False), clinical)
        self.select = lambda: select(labels, self.model, clinical, Account(), cutoff=5e-4)
        self.chosen = self.select()
        self.drawn = self.model.draw_resamples(1000, seed=0)

    def time_selection_with_permutations(self, _):
        self.select()

    def peakmem_selection_with_permutations(self, _):
        self.select()

    def time_resamples(self, _):
        self.model.resample(self.chosen.genes, self.chosen.score, self.drawn)

    def peakmem_resamples(self, n_patients):
        self.time_resamples(n_patients)

    def time_random_sets(self, _):
        self.model.random_sets(len(self.chosen.genes), 1000, seed=0)

    def peakmem_random_sets(self, n_patients):
        self.time_random_sets(n_patients)


def _run_command(n_patients):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{name}.tsv" for name in ("labels", "counts", "clinical")]
        for path, table in zip(paths, _cohort(n_patients), strict=True):
            table.to_csv(path, sep="\t")
        out = Path(folder) / "signature"
        return run_fastmut("signature", paths[0], "--expression", paths[1], "--clinical", paths[2], "--out", out)


class Command(_Sized):
    """From files to the page, in a fresh process. `setup_cache` runs it once for both measures."""

    def setup_cache(self):
        _run_command(100)  # compiles
        return {n_patients: _run_command(n_patients) for n_patients in self.params}

    def track_time(self, measured, n_patients):
        return measured[n_patients][0]

    def track_peak_memory(self, measured, n_patients):
        return measured[n_patients][1]

    track_time.unit, track_peak_memory.unit = "seconds", "bytes"
