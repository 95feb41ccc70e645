"""The whole diagnosis of one model, on the folds that chose it."""

from dataclasses import replace

import numpy as np

from errscope.bounds import decomposition_bound, hoeffding_margin
from errscope.diagnosis.advice import Adviser
from errscope.diagnosis.classes import HypothesisClass, class_of
from errscope.diagnosis.curve import learning_curve_of
from errscope.diagnosis.disagreement import disagreements_of
from errscope.diagnosis.extrapolation import Room
from errscope.diagnosis.ladders import fit_of, ladders_of
from errscope.diagnosis.limit import class_limit, dependence_of, other_limits
from errscope.diagnosis.minimizer import (
    minimizer_of,
    search_class,
    search_seconds,
    training_error_of,
)
from errscope.diagnosis.outlook import outlook_of
from errscope.diagnosis.pairing import Pairing, one_point
from errscope.diagnosis.parts import (
    Evidence,
    Ranged,
    best_member,
    clear_parts,
    reducible_parts,
    split_error,
    verdict_of,
)
from errscope.diagnosis.recipes import Dialect
from errscope.diagnosis.results import ClassLimit, Decomposition, MissRate, Ranges, TrainingGaps
from errscope.models.family import Family, Model, Rung
from errscope.models.tree.family import TreeFamily
from errscope.results import Estimate
from errscope.selection.dependence import unit_count
from errscope.selection.evaluation import Evaluator, Trial, Unfinished
from errscope.selection.remarks import class_errors
from errscope.selection.scored import Scored, all_scored, losses_of, score


def diagnose(
    evaluator: Evaluator,
    family: Family,
    rung: Rung,
    model: Model,
    error: Estimate,
    floor: Ranged | None,
    goal: float | None = None,
    *,
    confidence: float = 0.95,
    how: Dialect = "options",
    picked: bool = True,
    effort: float = 1.0,
) -> Decomposition:
    """Split `error` into its parts, and try the remedies. What the evaluator scored is reused.

    `picked` says that these rows chose the class among others. `effort` scales the work allowed to
    the search for the best tree and to the learning curve.
    """
    problem = evaluator.problem
    seconds = search_seconds(problem, effort)
    known = class_of(problem, family, rung, seconds)
    scored = score(evaluator, family, rung, "Scoring the model")
    if isinstance(scored, Unfinished):
        limit = ClassLimit(known.label, confidence, withheld=scored.reason)
        outlook = None if goal is None else outlook_of(problem, goal, error, floor, limit)
        note = f"The parts of the error were not measured: {scored.reason}."
        unmeasured = Decomposition.of(
            rung.label, Ranges(error), None, None, limit, problem.loss.kind
        )
        return replace(unmeasured, outlook=outlook, notes=(note,))

    searched = search_class(evaluator, scored, known)
    limit = class_limit(evaluator, known, searched, goal, confidence, picked)
    training_error = training_error_of(problem, scored, model)
    minimizer, notes = minimizer_of(scored, training_error, known, searched)
    if not any(done.family == TreeFamily() for done in evaluator.finished):
        evaluator.evaluate([Trial(TreeFamily())], "Trying trees of every depth")

    pairing, point = Pairing(problem.data, scored.held_out.rows), one_point(problem.loss)
    ranges, best = Ranges(error), None
    if floor is None:
        notes = ["The parts of the error were not measured: the floor is not known."]
    else:
        evidence = _evidence(
            evaluator, pairing, scored, training_error, minimizer, known, error, floor
        )
        ranges, best = split_error(evidence)
        notes += _oddities(ranges, floor, point)
        best = replace(best, low=min(max(best.low, limit.bound or 0.0), best.estimate))

    room = Room(
        max(floor.low if floor else 0.0, limit.bound or 0.0), _curable(ranges, training_error)
    )
    curve = learning_curve_of(evaluator, scored, known, error, room, goal, 10 * seconds + 0.2)
    if curve is None:
        notes.append("The learning curve was not measured, for want of rows or of time.")
    adviser = Adviser(evaluator, pairing, scored, training_error, known, how)
    noise = ranges.noise.estimate if ranges.noise else None
    advice = adviser.advise(minimizer, curve, floor, goal)
    was_beaten = any(one.basis == "tried" and one.helps and one.gain >= point for one in advice)
    clear = clear_parts(ranges, point, was_beaten)
    verdict, fit = (None, None) if noise is None else (verdict_of(clear), fit_of(clear))
    if clear and not any(one.helps and one.action != "new_features" for one in advice):
        notes.append(
            f"The largest reducible part is {verdict}, but no remedy that was tried clearly "
            "reduces it."
        )
    return replace(
        Decomposition.of(rung.label, ranges, verdict, best, limit, problem.loss.kind),
        other_limits=other_limits(evaluator, known, goal, confidence),
        gaps=_gaps(evaluator, error, training_error, minimizer, best, confidence),
        fit=fit,
        advice=advice,
        curve=curve,
        outlook=None if goal is None else outlook_of(problem, goal, error, floor, limit),
        class_errors=tuple(
            MissRate(one.label, one.rows, one.error.estimate if one.error else None)
            for one in class_errors(problem.data, scored)
        ),
        ladders=ladders_of(evaluator, scored, noise, fit),
        disagreements=disagreements_of(evaluator, pairing, scored),
        notes=tuple(notes),
    )


def _evidence(
    evaluator: Evaluator,
    pairing: Pairing,
    model: Scored,
    training_error: float,
    minimizer: Scored | None,
    known: HypothesisClass,
    error: Estimate,
    floor: Ranged,
) -> Evidence:
    stand_in, rows = minimizer or model, len(model.held_out.rows)
    least = training_error if stand_in == model else stand_in.training_error or 0.0
    best = best_member(least, stand_in.error, rows)
    # The best member is no worse than any other, once that is corrected for having been picked.
    flattery = max(error.estimate - model.error, 0.0)
    members = [other.error for other in all_scored(evaluator) if known.holds(other)]
    cap = 0.0 if known.fits_anything else min(members, default=np.inf) + flattery
    best = Estimate(*(min(value, cap) for value in (best.estimate, best.low, best.high)))

    losses = losses_of(evaluator, stand_in)
    strongest = min((model, *all_scored(evaluator)), key=lambda scored: scored.error)
    optimization = pairing.mean(losses_of(evaluator, model) - losses) if minimizer else None
    margin = pairing.margin(losses - losses_of(evaluator, strongest))
    # Where the model is itself the strongest, the floor is still a separate estimate.
    least_margin = (max(error.estimate - floor.estimate, 0.0) / rows) ** 0.5
    luck = pairing.margin(losses_of(evaluator, strongest))
    return Evidence(error, floor, best, optimization, max(margin, 1.96 * least_margin), luck)


def _oddities(ranges: Ranges, floor: Ranged, point: float) -> list[str]:
    notes = []
    if ranges.optimization and ranges.optimization.estimate <= -point:
        notes.append(
            "Optimization is negative: the member with the least training error overfits more "
            "than this model, which thereby avoids that much of the generalization part."
        )
    if ranges.noise and ranges.noise.estimate <= floor.estimate - point / 2:
        notes.append(
            "Noise is put below the estimated floor, since a member of the class erred less than "
            "that on held-out rows."
        )
    return notes


def _curable(ranges: Ranges, training_error: float) -> float | None:
    """What unlimited rows should remove, going by the parts."""
    if ranges.noise is None:
        return None
    if training_error > 0:
        return max(reducible_parts(ranges)["generalization"].estimate, 0.0)
    # A model that learns every label by heart ends like the nearest neighbor.
    noise = ranges.noise.estimate
    return max(ranges.error.estimate - 2 * noise * (1 - min(noise, 0.5)), 0.0)


def _gaps(
    evaluator: Evaluator,
    error: Estimate,
    training_error: float,
    minimizer: Scored | None,
    best: Estimate | None,
    confidence: float,
) -> TrainingGaps:
    problem, generalization = evaluator.problem, error.estimate - training_error
    least = optimization = sampling = bound = None
    if minimizer is not None:
        least = min(minimizer.training_error or 0.0, training_error)
        optimization = training_error - least
    if not dependence_of(problem.data) and problem.loss.kind == "zero-one":
        rows = min(unit_count(problem.data, fold.train) for fold in evaluator.folds)
        sampling = hoeffding_margin(rows, confidence)
        if optimization is not None and best is not None:
            bound = decomposition_bound(
                generalization, optimization, best.estimate, rows, confidence
            )
    return TrainingGaps(
        training_error, least, optimization, generalization, sampling, bound, confidence
    )
