"""Depths 1–20 by 10-fold cross-validation, against a grid search and against an expert."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Bench, show, show_header, show_ratios, timed
from errscope.arrays import Floats, Ints
from errscope.execution.threads import thread_count
from errscope.selection.tree_cv import TreeClassifierCV

DEPTHS = range(1, 21)
Splits = list[tuple[Ints, Ints]]


def run(bench: Bench) -> None:
    print("\nAll sides get the same splits and cores. We and the grid search also refit.")
    show_header("table", "ours, s", "grid, s", "ratio", "expert, s", "ratio", "largest gap")
    ratios = []
    for name, X, y in bench.tree_tables():
        splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
        if not ratios:  # compile, and start the peer's worker processes, off the clock
            ours(X, y, splits)
            grid_search(X, y, splits[:1])
        ratios.append(compare(bench, name, X, y, splits))
    if ratios:
        show_ratios("Against GridSearchCV", [ratio for ratio, _ in ratios])
        show_ratios("Against one deepest tree per fold", [ratio for _, ratio in ratios])


def compare(bench: Bench, name: str, X: Floats, y: Ints, splits: Splits) -> tuple[float, float]:
    our_time, errors = timed(lambda: ours(X, y, splits))
    expert_time, expert_errors = timed(lambda: expert(X, y, splits))
    grid_time, grid_errors = timed(lambda: grid_search(X, y, splits))
    gap = float(np.abs(errors - [expert_errors, grid_errors]).max())
    # Ties fall differently: by chance, and by which column is preferred, as reversing shows.
    by_order = np.abs(errors - ours(X[:, ::-1], y, splits))
    allowed = 0.002 + by_order + 2.5 * np.sqrt(errors * (1 - errors) / len(y))
    agree = (np.abs(errors - [expert_errors, grid_errors]) <= allowed).all()
    bench.check(bool(agree), f"the depth sweep on {name}")
    ratios = grid_time / our_time, expert_time / our_time
    show(name, our_time, grid_time, ratios[0], expert_time, ratios[1], f"{gap:.2%}")
    return ratios


def ours(X: Floats, y: Ints, splits: Splits) -> Floats:
    return TreeClassifierCV(DEPTHS[-1], cv=splits).fit(X, y).errors_[1:]


def grid_search(X: Floats, y: Ints, splits: Splits) -> Floats:
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": DEPTHS}
    search = GridSearchCV(tree, grid, cv=splits, n_jobs=thread_count()).fit(X, y)
    return 1 - search.cv_results_["mean_test_score"]


def expert(X: Floats, y: Ints, splits: Splits) -> Floats:
    """One deepest tree for each fold, on threads, with every depth read off its paths."""
    X = X.astype(np.float32)

    def count_errors(train: Ints, test: Ints) -> Ints:
        model = DecisionTreeClassifier(max_depth=DEPTHS[-1], random_state=0).fit(X[train], y[train])
        paths = model.decision_path(X[test])
        places = np.minimum(paths.indptr[:-1] + np.array(DEPTHS)[:, None], paths.indptr[1:] - 1)
        decisions = model.classes_[model.tree_.value[:, 0].argmax(axis=1)]
        return (decisions[paths.indices[places]] != y[test]).sum(axis=1)

    parallel = Parallel(thread_count(), prefer="threads")
    return sum(parallel(delayed(count_errors)(*split) for split in splits)) / len(y)
