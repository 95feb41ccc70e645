"""What held-out predictions say about a winner: its error, corrected for the choice, and its ties.

The correction is the bootstrap of Tsamardinos, Greasidou and Borboudakis (2018): choose again on a
resample of the predictions, and score that choice on the rows that the resample missed.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from errscope.arrays import Bools, Floats, Ints, own_generator
from errscope.results import Estimate
from errscope.selection.dependence import blocks_of, unit_count
from errscope.tables.dataset import Dataset

_RESAMPLES = 1000
_Z = 1.96


class Comparison(NamedTuple):
    winner: int
    error: Estimate
    tied: Bools


def compare(
    losses: Iterable[Floats], data: Dataset, rows: Ints, worst_loss: float, seed: int
) -> Comparison:
    """`losses` gives each candidate's loss on each of `rows`. The first of equal ones wins."""
    rng = own_generator(seed)
    blocks = blocks_of(data, rows, rng)
    sizes = np.bincount(blocks).astype(float)
    sums: Floats = np.stack(
        [np.bincount(blocks, of_candidate) for of_candidate in losses], axis=1, dtype=float
    )
    winner = int(_first_least(sums.sum(axis=0)))
    score = sums[:, winner].sum() / len(rows)
    if len(sizes) < 2:
        return Comparison(
            winner, Estimate(float(score), 0.0, worst_loss), np.ones(len(sums.T), bool)
        )

    draws = rng.integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    draws += len(sizes) * np.arange(_RESAMPLES)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    counts = counts[(counts == 0).any(axis=1)]
    missed = counts == 0
    picks = _first_least(counts.astype(float) @ sums)
    missed_rows = missed @ sizes
    of_picks = (missed * sums.T[picks]).sum(axis=1) / missed_rows
    of_winner = missed @ sums[:, winner] / missed_rows
    # Taking the difference cancels the resampling noise: a clear winner keeps its score exactly.
    error = score + max(float((of_picks - of_winner).mean()), 0.0)
    low, high = np.quantile(of_picks, [0.025, 0.975])
    # Resampling sees no spread where errors are few, so the range is at least the binomial one.
    least = share_range(error / worst_loss, unit_count(data, rows))
    estimate = Estimate(
        float(error),
        float(min(low, least.low * worst_loss)),
        float(max(high, least.high * worst_loss)),
    )
    return Comparison(winner, estimate, _tied(sums - sums[:, [winner]], sizes))


def share_range(share: float, count: int) -> Estimate:
    """A share of `count` independent draws, with Wilson's 95% range."""
    share, pull = min(share, 1.0), _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * (share * (1 - share) + pull / 4)) ** 0.5 / (1 + pull)
    low, high = min(max(centre - reach, 0.0), share), max(min(centre + reach, 1.0), share)
    return Estimate(float(share), float(low), float(high))


def _first_least(totals: Floats) -> Ints:
    """Along the last axis. Sums of costs that differ only by rounding are equal."""
    first: Ints = (totals <= totals.min(axis=-1, keepdims=True) * (1 + 1e-10)).argmax(axis=-1)
    return first


def _tied(excess: Floats, sizes: Floats) -> Bools:
    """`excess` is blocks × candidates: the loss beyond the winner's."""
    totals = excess.sum(axis=0)
    residuals = excess - np.outer(sizes / sizes.sum(), totals)
    spread = np.sqrt((residuals**2).sum(axis=0) * len(sizes) / (len(sizes) - 1))
    tied: Bools = totals <= _Z * spread + 1e-9
    return tied
