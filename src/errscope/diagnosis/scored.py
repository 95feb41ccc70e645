"""One model's held-out predictions, and paired comparisons between two of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from errscope.arrays import Floats, Ints, own_generator
from errscope.losses import Loss
from errscope.models.family import Family, Rung
from errscope.results import Estimate
from errscope.selection.comparison import blocks_of
from errscope.selection.evaluation import Evaluator, HeldOut, Trial, Unfinished
from errscope.tables.dataset import Dataset


@dataclass(frozen=True)
class Scored:
    """A rung, by its position on a ladder that was scored."""

    held_out: HeldOut
    position: int

    @property
    def family(self) -> Family:
        return self.held_out.family

    @property
    def rung(self) -> Rung:
        return self.held_out.rungs[self.position]

    @property
    def predictions(self) -> Ints:
        return np.asarray(self.held_out.predictions[self.position])

    @property
    def error(self) -> float:
        return float(self.held_out.errors[self.position])

    @property
    def training_error(self) -> float | None:
        mean = float(self.held_out.training_errors[:, self.position].mean())
        return None if np.isnan(mean) else mean

    @property
    def lower_bounds(self) -> Floats | None:
        bounds = self.held_out.lower_bounds
        return None if bounds is None else bounds[:, self.position]


def rungs_of(held_out: HeldOut) -> list[Scored]:
    positions = range(len(held_out.rungs))
    return [Scored(held_out, at) for at in positions if at not in held_out.failures]


def all_scored(evaluator: Evaluator) -> Iterator[Scored]:
    for held_out in evaluator.finished:
        yield from rungs_of(held_out)


def score(evaluator: Evaluator, family: Family, rung: Rung, activity: str) -> Scored | Unfinished:
    """The rung on the evaluator's folds: recalled if it was scored, and otherwise scored alone."""
    for scored in all_scored(evaluator):
        if scored.family == family and scored.rung == rung:
            return scored
    [outcome] = evaluator.evaluate([Trial(family, [rung])], activity)
    return outcome if isinstance(outcome, Unfinished) else Scored(outcome, 0)


def losses_of(evaluator: Evaluator, scored: Scored) -> Floats:
    return evaluator.losses(scored.held_out, scored.position)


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
