"""What held-out probabilities say about a model's error, and about single rows."""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.diagnosis.floor.results import Suspect
from errscope.selection.dependence import redundancy, units_of
from errscope.selection.evaluation import Evaluator
from errscope.tables.dataset import Dataset


class Reach(NamedTuple):
    """`error` counts mistakes. `expected` is what the probabilities themselves foresee."""

    error: float
    expected: float
    standard_error: float
    baseline: float
    redundancy: float = 1.0

    @property
    def level(self) -> float:
        """The forecast is the steadier figure, but calibrating it takes independent rows."""
        return self.error + 0.75 * (self.expected - self.error) / self.redundancy


def measure(evaluator: Evaluator, rows: Ints, shares: Floats) -> Reach:
    data, loss = evaluator.problem.data, evaluator.loss_on(rows)
    labels, predictions = data.labels[rows], evaluator.problem.loss.decide(shares)
    losses = loss.per_row(labels, predictions)
    class_shares = np.bincount(labels, minlength=len(data.classes)) / len(rows)
    alike = redundancy(data, rows, losses)
    # Two unseen mistakes keep the range open when none was seen.
    unseen = 2 * (loss.costs.max() / len(np.unique(units_of(data)[rows]))) ** 2
    return Reach(
        error=float(losses.mean()),
        expected=float(np.einsum("rk,kr->", shares, loss.costs[:, predictions]) / len(rows)),
        standard_error=float(np.sqrt(losses.var() * alike / len(rows) + unseen)),
        baseline=float((class_shares @ loss.costs).min()),
        redundancy=alike,
    )


def suspects_among(data: Dataset, rows: Ints, shares: Floats, count: int) -> tuple[Suspect, ...]:
    """The rows whose own label is least likely, of those where another class is likelier."""
    labels, likeliest = data.labels[rows], shares.argmax(axis=1)
    own = shares[np.arange(len(rows)), labels]
    once = np.unique(rows, return_index=True)[1]
    doubted = once[own[once] < shares[once].max(axis=1)]
    return tuple(
        Suspect(
            row=int(rows[at]),
            label=str(data.classes[labels[at]]),
            predicted=str(data.classes[likeliest[at]]),
            label_probability=float(own[at]),
            predicted_probability=float(shares[at].max()),
        )
        for at in doubted[np.argsort(own[doubted], kind="stable")[: max(count, 0)]]
    )
