"""Greedy trees as a ladder of depths."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from errscope.arrays import Ints
from errscope.models.family import Bounded, Family, Fold, Problem, Rung, Scores
from errscope.models.tree.depths import nodes_by_depth, training_errors
from errscope.models.tree.growth import grow
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import check_depth, find_leaves


@dataclass(frozen=True)
class TreeFamily(Family):
    """Depths 1 to `max_depth`, all scored from one tree for each fold."""

    name: ClassVar[str] = "tree"

    max_depth: int = 20

    def __post_init__(self) -> None:
        check_depth(self.max_depth, least=1)

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return depth_rungs(problem, self.max_depth, "tree")

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        depths = _depths(rungs)
        model = grow(problem, fold.train, depths[-1])
        leaves = find_leaves(model.tree, problem.data.inputs.values, fold.held_out)
        predictions = model.decisions[nodes_by_depth(model, leaves, depths)]
        return Scores(predictions, training_errors(model, problem.loss, depths[-1])[depths])

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> TreeModel:
        return grow(problem, rows, rung.params["max_depth"])

    def seconds(self, problem: Problem, training_rows: int) -> float:
        levels = min(self.max_depth, math.log2(training_rows + 1))
        return 3e-4 + 3e-9 * training_rows * len(problem.data.inputs.features) * (levels + 1)

    def leave_one_out(self, problem: Problem, rungs: Sequence[Rung]) -> Scores:
        """Training errors are those of the tree of all the rows."""
        from errscope.models.tree.leave_one_out import leave_one_out

        depths = _depths(rungs)
        whole = grow(problem, max_depth=depths[-1])
        predictions = leave_one_out(problem, whole, int(depths[-1]))
        return Scores(predictions[depths], training_errors(whole, problem.loss, depths[-1])[depths])

    def bounded(self, problem: Problem, delta: float) -> Sequence[Bounded] | None:
        """Trees pruned to a bound by their code length. The bound needs independent rows."""
        from errscope.models.tree.pruning import least_bounds

        if not problem.data.independent or len(problem.data) < 2:
            return None
        rungs = self.rungs(problem)
        found = least_bounds(problem, len(rungs), delta)
        return [Bounded(rung, *best) for rung, best in zip(rungs, found, strict=True)]


def depth_rungs(problem: Problem, max_depth: int, noun: str) -> list[Rung]:
    deepest = min(max_depth, max(len(problem.data) - 1, 1))
    return [Rung(f"{noun} of depth {d}", {"max_depth": d}) for d in range(1, deepest + 1)]


def _depths(rungs: Sequence[Rung]) -> Ints:
    return np.array([rung.params["max_depth"] for rung in rungs])
