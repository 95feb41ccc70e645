"""Whether equal hashes in two tables mean shared rows, or are what chance gives."""

import math

import numpy as np
from scipy import special

from errscope.arrays import Array, Floats
from errscope.bounds.binomial import binomial_tail
from errscope.holdout.joins import intersect

_LOG_ODDS = math.log(1e6)
_SHARED_SHARES = np.array([0.02, 0.2, 0.5, 0.9, 0.99])
_GRAM = 16


def share_rows(old: Array, new: Array) -> bool:
    """Whether two lists of row hashes are too alike to be separate draws from one distribution.

    Separate draws scatter the rows of a pattern over both tables like tosses of a coin. Versions of
    one table hold it equally often. The likelihood ratio passes a million by chance once in a
    million times, in a small domain as in a large one.
    """
    if not intersect(old, new):
        return False
    patterns, totals = np.unique(np.concatenate([old, new]), return_counts=True)
    patterns, totals = patterns[totals % 2 == 0], totals[totals % 2 == 0]
    ordered = np.sort(old)
    in_old = np.searchsorted(ordered, patterns, "right") - np.searchsorted(ordered, patterns)
    even = 2 * in_old == totals
    sizes, counts = np.unique(totals[even], return_counts=True)
    log_chance = special.gammaln(sizes + 1) - 2 * special.gammaln(sizes / 2 + 1) - sizes * np.log(2)
    gains = np.log1p(_SHARED_SHARES[:, None] * np.expm1(-log_chance)) @ counts
    log_ratios = gains + np.count_nonzero(~even) * np.log1p(-_SHARED_SHARES)
    return bool(log_ratios.max() - math.log(len(_SHARED_SHARES)) >= _LOG_ODDS)


def labels_follow(disagreements: int, labels: Array, tolerance: float = 0.25) -> bool:
    """Whether rows with equal ids agree in label far beyond chance.

    Unrelated tables that both count their rows from 1 do not. `labels` are those of the paired
    rows, and `tolerance` is the share of chance's disagreements that corrections may account for.
    """
    if not len(labels):
        return False
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    by_chance = 1 - float(shares @ shares)
    return disagreements <= tolerance * by_chance * len(labels) and bool(
        binomial_tail(disagreements, len(labels), by_chance) < 1e-4
    )


def is_irregular(values: Floats) -> bool:
    """Whether a sequence is one that no other table would have: not counted, sorted or periodic."""
    steps = np.diff(np.nan_to_num(values / 8, nan=-0.123))
    if len(steps) and (steps > 0).all():  # sorted measurements still have irregular gaps
        steps = np.round(np.diff(steps) / steps.max(), 1)
    rises = np.sign(steps) + 1
    if len(rises) < 2 * _GRAM:
        turns = int(np.count_nonzero(np.diff(rises)))
        return len(np.unique(values)) == len(values) >= 8 and 3 * turns >= len(values)
    grams = np.convolve(rises, 3.0 ** np.arange(_GRAM), "valid")
    return len(np.unique(grams)) >= min(len(grams) * 3 // 4, 128)
