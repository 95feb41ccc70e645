"""Paired comparisons between models that were scored on the same rows."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from errscope.arrays import Floats, Ints, own_generator
from errscope.diagnosis.results import OracleGain
from errscope.losses import Loss
from errscope.results import Estimate
from errscope.selection.dependence import blocks_of
from errscope.tables.dataset import Dataset


def one_point(loss: Loss) -> float:
    """The least difference worth a name: one mistake in a hundred, of the cheapest kind."""
    return 0.01 * float(loss.costs[loss.costs > 0].min()) if loss.kind == "costs" else 0.01


class Pairing:
    """Means over some rows, with 95% ranges that respect their groups and their order in time."""

    def __init__(self, data: Dataset, rows: Ints) -> None:
        self._blocks = blocks_of(data, rows, own_generator(0))
        self._shares = np.bincount(self._blocks) / len(rows)

    def covariance(self, series: Sequence[Floats]) -> Floats:
        """Of the means of several values of each row."""
        sums = np.stack([np.bincount(self._blocks, values) for values in series])
        residuals = (sums - np.outer(sums.sum(axis=1), self._shares)) / len(self._blocks)
        count = len(self._shares)
        return np.asarray(residuals @ residuals.T * count / max(count - 1, 1))

    def mean(self, values: Floats) -> Estimate:
        mean, count = float(values.mean()), len(self._shares)
        if count < 2:
            margin = 2 * float(np.abs(values).max())
        else:
            margin = float(
                special.stdtrit(count - 1, 0.975) * self.covariance([values])[0, 0] ** 0.5
            )
        return Estimate(mean, mean - margin, mean + margin)

    def margin(self, values: Floats) -> float:
        mean = self.mean(values)
        return mean.high - mean.estimate

    def gain(self, name: str, before: Floats, after: Floats) -> OracleGain:
        return OracleGain(name, float(after.mean()), self.mean(before - after))
