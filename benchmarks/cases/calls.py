"""Each public call on fresh shapes, beside its nearest peer: seconds, and peak memory."""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from scipy.stats import binomtest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import errscope as es
from benchmarks.harness import Bench
from benchmarks.processes import Finished, new_desk
from benchmarks.shapes import SHAPES, Shape, show_by_shape

_LIMIT_SECONDS = 2


def _codes(X: Any) -> Any:
    """scikit-learn's trees take no categories."""
    return X.assign(**{c: X[c].factorize()[0] for c in X.select_dtypes(exclude="number")})


def _first_or_not(y: Any) -> Any:
    return y == y.iloc[0]


def _peer_boosting(X: Any, y: Any) -> None:
    """As many folds as `select` takes at this size, and the refit, with no choice of rounds."""
    cross_val_score(HistGradientBoostingClassifier(), X, y, cv=5 if len(y) < 100_000 else 3)
    HistGradientBoostingClassifier().fit(X, y)


def _fitted(estimator: Any, X: Any, y: Any) -> Any:
    """Predicting is timed apart from fitting, for which a few rows will do."""
    return estimator.fit(X[:2000], y[:2000])


def _rules(X: Any) -> list[Callable[[Any], Any]]:
    return [partial(lambda cut, rows: rows["x0"] > cut, cut / 25) for cut in range(-50, 50)]


def _oracle(X: Any, y: Any) -> Callable[[], object]:
    stages = {"clean": lambda rows: rows.round(), "tree": _fitted(es.TreeClassifier(8), X, y)}
    return partial(es.oracle_experiment, stages, X, y, {"clean": X})


# Each takes X and y, and gives the call to time.
CALLS: dict[str, Callable[[Any, Any], Callable[[], object]]] = {
    "read_table": lambda X, y: partial(es.read_table, X.assign(y=y), "y"),
    "Study": lambda X, y: partial(es.Study, X.assign(y=y), "y"),
    "TreeClassifier(8).fit": lambda X, y: partial(es.TreeClassifier(8).fit, X, y),
    "peer: DecisionTreeClassifier": lambda X, y: partial(
        DecisionTreeClassifier(max_depth=8).fit, _codes(X), y
    ),
    "its predict": lambda X, y: partial(_fitted(es.TreeClassifier(8), X, y).predict, X),
    "peer: its predict": lambda X, y: partial(
        _fitted(DecisionTreeClassifier(max_depth=8), _codes(X), y).predict, _codes(X)
    ),
    "TreeClassifierCV": lambda X, y: partial(es.TreeClassifierCV().fit, X, y),
    "OptimalTreeClassifier, 2 s": lambda X, y: partial(
        es.OptimalTreeClassifier(3, _LIMIT_SECONDS).fit, X, y
    ),
    "OptimalLinearClassifier, 2 s": lambda X, y: partial(
        es.OptimalLinearClassifier(_LIMIT_SECONDS).fit, X, _first_or_not(y)
    ),
    "IntervalClassifier(10)": lambda X, y: partial(
        es.IntervalClassifier(10).fit, X[["x0"]], _first_or_not(y)
    ),
    "FiniteClassifier of 100": lambda X, y: partial(
        es.FiniteClassifier(_rules(X)).fit, X, _first_or_not(y)
    ),
    "select": lambda X, y: partial(es.select, None, X, y),
    "peer: one boosted model": lambda X, y: partial(_peer_boosting, _codes(X), y),
    "bayes_floor": lambda X, y: partial(es.bayes_floor, X, y),
    "decompose(tree)": lambda X, y: partial(es.decompose, es.TreeClassifier(3), X, y),
    "column_experiment(tree)": lambda X, y: partial(
        es.column_experiment, "tree", X, y, {"first": ["x0"], "pair": ["x1", "x2"]}
    ),
    "oracle_experiment": _oracle,
    "prove_predictions": lambda X, y: partial(es.prove_predictions, y, y.shift().bfill(), 0.5),
    "peer: binomtest": lambda X, y: partial(
        lambda guesses: binomtest(int((y != guesses).sum()), len(y), 0.5, "less").proportion_ci(),
        y.shift().bfill(),
    ),
}


def run(bench: Bench) -> None:
    show_by_shape(bench, CALLS, lambda shape: [_measure(shape, call) for call in CALLS])


def _measure(shape: str, call: str) -> Finished:
    with new_desk() as desk:
        process = desk.python("-m", __name__, shape, call)
    return Finished(float(process.output), process.peak_bytes, "")


def _seconds(name: str, shape: Shape) -> float:
    table = shape.table().to_pandas()
    labels = table.pop("y")
    call = CALLS[name](table, labels)
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _seconds(sys.argv[2], Shape(40, 5))  # start-up has a case of its own
    print(_seconds(sys.argv[2], SHAPES[sys.argv[1]]))
