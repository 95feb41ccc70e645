"""From what a user lists, or from nothing, to the families that will be tried."""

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

_DEFAULTS = ("majority", "intervals", "tree", "optimal-tree", "linear", "knn", "boosting")
# Dearer than boosting by this much and a family is not worth its time, unless it is asked for.
_SHARE_OF_BOOSTING = {"optimal-tree": 0.2, "knn": 1.0}
_ALWAYS_AFFORDABLE_SECONDS = 0.05
_RANDOM_CUTS_SECONDS = 0.8
_FEW_COLUMNS = 3
_LEAVE_ONE_OUT_SECONDS = 10.0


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
    families: list[Family] = []
    skipped: dict[str, Skipped] = {}
    for family in as_families(_DEFAULTS, problem, max_depth):
        if not (reason := family.obstacle(problem) or _unsuitable(family, problem, method)):
            families.append(family)
        elif all(other.name != family.name for other in families):
            skipped.setdefault(family.name, Skipped(family.name, reason))
    return families, list(skipped.values())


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
    if family.name in ("majority", "tree"):
        return None
    if family.name == "intervals" and (width := len(problem.data.inputs.features)) > _FEW_COLUMNS:
        return f"it reads one column, and there are {width:,}; name it to try it"
    rows = len(problem.data)
    if method == "loo":
        seconds, allowed = leave_one_out_seconds(family, problem), _LEAVE_ONE_OUT_SECONDS
        per = "for leave-one-out"
    elif family.name in _SHARE_OF_BOOSTING:
        allowed = _SHARE_OF_BOOSTING[family.name] * BoostingFamily().seconds(problem, rows)
        seconds, allowed = family.seconds(problem, rows), allowed + _ALWAYS_AFFORDABLE_SECONDS
        per = "for each fold"
    else:
        return None
    if seconds <= allowed:
        return None
    return (
        f"it is slow on a table of this size (about {duration(seconds)} {per}); name it to try it"
    )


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
