"""The linear rule with the fewest training errors, as a family of one rung."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from errscope.arrays import Ints
from errscope.models.family import Family, Fold, Model, Problem, Rung, Scores
from errscope.models.optimal_linear.search import Effort, search
from errscope.models.two_classes import other_than_two_classes

_RUNG = Rung("optimized linear rule", {})
_EFFORT = Effort(plane_work=1e8, plane_slack=2e-4)


@dataclass(frozen=True)
class OptimalLinearFamily(Family):
    """Its effort is counted in work. Beyond two prepared columns its lower bounds are zero."""

    name: ClassVar[str] = "optimal-linear"

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return [_RUNG]

    def obstacle(self, problem: Problem) -> str | None:
        return other_than_two_classes(problem)

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        model, loss, least_loss = search(problem, fold.train, _EFFORT)
        predictions = model.predict(problem.data.inputs.take(fold.held_out))
        errors, bounds = np.array([[loss], [least_loss]]) / len(fold.train)
        return Scores(predictions[None], errors, lower_bounds=bounds)

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model:
        return search(problem, rows, _EFFORT).model

    def seconds(self, problem: Problem, training_rows: int) -> float:
        width = min(int(np.clip(problem.data.inputs.level_counts, 1, 100).sum()), 1000)
        cells = training_rows * (width + 10)
        return 0.015 + 1e-7 * min(cells, 4e6) + 1.5e-8 * cells + 5e-10 * width**3


def linear_minimizer(problem: Problem) -> tuple[Family, Rung] | None:
    family = OptimalLinearFamily()
    return None if family.obstacle(problem) else (family, _RUNG)
