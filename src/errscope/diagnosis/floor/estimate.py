"""The floor of a table: what a stack of models reaches, less what it still has to learn."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from errscope.arrays import Floats, Ints, own_generator
from errscope.diagnosis.floor.brackets import textbook_brackets
from errscope.diagnosis.floor.counting import count_cells
from errscope.diagnosis.floor.measures import Reach, measure, suspects_among
from errscope.diagnosis.floor.results import Floor, Member
from errscope.errors import InputError
from errscope.models.family import Fold
from errscope.results import Estimate
from errscope.selection.dependence import units_of
from errscope.selection.evaluation import OUT_OF_TIME, Evaluator, HeldOut, Trial, Unfinished
from errscope.selection.splits import make_folds
from errscope.selection.stacking import Stack, fit_pool, opinions_of, score_ensemble, voices_of

_Z = 1.96
_ROWS_FOR_ONE_FOLD = 100_000
# As shares of the stack's error.
_LARGEST_CORRECTION = 0.3
_HIDDEN_EXCESS = 0.03  # what even a flat learning curve may conceal


def estimate_floor(
    evaluator: Evaluator, *, brackets: bool = False, suspects: int = 20
) -> Floor | None:
    """Reuses whatever the evaluator has scored. None if its time ran out."""
    with threadpool_limits(1):
        found = _by_counting(evaluator) or _by_stacking(evaluator)
        if found is None:
            return None
        floor, rows, shares = found
        return replace(
            floor,
            brackets=textbook_brackets(evaluator.problem) if brackets else (),
            suspects=suspects_among(evaluator.problem.data, rows, shares, suspects),
            notes=(*_notes(evaluator, floor, brackets), *floor.notes),
        )


def extrapolate(reach: Reach, fall: float) -> Estimate:
    """From the stack's error to the floor, given its `fall` over the last doubling of the rows.

    An excess error in proportion to 1/rows has as far again to fall. A steep fall more often marks
    a pattern that was found just now, so the correction levels off.
    """
    level, margin = reach.level, _Z * reach.standard_error
    most = _LARGEST_CORRECTION * level
    estimate = level - (fall * most / (fall + most) if fall else 0) / reach.redundancy
    low = (1 - _HIDDEN_EXCESS) * level - margin - min(1.5 * fall, 2 * most)
    return Estimate(estimate, max(low, 0.0), level + margin)


def _by_counting(evaluator: Evaluator) -> tuple[Floor, Ints, Floats] | None:
    if (counted := count_cells(evaluator)) is None:
        return None
    reach = measure(evaluator, counted.rows, counted.shares)
    # The rule errs too little on the rows that made it, and about as much too much on others.
    least, most = sorted((counted.fitted_error, reach.error))
    margin = _Z * reach.standard_error
    if most - least > 2 * margin:
        return None
    figure = Estimate((least + most) / 2, max(least - margin, 0.0), most + margin)
    return replace(_floor(evaluator, figure, reach), method="count"), counted.rows, counted.shares


def _by_stacking(evaluator: Evaluator) -> tuple[Floor, Ints, Floats] | None:
    stack = score_ensemble(evaluator)
    if isinstance(stack, Unfinished):
        if stack.reason == OUT_OF_TIME:
            return None
        raise InputError(f"The floor cannot be estimated, since {stack.reason}; check the table.")
    # Weights fitted to chance make the pool too sure of itself, which its held-out rows reveal.
    calibration = fit_pool(evaluator.problem.data, stack.rows, stack.probabilities)
    shares = calibration.combine(stack.probabilities)
    full = measure(evaluator, stack.rows, shares)._replace(error=float(stack.errors[0]))
    half = _with_half(evaluator, stack)
    fall = max(half.expected - full.expected, 0.0) if half else 0.0
    floor = replace(
        _floor(evaluator, extrapolate(full, fall), full),
        reached_with_half=half.error if half else None,
        still_falling=fall > max(full.standard_error, _HIDDEN_EXCESS * full.level),
        members=_members(evaluator, stack),
        notes=tuple(f"The stack lacks {out.family.title}: {out.reason}." for out in stack.absent),
    )
    return floor, stack.rows, shares


def _floor(evaluator: Evaluator, figure: Estimate, reach: Reach) -> Floor:
    data, loss = evaluator.problem.data, evaluator.problem.loss
    # No floor lies above the error of the best constant guess, or of a random one.
    ceiling = min(reach.baseline + _Z * reach.standard_error, float(loss.costs.mean(axis=1).max()))
    estimate = min(figure.estimate, reach.baseline)
    # A stack that did worse than guessing leaves no less doubt, so the low end moves down too.
    low = max(min(figure.low - (figure.estimate - estimate), estimate), 0.0)
    high = max(min(figure.high, ceiling), estimate)
    return Floor(estimate, low, high, "stack", len(data), loss.kind, reach.baseline, reach.error)


def _with_half(evaluator: Evaluator, stack: Stack) -> Reach | None:
    """The same families, trained on half as many rows and pooled afresh."""
    folds = _halved_folds(evaluator)
    trials = [Trial(family, folds=folds) for family, _ in stack.family.ladders]
    outcomes = evaluator.evaluate(trials, "Stacking on half the rows")
    members = [
        outcome for outcome in outcomes if isinstance(outcome, HeldOut) and not outcome.failures
    ]
    if len(members) < len(trials):
        return None
    opinions, rows = opinions_of(members), members[0].rows
    pool = fit_pool(evaluator.problem.data, rows, opinions)
    return measure(evaluator, rows, pool.combine(opinions))


def _halved_folds(evaluator: Evaluator) -> list[Fold]:
    data, folds = evaluator.problem.data, list(evaluator.folds)
    sizes = [len(fold.train) / 2 for fold in folds]
    if data.times is None and sum(len(fold.held_out) for fold in folds) >= len(data):
        folds = make_folds(data, 2, evaluator.problem.seed + 1)  # two fits reach every row
        folds = folds[: 1 if len(data) >= _ROWS_FOR_ONE_FOLD else 2]
        sizes = [float(np.mean(sizes))] * len(folds)
    units = units_of(data)
    turns = own_generator(evaluator.problem.seed).permutation(units.max() + 1)[units]
    return [
        Fold(train[turns[train] <= np.quantile(turns[train], min(size / len(train), 1))], held_out)
        for (train, held_out), size in zip(folds, sizes, strict=True)
    ]


def _members(evaluator: Evaluator, stack: Stack) -> tuple[Member, ...]:
    problem, pool = evaluator.problem, stack.family.pool
    assert pool is not None
    loss, labels = evaluator.loss_on(stack.rows), problem.data.labels[stack.rows]
    voices = voices_of(problem, stack.members)
    heard, total = stack.family.voices, sum(pool.weights) or 1.0
    members = [
        Member(
            voice.rung.label,
            loss.mean(labels, problem.loss.decide(opinion)),
            pool.weights[heard.index(voice)] / total if voice in heard else 0.0,
        )
        for voice, opinion in zip(voices, opinions_of(stack.members), strict=True)
    ]
    return tuple(sorted(members, key=lambda member: (-member.weight, member.error)))


def _notes(evaluator: Evaluator, floor: Floor, brackets: bool) -> Iterator[str]:
    if floor.method == "stack":
        yield (
            "The low end is an estimate, not a bound: a pattern that no model finds in this many "
            "rows looks like noise."
        )
        if floor.reached_with_half is None:
            yield "No learning curve was measured, so the range ignores what more rows would gain."
        if floor.high >= floor.baseline:
            yield (
                "No model clearly beat the best constant guess: either these columns say little "
                "about the label, or they say it in a way that takes far more rows to find."
            )
    if floor.still_falling:
        yield "The models were still improving with more rows, so the range is wider below."
    if evaluator.problem.data.times is not None:
        yield "Rows were predicted from earlier ones, so drift over time counts as noise."
    if brackets and not floor.brackets:
        yield "The textbook brackets hold for the zero-one loss only, and are left out."
