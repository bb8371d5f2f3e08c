"""Numbers and lists as they read in a sentence or a table."""

import math
from collections.abc import Iterable

_MISSING = "\N{EN DASH}"


def number(value: float | None, digits: int = 2) -> str:
    """1,234.50, or a dash for a missing value."""
    if value is None or math.isnan(value):
        return _MISSING
    return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}").replace("inf", "\N{INFINITY}")


def measure(value: float) -> str:
    """A value of unknown scale, to three significant digits or a whole number."""
    return number(value, 0) if not 0 < abs(value) < 100 else f"{value:.3g}".replace("-", "\N{MINUS SIGN}")


def percent(share: float | None) -> str:
    """A whole percentage that says 0% and 100% only when they are exact."""
    if share is None or math.isnan(share):
        return _MISSING
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:z.0%}"


def listing(items: Iterable[object], most: int | None = None) -> str:
    """a, b and c. Past `most` items, the rest are counted."""
    words = [str(item) for item in items]
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
