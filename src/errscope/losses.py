"""The one loss that governs fitting, choosing and proving."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from errscope.arrays import Floats, Ints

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
