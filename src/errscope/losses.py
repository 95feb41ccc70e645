"""The one loss that governs fitting, choosing and proving."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.errors import InputError

LossKind = Literal["zero-one", "balanced", "costs"]


@dataclass(frozen=True, eq=False)
class Loss:
    """`costs[true, predicted]` by class code. An error is the mean of it over rows."""

    kind: LossKind
    costs: Floats

    @classmethod
    def zero_one(cls, class_count: int) -> "Loss":
        return cls("zero-one", 1 - np.eye(class_count))

    @classmethod
    def balanced(cls, labels: Ints, class_count: int) -> "Loss":
        """On rows with these class shares, the mean loss is the mean of the classes' errors."""
        sizes = np.bincount(labels, minlength=class_count)
        weights = len(labels) / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
        return cls("balanced", weights[:, None] * (1 - np.eye(class_count)))

    @property
    def class_weights(self) -> Floats:
        """The mean cost of missing each class, for learners that take weights but not costs."""
        weights: Floats = self.costs.sum(axis=1) / max(len(self.costs) - 1, 1)
        return weights

    def per_row(self, labels: Ints, predictions: Ints) -> Floats:
        """The loss of each prediction. `predictions` may hold one row for each candidate."""
        return self.costs[labels, predictions]

    def mean(self, labels: Ints, predictions: Ints) -> float:
        return float(self.per_row(labels, predictions).mean())

    def decide(self, probabilities: Floats) -> Ints:
        """The cheapest class, given unweighted class probabilities or counts on the last axis."""
        cheapest: Ints = (
            probabilities.argmax(axis=-1)
            if self.kind == "zero-one"
            else (probabilities @ self.costs).argmin(axis=-1)
        )
        return cheapest


def cost_matrix(costs: Any, classes: list[Any]) -> Floats:
    """Mistakes that a mapping does not list cost 1."""

    def as_class(label: Any) -> Any:
        return label if label in classes else str(label)

    try:
        if isinstance(costs, Mapping):
            matrix = 1 - np.eye(len(classes))
            for (true, predicted), cost in costs.items():
                matrix[classes.index(as_class(true)), classes.index(as_class(predicted))] = cost
        else:
            if hasattr(costs, "loc"):  # a pandas frame says by its labels which class is which
                costs = costs.rename(index=as_class, columns=as_class).loc[classes, classes]
            matrix = np.array(costs, float)
            if matrix.shape != (len(classes), len(classes)):
                raise ValueError
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"The costs do not match the classes {classes[:8]}; give a square matrix of "
            "[true, predicted] in that order, or a mapping from (true, predicted) to a cost."
        ) from None
    if not (np.isfinite(matrix).all() and (matrix >= 0).all() and matrix.any()):
        raise InputError("Costs must be finite, not negative and not all zero; correct them.")
    return matrix
