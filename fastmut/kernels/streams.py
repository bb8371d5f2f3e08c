"""Seeded random numbers for kernels. Each task owns a stream, so draws do not depend on the thread that makes them."""

import numpy as np

from fastmut.kernels.jit import serial


@serial(inline=True)
def advance(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64: the next state, and 64 random bits. Start from a random state."""
    state += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, mixed ^ (mixed >> np.uint64(31))


@serial(inline=True)
def draw_to_front(values: np.ndarray, count: int, state: np.uint64) -> np.uint64:
    """Move a random ordered sample of `count` values to the front, by Fisher-Yates. Returns the next state."""
    for place in range(count):
        state, random = advance(state)
        pick = np.uint64(place) + (((random >> np.uint64(32)) * np.uint64(len(values) - place)) >> np.uint64(32))
        values[place], values[pick] = values[pick], values[place]
    return state
