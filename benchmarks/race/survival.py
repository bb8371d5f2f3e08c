"""Log-rank permutations against a loop over lifelines, and against NumPy on a batch of permutations at once."""

from functools import partial

import numpy as np
from lifelines.statistics import multivariate_logrank_test

from ..inputs import DATA
from .harness import Race


def lifelines_null(time, event, groups, count):
    random = np.random.default_rng(0)
    shuffled = [groups, *(random.permutation(groups) for _ in range(count - 1))]
    return np.array([multivariate_logrank_test(time, labels, event).test_statistic for labels in shuffled])


def numpy_null(time, event, groups, count):
    """The risk sets are worked out once, and the batches are float32 and small enough to stay in cache."""
    order = np.argsort(-time)
    time, event, groups = time[order], event[order], groups[order].astype(np.int8)
    moments, deaths = np.unique(time[event], return_counts=True)
    at_risk = np.searchsorted(-time, -moments, side="right")
    hazard = np.append(0, np.cumsum(deaths / at_risk))[np.searchsorted(moments, time, side="right")]
    score = (event - hazard).astype(np.float32)
    weight = (deaths * (at_risk - deaths) / (np.maximum(at_risk - 1, 1) * at_risk**2.0)).astype(np.float32)
    own_weight, levels = weight * at_risk.astype(np.float32), np.arange(groups.max(), dtype=np.int8)
    random, batch, found = np.random.default_rng(0), max(8, 2**16 // len(time)), []
    for start in range(0, count, batch):
        labels = random.permuted(np.tile(groups, (min(batch, count - start), 1)), axis=1)
        if start == 0:
            labels[0] = groups
        members = labels[:, None] == levels[:, None]
        excess = members.astype(np.float32) @ score
        left = members.cumsum(axis=2, dtype=np.int16).take(at_risk - 1, axis=2).astype(np.float32)
        covariance = -(left * weight) @ left.transpose(0, 2, 1)
        covariance[:, levels, levels] += left @ own_weight
        found.append((excess * np.linalg.solve(covariance, excess[..., None])[..., 0]).sum(axis=1))
    return np.concatenate(found)


def _races(name, survival, k, count):
    """The first half of the deaths go to one subtype, so that the permutations do not stop before `count`."""
    from fastmut import logrank

    time, event = survival["time"].to_numpy(), survival["event"].to_numpy()
    groups = np.random.default_rng(0).integers(k, size=len(time))
    groups[np.flatnonzero(event)[np.argsort(time[event])[: event.sum() // 2]]] = 0

    def check(ours, theirs):
        """A peer's first statistic is the observed one."""
        gap = abs(ours.statistic / theirs[0] - 1)
        assert ours.permutations == count and gap < 1e-4
        assert ours.at_floor and (theirs[1:] < theirs[0]).all()
        return f"chi-square within {gap:.0e}; no permutation reaches it"

    job = f"{count:,} log-rank permutations, {name} ({len(time):,} patients, k = {k})"
    ours = partial(logrank, time, event, groups, max_permutations=count)
    for peer, null, share, goal in (
        ("lifelines in a loop", lifelines_null, 20, 1000),
        ("batched NumPy", numpy_null, count // 10, 25),
    ):
        yield Race(job, ours, {peer: partial(null, time, event, groups, share)}, check, goal, peer_scale=count / share)


def races():
    from fastmut.io.clinical import read_clinical

    for cancer, k in (("BLCA", 4), ("BRCA", 2), ("OV", 10)):
        survival = read_clinical(DATA / "cohorts/tcga" / cancer / "clinical.tsv").survival
        yield from _races(f"TCGA {cancer}", survival, k, 100_000)
