"""What held-out probabilities say about a model's error, and about single rows."""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.diagnosis.floor.results import Suspect
from errscope.selection.comparison import blocks_of
from errscope.selection.evaluation import Evaluator
from errscope.selection.splits import units_of
from errscope.tables.dataset import Dataset


class Reach(NamedTuple):
    """`error` counts mistakes. `expected` is what the probabilities themselves foresee."""

    error: float
    expected: float
    standard_error: float
    baseline: float

    @property
    def level(self) -> float:
        """The count is unbiased but noisy, and the forecast steadier but trusts the calibration."""
        return (self.error + 3 * self.expected) / 4


def measure(evaluator: Evaluator, rows: Ints, shares: Floats) -> Reach:
    data, loss = evaluator.problem.data, evaluator.loss_on(rows)
    labels, predictions = data.labels[rows], evaluator.problem.loss.decide(shares)
    losses = loss.per_row(labels, predictions)
    class_shares = np.bincount(labels, minlength=len(data.classes)) / len(rows)
    return Reach(
        error=float(losses.mean()),
        expected=float(np.einsum("rk,kr->", shares, loss.costs[:, predictions]) / len(rows)),
        standard_error=_standard_error(data, rows, losses, float(loss.costs.max())),
        baseline=float((class_shares @ loss.costs).min()),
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


def _standard_error(data: Dataset, rows: Ints, losses: Floats, worst: float) -> float:
    """Of the mean loss. A group is one draw, and so is a period if that makes it larger."""
    units = units_of(data)[rows]
    variance = _variance_of_mean(losses, units)
    if data.times is not None:
        periods = blocks_of(data, rows, np.random.default_rng(0))
        variance = max(variance, _variance_of_mean(losses, periods))
    # Two unseen mistakes keep the range open when none was seen.
    return float((variance + 2 * (worst / len(np.unique(units))) ** 2) ** 0.5)


def _variance_of_mean(losses: Floats, clusters: Ints) -> float:
    count = np.count_nonzero(np.bincount(clusters))
    sums = np.bincount(clusters, losses - losses.mean()) / len(losses)
    return float(sums @ sums * count / max(count - 1, 1))
