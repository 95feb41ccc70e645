"""Names for the kinds of array that pass between the steps, and the source of random ones."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = dict[str, Array]

_OWN_STREAM = 0x6572_7273


def own_generator(*seeds: int) -> np.random.Generator:
    """Random numbers that are unrelated to those of `default_rng` with the same seed.

    People shuffle rows and flip labels with seed 0, and a split must not retrace their draws.
    """
    return np.random.default_rng(np.random.SeedSequence(seeds, spawn_key=(_OWN_STREAM,)))


def spread_over(rows: Ints, count: int) -> Ints:
    """At most `count` of the rows, drawn the same way every time, in their order."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(own_generator(0).choice(len(rows), count, replace=False))]
