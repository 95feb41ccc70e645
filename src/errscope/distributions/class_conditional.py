"""Classes with priors, each with a density from SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.distributions.base import (
    QUANTILE_GRID,
    Distribution,
    Nodes,
    checked_classes,
    checked_shares,
    quantiles,
    unit_lattice,
)
from errscope.errors import InputError


class ClassConditional(Distribution):
    """`densities` holds, for each class, a frozen SciPy distribution or a list of them.

    A list gives independent columns. A single distribution may be multivariate.
    """

    def __init__(
        self,
        densities: Sequence[Any],
        priors: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> None:
        self.densities = [list(d) if isinstance(d, Sequence) else [d] for d in densities]
        self.priors = checked_shares(priors, len(densities), "priors")
        self.classes = checked_classes(classes, len(densities))
        random = np.random.default_rng(0)
        self._widths = [
            [np.size(part.rvs(size=2, random_state=random)) // 2 for part in parts]
            for parts in self.densities
        ]
        self.columns = sum(self._widths[0])
        if any(sum(widths) != self.columns for widths in self._widths):
            raise InputError("The classes' densities differ in their columns; give each the same.")

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        codes = random.choice(len(self.priors), rows, p=self.priors)
        inputs = np.empty((rows, self.columns))
        for code in np.unique(codes):
            count = np.count_nonzero(codes == code)
            draws = [part.rvs(size=count, random_state=random) for part in self.densities[code]]
            inputs[codes == code] = np.hstack([np.reshape(draw, (count, -1)) for draw in draws])
        return inputs, codes

    def _posterior(self, rows: Array) -> Floats:
        scores = np.zeros((len(self.priors), len(rows)))
        for score, parts, widths in zip(scores, self.densities, self._widths, strict=True):
            blocks = np.split(rows.astype(float), np.cumsum(widths)[:-1], axis=1)
            for part, block in zip(parts, blocks, strict=True):
                log_density = part.logpmf if hasattr(part, "logpmf") else part.logpdf
                score += np.ravel(log_density(block))
        scores[:, np.isneginf(scores).all(axis=0)] = 0  # no class gets here, so the priors stand
        with np.errstate(divide="ignore"):
            return np.asarray(scipy.special.softmax(scores.T + np.log(self.priors), axis=1))

    def _rule(self, points: int) -> Nodes | None:
        each = max(points // len(self.priors), 1)
        unit = unit_lattice(each, self.columns)
        if unit is None or not all(hasattr(p, "ppf") for parts in self.densities for p in parts):
            return None
        rows = np.vstack([quantiles(parts, unit) for parts in self.densities])
        return Nodes(rows, np.repeat(self.priors / each, each), "quadrature")

    def _blur(self, scales: Floats) -> Distribution:
        densities = [
            [
                _Noisy(part, scale) if scale else part
                for part, scale in zip(parts, scales, strict=True)
            ]
            for parts in self._independent()
        ]
        return ClassConditional(densities, self.priors, self.classes)

    def _keep(self, columns: Ints) -> Distribution:
        densities = [[parts[column] for column in columns] for parts in self._independent()]
        return ClassConditional(densities, self.priors, self.classes)

    def _independent(self) -> list[list[Any]]:
        if any(len(parts) < self.columns for parts in self.densities):
            raise InputError(
                "A multivariate density cannot be changed column by column; give a list of "
                "one-column densities for each class, or use GaussianMixture."
            )
        return self.densities


@dataclass(frozen=True)
class _Noisy:
    """One column plus Gaussian noise. Its density is a sum over the clean column's quantiles."""

    clean: Any
    scale: float

    def rvs(self, size: int, random_state: np.random.Generator) -> Floats:
        noise = random_state.normal(0, self.scale, size)
        return np.asarray(self.clean.rvs(size=size, random_state=random_state) + noise)

    def logpdf(self, values: Floats) -> Floats:
        from_quantiles = scipy.stats.norm(self.clean.ppf(QUANTILE_GRID), self.scale)
        blocks = np.array_split(values.reshape(-1, 1), len(values) // 4096 + 1)
        sums = [scipy.special.logsumexp(from_quantiles.logpdf(block), axis=1) for block in blocks]
        return np.asarray(np.concatenate(sums) - np.log(len(QUANTILE_GRID)))
