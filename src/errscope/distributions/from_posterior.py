"""A distribution of rows, and a function that gives each row's class probabilities."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.distributions.base import (
    QUANTILE_GRID,
    Distribution,
    KnownError,
    Nodes,
    checked_classes,
    draw_classes,
    quantiles,
    unit_lattice,
)
from errscope.errors import InputError

Sampler: TypeAlias = Callable[[int, np.random.Generator], Array]

_COMPLETIONS = 256  # clean rows that are averaged for one observed row


class FromPosterior(Distribution):
    """`posterior(X)` returns rows by classes, or for two classes the second one's probability.

    `marginal` is a list of frozen SciPy distributions, one for each independent column, or a
    function `(rows, generator) -> X`.
    """

    def __init__(
        self,
        marginal: Sequence[Any] | Sampler,
        posterior: Callable[[Array], ArrayLike],
        classes: ArrayLike | None = None,
    ) -> None:
        self.marginal: Any = [marginal] if hasattr(marginal, "ppf") else marginal
        self.function = posterior
        probe = self._draw_rows(3, np.random.default_rng(0))
        self.columns = probe.shape[1]
        self.classes = checked_classes(classes, self._posterior(probe).shape[1])

    def _draw_rows(self, rows: int, random: np.random.Generator) -> Array:
        if callable(self.marginal):
            return np.reshape(self.marginal(rows, random), (rows, -1))
        return quantiles(self.marginal, random.random((rows, len(self.marginal))))

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        inputs = self._draw_rows(rows, random)
        return inputs, draw_classes(self._posterior(inputs), random)

    def _posterior(self, rows: Array) -> Floats:
        shares = np.asarray(self.function(rows), float).reshape(len(rows), -1)
        if shares.shape[1] == 1:
            shares = np.hstack([1 - shares, shares])
        if not (shares >= -1e-9).all() or not np.allclose(shares.sum(axis=1), 1):
            raise InputError("The posterior must return probabilities that sum to 1 in each row.")
        return shares

    def _rule(self, points: int) -> Nodes | None:
        if callable(self.marginal) or (unit := unit_lattice(points, self.columns)) is None:
            return None
        return Nodes(quantiles(self.marginal, unit), np.full(points, 1 / points), "quadrature")

    def _blur(self, scales: Floats) -> Distribution:
        return _Observed(self, scales)

    def _keep(self, columns: Ints) -> Distribution:
        return _Observed(self, np.zeros(self.columns))._keep(columns)


class Rule(FromPosterior):
    """A label of 0 or 1 that is a function of the row, and is 1 on a known `share` of rows."""

    def __init__(
        self, marginal: Sequence[Any], rule: Callable[[Array], ArrayLike], share: float
    ) -> None:
        super().__init__(marginal, rule)
        self.share = share

    def _bayes_error(self, costs: Floats, points: int, seed: int) -> KnownError:
        return KnownError(float(costs.min(axis=1) @ [1 - self.share, self.share]), "exact")


class _Observed(Distribution):
    """Independent columns seen through Gaussian noise. An infinite scale hides the column."""

    def __init__(self, clean: FromPosterior, scales: Floats) -> None:
        if callable(clean.marginal):
            raise InputError(
                "A sampling function cannot be changed column by column; give the marginal as a "
                "list of SciPy distributions."
            )
        self.clean, self.scales, self.classes = clean, scales, clean.classes
        self._seen = np.flatnonzero(np.isfinite(scales))
        self.columns = len(self._seen)

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        inputs, codes = self.clean._draw(rows, random)
        return random.normal(inputs[:, self._seen], self.scales[self._seen]), codes

    def _posterior(self, rows: Array) -> Floats:
        unit = scipy.stats.qmc.Sobol(len(self.scales), rng=0).random(_COMPLETIONS)
        blocks = np.array_split(rows.astype(float), len(rows) // 1024 + 1)
        return np.vstack([self._average(block, unit) for block in blocks])

    def _average(self, rows: Floats, unit: Floats) -> Floats:
        """The clean posterior, averaged over the clean rows that could have been seen as these."""
        completed = np.tile(quantiles(self.clean.marginal, unit), (len(rows), 1, 1))
        for seen, column in zip(rows.T, self._seen, strict=True):
            if not (scale := self.scales[column]):
                completed[:, :, column] = seen[:, None]
                continue
            grid = self.clean.marginal[column].ppf(QUANTILE_GRID)
            weights = scipy.special.softmax(-0.5 * ((seen[:, None] - grid) / scale) ** 2, axis=1)
            # The running sum rises by 1 in each row, so one search inverts every row's CDF.
            targets = np.arange(len(rows))[:, None] + unit[:, column]
            completed[:, :, column] = grid[np.searchsorted(weights.cumsum(), targets) % len(grid)]
        shares = self.clean._posterior(completed.reshape(-1, len(self.scales)))
        return np.asarray(shares.reshape(len(rows), _COMPLETIONS, -1).mean(axis=1))

    def _mean(self, function: Callable[[Array], Floats], points: int, seed: int) -> KnownError:
        return super()._mean(function, max(points // 8, 1), seed)  # each point is itself a sum

    def _blur(self, scales: Floats) -> Distribution:
        combined = np.array(self.scales)
        combined[self._seen] = np.hypot(combined[self._seen], scales)
        return _Observed(self.clean, combined)

    def _keep(self, columns: Ints) -> Distribution:
        scales = np.full(len(self.scales), np.inf)
        scales[self._seen[columns]] = self.scales[self._seen[columns]]
        return _Observed(self.clean, scales)
