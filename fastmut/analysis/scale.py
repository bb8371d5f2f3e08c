"""The scale of an expression table."""

import numpy as np
import pandas as pd

from fastmut.cohort import Account
from fastmut.io.account import note

_ABOVE_ANY_LOGARITHM = 100


def on_log_scale(expression: pd.DataFrame, name: str, account: Account) -> pd.DataFrame:
    """log2(x + 1), with a note, of plain counts or intensities: none negative, and more than 1 in 1,000 above 100."""
    values = expression.to_numpy()
    if (values < 0).any() or np.mean(values > _ABOVE_ANY_LOGARITHM) <= 0.001:
        return expression
    note(account, f"{name}: the values look like counts or intensities, so log2(x + 1) is used.")
    return np.log2(expression + 1)
