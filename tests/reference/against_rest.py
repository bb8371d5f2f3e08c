"""One subtype against the rest, one feature at a time, by SciPy."""

import numpy as np
from scipy import stats


def fisher(carries, inside):
    table = [[np.sum(carries[side]), np.sum(~carries[side])] for side in (inside, ~inside)]
    return stats.fisher_exact(table).pvalue


def t_test(values, inside):
    """Cohen's d and Student's P, without the missing values."""
    own, rest = (values[side & ~np.isnan(values)] for side in (inside, ~inside))
    result = stats.ttest_ind(own, rest)
    return result.statistic * np.sqrt(1 / len(own) + 1 / len(rest)), result.pvalue
