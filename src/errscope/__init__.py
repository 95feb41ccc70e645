"""Which model? Where does its error come from? What next? What can I promise?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that starting up never pays for a library that is not needed.
# Type checkers and editors find the same names in __init__.pyi.
_HOMES = {
    "Classifier": "models.classifier",
    "ErrscopeError": "errors",
    "FiniteClassifier": "models.finite",
    "FitResult": "study.study",
    "InputError": "errors",
    "IntervalClassifier": "models.intervals.estimator",
    "OptimalLinearClassifier": "models.optimal_linear.estimator",
    "OptimalTreeClassifier": "models.optimal_tree.classifier",
    "ReadOptions": "tables.options",
    "Study": "study.study",
    "TreeClassifier": "models.tree.classifier",
    "TreeClassifierCV": "selection.tree_cv",
    "UsedUpError": "errors",
    "bayes_floor": "diagnosis.floor.api",
    "column_experiment": "diagnosis.column_worth",
    "compare_predictions": "holdout.predictions",
    "decompose": "diagnosis.decompose",
    "error_bound": "bounds",
    "leaderboard": "holdout.leaderboard",
    "learning_curve": "diagnosis.decompose",
    "list_ledger": "holdout.history",
    "load_certificates": "holdout.certificate_file",
    "load_run": "study.runs",
    "oracle_experiment": "diagnosis.oracle",
    "plan": "holdout.planning",
    "prove_predictions": "holdout.predictions",
    "read_table": "tables.table",
    "save_certificates": "holdout.certificate_file",
    "select": "selection.select",
}
_PACKAGES = ("bounds", "distributions")

__all__ = [*_HOMES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
