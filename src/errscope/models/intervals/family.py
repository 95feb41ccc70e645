"""The ladder of unions of 1, 2, 3, … intervals on any one number column, for either class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from errscope.arrays import Ints
from errscope.bounds import occam_bound
from errscope.models.family import Bounded, Family, Fold, Model, Problem, Rung, Scores
from errscope.models.intervals.search import IntervalPath, best_paths, number_columns
from errscope.models.two_classes import other_than_two_classes

_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, 100)


@dataclass(frozen=True)
class IntervalFamily(Family):
    """Missing cells get a class of their own. `insides` lists the classes allowed inside."""

    name: ClassVar[str] = "intervals"

    max_intervals: int = 100
    insides: tuple[int, ...] = (1, 0)

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        counts = [count for count in _COUNTS if count < self.max_intervals]
        return [interval_rung(count) for count in [*counts, self.max_intervals]]

    def obstacle(self, problem: Problem) -> str | None:
        no_numbers = None if number_columns(problem.data) else "it needs a number column"
        return other_than_two_classes(problem) or no_numbers

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        held_out = problem.data.inputs.take(fold.held_out)
        found = self._search(problem, fold.train, rungs)
        errors = np.array([path.cost(limit) for path, limit in found]) / len(fold.train)
        predictions = np.stack([path.model(limit).predict(held_out) for path, limit in found])
        return Scores(predictions, errors, lower_bounds=errors)

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model:
        [(path, limit)] = self._search(problem, rows, [rung])
        return path.model(limit)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return (3e-4 + 2e-7 * training_rows) * len(number_columns(problem.data))

    def bounded(self, problem: Problem, delta: float) -> Sequence[Bounded] | None:
        """A model is coded by its column, two classes, and the training rows that it cuts at."""
        if problem.loss.kind != "zero-one":
            return None
        rows, rungs = len(problem.data), self.rungs(problem)
        found = self._search(problem, np.arange(rows), rungs)
        bounded = []
        for rung, (path, limit) in zip(rungs, found, strict=True):
            model = path.model(limit, cut_at_rows=True)
            cuts, errors = len(model.cuts), round(path.cost(limit))
            choices = 4 * len(number_columns(problem.data)) * (cuts + 1) * (cuts + 2)
            code_length = math.log(choices * math.comb(rows, cuts))
            bound = occam_bound(errors, rows, code_length, 1 - delta, named_rows=cuts)
            bounded.append(Bounded(rung, model, errors / rows, float(bound)))
        return bounded

    def _search(
        self, problem: Problem, rows: Ints, rungs: Sequence[Rung]
    ) -> list[tuple[IntervalPath, int]]:
        limits = [rung.params["max_intervals"] for rung in rungs]
        return list(zip(best_paths(problem, rows, limits, self.insides), limits, strict=True))


def interval_rung(count: int) -> Rung:
    label = "single interval" if count == 1 else f"union of {count:,} intervals"
    return Rung(label, {"max_intervals": count})
