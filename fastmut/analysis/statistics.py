"""P values: correcting them for many tests, and writing them down."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

SIGNIFICANT = 0.05


def fdr(p_values: ArrayLike) -> NDArray[np.float64]:
    """Benjamini and Hochberg's adjusted P values, in the shape given. NaN stays NaN and is not counted as a test."""
    p = np.asarray(p_values, np.float64)
    flat = p.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    scaled = flat[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(flat.shape, np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted.reshape(p.shape)


def format_p(p: float | None, at_floor: bool = False) -> str:
    """A P value as text: "0.031", "2.4e-06", or "< 1e-06" where it is only a bound. Never "0"."""
    if p is None or np.isnan(p):
        return "n/a"
    if p < 1e-300:
        return "< 1e-300"
    if p < 0.001:
        text = f"{p:.1e}".replace(".0e", "e")
    else:
        # More digits where rounding would hide which side of 0.05 it lies on.
        text = next((text for digits in range(2, 7) if float(text := f"{p:#.{digits}g}") != SIGNIFICANT), "0.05")
    return f"< {text}" if at_floor else text


def state_p(p: float | None, at_floor: bool = False) -> str:
    """The same for a sentence: "P = 0.031" or "P < 1e-06"."""
    text = format_p(p, at_floor)
    return f"P {text}" if text.startswith("<") else f"P = {text}"
