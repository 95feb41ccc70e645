"""From what a user lists, or from nothing, to the families that will be tried."""

import math
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from errscope.errors import InputError
from errscope.models.boosting import BoostingFamily
from errscope.models.family import Family, Problem
from errscope.models.registry import family_named
from errscope.selection.evaluation import skips_refits
from errscope.selection.results import Method, Skipped
from errscope.selection.splits import units_of

# Estimated seconds of one core for one fold. A dearer family is tried only if it is asked for.
_SECONDS_ALLOWED = {"optimal-tree": 0.08, "knn": 1.0}
_RANDOM_CUTS_SECONDS = 0.8
_ENSEMBLE_SECONDS = 10.0  # of boosting, which an ensemble fits up to twice more
_LEAVE_ONE_OUT_SECONDS = 10.0  # for all folds
_INTERVAL_COLUMNS = 3


def as_families(candidates: Any, problem: Problem, max_depth: int | None = None) -> list[Family]:
    """One candidate or several, each once."""
    alone = not isinstance(candidates, list | tuple) or _is_pair(candidates)
    families: list[Family] = []
    for candidate in [candidates] if alone else candidates:
        is_boosting = isinstance(candidate, str) and candidate == "boosting"
        meant = _boosting(problem) if is_boosting else [as_family(candidate, max_depth)]
        families += [family for family in meant if family not in families]
    if not families:
        raise InputError("The list of candidates is empty; name one, or give None for the default.")
    return families


def as_family(candidate: Any, max_depth: int | None = None) -> Family:
    """A name, an import path, a family, an estimator, a search, or an estimator with a grid."""
    by_path = isinstance(candidate, str) and (":" in candidate or "." in candidate)
    if by_path:
        candidate = _imported(candidate)
    if isinstance(candidate, str):
        return family_named(candidate, max_depth)
    if isinstance(candidate, Family):
        return candidate
    from errscope.models.user import UserFamily

    if _is_pair(candidate):
        estimator, grid = candidate
    elif hasattr(candidate, "param_grid"):
        estimator, grid = candidate.estimator, candidate.param_grid
    else:
        estimator, grid = candidate, None
    if isinstance(estimator, type):
        estimator = estimator()
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise InputError(
            f"A {type(candidate).__name__} is not a candidate; give a family's name, a "
            "scikit-learn estimator, or a pair of an estimator and a grid."
        )
    # Whoever names a bare estimator on the command line has had no chance to encode the columns.
    return UserFamily.of(estimator, grid, prepared=by_path and not hasattr(estimator, "steps"))


def default_families(
    problem: Problem, method: Method, max_depth: int | None
) -> tuple[list[Family], list[Skipped]]:
    """Those that suit the table's shape, and why the others do not. No clock is consulted."""
    rows = len(problem.data)
    optimal = family_named("optimal-tree", min(max_depth or 3, 3))
    if optimal.seconds(problem, rows) > _SECONDS_ALLOWED[optimal.name]:
        optimal = family_named("optimal-tree", min(max_depth or 2, 2))
    listed = ["majority", "intervals", "tree", optimal, "linear", "knn", "boosting", "ensemble"]
    families: list[Family] = []
    skipped: dict[str, Skipped] = {}
    for family in as_families(listed, problem, max_depth):
        if not (
            reason := obstacle(family, problem, method) or _unsuitable(family, problem, method)
        ):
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


def _boosting(problem: Problem) -> list[Family]:
    """The name stands for a second ladder too, where that costs little."""
    randomized = BoostingFamily(random_cuts=True)
    is_cheap = randomized.seconds(problem, len(problem.data)) <= _RANDOM_CUTS_SECONDS
    return [BoostingFamily(), randomized] if is_cheap else [BoostingFamily()]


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


def _is_pair(candidate: Any) -> bool:
    if not isinstance(candidate, list | tuple) or len(candidate) != 2:
        return False
    grids = candidate[1] if isinstance(candidate[1], list) else [candidate[1]]
    return all(isinstance(grid, dict) for grid in grids)


def _imported(path: str) -> Any:
    """`package.module:name` or `package.module.Name`. A function is called for its candidate."""
    module, _, name = path.rpartition(":" if ":" in path else ".")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        found = reduce(getattr, name.split("."), import_module(module))
        return found() if callable(found) and not hasattr(found, "fit") else found
    except Exception as failure:  # importing runs the user's code, which may raise anything
        raise InputError(
            f"{path!r} could not be imported ({type(failure).__name__}: {failure}); "
            "give module:name, such as sklearn.svm:SVC or models.py:pipeline."
        ) from failure
