"""Many small Cox regressions by Newton's method, with Efron's rule for ties."""

import numpy as np
from numba import prange

from fastmut.kernels.jit import parallel, serial

_STEPS = 30
_TOLERANCE = 1e-8
_COLLINEAR = 1e-9


@serial()
def _derivatives(
    x: np.ndarray, keep: np.ndarray, event: np.ndarray, edges: np.ndarray, beta: np.ndarray, work: np.ndarray
) -> float:
    """The log partial likelihood. `work[0]` gets the gradient in column 0, and the information's triangle after it."""
    p = len(beta)
    result, at_risk, dying = work[0], work[1], work[2]
    for cell in range(work.size):
        work.flat[cell] = 0
    likelihood, product, total, total_dying, deaths = 0.0, 1.0, 0.0, 0.0, 0
    for i in range(len(event) - 1, -1, -1):
        if keep[i]:
            linear = 0.0
            for a in range(p):
                linear += x[a, i] * beta[a]
            hazard = np.exp(linear)
            total += hazard
            if event[i]:
                deaths, total_dying, likelihood = deaths + 1, total_dying + hazard, likelihood + linear
            for a in range(p):
                result[a, 0] += x[a, i] * event[i]
                for b in range(a + 2):
                    moment = hazard * x[a, i] * (x[b - 1, i] if b else 1.0)
                    at_risk[a, b] += moment
                    dying[a, b] += moment * event[i]
        if edges[i] and deaths:
            for tied in range(deaths):
                share = tied / deaths
                remaining = total - share * total_dying
                product, inverse = product * remaining, 1 / remaining
                if not 1e-100 < product < 1e100:  # one logarithm serves many deaths
                    likelihood, product = likelihood - np.log(product), 1.0
                for a in range(p):
                    mean = (at_risk[a, 0] - share * dying[a, 0]) * inverse
                    result[a, 0] -= mean
                    for b in range(a + 1):
                        second = at_risk[a, b + 1] - share * dying[a, b + 1]
                        result[a, b + 1] += (second - mean * (at_risk[b, 0] - share * dying[b, 0])) * inverse
            deaths, total_dying = 0, 0.0
            for cell in range(dying.size):
                dying.flat[cell] = 0
        if edges[i] == 2:
            total = 0.0
            for cell in range(at_risk.size):
                at_risk.flat[cell] = 0
    return likelihood - np.log(product)


@serial()
def _invert(result: np.ndarray, inverse: np.ndarray) -> bool:
    """Invert the information by Gauss-Jordan elimination. False if it is singular."""
    p = len(result)
    for a in range(p):
        for b in range(p):
            inverse[a, b] = result[max(a, b), min(a, b) + 1]
    for c in range(p):
        pivot = inverse[c, c]
        if not pivot > _COLLINEAR * max(result[c, c + 1], 1.0):
            return False
        inverse[c, c] = 1.0
        for b in range(p):
            inverse[c, b] /= pivot
        for a in range(p):
            if a != c:
                factor, inverse[a, c] = inverse[a, c], 0.0
                for b in range(p):
                    inverse[a, b] -= factor * inverse[c, b]
    return True


@serial()
def _fit(
    x: np.ndarray, keep: np.ndarray, event: np.ndarray, edges: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the coefficients and their standard errors, or with NaN if the likelihood has no peak."""
    beta, step, inverse = out[0], out[1], work[1]
    p, reached = len(beta), -np.inf
    for _ in range(_STEPS):
        likelihood = _derivatives(x, keep, event, edges, beta, work)
        if not (np.isfinite(likelihood) and likelihood >= reached - 1e-10 * abs(reached)):  # overshot
            for a in range(p):
                step[a] /= 2
                beta[a] -= step[a]
            continue
        reached, longest = likelihood, 0.0
        if not _invert(work[0], inverse):
            break
        for a in range(p):
            step[a] = 0.0
            for b in range(p):
                step[a] += inverse[a, b] * work[0, b, 0]
            longest = max(longest, abs(step[a]))
        for a in range(p):
            step[a] /= max(1.0, longest / 3)  # a leap would land where the information underflows
            beta[a] += step[a]
        if longest < _TOLERANCE:
            for a in range(p):
                step[a] = np.sqrt(inverse[a, a])
            return
    for a in range(p):
        beta[a] = step[a] = np.nan


@parallel()
def cox_fits(
    x: np.ndarray, keep: np.ndarray, event: np.ndarray, edges: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Fit each model of `x`, models x covariates x patients, to the patients that its row of `keep` marks.

    Patients are in order of stratum and time. `edges` is 2 where a stratum starts, 1 where a time does, else 0.
    `out`, models x 2 x covariates, starts at zero.
    """
    workers = len(work)
    for worker in prange(workers):
        for model in range(worker * len(out) // workers, (worker + 1) * len(out) // workers):
            _fit(x[model], keep[model], event, edges, work[worker], out[model])
