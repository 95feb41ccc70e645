"""A finite joint table, where every answer is a sum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.distributions.base import Distribution, Nodes, checked_classes
from errscope.distributions.gaussians import GaussianMixture
from errscope.errors import InputError
from errscope.losses import LossKind
from errscope.results import Result

_ROUNDING = 1e-6


@dataclass(frozen=True)
class BayesAnswer(Result):
    """The exact Bayes error and classifier of a joint table, with its values as text."""

    error: float
    classifier: dict[str, str]
    classes: tuple[str, ...]
    joint: dict[str, tuple[float, ...]]  # P(x, y) for each x, in the order of `classes`
    ties: tuple[str, ...]  # each x at which another class would do as well
    baseline: float  # the error of the best constant guess
    loss: LossKind = "zero-one"

    def __repr__(self) -> str:
        return f"BayesAnswer(error={self.error:.6g}, classifier={self.classifier})"


class JointTable(Distribution):
    """`table[class, value]` holds probabilities that sum to 1, or whole counts.

    `values` lists what x can be: one item, or one row of items, for each column of the table.
    """

    def __init__(
        self, table: ArrayLike, values: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> None:
        cells = np.asarray(table, float)
        if cells.ndim != 2 or not cells.size or not np.isfinite(cells).all():
            raise InputError("Give the joint table as finite numbers, classes by values of x.")
        self.classes = checked_classes(classes, len(cells))
        rows = np.arange(cells.shape[1]) if values is None else np.asarray(values)
        self.values = rows.reshape(len(rows), -1)
        self.columns = self.values.shape[1]
        self._positions = {tuple(row): at for at, row in enumerate(self.values.tolist())}
        if not len(self._positions) == len(rows) == cells.shape[1]:
            raise InputError(f"Give {cells.shape[1]} different values of x, one for each column.")
        if cells.min() < 0:
            label, at = np.unravel_index(cells.argmin(), cells.shape)
            raise InputError(
                f"The entry for x = {_text(self.values[at])}, y = {self.classes[label]} is "
                f"{cells.min():g}; probabilities and counts cannot be negative."
            )
        total = cells.sum()
        if total == 0 or (abs(total - 1) > _ROUNDING and (cells != cells.round()).any()):
            raise InputError(
                f"The probabilities sum to {total:.7g}, not 1; correct them, or give whole counts."
            )
        self.table = cells / total

    def solve(self, costs: ArrayLike | None = None) -> BayesAnswer:
        """The Bayes error and the Bayes classifier, value by value."""
        risks = (self.table.T @ self._costs(costs)).round(14)
        names, classes = list(map(_text, self.values)), tuple(map(str, self.classes))
        tied = np.count_nonzero(risks == risks.min(axis=1, keepdims=True), axis=1) > 1
        return BayesAnswer(
            error=round(float(risks.min(axis=1).sum()), 12),
            classifier={x: classes[y] for x, y in zip(names, risks.argmin(axis=1), strict=True)},
            classes=classes,
            joint=dict(zip(names, map(tuple, self.table.T.tolist()), strict=True)),
            ties=tuple(x for x, is_tied in zip(names, tied, strict=True) if is_tied),
            baseline=round(float(risks.sum(axis=0).min()), 12),
            loss="zero-one" if costs is None else "costs",
        )

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        cells = random.choice(self.table.size, rows, p=self.table.ravel())
        codes, positions = np.divmod(cells, len(self.values))
        return self.values[positions], codes

    def _posterior(self, rows: Array) -> Floats:
        try:
            joint = self.table.T[[self._positions[tuple(row)] for row in rows.tolist()]]
        except KeyError as unknown:
            raise InputError(f"The table has no x = {unknown}; use one of its values.") from None
        joint[~joint.any(axis=1)] = self.table.sum(axis=1)  # x never occurs, so the priors stand
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    def _rule(self, points: int) -> Nodes:
        return Nodes(self.values, self.table.sum(axis=0), "exact")

    def _blur(self, scales: Floats) -> Distribution:
        if self.values.dtype.kind not in "biuf" or not scales.all():
            raise InputError(
                "Give a table of numeric values, and a positive scale for each column."
            )
        means = np.tile(self.values, (len(self.classes), 1))
        labels = np.repeat(self.classes, len(self.values))
        return GaussianMixture(means, np.diag(scales**2), self.table.ravel(), labels)

    def _keep(self, columns: Ints) -> Distribution:
        merged: dict[tuple[object, ...], Floats] = {}
        for row, shares in zip(
            map(tuple, self.values[:, columns].tolist()), self.table.T, strict=True
        ):
            merged[row] = merged.get(row, 0) + shares
        values = np.array(list(merged), self.values.dtype)
        return JointTable(np.transpose(list(merged.values())), values, self.classes)


def _text(value: Array) -> str:
    return ", ".join(map(str, value))
