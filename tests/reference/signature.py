"""Plain versions of lowess, cyclic loess, the singular vector and the resampled Cox test, and limma's own loess."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

_LIMMA = """
library(limma)
arguments <- commandArgs(TRUE)
size <- as.integer(arguments[2:3])
x <- matrix(readBin(arguments[1], "double", prod(size)), size[2], size[1])
commands <- file("stdin", "r")
while (length(command <- readLines(commands, 1))) {
    if (command == "run") y <- limma::normalizeCyclicLoess(x, span = 0.7, iterations = 3, method = "fast")
    if (command == "save") writeBin(as.vector(y), arguments[1])
    cat("done\\n")
    flush(stdout())
}
"""


def _fit_at(x, y, robustness, i, window):
    distance = np.abs(x - x[i])
    reach = np.sort(distance)[window - 1]
    tricube = (1 - (distance / reach) ** 3) ** 3 if reach else 0
    weight = robustness * np.where(distance <= 0.001 * reach, 1, np.where(distance <= 0.999 * reach, tricube, 0))
    if weight.sum() <= 0:
        return y[i]
    weight /= weight.sum()
    centred = x - weight @ x
    variance = weight @ centred**2
    if x[0] == x[-1] or np.sqrt(variance) <= 0.001 * (x[-1] - x[0]):
        return weight @ y
    return weight @ y + centred[i] * (weight @ (centred * y)) / variance


def lowess(x, y, span):
    """Cleveland's lowess with R's defaults, for sorted x."""
    window, anchors = min(len(x), max(2, int(span * len(x) + 1e-7))), [0]
    while (later := np.flatnonzero(x > x[anchors[-1]])).size:
        near = later[x[later] <= x[anchors[-1]] + 0.01 * (x[-1] - x[0])]
        anchors.append(near[-1] if near.size else later[0])
    robustness = np.ones(len(x))
    for _ in range(4):
        fitted = np.interp(x, x[anchors], [_fit_at(x, y, robustness, i, window) for i in anchors])
        residual = np.abs(y - fitted)
        cut = 6 * np.median(residual)
        if cut == 0 or cut < 1e-7 * residual.mean():
            break
        share = residual / cut
        robustness = np.where(share <= 0.001, 1, np.where(share <= 0.999, (1 - share**2) ** 2, 0))
    return fitted


def cyclic_loess(values):
    values = np.array(values, float)
    for _ in range(3):
        average = pd.DataFrame(values).mean().to_numpy()
        for patient in values:
            genes = [gene for gene in np.argsort(average, kind="stable") if not np.isnan(patient[gene])]
            if genes:
                patient[genes] -= lowess(average[genes], patient[genes] - average[genes], 0.7)
    return values


@cache
def has_limma():
    command = ["Rscript", "-e", "library(limma)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


@contextmanager
def limma_loess(values):
    """An R process that holds patients x genes. Yields a call that only runs limma, and one that fetches its result."""
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder) / "values", Path(folder) / "loess.R"
        np.asarray(values, np.float64).tofile(data)
        script.write_text(_LIMMA)
        command = ["Rscript", script, data, *map(str, values.shape)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def ask(word):
                print(word, file=process.stdin, flush=True)
                assert process.stdout.readline() == "done\n"

            def fetch():
                ask("save")
                return np.fromfile(data).reshape(values.shape)

            ask("start")
            yield partial(ask, "run"), fetch


def leading_score(z):
    """The first principal component of genes x patients, with variance 1."""
    z = np.asarray(z, float)
    vector = np.linalg.svd(z - z.mean(axis=1, keepdims=True), full_matrices=False)[2][0]
    return vector / vector.std(ddof=1)


def resample(z, patients, score, drawn, **options):
    """An SVD and a lifelines fit for each row of `drawn`. `patients` has time, event and any covariates."""
    from lifelines import CoxPHFitter

    rows = []
    for kept in drawn:
        own = leading_score(z[:, kept])
        table = patients[kept].assign(score=own * np.sign(own @ score[kept]))
        fit = CoxPHFitter().fit(table, "time", "event", **options)
        rows.append(fit.summary.loc["score", ["exp(coef)", "p"]].to_numpy(float))
    return pd.DataFrame(rows, columns=["hazard_ratio", "p_value"])
