"""Whether the goal is within reach: of this model, of its class, of any model."""

import numpy as np

from errscope.diagnosis.parts import Ranged
from errscope.diagnosis.results import ClassLimit, Outlook
from errscope.models.family import Problem
from errscope.results import Estimate
from errscope.tables.columns import as_text


def outlook_of(
    problem: Problem, goal: float, error: Estimate, floor: Ranged | None, limit: ClassLimit
) -> Outlook:
    data = problem.data
    guesses = np.bincount(data.labels, minlength=len(data.classes)) @ problem.loss.costs / len(data)
    if guesses.min() <= goal:
        guess = as_text(data.classes.tolist()[guesses.argmin()])
        summary = f"always guessing {guess!r} already meets it, so look at each class's error"
        return Outlook(goal, "met_by_guessing", summary)
    if error.high <= goal:
        return Outlook(goal, "likely", "likely met by this model")
    if error.low <= goal and not limit.rules_out_goal:
        return Outlook(goal, "borderline", "too close to call for this model")
    if floor is not None and floor.low > goal:
        return Outlook(goal, "unlikely", "unlikely with these columns")
    missed = "missed by this model"
    if limit.rules_out_goal:
        missed = f"no amount of data or tuning will bring a {limit.label} there"
    if floor is None:
        return Outlook(goal, "unknown", f"{missed}, and the floor was not measured")
    hope = "another model or more rows may reach it"
    if floor.estimate > goal:
        hope = "it lies at the hopeful end of the floor's range"
    return Outlook(goal, "reachable", f"{missed}; {hope}")
