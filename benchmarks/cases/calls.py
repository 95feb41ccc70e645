"""Each public call on fresh shapes, beside its nearest peer: seconds, and peak memory."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import errscope as es
from benchmarks.harness import Bench, show, show_header
from benchmarks.processes import new_desk
from benchmarks.shapes import SHAPES, Shape

_LIMIT_SECONDS = 2


def _numbers(X: Any) -> Any:
    """scikit-learn's trees take no categories, so they get the codes."""
    return X.assign(**{c: X[c].factorize()[0] for c in X.select_dtypes(exclude="number")})


CALLS: dict[str, Callable[[Any, Any], object]] = {
    "TreeClassifier(8)": lambda X, y: es.TreeClassifier(8).fit(X, y),
    "peer: tree(8)": lambda X, y: DecisionTreeClassifier(max_depth=8).fit(_numbers(X), y),
    "TreeClassifierCV": lambda X, y: es.TreeClassifierCV().fit(X, y),
    "OptimalTree(3, 2 s)": lambda X, y: es.OptimalTreeClassifier(3, _LIMIT_SECONDS).fit(X, y),
    "Intervals(10)": lambda X, y: es.IntervalClassifier(10).fit(X[["x0"]], y == "c0"),
    "OptimalLinear(2 s)": lambda X, y: es.OptimalLinearClassifier(_LIMIT_SECONDS).fit(X, y == "c0"),
    "select": lambda X, y: es.select(None, X, y),
    "peer: boosting, 5 folds": lambda X, y: cross_val_score(
        HistGradientBoostingClassifier(), _numbers(X), y
    ),
    "bayes_floor": es.bayes_floor,
    "decompose(tree)": lambda X, y: es.decompose(es.TreeClassifier(3), X, y),
}


def run(bench: Bench) -> None:
    show_header("shape", *CALLS)
    for shape in filter(bench.wants, SHAPES):
        with new_desk() as desk:
            runs = [desk.python("-m", __name__, shape, call) for call in CALLS]
        show(shape, *(f"{float(r.output):.3g} s, {r.peak_bytes / 1e9:.2f} GB" for r in runs))


def _seconds(call: Callable[[Any, Any], object], shape: Shape) -> float:
    table = shape.table().to_pandas()
    labels = table.pop("y")
    start = time.perf_counter()
    call(table, labels)
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _seconds(CALLS[sys.argv[2]], Shape(40, 5))  # start-up has a case of its own
    print(_seconds(CALLS[sys.argv[2]], SHAPES[sys.argv[1]]))
