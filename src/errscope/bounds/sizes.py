"""How many rows a claim needs."""

import math
from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from errscope.arrays import Floats, Ints
from errscope.bounds.binomial import binomial_tail
from errscope.bounds.checks import check_share, log_delta_of
from errscope.errors import InputError

MOST_ROWS = 10**9


def allowed_errors(rows: int, goal: float, confidence: float = 0.95) -> int:
    """The most errors that still prove the goal on this many rows; -1 if even none is too many."""
    check_share("goal", goal)
    delta = math.exp(log_delta_of(confidence))
    return bisect_right(range(rows), delta, key=lambda e: float(binomial_tail(e, rows, goal))) - 1


def pass_chance(rows: int, goal: float, error: ArrayLike, confidence: float = 0.95) -> Floats:
    """The chance that a model with this true error proves the goal."""
    return binomial_tail(allowed_errors(rows, goal, confidence), rows, error)


def rows_needed(
    goal: float, expected: float, power: float = 0.8, confidence: float = 0.95
) -> tuple[int, int]:
    """The first test size at which the proof passes with chance `power`, and the size from which
    every larger one does. They differ because the chance falls until one more error is allowed."""
    check_share("goal", goal)
    check_share("power", power)
    delta = math.exp(log_delta_of(confidence))
    if not 0 <= expected < goal:
        raise InputError(
            f"No number of rows proves {goal * 100:g}% for a model that errs {expected * 100:g}%; "
            "expect an error below the goal."
        )
    spread = special.ndtri(power) * _deviation(expected) - special.ndtri(delta) * _deviation(goal)
    rough = (max(spread, 0) / (goal - expected)) ** 2
    if rough > MOST_ROWS:
        raise InputError(
            f"An error of {expected * 100:g}% is so close to the goal that over a billion rows "
            "are needed; raise the goal."
        )
    # Whole errors shift the chance as much as one error more or less does, which bounds the window.
    centre, reach = int(rough * goal), int(20 + 6 * goal / (goal - expected))
    while True:
        errors = np.arange(max(centre - reach, 0), centre + reach)
        first = _first_size_allowing(np.append(errors, errors[-1] + 1), goal, delta)
        starts_well = binomial_tail(errors, first[:-1], expected) >= power
        ends_well = binomial_tail(errors, first[1:] - 1, expected) >= power
        margin = len(errors) // 8
        if ends_well[-margin:].all() and (errors[0] == 0 or not starts_well[:margin].any()):
            break
        reach *= 2
    steady = 0 if ends_well.all() else np.flatnonzero(~ends_well)[-1] + 1
    return int(first[starts_well.argmax()]), int(first[steady])


def hoeffding_rows(margin: float, confidence: float = 0.95) -> int:
    """The rows at which Hoeffding's margin falls to `margin`."""
    return finite_class_rows(0.0, margin, confidence)


def finite_class_rows(log_size: float, gap: float, confidence: float = 0.95) -> int:
    """The training rows at which the generalization gap of a finite class falls to `gap`."""
    check_share("gap", gap)
    return math.ceil((log_size - log_delta_of(confidence)) / (2 * gap**2))


def _deviation(error: float) -> float:
    return math.sqrt(error * (1 - error))


def _first_size_allowing(errors: Ints, goal: float, delta: float) -> Ints:
    """The least test size at which each count of errors proves the goal."""
    sizes: Ints = np.maximum(np.ceil(special.bdtrin(errors, delta, goal)), errors + 1).astype(int)
    # The inverse is approximate, and the tail itself has the last word.
    while (short := binomial_tail(errors, sizes, goal) > delta).any():
        sizes += short
    while (spare := binomial_tail(errors, sizes - 1, goal) <= delta).any():
        sizes -= spare
    return sizes
