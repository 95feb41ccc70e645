"""One rung's held-out predictions, out of those of a whole ladder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.family import Family, Rung
from errscope.selection.comparison import Comparison, compare
from errscope.selection.evaluation import Evaluator, HeldOut, Trial, Unfinished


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
    """On each of its held-out rows."""
    rows = scored.held_out.rows
    return evaluator.loss_on(rows).per_row(evaluator.problem.data.labels[rows], scored.predictions)


def best_of(evaluator: Evaluator, pool: Sequence[Scored]) -> Comparison:
    """Of rungs that were scored on the same rows. The first of equal ones wins."""
    problem, rows = evaluator.problem, pool[0].held_out.rows
    worst = 1.0 if problem.loss.kind == "balanced" else float(problem.loss.costs.max())
    losses = (losses_of(evaluator, scored) for scored in pool)
    return compare(losses, problem.data, rows, worst, problem.seed)
