"""Structural risk minimization: choose the model whose proved bound is least."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from errscope.arrays import Ints, own_generator
from errscope.bounds import srm_penalty
from errscope.errors import InputError
from errscope.models.family import Bounded, Family, Fold, Model, Problem, Rung, Scores


class Entry(NamedTuple):
    family: Family
    bounded: Bounded


def evidence(problem: Problem) -> Problem:
    """The independent rows that a bound may count: one of each group."""
    data = problem.data
    if data.times is not None:
        raise InputError(
            "Structural risk minimization needs independent rows, and these are in time order; "
            "select by cross-validation."
        )
    if data.groups is None:
        return problem
    shuffled = own_generator(problem.seed).permutation(len(data))
    rows = np.sort(shuffled[np.unique(data.groups[shuffled], return_index=True)[1]])
    return Problem(replace(data.take(rows), groups=None), problem.loss, problem.seed)


def finite_sizes(problem: Problem, families: Sequence[Family]) -> list[float]:
    """ln |H| of every rung of those families that are finite. Their penalty needs the 0-1 loss."""
    if problem.loss.kind != "zero-one":
        return []
    sizes = (f.log_size(problem, rung) for f in families for rung in f.rungs(problem))
    return [size for size in sizes if size is not None]


def has_bound(problem: Problem, family: Family) -> bool:
    return type(family).bounded is not Family.bounded or bool(finite_sizes(problem, [family]))


def finite_confidence(problem: Problem, families: Sequence[Family], confidence: float) -> float:
    """Families share the chance of being wrong equally, and the finite ones pool their shares."""
    finite = sum(bool(finite_sizes(problem, [family])) for family in families)
    return 1 - (1 - confidence) * finite / len(families)


def bound_all(problem: Problem, families: Sequence[Family], confidence: float) -> list[Entry]:
    """A model of every class, with bounds that all hold together."""
    finite_count = len(finite_sizes(problem, families))
    rows, entries = np.arange(len(problem.data)), []
    for family in families:
        if not finite_sizes(problem, [family]):
            models = family.bounded(problem, (1 - confidence) / len(families))
            entries += [Entry(family, bounded) for bounded in models or ()]
            continue
        pooled = finite_confidence(problem, families, confidence)
        for rung in family.rungs(problem):
            model, log_size = family.fit(problem, rung, rows), family.log_size(problem, rung)
            assert log_size is not None
            error = problem.loss.mean(problem.data.labels, model.predict(problem.data.inputs))
            penalty = srm_penalty(log_size, finite_count, len(rows), pooled)
            entries.append(Entry(family, Bounded(rung, model, error, error + penalty)))
    if not entries:
        raise InputError(
            "No candidate has a bound for this table and loss; add trees, or select by "
            "cross-validation."
        )
    return entries


def least(entries: Sequence[Entry]) -> Entry:
    return min(entries, key=lambda entry: entry.bounded.bound)


@dataclass(frozen=True)
class LeastBound(Family):
    """The whole procedure as one candidate, so that folds can estimate the error of its choice."""

    name: ClassVar[str] = "srm"

    families: tuple[Family, ...]
    confidence: float

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return [Rung("model with the least bound", {})]

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        model = self.fit(problem, rungs[0], fold.train)
        predictions = model.predict(problem.data.inputs.take(fold.held_out))
        return Scores(predictions[None], np.array([np.nan]))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model:
        training = evidence(Problem(problem.data.take(rows), problem.loss, problem.seed))
        return least(bound_all(training, self.families, self.confidence)).bounded.model

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return sum(family.seconds(problem, training_rows) for family in self.families)
