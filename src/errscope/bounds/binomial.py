"""Exact (Clopper-Pearson) bounds on an error, from a count on independent rows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from errscope.arrays import Bools, Floats
from errscope.bounds.bisection import least_ruled_out
from errscope.bounds.checks import check_errors, log_delta_of

# Below this the tail is summed in logarithms, well before the beta quantile would underflow.
_FAR_TAIL = -200.0


def error_bound(errors: int, rows: int, confidence: float = 0.95) -> float:
    """The true error is at most this, for a model that was fixed before these rows were drawn."""
    check_errors(errors, rows)
    return float(binomial_upper(errors, rows, log_delta_of(confidence)))


def error_lower_bound(errors: int, rows: int, confidence: float = 0.95) -> float:
    """The true error is at least this: the mirror of `error_bound`."""
    check_errors(errors, rows)
    return float(binomial_lower(errors, rows, log_delta_of(confidence)))


def binomial_upper(errors: ArrayLike, rows: ArrayLike, log_delta: ArrayLike) -> Floats:
    """The error at which so few errors have chance exp(log_delta); 1 where errors ≥ rows."""
    count, size, level = np.broadcast_arrays(
        *(np.asarray(value, float) for value in (errors, rows, log_delta))
    )
    upper = np.ones(count.shape)
    near = (count < size) & (level >= _FAR_TAIL)
    far = (count < size) & ~near
    upper[near] = special.betainccinv(count[near] + 1, (size - count)[near], np.exp(level[near]))
    if far.any():
        upper[far] = _far_tail_upper(count[far], size[far], level[far])
    return upper


def binomial_lower(errors: ArrayLike, rows: ArrayLike, log_delta: ArrayLike) -> Floats:
    """The error at which so many errors have chance exp(log_delta); 0 where there are none."""
    return 1 - binomial_upper(np.subtract(rows, errors), rows, log_delta)


def binomial_tail(errors: ArrayLike, rows: ArrayLike, error: ArrayLike) -> Floats:
    """The chance of at most `errors` errors when the true error is `error`."""
    count, size = np.asarray(errors, float), np.asarray(rows, float)
    inside = special.betaincc(np.maximum(count, 0) + 1, np.maximum(size - count, 1), error)
    return np.where(count < 0, 0.0, np.where(count >= size, 1.0, inside))


def paired_p_value(wins: int, losses: int) -> float:
    """The exact sign (McNemar) test: the chance of so few losses for a model that is no better."""
    return float(binomial_tail(losses, wins + losses, 0.5))


def _far_tail_upper(errors: Floats, rows: Floats, log_delta: Floats) -> Floats:
    """Going down from `errors`, the terms of the tail shrink faster than a geometric series."""
    log_choices = -np.log(rows + 1) - special.betaln(errors + 1, rows - errors + 1)

    def is_ruled_out(error: Floats) -> Bools:
        last_term = log_choices + errors * np.log(error) + (rows - errors) * np.log1p(-error)
        ratio = errors * (1 - error) / ((rows - errors + 1) * error)
        ruled_out: Bools = last_term - np.log1p(-ratio) <= log_delta
        return ruled_out

    return least_ruled_out(is_ruled_out, errors / rows)
