"""Distributions made from another one: with noisy labels, or with idle columns."""

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.distributions.base import Distribution, KnownError, Nodes, draw_classes
from errscope.errors import InputError


class LabelNoise(Distribution):
    """The recorded label depends on the true one alone, through `flips[true, recorded]`."""

    def __init__(self, clean: Distribution, rate: ArrayLike) -> None:
        self.clean, self.classes, self.columns = clean, clean.classes, clean.columns
        count, flips = len(self.classes), np.asarray(rate, float)
        if flips.ndim == 0:
            flips = np.where(np.eye(count), 1 - flips, flips / max(count - 1, 1))
        if (
            flips.shape != (count, count)
            or flips.min() < 0
            or not np.allclose(flips.sum(axis=1), 1)
        ):
            raise InputError(
                f"Give label noise as a rate from 0 to 1, or as {count} × {count} probabilities "
                "whose rows sum to 1."
            )
        self.flips = flips

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        inputs, codes = self.clean._draw(rows, random)
        return inputs, draw_classes(self.flips[codes], random)

    def _posterior(self, rows: Array) -> Floats:
        return np.asarray(self.clean._posterior(rows) @ self.flips)

    def _bayes_error(self, costs: Floats, points: int, seed: int) -> KnownError:
        # Noisy labels under one cost matrix are clean labels under another, so closed forms last.
        return self.clean._bayes_error(self.flips @ costs, points, seed)

    def _rule(self, points: int) -> Nodes | None:
        return self.clean._rule(points)

    def _blur(self, scales: Floats) -> Distribution:
        return LabelNoise(self.clean._blur(scales), self.flips)

    def _keep(self, columns: Ints) -> Distribution:
        return LabelNoise(self.clean._keep(columns), self.flips)


class IdleColumns(Distribution):
    """The columns of `active`, then independent Gaussian ones with these standard deviations."""

    def __init__(self, active: Distribution, scales: Floats) -> None:
        self.active, self.scales = active, scales
        self.classes, self.columns = active.classes, active.columns + len(scales)

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        inputs, codes = self.active._draw(rows, random)
        idle = random.normal(0, self.scales, (rows, len(self.scales)))
        return np.hstack([inputs, idle]), codes

    def _posterior(self, rows: Array) -> Floats:
        return self.active._posterior(rows[:, : self.active.columns])

    def _bayes_error(self, costs: Floats, points: int, seed: int) -> KnownError:
        return self.active._bayes_error(costs, points, seed)

    def _blur(self, scales: Floats) -> Distribution:
        active, idle = np.split(scales, [self.active.columns])
        return IdleColumns(self.active.with_feature_noise(active), np.hypot(self.scales, idle))

    def _keep(self, columns: Ints) -> Distribution:
        width = self.active.columns
        if columns[0] >= width:
            raise InputError("Only idle columns would be left; keep at least one of the others.")
        active = self.active.hide(np.setdiff1d(np.arange(width), columns).tolist())
        scales = self.scales[columns[columns >= width] - width]
        return IdleColumns(active, scales) if len(scales) else active
