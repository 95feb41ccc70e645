"""Where a learning curve is heading.

With s times the folds' training rows the error is taken to be  e + r·(s^−α − 1),  where r is what
unlimited rows would still remove. The floor caps r. Each pair (r, α) is weighted by how well it
explains the errors at all sizes, which share their rows, and every range comes from those weights.
"""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, own_generator
from errscope.results import Estimate

DRAWS = 20_000
_FURTHEST = 1000  # times the rows; beyond that a power law says nothing


class Room(NamedTuple):
    """How far the error can fall: never below `lowest`, and perhaps by about `expected`."""

    lowest: float
    expected: float | None = None


class Futures(NamedTuple):
    """Weighted guesses at the curve."""

    remaining: Floats
    exponents: Floats
    shifts: Floats  # of the error at the full size, in the light of the other sizes
    luck: Floats  # of the held-out rows, which shifts the whole curve
    weights: Floats

    def change(self, scale: float) -> Floats:
        return self.remaining * (scale**-self.exponents - 1)

    def quantiles(self, values: Floats) -> list[float]:
        shares = (0.5, 0.025, 0.975)
        return list(np.quantile(values, shares, weights=self.weights, method="inverted_cdf"))

    def summary(self, values: Floats) -> Estimate:
        mean, (_, low, high) = float(self.weights @ values), self.quantiles(values)
        return Estimate(mean, min(float(low), mean), max(float(high), mean))


def weigh(
    scales: Floats, observed: Floats, covariance: Floats, error: Estimate, room: Room
) -> Futures:
    """`observed` is the error at each scale less that at the first, which is the full size."""
    random = own_generator(0)
    # Exponents run from about 1/5, for local methods in many dimensions, to 1 for few parameters.
    exponents = np.exp(random.normal(np.log(0.5), 0.55, DRAWS))
    most = max(error.estimate - room.lowest, 0.0)
    remaining = most * random.random(DRAWS) ** 2
    if room.expected is not None:
        near = room.expected * np.exp(random.normal(0, 0.4, DRAWS // 2))
        remaining[: len(near)] = np.minimum(near, most)
    # A power law is only roughly right, and less so far from the full size.
    misfit = 0.1 * np.log2(1 / scales) * observed
    precision = np.linalg.inv(covariance + np.diag(misfit**2 + 1e-9))
    residuals = observed - remaining[:, None] * (scales ** -exponents[:, None] - 1)
    shifts = residuals @ precision.sum(axis=1) / precision.sum()
    residuals -= shifts[:, None]
    distances = ((residuals @ precision) * residuals).sum(axis=1)
    weights = np.exp((distances.min() - distances) / 2)
    spread = max((error.high - error.low) / 3.92, precision.sum() ** -0.5)
    luck = random.normal(0, spread, DRAWS)
    return Futures(remaining, exponents, shifts, luck, weights / weights.sum())


def rows_needed(futures: Futures, shortfall: float, trained: float) -> list[int | None]:
    """The median, the hopeful end and the other end, to two digits."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        left = 1 - np.maximum(shortfall + futures.shifts + futures.luck, 0) / np.maximum(
            futures.remaining, 1e-300
        )
        scales = np.where(left > 0, left ** (-1 / futures.exponents), np.inf)
    return [
        int(float(f"{scale * trained:.2g}")) if scale <= _FURTHEST else None
        for scale in futures.quantiles(scales)
    ]
