"""Propagation, quantile normalisation and network-based stratification, as their formulas read."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import rankdata

FLOOR = 1e-15


def propagate(mutations, adjacency, alpha=0.7, normalization="random_walk"):
    adjacency = np.asarray(adjacency, float)
    degrees = adjacency.sum(axis=1)
    degrees[degrees == 0] = 1
    walk = adjacency / (degrees[:, None] if normalization == "random_walk" else np.sqrt(np.outer(degrees, degrees)))
    return (1 - alpha) * np.asarray(mutations, float) @ np.linalg.inv(np.eye(len(walk)) - alpha * walk)


def quantile_normalise(profiles):
    reference = np.sort(profiles, axis=1).mean(axis=0, dtype=float)
    return reference[rankdata(profiles, axis=1).astype(int) - 1]


def regulariser_graph(adjacency):
    adjacency = adjacency / (adjacency.max() or 1)
    influence = np.linalg.inv(np.diag(adjacency.sum(axis=1) + 0.01) - adjacency)
    links = np.zeros(influence.shape, bool)
    for gene, row in enumerate(influence):
        cut = np.sort(row)[::-1][:11][-1]
        row = np.where(np.isclose(row, cut, rtol=1e-9, atol=0), cut, row)
        strongest = np.argsort(-row, kind="stable")[:11]
        links[gene, strongest] = row[strongest] > 0
    np.fill_diagonal(links, False)
    return links | links.T


def fit_patients(x, w):
    return np.maximum(np.column_stack([nnls(w, column)[0] for column in x.T]), FLOOR)


def net_nmf(x, graph, h, strength, updates, w=None, fit=fit_patients):
    """W and H for X, genes x patients. `graph` may be sparse."""
    if w is None:
        w = x @ np.linalg.pinv(h)
        w = np.maximum(w / w.sum(axis=0), FLOOR)
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(updates):
        above = x @ h.T + strength * (graph @ w) + FLOOR
        below = w @ (h @ h.T) + strength * degrees * w + FLOOR
        w = np.maximum(w * above / below, FLOOR)
        w /= w.sum(axis=0)
        h = fit(x, w)
    return w, h


def draw(mutations, n_components, seed, least):
    """The patients of a run, their mutations in the genes drawn, and the starting H."""
    random, mutated = np.random.default_rng(seed), np.flatnonzero(mutations.any(axis=0))
    rows = np.sort(random.choice(len(mutations), round(0.8 * len(mutations)), replace=False))
    genes = random.choice(mutated, round(0.8 * len(mutated)), replace=False)
    sample = mutations[rows] * np.isin(np.arange(mutations.shape[1]), genes)
    enough = np.count_nonzero(sample, axis=1) >= least
    return rows[enough], sample[enough], random.random((n_components, enough.sum()))


def nbs_run(mutations, adjacency, graph, n_components, seed, least=0):
    rows, sample, start = draw(mutations, n_components, seed, least)
    x = quantile_normalise(propagate(sample[:, : len(adjacency)], adjacency)).T
    labels = np.full(len(mutations), -1)
    labels[rows] = net_nmf(x, graph, start, 200, 249)[1].argmax(axis=0)
    return labels


def consensus(runs):
    both = (runs[:, :, None] >= 0) & (runs[:, None, :] >= 0)
    same = both & (runs[:, :, None] == runs[:, None, :])
    return same.sum(axis=0) / np.maximum(both.sum(axis=0), 1)
