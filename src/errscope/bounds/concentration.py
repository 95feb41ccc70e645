"""Bounds on the mean of values between 0 and 1, where a binomial count does not apply."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from errscope.arrays import Bools, Floats
from errscope.bounds.bisection import least_ruled_out
from errscope.bounds.checks import check_count, log_delta_of

_STAKES = 0.9 / 2.0 ** np.arange(8)


def hoeffding_margin(rows: int, confidence: float = 0.95) -> float:
    """How far a mean may lie on one side of its expectation: √(ln(1/δ) / 2n).

    By Azuma's inequality it also holds for dependent rows, about their conditional expectations.
    """
    return union_margin(rows, 0.0, confidence)


def union_margin(rows: int, log_events: float, confidence: float) -> float:
    """Hoeffding's margin when exp(log_events) statements must hold at once."""
    check_count("rows", rows)
    return math.sqrt((log_events - log_delta_of(confidence)) / (2 * rows))


def bernoulli_kl(mean: ArrayLike, truth: ArrayLike) -> Floats:
    """The Kullback-Leibler divergence between two coins."""
    divergence: Floats = special.rel_entr(mean, truth) + special.rel_entr(
        np.subtract(1, mean), np.subtract(1, truth)
    )
    return divergence


def kl_upper(mean: ArrayLike, count: ArrayLike, log_delta: ArrayLike) -> Floats:
    """The largest expectation p with count · kl(mean ‖ p) ≤ ln(1/δ), for independent values."""
    seen, size, level = np.broadcast_arrays(
        *(np.asarray(value, float) for value in (mean, count, log_delta))
    )
    return least_ruled_out(lambda truth: size * bernoulli_kl(seen, truth) > -level, seen)


def kl_lower(mean: ArrayLike, count: ArrayLike, log_delta: ArrayLike) -> Floats:
    """The mirror of `kl_upper`."""
    return 1 - kl_upper(np.subtract(1, mean), count, log_delta)


def betting_p_value(gains: Floats) -> float:
    """A p-value against "the mean gain is not positive", for independent gains between -1 and 1.

    Staking a fixed part of one's wealth on each gain cannot then be expected to pay, so wealth
    reaches 1/p with chance p at most. The wealth is averaged over stakes of all scales.
    """
    values, counts = np.unique(gains, return_counts=True)
    log_wealth = np.log1p(_STAKES[:, None] * values) @ counts
    return math.exp(min(math.log(len(_STAKES)) - special.logsumexp(log_wealth), 0))


def running_bounds(
    total: ArrayLike, count: ArrayLike, log_delta: ArrayLike
) -> tuple[Floats, Floats]:
    """Lower and upper bounds that hold at every count at once: a confidence sequence.

    `total` sums `count` independent values between 0 and 1. The likelihood ratio of a
    Beta(½, ½) mixture of coins against the true mean is a supermartingale (by convexity, also for
    values that are not 0 or 1), so by Ville's inequality it ever reaches 1/δ with chance δ at most.
    """
    seen, size, level = np.broadcast_arrays(
        *(np.asarray(value, float) for value in (total, count, log_delta))
    )
    return 1 - _running_upper(size - seen, size, level), _running_upper(seen, size, level)


def _running_upper(total: Floats, count: Floats, log_delta: Floats) -> Floats:
    mixture = special.betaln(total + 0.5, count - total + 0.5) - math.log(math.pi)

    def is_ruled_out(truth: Floats) -> Bools:
        likelihood = special.xlogy(total, truth) + special.xlog1py(count - total, -truth)
        ruled_out: Bools = mixture - likelihood >= -log_delta
        return ruled_out

    return least_ruled_out(is_ruled_out, total / np.maximum(count, 1))
