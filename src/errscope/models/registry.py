"""Families by the names that users type, and models by the names in saved files.

Each is imported on first use, so that no run pays for a library that it does not need.
"""

from importlib import import_module
from typing import Any, cast

from errscope.errors import InputError, suggest
from errscope.models.family import Family, Model

# Simplest first: the order in which ties are settled.
_FAMILIES = {
    "majority": "majority:MajorityFamily",
    "intervals": "intervals.family:IntervalFamily",
    "tree": "tree.family:TreeFamily",
    "optimal-tree": "optimal_tree.family:OptimalTreeFamily",
    "linear": "linear:LinearFamily",
    "optimal-linear": "optimal_linear.family:OptimalLinearFamily",
    "knn": "neighbors:NeighborsFamily",
    "boosting": "boosting:BoostingFamily",
    "ensemble": "ensemble.family:EnsembleFamily",
}
_MODELS = {
    "majority": "majority:MajorityModel",
    "intervals": "intervals.model:IntervalModel",
    "tree": "tree.model:TreeModel",
    "linear": "linear:LinearModel",
    "optimal-linear": "optimal_linear.model:HyperplaneModel",
    "knn": "neighbors:NeighborsModel",
    "boosting": "boosting:BoostingModel",
    "ensemble": "ensemble.model:EnsembleModel",
    "panel": "ensemble.panel:PanelModel",
    "user": "user:UserModel",
}

FAMILY_NAMES = tuple(_FAMILIES)


def family_named(name: str, max_depth: int | None = None) -> Family:
    """`max_depth` applies to the two families of trees."""
    if name not in _FAMILIES:
        raise InputError(f"There is no family {name!r}; {suggest(name, _FAMILIES)}")
    limited = max_depth is not None and name in ("tree", "optimal-tree")
    return cast(Family, _load(_FAMILIES[name])(**({"max_depth": max_depth} if limited else {})))


def simplicity_rank(family: Family) -> int:
    """A family that is not one of ours counts as the least simple."""
    return FAMILY_NAMES.index(family.name) if family.name in _FAMILIES else len(_FAMILIES)


def model_class(kind: str) -> type[Model]:
    if kind not in _MODELS:
        raise ValueError(f"it holds an unknown kind of model, {kind!r}")
    return cast(type[Model], _load(_MODELS[kind]))


def _load(home: str) -> Any:
    module, _, name = home.partition(":")
    return getattr(import_module(f"errscope.models.{module}"), name)
