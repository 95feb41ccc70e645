"""What every known distribution can answer, given its posterior and a way to draw rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.errors import InputError

Method = Literal["exact", "quadrature", "monte-carlo"]

POINTS = 200_000
# A column under noise is summed over these quantiles of the clean one.
QUANTILE_GRID = (np.arange(512) + 0.5) / 512
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class KnownError:
    """A true error and how it was computed. Only Monte Carlo has a standard error."""

    value: float
    method: Method
    standard_error: float | None = None

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        spread = "" if self.standard_error is None else f" ± {self.standard_error:.6f}"
        return f"KnownError({self.value:.6f}{spread}, {self.method})"


class Nodes(NamedTuple):
    """Rows and weights whose weighted sum is a mean over the distribution's rows."""

    rows: Array
    weights: Floats
    method: Method


class Distribution(ABC):
    """A joint distribution of rows and labels.

    `costs[true, predicted]` follows the order of `classes`; the default is the 0-1 loss.
    """

    classes: Array
    columns: int

    def sample(self, rows: int, seed: int | np.random.Generator = 0) -> tuple[Array, Array]:
        """Independent draws: `X`, rows by columns, and `y`."""
        random = np.random.default_rng(seed)
        inputs, codes = self._draw(rows, random)
        return inputs, self.classes[codes]

    def posterior(self, X: ArrayLike) -> Floats:
        """P(class | row): rows by `classes`."""
        rows = np.asarray(X)
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if self.columns == 1 else (1, -1))
        if rows.ndim != 2 or rows.shape[1] != self.columns:
            raise InputError(f"X has the shape {rows.shape}; give rows of {self.columns} columns.")
        return self._posterior(rows)

    def bayes_classifier(self, costs: ArrayLike | None = None) -> "BayesClassifier":
        return BayesClassifier(self, self._costs(costs))

    def bayes_error(
        self, costs: ArrayLike | None = None, *, points: int = POINTS, seed: int = 0
    ) -> KnownError:
        """The lowest error of any classifier. `points` and `seed` matter only if it is inexact."""
        return self._bayes_error(self._costs(costs), points, seed)

    def true_error(
        self,
        classifier: Any,
        costs: ArrayLike | None = None,
        *,
        points: int = POINTS,
        seed: int = 0,
    ) -> KnownError:
        """The error of a fitted estimator, or of a function from `X` to labels."""
        matrix, predict = self._costs(costs), getattr(classifier, "predict", classifier)

        def risk(rows: Array) -> Floats:
            chosen = self._codes(np.ravel(predict(rows)), len(rows))
            return np.asarray(np.einsum("rk,kr->r", self._posterior(rows), matrix[:, chosen]))

        return self._mean(risk, points, seed)

    def with_label_noise(self, rate: ArrayLike) -> "Distribution":
        """Change each label to another with this probability, or by a matrix `[true, recorded]`."""
        from errscope.distributions.wrappers import LabelNoise

        return LabelNoise(self, rate)

    def with_feature_noise(self, scale: ArrayLike) -> "Distribution":
        """Add Gaussian noise with this standard deviation: one for all columns, or one for each."""
        scales = np.asarray(scale, float)
        if (
            scales.shape not in ((), (self.columns,))
            or not (np.isfinite(scales) & (scales >= 0)).all()
        ):
            raise InputError(f"Give one noise scale or {self.columns}, each finite and at least 0.")
        return self._blur(np.broadcast_to(scales, self.columns)) if scales.any() else self

    def hide(self, columns: int | Sequence[int]) -> "Distribution":
        """The distribution of the other columns. Positions count from zero."""
        hidden = np.atleast_1d(columns)
        kept = np.setdiff1d(np.arange(self.columns), hidden)
        if not np.isin(hidden, np.arange(self.columns)).all() or not len(kept):
            raise InputError(f"Hide columns from 0 to {self.columns - 1}, and keep at least one.")
        return self._keep(kept) if len(hidden) else self

    def with_idle_columns(self, count: int) -> "Distribution":
        """Append standard normal columns that say nothing about the label."""
        from errscope.distributions.wrappers import IdleColumns

        return IdleColumns(self, np.ones(count)) if count else self

    @abstractmethod
    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]: ...

    @abstractmethod
    def _posterior(self, rows: Array) -> Floats: ...

    def _blur(self, scales: Floats) -> "Distribution":
        raise InputError(
            "This distribution cannot take feature noise; add it to the one it came from."
        )

    def _keep(self, columns: Ints) -> "Distribution":
        raise InputError(
            "This distribution cannot hide columns; hide them in the one it came from."
        )

    def _rule(self, points: int) -> Nodes | None:
        """A sum or a quadrature rule of about this many points, where there is one."""
        return None

    def _bayes_error(self, costs: Floats, points: int, seed: int) -> KnownError:
        return self._mean(lambda rows: (self._posterior(rows) @ costs).min(axis=1), points, seed)

    def _mean(self, function: Callable[[Array], Floats], points: int, seed: int) -> KnownError:
        if (nodes := self._rule(points)) is not None:
            return KnownError(float(nodes.weights @ function(nodes.rows)), nodes.method)
        # A stream of its own, so that these are not the rows that `sample` gave for training.
        values = function(self._draw(points, np.random.default_rng([seed, 1]))[0])
        return KnownError(float(values.mean()), "monte-carlo", float(values.std() / points**0.5))

    def _costs(self, costs: ArrayLike | None) -> Floats:
        count = len(self.classes)
        matrix = 1 - np.eye(count) if costs is None else np.asarray(costs, float)
        if matrix.shape != (count, count) or not np.isfinite(matrix).all():
            raise InputError(
                f"Give the costs as {count} × {count} finite numbers, [true, predicted]."
            )
        return matrix

    def _codes(self, labels: Array, rows: int) -> Ints:
        matches = labels.astype(object)[:, None] == self.classes.astype(object)
        if len(labels) != rows or not matches.any(axis=1).all():
            raise InputError(f"The classifier must give each row one of {self.classes.tolist()}.")
        return np.asarray(matches.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class BayesClassifier:
    """Predicts the class with the lowest expected cost; of equals, the first."""

    distribution: Distribution
    costs: Floats

    def predict(self, X: ArrayLike) -> Array:
        # Rounded, so that a tie in the table is still a tie after floating-point sums.
        risks = (self.predict_proba(X) @ self.costs).round(14)
        return np.asarray(self.distribution.classes[risks.argmin(axis=1)])

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.distribution.posterior(X)

    __call__ = predict


def unit_lattice(points: int, columns: int) -> Floats | None:
    """Evenly spread points of the unit interval or square; None in more dimensions."""
    if columns > 2:
        return None
    middles = np.arange(points) + 0.5
    return np.column_stack([middles / points, middles * _GOLDEN_RATIO % 1][:columns])


def quantiles(columns: Sequence[Any], unit: Floats) -> Floats:
    """Rows of independent columns, from points of the unit cube."""
    return np.column_stack([column.ppf(u) for column, u in zip(columns, unit.T, strict=True)])


def draw_classes(probabilities: Floats, random: np.random.Generator) -> Ints:
    """One class for each row of probabilities."""
    thresholds = probabilities.cumsum(axis=1)[:, :-1]
    return np.asarray((random.random((len(probabilities), 1)) >= thresholds).sum(axis=1))


def checked_shares(shares: ArrayLike | None, count: int, what: str) -> Floats:
    """`count` probabilities that sum to 1; equal ones by default."""
    values = np.full(count, 1 / count) if shares is None else np.asarray(shares, float)
    if values.shape != (count,) or not (values >= 0).all() or not np.isclose(values.sum(), 1):
        raise InputError(f"Give {count} {what} that are at least 0 and sum to 1.")
    return np.asarray(values / values.sum())


def checked_classes(classes: ArrayLike | None, count: int) -> Array:
    names = np.arange(count) if classes is None else np.asarray(classes)
    if names.shape != (count,) or len(set(names.tolist())) < count:
        raise InputError(f"Give {count} different class names.")
    return names
