"""From what a user lists to the families that will be tried."""

import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from errscope.errors import InputError
from errscope.models.boosting import BoostingFamily
from errscope.models.family import Family, Problem
from errscope.models.registry import family_named

_RANDOM_CUTS_SECONDS = 0.8  # estimated, for one fold on one core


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


def _boosting(problem: Problem) -> list[Family]:
    """The name stands for a second ladder too, where that costs little."""
    randomized = BoostingFamily(random_cuts=True)
    is_cheap = randomized.seconds(problem, len(problem.data)) <= _RANDOM_CUTS_SECONDS
    return [BoostingFamily(), randomized] if is_cheap else [BoostingFamily()]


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
