"""DriverNet in sets and loops, and its stored sample data."""

from itertools import combinations

import numpy as np
import pandas as pd


def outliers(expression, threshold=2.0):
    frame = pd.DataFrame(expression)
    return (((frame - frame.mean()).abs() >= threshold * frame.std()) & (frame.nunique() > 1)).to_numpy()


def joined(alterations, outliers, influence):
    return [
        {(p, h) for p in np.flatnonzero(alterations[:, g]) for h in np.flatnonzero(outliers[p] & influence[g])}
        for g in range(len(influence))
    ]


def cover(alterations, outliers, influence):
    events, chosen = joined(alterations, outliers, influence), []
    while any(events):
        best = max(range(len(events)), key=lambda gene: len(events[gene]))
        chosen.append((best, len(events[best])))
        events = [own - events[best] for own in events]
    return chosen


def shuffled_patient_p(altered, outliers, neighbours):
    """One gene's exact P, from every choice of its carriers."""
    scores = outliers[:, neighbours].sum(axis=1) - neighbours.sum() * outliers.mean(axis=1)
    sums = np.array([sum(choice) for choice in combinations(scores, altered.sum())])
    return np.mean(sums >= scores[altered].sum() - 1e-9)


def read_sample(folder):
    """Gene names, alterations, outliers and influence graph of the package's glioblastoma data."""
    lists = {
        name: pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0, dtype=str).iloc[:, 0].fillna("")
        for name in ("influence_graph", "mutations", "outliers")
    }
    genes = lists["influence_graph"].index

    def matrix(rows):
        flags = np.zeros((len(rows), len(genes)), bool)
        for row, text in enumerate(rows):
            flags[row, [int(number) - 1 for number in text.split(",") if number]] = True
        return flags

    patients = lists["mutations"].index.intersection(lists["outliers"].index)
    upper = matrix(lists["influence_graph"])
    influence = upper | upper.T | np.eye(len(genes), dtype=bool)
    return genes, matrix(lists["mutations"][patients]), matrix(lists["outliers"][patients]), influence
