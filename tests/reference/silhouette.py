import numpy as np


def silhouette_of_similarity(similarity, labels):
    shares = np.array(similarity, float)
    np.fill_diagonal(shares, 0)
    shares /= shares.sum(axis=1, keepdims=True)
    widths = np.zeros(len(labels))
    for i, own in enumerate(labels):
        if (labels == own).sum() > 1:
            a = shares[labels == own, i].sum() / ((labels == own).sum() - 1)
            b = max(shares[labels == other, i].mean() for other in set(labels) - {own})
            widths[i] = (a - b) / max(a, b)
    return widths
