"""Which families suit a table and a method. That follows from the shape, never from a clock."""

import math

from errscope.models.boosting import BoostingFamily
from errscope.models.family import Family, Problem
from errscope.models.registry import family_named
from errscope.selection.candidates import as_families
from errscope.selection.dependence import units_of
from errscope.selection.evaluation import skips_refits
from errscope.selection.results import Method, Skipped

# Estimated seconds of one core for one fold. A dearer family is tried only if it is asked for.
_SECONDS_ALLOWED = {"optimal-tree": 0.08, "knn": 1.0}
_ENSEMBLE_SECONDS = 10.0  # of boosting, which an ensemble fits up to twice more
_LEAVE_ONE_OUT_SECONDS = 10.0  # for all folds
_INTERVAL_COLUMNS = 3


def default_families(
    problem: Problem, method: Method, max_depth: int | None
) -> tuple[list[Family], list[Skipped]]:
    """Those that suit the table's shape, and why the others do not."""
    rows = len(problem.data)
    optimal = family_named("optimal-tree", min(max_depth or 3, 3))
    if optimal.seconds(problem, rows) > _SECONDS_ALLOWED[optimal.name]:
        optimal = family_named("optimal-tree", min(max_depth or 2, 2))
    listed = ["majority", "intervals", "tree", optimal, "linear", "knn", "boosting", "ensemble"]
    families: list[Family] = []
    skipped: dict[str, Skipped] = {}
    for family in as_families(listed, problem, max_depth):
        reason = obstacle(family, problem, method) or _unsuitable(family, problem, method)
        if reason is None:
            families.append(family)
        elif all(other.name != family.name for other in families):
            skipped.setdefault(family.name, Skipped(family.name, reason))
    return families, list(skipped.values())


def obstacle(family: Family, problem: Problem, method: Method) -> str | None:
    """Why the family cannot be chosen among by this method at all, as a clause."""
    if family.name == "ensemble" and method in ("loo", "srm"):
        return "its weights come from cross-validation"
    return family.obstacle(problem)


def leave_one_out_seconds(family: Family, problem: Problem) -> float:
    fits = 5 if skips_refits(family, problem) else int(units_of(problem.data).max()) + 1
    return fits * family.seconds(problem, len(problem.data))


def duration(seconds: float) -> str:
    """A rough time, as words."""
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 1.5 else "a second"


def _unsuitable(family: Family, problem: Problem, method: Method) -> str | None:
    rows, width = problem.data.inputs.values.shape
    seconds = family.seconds(problem, rows)
    if family.name == "intervals" and width > _INTERVAL_COLUMNS:
        reason = f"it reads one column, and there are {width:,}"
    elif family.name == "ensemble" and method == "validation":
        reason = "its weights would use up the validation rows"
    elif family.name == "ensemble" and BoostingFamily().seconds(problem, rows) > _ENSEMBLE_SECONDS:
        reason = "refitting its members is slow on a table of this size"
    elif seconds > _SECONDS_ALLOWED.get(family.name, math.inf):
        reason = "it is slow on a table of this size"
    elif method == "loo" and family.name not in ("majority", "tree"):
        if (total := leave_one_out_seconds(family, problem)) <= _LEAVE_ONE_OUT_SECONDS:
            return None
        reason = f"leave-one-out would take it roughly {duration(total)}"
    else:
        return None
    return f"{reason}; name it to try it"
