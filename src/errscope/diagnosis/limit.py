"""What no member of a class can do, proved.

The best member is fixed before the rows are drawn, and makes at least the least training loss. So
a lower bound on that loss bounds its true error, with no union over the members.
"""

import math

import numpy as np

from errscope.bounds import error_lower_bound, kl_lower
from errscope.diagnosis.classes import HypothesisClass, class_of
from errscope.diagnosis.results import ClassLimit
from errscope.selection.dependence import unit_count
from errscope.selection.evaluation import Evaluator, Unfinished
from errscope.selection.scored import Scored, all_scored
from errscope.tables.dataset import Dataset

_FEW_COPIES = 0.95  # the least share of the rows that is left when each group counts once


def class_limit(
    evaluator: Evaluator,
    known: HypothesisClass,
    searched: Scored | Unfinished | None,
    goal: float | None,
    confidence: float,
    picked: bool,
) -> ClassLimit:
    """`picked` says that the same rows chose this class among others."""
    if reason := _broken_assumption(evaluator, known):
        return ClassLimit(known.label, confidence, withheld=reason)
    if isinstance(searched, Unfinished):
        return ClassLimit(known.label, confidence, withheld=f"in its search {searched.reason}")
    if searched is None or searched.lower_bounds is None:
        return ClassLimit(known.label, confidence, withheld="no search covers the whole class")

    # The best member's loss on the folds' training rows counts each row at most `uses` times.
    trained = [fold.train for fold in evaluator.folds]
    uses = np.bincount(np.concatenate(trained))
    least = float(searched.lower_bounds @ list(map(len, trained))) / int(uses.max())
    # Only one row of each group is evidence, and all of the others may have been errors.
    data, loss = evaluator.problem.data, evaluator.problem.loss
    rows, worst = unit_count(data, np.arange(len(data))), float(loss.costs.max())
    least -= (len(data) - rows) * worst
    delta = (1 - confidence) * (known.share if picked else 1)
    if least <= max(rows * (searched.training_error or 0.0) / 10, 1e-6):
        reason = "the search could not rule out a member with next to no training errors"
        return ClassLimit(known.label, confidence, withheld=reason)
    if loss.kind == "zero-one":
        errors = math.ceil(least - 1e-6)
        bound = error_lower_bound(errors, rows, min(1 - delta, 1 - 1e-15))
    else:
        errors = None
        bound = worst * float(kl_lower(least / rows / worst, rows, math.log(delta)))
    rules_out_goal = goal is not None and bound > goal
    return ClassLimit(known.label, confidence, bound, None, errors, rows, rules_out_goal)


def other_limits(
    evaluator: Evaluator, own: HypothesisClass, goal: float | None, confidence: float
) -> tuple[ClassLimit, ...]:
    """For the deepest optimized trees that were scored and have a limit near their error."""
    for searched in reversed(list(all_scored(evaluator))):
        if searched.family.name == "optimal-tree":
            known = class_of(evaluator.problem, searched.family, searched.rung, seconds=0)
            limit = class_limit(evaluator, known, searched, goal, confidence, picked=True)
            if limit.bound and limit.bound > searched.error / 2 and known.label != own.label:
                return (limit,)
    return ()


def dependence_of(data: Dataset) -> str | None:
    """How the rows depend on each other, if that is more than a few copies."""
    if data.times is not None:
        return "are in time order"
    if unit_count(data, np.arange(len(data))) < _FEW_COPIES * len(data):
        return "come in groups or copies"
    return None


def _broken_assumption(evaluator: Evaluator, known: HypothesisClass) -> str | None:
    data = evaluator.problem.data
    if known.fits_anything:
        return "the class can fit any rule, so its only limit is the noise"
    if dependence := dependence_of(data):
        return f"the proof needs independent rows, and these {dependence}"
    if evaluator.problem.loss.kind == "balanced":
        return "the proof needs a loss that is fixed beforehand, and balancing depends on the rows"
    return known.unprovable
