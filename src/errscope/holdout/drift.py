"""Whether the error changes along a time column, which a shuffled split would hide."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from errscope.arrays import Floats, Ints
from errscope.holdout.terms import Drift

_SIGNIFICANCE = 1e-3
_MOST_PERIODS = 10
_ERRORS_PER_PERIOD = 8  # with fewer, the chi-square law is too rough
_LEAST_CHANGE = 0.25  # as a share of the mean error


def find_drift(
    moments: Mapping[str, Floats], rows: Ints, losses: Floats, groups: Ints | None = None
) -> Drift | None:
    """The time column along which the held-out losses of these table rows change most clearly."""
    found = (_along(name, times[rows], losses, groups) for name, times in moments.items())
    clear = [drift for drift in found if drift and drift.p_value * len(moments) <= _SIGNIFICANCE]
    return min(clear, key=lambda drift: drift.p_value, default=None)


def _along(column: str, times: Floats, losses: Floats, groups: Ints | None) -> Drift | None:
    timed = ~np.isnan(times)
    times, losses = times[timed], losses[timed]
    if groups is not None:
        codes = np.unique(groups[timed], return_inverse=True)[1]
        times, losses = (np.bincount(codes, each) / np.bincount(codes) for each in (times, losses))
    if len(losses) < 2 or not losses.var():
        return None
    wrong = int(np.count_nonzero(losses))
    count = np.clip(min(wrong, len(losses) // 2) // _ERRORS_PER_PERIOD, 2, _MOST_PERIODS)
    ordered = np.sort(times)
    cuts = np.unique(ordered[np.arange(1, count) * len(times) // count])
    # Equal times stay in one period, also where they fill the first or the last.
    periods = np.unique(np.digitize(times, cuts, cuts[0] == ordered[0]), return_inverse=True)[1]
    sizes = np.bincount(periods)
    errors = np.bincount(periods, losses) / sizes
    if len(sizes) < 2 or np.ptp(errors) < _LEAST_CHANGE * losses.mean():
        return None
    chi_square = sizes @ (errors - losses.mean()) ** 2 / losses.var()
    p_value = special.chdtrc(len(sizes) - 1, chi_square)
    return Drift(column, float(errors.min()), float(errors.max()), float(p_value))
