"""Cyclic loess against limma, and the resampled Cox test against a loop over lifelines."""

import sys
from functools import partial

import numpy as np
import pandas as pd

from ..inputs import DATA
from .harness import Race

GENES = 217  # as many as in the bladder paper's signature
RESAMPLES = 1000
_PEER_RESAMPLES = 20


def _loess_races():
    from fastmut.core.loess import cyclic_loess
    from tests.reference.signature import has_limma, limma_loess

    if not has_limma():
        print("The races against limma are skipped: R with limma is not installed.", file=sys.stderr)
        return
    arrays = pd.read_csv(DATA / "omics/expression/GSE5287/expression.tsv.gz", sep="\t", index_col=0).to_numpy().T
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(4, 2, 20_000) * random.lognormal(0, 0.4, (60, 20_000)))
    for name, values in (("GSE5287", arrays), ("made-up counts", np.log2(counts + 1))):
        with limma_loess(values) as (run, fetch):

            def check(ours, _, fetch=fetch):
                gap = np.abs(ours - fetch()).max()
                assert gap < 1e-8
                return f"within {gap:.0e}"

            job = f"Cyclic loess, {name} ({values.shape[1]:,} x {len(values)})"
            yield Race(job, partial(cyclic_loess, values), {"limma": run}, check, goal=5)


def _resampling_race():
    from fastmut.analysis.expression import prepare
    from fastmut.analysis.scores import ScoreModel
    from fastmut.cohort import Account
    from fastmut.io.clinical import read_clinical
    from tests.reference.signature import leading_score, resample

    folder = DATA / "omics/expression/BLCA"
    table = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0).T
    clinical = read_clinical(folder / "survival.tsv")
    model = ScoreModel(prepare(table, clinical, "expression", Account()), clinical)
    genes = np.random.default_rng(0).choice(len(model.expression.genes), GENES, replace=False)
    z, drawn = model.expression.z[genes], model.draw_resamples(RESAMPLES, seed=0)
    score = leading_score(z).astype(np.float32)
    patients = clinical.survival.loc[model.patients, ["time", "event"]].assign(age=model.age)

    def check(ours, theirs):
        gap = np.abs(ours["p_value"][: len(theirs)] / theirs["p_value"] - 1).max()
        assert gap < 0.01
        return f"P values within {gap:.0e} of their size"

    loop = partial(resample, z[:, model.columns], patients, score[model.columns])
    loop(drawn[:1])  # imports lifelines
    return Race(
        f"SVD and Cox, {RESAMPLES:,} resamples, TCGA BLCA ({GENES} genes, {len(patients)} patients)",
        lambda: model.resample(genes, score, model.draw_resamples(RESAMPLES, seed=0)),
        {"NumPy and lifelines in a loop": partial(loop, drawn[:_PEER_RESAMPLES])},
        check,
        goal=30,
        peer_scale=RESAMPLES / _PEER_RESAMPLES,
    )


def races():
    yield from _loess_races()
    yield _resampling_race()
