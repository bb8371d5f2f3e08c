"""The log-rank test, Cox's likelihood, tests of tables and the random draws, straight from their definitions."""

from itertools import permutations, product
from math import factorial, prod

import numpy as np


def made_up(n, k, seed, strata=1, distinct_times=10**6):
    """Times, events, groups and strata with no relation between them. Every group has a patient."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.append(np.arange(k), rng.choice(k, n - k, p=rng.dirichlet([2] * k))))
    return rng.integers(distinct_times, size=n).astype(float), rng.random(n) < 0.6, groups, rng.integers(strata, size=n)


def _event_times(time, event, strata):
    """Who is at risk, and who dies, at each time of death in each stratum."""
    for stratum, moment in sorted(set(zip(strata[event], time[event], strict=True))):
        yield (strata == stratum) & (time >= moment), (strata == stratum) & (time == moment) & event


def moments(time, event, groups, strata):
    """The groups' observed minus expected deaths, and the covariance of those."""
    k = groups.max() + 1
    excess, covariance = np.zeros(k), np.zeros((k, k))
    for at_risk, dying in _event_times(time, event, strata):
        n, d = at_risk.sum(), dying.sum()
        share = np.bincount(groups[at_risk], minlength=k) / n
        excess += np.bincount(groups[dying], minlength=k) - d * share
        if n > 1:
            covariance += d * (n - d) / (n - 1) * (np.diag(share) - np.outer(share, share))
    return excess, covariance


def logrank(time, event, groups, strata):
    """The chi-square and its degrees of freedom."""
    excess, covariance = moments(time, event, groups, strata)
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-11
    return ((excess @ vectors[:, kept]) ** 2 / values[kept]).sum(), kept.sum()


def statistics(time, event, groups, strata, sides):
    """The chi-square of all groups, the largest of any side against the rest, and then each side's."""
    each = [logrank(time, event, np.isin(groups, side).astype(int), strata)[0] for side in sides]
    return np.array([logrank(time, event, groups, strata)[0], max(each, default=0), *each])


def arrangements(labels, strata):
    """Every distinct way to move the labels within their strata. Shuffling makes each as likely as the next."""
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    for choice in product(*(sorted(set(permutations(labels[rows]))) for rows in members)):
        moved = labels.copy()
        moved[np.concatenate(members)] = np.concatenate(choice)
        yield moved


def cox_derivatives(time, event, strata, x, beta):
    """The gradient and information of Efron's log partial likelihood, for patients x covariates."""
    gradient, information = np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
    for at_risk, dying in _event_times(time, event, strata):
        gradient += x[dying].sum(axis=0)
        for tied in range(dying.sum()):
            weights = np.exp(x @ beta) * (at_risk - dying * tied / dying.sum())
            weights /= weights.sum()
            centred = x - weights @ x
            gradient -= weights @ x
            information += centred.T @ (weights[:, None] * centred)
    return gradient, information


def tables_like(table):
    """Every table with the same margins, and its probability."""
    rows, columns = table.sum(axis=1).tolist(), table.sum(axis=0).tolist()
    lines = [
        [line for line in product(range(size + 1), repeat=len(columns)) if sum(line) == size] for size in rows[:-1]
    ]
    for head in product(*lines):
        last = np.array(columns) - np.sum(head, axis=0)
        if (last >= 0).all():
            other = np.array([*head, last])
            ways = factorial(sum(rows)) * prod(map(factorial, other.ravel().tolist()))
            yield other, prod(map(factorial, rows + columns)) / ways


def fisher(table):
    listed = list(tables_like(table))
    own = next(chance for other, chance in listed if (other == table).all())
    return sum(chance for _, chance in listed if chance <= own * (1 + 1e-7))


def stratified_independence(tables):
    """The exact P of the pooled cells' sum of squared standard scores, or None if no cell can vary."""
    listed = list(product(*map(tables_like, tables)))
    pooled = np.array([sum(table for table, _ in choice) for choice in listed])
    chances = np.array([prod(chance for _, chance in choice) for choice in listed])
    if len(listed) == 1:
        return None
    mean = np.tensordot(chances, pooled, 1)
    variance = np.tensordot(chances, (pooled - mean) ** 2, 1)

    def statistic(table):
        return ((table - mean) ** 2 / np.where(variance > 1e-12, variance, np.inf)).sum(axis=(-2, -1))

    return chances[statistic(pooled) >= statistic(tables.sum(axis=0)) - 1e-7].sum()


def is_near(sampled, exact, draws):
    """Whether a P value from random draws is within five standard errors of the exact one."""
    return abs(sampled - exact) <= 5 * np.sqrt(abs(exact * (1 - exact)) / draws) + 3 / draws


def xoshiro(state):
    """xoshiro128+, as numbers from 0 to 1 with 23 bits."""
    s = list(map(int, state))
    while True:
        yield ((s[0] + s[3]) % 2**32 >> 9) / 2**23
        shifted = (s[1] << 9) % 2**32
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = (s[3] << 11) % 2**32 | s[3] >> 21


def drawn_labels(labels, strata, state):
    """Each patient in turn, by stratum, takes one of the labels that are left."""
    uniform, drawn = xoshiro(state), []
    for stratum in np.unique(strata):
        left = sorted(labels[strata == stratum])
        while left:
            drawn.append(left.pop(int(np.float32(next(uniform) * len(left)))))
    return np.array(drawn)


def draw_to_front(values, count, state):
    """Fisher and Yates's shuffle, cut short, on SplitMix64. Returns the values and the next state."""
    values = list(values)
    for place in range(count):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        mixed = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        pick = place + (((mixed ^ mixed >> 31) >> 32) * (len(values) - place) >> 32)
        values[place], values[pick] = values[pick], values[place]
    return values, state
