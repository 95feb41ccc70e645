"""The learning curve: refit on fewer rows, and extrapolate to more."""

import math
from collections.abc import Sequence

import numpy as np

from errscope.arrays import Floats, own_generator
from errscope.diagnosis.classes import HypothesisClass
from errscope.diagnosis.extrapolation import DRAWS, Room, rows_needed, weigh
from errscope.diagnosis.pairing import Pairing
from errscope.diagnosis.results import CurvePoint, LearningCurve
from errscope.models.family import Fold
from errscope.results import Estimate
from errscope.selection.dependence import units_of
from errscope.selection.evaluation import Evaluator, HeldOut, Trial
from errscope.selection.scored import Scored, losses_of, score

_SHARES = (1 / 2, 1 / 4, 1 / 8)
_FEWEST_ROWS = 10
_AMPLE_ROWS = 20_000  # held out: enough to tell the sizes apart
_AHEAD = (2, 4, 10)


def learning_curve_of(
    evaluator: Evaluator,
    model: Scored,
    known: HypothesisClass,
    error: Estimate,
    room: Room,
    goal: float | None,
    seconds: float,
) -> LearningCurve | None:
    """None if no smaller size could be scored.

    Where all folds would cost more than about `seconds`, or are not needed, the last few stand in.
    """
    problem = evaluator.problem
    cost = sum(model.family.seconds(problem, int(s * len(problem.data))) for s in _SHARES)
    enough = math.ceil(_AMPLE_ROWS / len(evaluator.folds[-1].held_out))
    folds = evaluator.folds[-min(max(int(seconds / cost), 2), enough) :]
    trials = [Trial(model.family, [model.rung], fewer) for fewer in _shrunk(evaluator, folds)]
    outcomes = evaluator.evaluate(trials, "Tracing the learning curve")
    smaller = [
        (_mean_rows(trial.folds or ()), Scored(outcome, 0))
        for trial, outcome in zip(trials, outcomes, strict=True)
        if isinstance(outcome, HeldOut)
    ]
    if not smaller:
        return None

    rows, trained = smaller[0][1].held_out.rows, _mean_rows(folds)
    labels, loss = problem.data.labels[rows], evaluator.loss_on(rows)
    full = loss.per_row(labels, model.predictions[-len(rows) :])
    losses = [full, *(losses_of(evaluator, scored) for _, scored in smaller)]
    pairing = Pairing(problem.data, rows)
    covariance = pairing.covariance(losses) + np.diag(_training_luck(losses, folds))
    scales = np.array([trained, *(size for size, _ in smaller)]) / trained
    observed = np.array([of_size.mean() - full.mean() for of_size in losses])
    futures = weigh(scales, observed, covariance, error, room)

    def ahead(change: Floats) -> Estimate:
        levels = error.estimate + futures.shifts + change
        mean = max(float(futures.weights @ levels), 0.0)
        _, low, high = futures.quantiles(np.maximum(levels + futures.luck, 0))
        return Estimate(mean, min(float(low), mean), max(float(high), mean))

    measured = [CurvePoint(round(trained), error, model.training_error)]
    for (size, scored), excess in zip(smaller, observed[1:], strict=True):
        level = max(error.estimate + float(excess), 0.0)
        margin = pairing.margin(losses_of(evaluator, scored))
        point = Estimate(level, max(level - margin, 0.0), level + margin)
        measured.insert(0, CurvePoint(round(size), point, scored.training_error))
    now = len(problem.data)
    changes = {times: futures.change(times * now / trained) for times in (1, *_AHEAD)}
    for times, seen in _by_narrowing(evaluator, model, known, now / trained).items():
        draws = own_generator(0).normal(seen.estimate, (seen.high - seen.low) / 3.92, DRAWS)
        for later in (one for one in changes if one >= times):
            changes[later] = np.minimum(changes[later], draws)
    extrapolated = [CurvePoint(times * now, ahead(changes[times])) for times in _AHEAD]
    needed: list[int | None] = [None] * 3
    if goal is not None:
        needed = rows_needed(futures, error.estimate - goal, trained)
    if goal is not None and (met := [p.rows for p in extrapolated if p.error.high <= goal]):
        needed = [min(rows or met[0], met[0]) for rows in needed]
    return LearningCurve(
        model.rung.label,
        tuple(measured),
        tuple(extrapolated),
        extrapolated[0].error,
        futures.summary(changes[1] - changes[2]),
        ahead(np.minimum(-futures.remaining, changes[_AHEAD[-1]])),
        goal,
        rows_needed=needed[0],
        rows_needed_low=needed[1],
        rows_needed_high=needed[2],
        loss=problem.loss.kind,
    )


def _by_narrowing(
    evaluator: Evaluator, model: Scored, known: HypothesisClass, scale: float
) -> dict[int, Estimate]:
    """More rows shrink a vote's neighborhoods, as fewer neighbors would. That can be tried.

    Gives the change in error for each multiple of the rows at which narrowing clearly helps.
    """
    found: dict[int, Estimate] = {}
    if known.narrowed is None:
        return found
    pairing = Pairing(evaluator.problem.data, model.held_out.rows)
    for times in (2, 1, *_AHEAD[1:]):
        narrow = score(evaluator, *known.narrowed(times * scale), "Trying fewer neighbors")
        if isinstance(narrow, Scored):
            change = pairing.mean(losses_of(evaluator, narrow) - losses_of(evaluator, model))
            if change.high < 0:
                found[times] = change
        if not found:
            break
    return found


def _mean_rows(folds: Sequence[Fold]) -> float:
    return float(np.mean([len(fold.train) for fold in folds]))


def _shrunk(evaluator: Evaluator, folds: Sequence[Fold]) -> list[list[Fold]]:
    """The folds with nested random shares of their training rows, or of their groups."""
    units = units_of(evaluator.problem.data)
    random = own_generator(evaluator.problem.seed)
    places = []
    for fold in folds:
        ranks = np.unique(units[fold.train], return_inverse=True)[1]
        places.append((random.permutation(ranks.max() + 1)[ranks] + 1) / (ranks.max() + 1))
    shrunk = [
        [
            fold._replace(train=fold.train[at <= share])
            for fold, at in zip(folds, places, strict=True)
        ]
        for share in _SHARES
    ]
    return [fewer for fewer in shrunk if min(len(fold.train) for fold in fewer) >= _FEWEST_ROWS]


def _training_luck(losses: Sequence[Floats], folds: Sequence[Fold]) -> Floats:
    """The variance at each size from which rows were trained on. It shows only between folds."""
    ends = np.cumsum([len(fold.held_out) for fold in folds])[:-1]
    apart = np.array(losses) - np.mean(losses, axis=0)
    by_fold = np.array([[part.mean() for part in np.split(row, ends)] for row in apart])
    between = by_fold.var(axis=1) / max(len(folds) - 1, 1)
    extra = np.maximum(between - apart.var(axis=1) / apart.shape[1] / 2, 0)
    # So few folds tell little about one size, so each borrows from the others.
    return np.asarray((extra + np.median(extra) + extra[0]) / 2)
