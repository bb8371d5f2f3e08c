"""LRAcluster with a constant step, by full singular value decompositions."""

import numpy as np
from scipy.special import expit, logit


def _prepare(view, kind):
    """The observations, and the offset of each feature."""
    view = np.asarray(view, float)
    view = view[:, ~np.isnan(view).all(axis=0)]
    if kind == "binary":
        view = view[:, np.nanmin(view, axis=0) < np.nanmax(view, axis=0)]
        return view, logit(np.nanmean(view, axis=0))
    if kind == "gaussian":
        return view, np.nanmean(view, axis=0)
    return view + 1, np.nanmean(np.log(view + 1), axis=0)


def compare(x, theta, kind):
    """The step, and the log-likelihood less its saturated value."""
    if kind == "binary":
        return 2 * (x - expit(theta)), x * theta - np.logaddexp(0, theta)
    if kind == "gaussian":
        return (x - theta) / 2, -((x - theta) ** 2) / 2
    return (np.log(x) - theta) / 2, x * theta - np.exp(theta) - (x * np.log(x) - x)


def low_rank(views, kinds, rank):
    """The coordinates, the potential and the number of updates."""
    prepared = [_prepare(view, kind) for view, kind in zip(views, kinds, strict=True)]
    ends = np.cumsum([len(offsets) for _, offsets in prepared])

    def assess(z):
        parts = zip(prepared, np.split(z, ends[:-1], axis=1), kinds, strict=True)
        steps, likelihoods = zip(*(compare(x, b + part, kind) for (x, b), part, kind in parts), strict=True)
        return np.nan_to_num(np.hstack(steps)), sum(map(np.nansum, likelihoods))

    z = np.zeros((len(prepared[0][0]), ends[-1]))
    step, likelihood = assess(z)
    history = [likelihood]
    while len(history) == 1 or history[-1] - history[-2] >= 0.2 * len(views):
        features, values, patients = np.linalg.svd((z + step).T, full_matrices=False)
        coordinates = patients[:rank].T * (values[:rank] - np.append(values, 0)[rank])
        z = coordinates @ features[:, :rank].T
        step, likelihood = assess(z)
        history.append(likelihood)
    return coordinates, 1 - history[-1] / history[0], len(history) - 1
