"""Choose by held-out error: on folds, on a validation set, or leaving out each row in turn."""

import logging
from collections.abc import Sequence

import numpy as np

from errscope.arrays import Ints
from errscope.execution.progress import report_progress
from errscope.execution.threads import thread_count
from errscope.models.family import Family, Fold, Model, Problem, failure_reason
from errscope.models.registry import family_named
from errscope.selection.dependence import units_of
from errscope.selection.evaluation import (
    OUT_OF_TIME,
    Evaluator,
    HeldOut,
    Trial,
    Unfinished,
    skips_refits,
)
from errscope.selection.results import Candidate, Guarantee, Method, Skipped
from errscope.selection.scored import Scored, best_of
from errscope.selection.suitability import (
    duration,
    leave_one_out_seconds,
)
from errscope.selection.winner import (
    CONFIDENCE,
    Winner,
    as_candidate,
    nothing_left,
    simplicity,
)

_ACTIVITY = "Scoring the candidates"


def by_held_out(
    evaluator: Evaluator,
    families: Sequence[Family],
    method: Method,
    baselines: list[HeldOut],
    named: bool,
) -> Winner:
    problem = evaluator.problem
    outcomes = (
        _leave_out(evaluator, families) if method == "loo" else _score(evaluator, families, named)
    )
    unfinished = [outcome for outcome in outcomes if isinstance(outcome, Unfinished)]
    skipped = [Skipped(outcome.family.title, outcome.reason) for outcome in unfinished]
    ladders = [outcome for outcome in outcomes if isinstance(outcome, HeldOut)]
    if all(ladder.family.name == "majority" for ladder in ladders) and unfinished:
        if not any(outcome.reason == OUT_OF_TIME for outcome in unfinished):
            raise nothing_left(skipped[0])
        ladders = baselines

    listed = [Scored(ladder, at) for ladder in ladders for at in range(len(ladder.rungs))]
    fold = evaluator.folds[0] if method == "validation" else None
    rows = np.arange(len(problem.data)) if fold is None else fold.train
    model = None
    while model is None:
        pool = [scored for scored in listed if scored.position not in scored.held_out.failures]
        if not pool:
            raise nothing_left(Skipped(ladders[0].family.title, ladders[0].failures[0]))
        pool.sort(key=lambda scored: simplicity(scored.family, scored.rung))
        comparison = best_of(evaluator, pool)
        best = pool[comparison.winner]
        model = _refit(problem, best, rows)

    tied = {scored for scored, close in zip(pool, comparison.tied, strict=True) if close} - {best}
    candidates = [as_candidate(one, one in tied, ladders.index(one.held_out)) for one in listed]
    candidates += [
        Candidate(
            outcome.family.title, rung.label, rung.params, None, failure=outcome.reason, ladder=at
        )
        for at, outcome in enumerate(unfinished, len(ladders))
        if outcome.reason != OUT_OF_TIME
        for rung in outcome.family.rungs(problem)
    ]

    guarantees = _held_out_guarantees(problem, pool, best, fold)
    family, entry = best.family, candidates[listed.index(best)]
    return Winner(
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


def _refit(problem: Problem, best: Scored, rows: Ints) -> Model | None:
    """None if a candidate that fitted on every fold fails now, which is recorded against it."""
    activity = f"Fitting the {best.rung.label}"
    report_progress(activity, 0.0)
    try:
        return best.family.fit(problem, best.rung, rows)
    except Exception as failure:  # a user's estimator may raise anything
        best.held_out.failures[best.position] = failure_reason(failure)
        best.held_out.errors[best.position] = np.inf
        return None
    finally:
        report_progress(activity, 1.0)


def _held_out_guarantees(
    problem: Problem, pool: Sequence[Scored], best: Scored, validation: Fold | None
) -> list[Guarantee]:
    log_size = best.family.log_size(problem, best.rung)
    provable = problem.data.independent and problem.loss.kind == "zero-one"
    if not provable or (log_size is None and validation is None):
        return []
    from errscope.selection import guarantees  # SciPy loads only where there is something to prove

    found = []
    if log_size is not None:
        rows = len(problem.data if validation is None else validation.train)
        found += guarantees.of_finite_class(log_size, len(pool), rows, CONFIDENCE)
    # An ensemble takes its weights from the validation rows, so they are no fresh evidence.
    if validation and all(scored.family.name != "ensemble" for scored in pool):
        error = best.error
        found += guarantees.of_validation(validation, len(pool), error, CONFIDENCE)
        sizes = [scored.family.log_size(problem, scored.rung) for scored in pool]
        if len(finite := [size for size in sizes if size is not None]) == len(pool):
            found.append(guarantees.of_validated_finite_classes(finite, validation, CONFIDENCE))
    return found
