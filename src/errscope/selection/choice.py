"""Choose a model: score the candidates by one of four methods, and say how good the winner is."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from errscope.arrays import Ints
from errscope.errors import InputError, suggest
from errscope.execution.progress import report_progress
from errscope.execution.tasks import Executor
from errscope.execution.threads import thread_count
from errscope.models.family import Family, Fold, Model, Problem, Rung, failure_reason
from errscope.models.registry import family_named, simplicity_rank
from errscope.results import Estimate
from errscope.selection import remarks
from errscope.selection.candidates import (
    as_families,
    default_families,
    duration,
    leave_one_out_seconds,
    obstacle,
)
from errscope.selection.comparison import Comparison, compare
from errscope.selection.evaluation import (
    OUT_OF_TIME,
    Evaluator,
    HeldOut,
    Trial,
    Unfinished,
    skips_refits,
)
from errscope.selection.results import Candidate, Guarantee, Method, Selection, Skipped
from errscope.selection.splits import make_folds, units_of, validation_fold

CONFIDENCE = 0.95

_ACTIVITY = "Scoring the candidates"


class Choice(NamedTuple):
    """`evaluator` has ordinary folds whatever the method, and whatever was scored on them."""

    selection: Selection
    evaluator: Evaluator
    family: Family
    rung: Rung
    model: Model


class _Scored(NamedTuple):
    """One rung, by its position on a ladder that was scored."""

    held_out: HeldOut
    position: int

    @property
    def rung(self) -> Rung:
        return self.held_out.rungs[self.position]

    def as_candidate(self, tied: bool = False, ladder: int = 0) -> Candidate:
        named = self.held_out.family.title, self.rung.label, self.rung.params
        if failure := self.held_out.failures.get(self.position):
            return Candidate(*named, error=None, failure=failure, ladder=ladder)
        mean = float(self.held_out.training_errors[:, self.position].mean())
        error = float(self.held_out.errors[self.position])
        return Candidate(*named, error, None if np.isnan(mean) else mean, tied, ladder=ladder)


@dataclass
class _Winner:
    """What a method hands back. Its error was estimated from the predictions in `scored`."""

    family: Family
    rung: Rung
    model: Model
    entry: Candidate
    scored: _Scored
    error: Estimate
    candidates: list[Candidate]
    skipped: list[Skipped]
    guarantees: list[Guarantee] = field(default_factory=list)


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
    families.sort(key=lambda family: _simplicity(family, family.rungs(problem)[0]))

    evaluator = Evaluator(problem, make_folds(problem.data, folds, problem.seed))
    scorer = evaluator
    if method == "validation":
        given = evaluator.folds if len(evaluator.folds) == 1 else None
        scorer = Evaluator(problem, given or [validation_fold(problem.data, problem.seed)])
    baselines = _baselines(scorer)  # before the executor and its deadline apply
    evaluator.executor = scorer.executor = executor or Executor()

    with threadpool_limits(1):  # a model must not depend on how sums are shared between cores
        if method == "srm":
            winner = _by_bound(evaluator, families)
        else:
            winner = _by_held_out(scorer, families, method, baselines, candidates is not None)
    if method == "validation" and folds is not None and scorer.folds is evaluator.folds:
        winner.guarantees.clear()  # nothing says that the user's split is a random one

    baseline, stump = (_Scored(held_out, 0).as_candidate() for held_out in baselines)
    class_errors = remarks.class_errors(problem.data, *winner.scored)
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
        raise _nothing_left(skipped[0])
    return [f for f, why in zip(families, reasons, strict=True) if not why], skipped


def _nothing_left(first: Skipped) -> InputError:
    return InputError(
        f"No candidate can be used ({first.family}: {first.reason}); correct it or name another."
    )


def _simplicity(family: Family, rung: Rung) -> tuple[Any, ...]:
    return simplicity_rank(family), family.complexity(rung), family.title


def _baselines(evaluator: Evaluator) -> list[HeldOut]:
    trials = [Trial(family_named("majority")), Trial(family_named("tree", max_depth=1))]
    return [_finished(outcome) for outcome in evaluator.evaluate(trials, "Scoring the baselines")]


def _finished(outcome: HeldOut | Unfinished) -> HeldOut:
    if isinstance(outcome, Unfinished):
        raise _nothing_left(Skipped(outcome.family.title, outcome.reason))
    return outcome


def _by_held_out(
    evaluator: Evaluator,
    families: Sequence[Family],
    method: Method,
    baselines: list[HeldOut],
    named: bool,
) -> _Winner:
    problem = evaluator.problem
    outcomes = (
        _leave_out(evaluator, families) if method == "loo" else _score(evaluator, families, named)
    )
    unfinished = [outcome for outcome in outcomes if isinstance(outcome, Unfinished)]
    skipped = [Skipped(outcome.family.title, outcome.reason) for outcome in unfinished]
    ladders = [outcome for outcome in outcomes if isinstance(outcome, HeldOut)]
    if all(ladder.family.name == "majority" for ladder in ladders) and unfinished:
        if not any(outcome.reason == OUT_OF_TIME for outcome in unfinished):
            raise _nothing_left(skipped[0])
        ladders = baselines

    listed = [_Scored(ladder, at) for ladder in ladders for at in range(len(ladder.rungs))]
    fold = evaluator.folds[0] if method == "validation" else None
    rows = np.arange(len(problem.data)) if fold is None else fold.train
    model = None
    while model is None:
        pool = [scored for scored in listed if scored.position not in scored.held_out.failures]
        if not pool:
            raise _nothing_left(Skipped(ladders[0].family.title, ladders[0].failures[0]))
        pool.sort(key=lambda scored: _simplicity(scored.held_out.family, scored.rung))
        comparison = _compare(evaluator, pool)
        best = pool[comparison.winner]
        model = _refit(problem, best, rows)

    tied = {scored for scored, close in zip(pool, comparison.tied, strict=True) if close} - {best}
    candidates = [one.as_candidate(one in tied, ladders.index(one.held_out)) for one in listed]
    candidates += [
        Candidate(
            outcome.family.title, rung.label, rung.params, None, failure=outcome.reason, ladder=at
        )
        for at, outcome in enumerate(unfinished, len(ladders))
        if outcome.reason != OUT_OF_TIME
        for rung in outcome.family.rungs(problem)
    ]

    guarantees = _held_out_guarantees(problem, pool, best, fold)
    family, entry = best.held_out.family, candidates[listed.index(best)]
    return _Winner(
        family, best.rung, model, entry, best, comparison.error, candidates, skipped, guarantees
    )


def _score(
    evaluator: Evaluator, families: Sequence[Family], named: bool
) -> list[HeldOut | Unfinished]:
    """An ensemble that the user `named` brings members of its own; otherwise it pools the rest."""
    plain = [Trial(family) for family in families if family.name != "ensemble"]
    outcomes = evaluator.evaluate(plain, _ACTIVITY)
    if len(plain) < len(families) and evaluator.executor.out_of_time:
        outcomes.append(Unfinished(family_named("ensemble"), OUT_OF_TIME))
    elif len(plain) < len(families):
        from errscope.selection.stacking import score_ensemble

        outcomes.append(score_ensemble(evaluator, extra_members=named))
    return outcomes


def _leave_out(evaluator: Evaluator, families: Sequence[Family]) -> list[HeldOut | Unfinished]:
    problem = evaluator.problem
    for family in families:
        seconds = leave_one_out_seconds(family, problem) / thread_count()
        if not skips_refits(family, problem) and family.name != "majority":
            logging.getLogger("errscope").warning(
                f"Leave-one-out refits {family.title} {units_of(problem.data).max() + 1:,} times, "
                f"which will take roughly {duration(seconds)}."
            )
    return evaluator.leave_one_out(families, _ACTIVITY)


def _compare(evaluator: Evaluator, pool: Sequence[_Scored]) -> Comparison:
    problem, rows = evaluator.problem, pool[0].held_out.rows
    loss, labels = evaluator.loss_on(rows), problem.data.labels[rows]
    losses = (loss.per_row(labels, ladder.predictions[at]) for ladder, at in pool)
    worst = 1.0 if loss.kind == "balanced" else float(loss.costs.max())
    return compare(losses, problem.data, rows, worst, problem.seed)


def _refit(problem: Problem, best: _Scored, rows: Ints) -> Model | None:
    """None if a candidate that fitted on every fold fails now, which is recorded against it."""
    activity = f"Fitting the {best.rung.label}"
    report_progress(activity, 0.0)
    try:
        return best.held_out.family.fit(problem, best.rung, rows)
    except Exception as failure:  # a user's estimator may raise anything
        best.held_out.failures[best.position] = failure_reason(failure)
        best.held_out.errors[best.position] = np.inf
        return None
    finally:
        report_progress(activity, 1.0)


def _held_out_guarantees(
    problem: Problem, pool: Sequence[_Scored], best: _Scored, validation: Fold | None
) -> list[Guarantee]:
    log_size = best.held_out.family.log_size(problem, best.rung)
    provable = problem.data.independent and problem.loss.kind == "zero-one"
    if not provable or (log_size is None and validation is None):
        return []
    from errscope.selection import guarantees  # SciPy loads only where there is something to prove

    found = []
    if log_size is not None:
        rows = len(problem.data if validation is None else validation.train)
        found += guarantees.of_finite_class(log_size, len(pool), rows, CONFIDENCE)
    # An ensemble takes its weights from the validation rows, so they are no fresh evidence.
    if validation and all(scored.held_out.family.name != "ensemble" for scored in pool):
        error = float(best.held_out.errors[best.position])
        found += guarantees.of_validation(validation, len(pool), error, CONFIDENCE)
        sizes = [scored.held_out.family.log_size(problem, scored.rung) for scored in pool]
        if len(finite := [size for size in sizes if size is not None]) == len(pool):
            found.append(guarantees.of_validated_finite_classes(finite, validation, CONFIDENCE))
    return found


def _by_bound(evaluator: Evaluator, listed: Sequence[Family]) -> _Winner:
    from errscope.selection import guarantees, structural

    problem = structural.evidence(evaluator.problem)
    families = tuple(family for family in listed if structural.has_bound(problem, family))
    entries = structural.bound_all(problem, families, CONFIDENCE)
    best = structural.least(entries)
    candidates = [
        Candidate(
            family.title,
            bounded.rung.label,
            bounded.rung.params,
            error=float(bounded.bound),
            training_error=float(bounded.training_error),
            penalty=float(bounded.bound - bounded.training_error),
            bound=float(bounded.bound),
            ladder=families.index(family),
        )
        for family, bounded in entries
    ]
    skipped = [
        Skipped(family.title, "it has no bound from training rows alone")
        for family in listed
        if all(entry.family is not family for entry in entries)
    ]
    # The choice used no held-out rows. Its error is estimated by making it again in each fold.
    unhurried = Evaluator(
        evaluator.problem, evaluator.folds, replace(evaluator.executor, deadline=np.inf)
    )
    trial = Trial(structural.LeastBound(families, CONFIDENCE))
    scored = _Scored(_finished(unhurried.evaluate([trial], "Estimating the error")[0]), 0)
    return _Winner(
        best.family,
        best.bounded.rung,
        best.bounded.model,
        next(c for c, entry in zip(candidates, entries, strict=True) if entry is best),
        scored,
        _compare(unhurried, [scored]).error,
        candidates,
        skipped,
        guarantees.of_least_bound(problem, families, best, CONFIDENCE),
    )
