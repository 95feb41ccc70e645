"""Choose a model: score the candidates by one of four methods, and say how good the winner is."""

from dataclasses import replace
from typing import Any, NamedTuple, get_args

from threadpoolctl import threadpool_limits

from errscope.errors import InputError, suggest
from errscope.execution.tasks import Executor
from errscope.models.family import Family, Model, Problem, Rung
from errscope.models.registry import family_named
from errscope.selection import remarks
from errscope.selection.by_held_out import by_held_out
from errscope.selection.candidates import as_families
from errscope.selection.evaluation import (
    Evaluator,
    HeldOut,
    Trial,
)
from errscope.selection.results import Method, Selection, Skipped
from errscope.selection.scored import Scored
from errscope.selection.splits import make_folds, validation_fold
from errscope.selection.suitability import default_families, obstacle
from errscope.selection.winner import as_candidate, finished, nothing_left, simplicity


class Choice(NamedTuple):
    """`evaluator` has ordinary folds whatever the method, and whatever was scored on them."""

    selection: Selection
    evaluator: Evaluator
    family: Family
    rung: Rung
    model: Model


def choose(
    problem: Problem,
    candidates: Any = None,
    *,
    method: str = "cv",
    folds: Any = None,
    max_depth: int | None = None,
    executor: Executor | None = None,
) -> Choice:
    """Choose among `candidates`, or with None among the families that suit the table.

    `folds` is what `make_folds` takes. When the executor's time runs out, the choice is among the
    families that finished, or failing that between the two baselines.
    """
    method = _checked(problem, method, max_depth)
    if candidates is None:
        families, skipped = default_families(problem, method, max_depth)
    else:
        families, skipped = _workable(problem, as_families(candidates, problem, max_depth), method)
    families.sort(key=lambda family: simplicity(family, family.rungs(problem)[0]))

    evaluator = Evaluator(problem, make_folds(problem.data, folds, problem.seed))
    scorer = evaluator
    if method == "validation":
        given = evaluator.folds if len(evaluator.folds) == 1 else None
        scorer = Evaluator(problem, given or [validation_fold(problem.data, problem.seed)])
    baselines = _baselines(scorer)  # before the executor and its deadline apply
    evaluator.executor = scorer.executor = executor or Executor()

    with threadpool_limits(1):  # a model must not depend on how sums are shared between cores
        if method == "srm":
            from errscope.selection.by_bound import by_bound  # it loads SciPy

            winner = by_bound(evaluator, families)
        else:
            winner = by_held_out(scorer, families, method, baselines, candidates is not None)
    if method == "validation" and folds is not None and scorer.folds is evaluator.folds:
        winner.guarantees.clear()  # nothing says that the user's split is a random one

    baseline, stump = (as_candidate(Scored(held_out, 0)) for held_out in baselines)
    class_errors = remarks.class_errors(problem.data, winner.scored)
    assert winner.entry.error is not None
    selection = Selection(
        method=method,
        loss=problem.loss.kind,
        rows=len(problem.data),
        splitting=remarks.splitting(problem.data, method, scorer.folds, folds),
        chosen=replace(winner.entry, error=winner.error.estimate),
        error=winner.error.estimate,
        low=winner.error.low,
        high=winner.error.high,
        best_score=winner.entry.error,
        baseline=baseline,
        stump=stump,
        candidates=tuple(winner.candidates),
        skipped=tuple(dict.fromkeys([*skipped, *winner.skipped])),
        class_errors=class_errors,
        guarantees=tuple(winner.guarantees),
    )
    notes = remarks.notes(selection, problem.data, scorer.folds)
    return Choice(
        replace(selection, notes=notes), evaluator, winner.family, winner.rung, winner.model
    )


def _checked(problem: Problem, method: Any, max_depth: int | None) -> Method:
    methods: tuple[Method, ...] = get_args(Method)
    if method not in methods:
        raise InputError(f"There is no method {method!r}; {suggest(str(method), methods)}")
    if max_depth is not None and max_depth < 1:
        raise InputError(f"A tree cannot have depth {max_depth}; give a depth of 1 or more.")
    if len(problem.data.classes) < 2:
        raise InputError("Every row has the same class, so there is nothing to choose; check y.")
    if method == "loo" and problem.data.times is not None:
        raise InputError("Leave-one-out would train on later rows; select by cross-validation.")
    return methods[methods.index(method)]


def _workable(
    problem: Problem, families: list[Family], method: Method
) -> tuple[list[Family], list[Skipped]]:
    reasons = [obstacle(family, problem, method) for family in families]
    skipped = [Skipped(f.title, why) for f, why in zip(families, reasons, strict=True) if why]
    if len(skipped) == len(families):
        raise nothing_left(skipped[0])
    return [f for f, why in zip(families, reasons, strict=True) if not why], skipped


def _baselines(evaluator: Evaluator) -> list[HeldOut]:
    trials = [Trial(family_named("majority")), Trial(family_named("tree", max_depth=1))]
    return [finished(outcome) for outcome in evaluator.evaluate(trials, "Scoring the baselines")]
