"""The options or the code that get a model which was tried.

Code is one expression for a fitted model, in terms of `es`, `X`, `y` and the user's `estimator`.
"""

from typing import Any, Literal

from errscope.losses import Loss
from errscope.models.family import Family, Rung
from errscope.models.registry import FAMILY_NAMES
from errscope.selection.scored import Scored

Dialect = Literal["options", "code"]

_EXACT_DEPTH = 3  # deeper searches may never end without a limit


def recipe(
    other: Scored, model: Scored, loss: Loss, dialect: Dialect
) -> tuple[str, Dialect] | None:
    """None for a family that users cannot name."""
    family, rung = other.family, other.rung
    if family.name in FAMILY_NAMES and dialect == "options":
        depth = f" --max-depth {rung.params['max_depth']}" if "max_depth" in rung.params else ""
        return f"--family {family.name}{depth}", "options"
    estimator = _estimator(family, rung, is_own=family is model.family)
    if estimator is None:
        return None
    if loss.kind == "zero-one" and not estimator.startswith("'"):
        return f"{estimator}.fit(X, y)", "code"
    settings = {"balanced": ", loss='balanced'", "costs": f", costs={loss.costs.tolist()}"}
    return f"es.select([{estimator}], X, y{settings.get(loss.kind, '')}).model", "code"


def _estimator(family: Any, rung: Rung, is_own: bool = False) -> str | None:
    params = rung.params
    if family.name == "tree":
        return f"es.TreeClassifier(max_depth={params['max_depth']})"
    if family.name == "optimal-tree":
        limit = f", work_limit={int(family.work):_}" if params["max_depth"] > _EXACT_DEPTH else ""
        return f"es.OptimalTreeClassifier(max_depth={params['max_depth']}{limit})"
    if family.name == "optimal-linear":
        return "es.OptimalLinearClassifier()"
    if family.name == "after-steps":
        return f"make_pipeline(clone(estimator)[:-1], {_estimator(family.inner, rung)})"
    if family.name == "user":
        return _reconfigured(family, rung, is_own)
    return repr(family.name) if family.name in FAMILY_NAMES else None


def _reconfigured(family: Family, rung: Any, is_own: bool) -> str:
    def one_line(value: Any) -> str:
        return " ".join(repr(value.item() if hasattr(value, "dtype") else value).split())

    start = "clone(estimator)" if is_own else one_line(getattr(family, "estimator", None))
    settings = ", ".join(f"{name}={one_line(value)}" for name, value in rung.settings.items())
    return f"{start}.set_params({settings})" if settings else start
