"""xGene's steps as the paper words them."""

import numpy as np


def greedy_pairs(similarity, own, other, n_pairs):
    kernel = similarity[np.ix_(own, other)].astype(float)
    pairs = []
    while len(pairs) < n_pairs and kernel.size and kernel.max() > 0:
        row, column = np.unravel_index(kernel.argmax(), kernel.shape)
        pairs.append((own[row], other[column], kernel[row, column]))
        kernel[row, :] = kernel[:, column] = 0
    return pairs


def tumour_similarity(rows, columns, similarity, n_pairs):
    def score(p, q):
        return sum(pair[2] for pair in greedy_pairs(similarity, np.flatnonzero(p), np.flatnonzero(q), n_pairs))

    return np.array([[score(p, q) for q in columns] for p in rows]) / n_pairs
