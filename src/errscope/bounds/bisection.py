"""Inverting a tail bound."""

from collections.abc import Callable

import numpy as np

from errscope.arrays import Bools, Floats

_HALVINGS = 52


def least_ruled_out(is_ruled_out: Callable[[Floats], Bools], start: Floats) -> Floats:
    """Where in [start, 1] a test begins to reject, rounded up so that the bound stays valid."""
    low, high = start, np.ones_like(start)
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            rejected = is_ruled_out(middle)
            low, high = np.where(rejected, low, middle), np.where(rejected, middle, high)
    return high
