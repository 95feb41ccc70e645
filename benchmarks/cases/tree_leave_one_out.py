"""Exact leave-one-out over depths 1–20, against one scikit-learn fit for each row."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.cases.tree_fit import synthetic
from benchmarks.harness import Bench, show, show_header, show_ratios, timed
from errscope.arrays import Floats, Ints
from errscope.execution.threads import thread_count
from errscope.losses import Loss
from errscope.models.family import Fold, Problem
from errscope.models.tree.family import TreeFamily
from errscope.selection.tree_cv import TreeClassifierCV
from errscope.tables.encoder import prepare

PEER_FITS, CHECKED_ROWS = 3, 20


def run(bench: Bench) -> None:
    TreeClassifierCV(cv="loo").fit([[0], [1], [2], [3]], [0, 1, 0, 1])  # compile off the clock
    print(
        f"\nThe peer's time is extrapolated from {PEER_FITS} fits of depth 20, as if it shared "
        f"the n fits perfectly among {thread_count()} cores and read all depths off each for free."
    )
    show_header("table", "rows", "ours, s", "peer, s", "ratio")
    ratios = [compare(bench, *table) for table in bench.tree_tables()]
    if ratios:
        show_ratios("Against n fits", ratios)
    if bench.wants("synthetic"):
        X, y = synthetic(100_000, 20)
        seconds, _ = timed(lambda: TreeClassifierCV(20, "loo").fit(X, y))
        print(f"\nSynthetic, 100,000 × 20: {seconds:.1f} s.")


def compare(bench: Bench, name: str, X: Floats, y: Ints) -> float:
    ours, _ = timed(lambda: TreeClassifierCV(20, "loo").fit(X, y))
    others = [np.arange(len(y)) != row for row in range(PEER_FITS)]
    tree = DecisionTreeClassifier(max_depth=20, random_state=0)
    sample, _ = timed(lambda: [tree.fit(X[rows], y[rows]) for rows in others])
    peer = sample / PEER_FITS * len(y) / thread_count()
    bench.check(equals_refits(X, y), f"leave-one-out on {name}")
    show(name, len(y), ours, peer, peer / ours)
    return peer / ours


def equals_refits(X: Floats, y: Ints) -> bool:
    """At every depth, on some rows: half of them wrong at depth 20, as those move the tree most."""
    data = prepare(X, y)[1]
    problem, family = Problem(data, Loss.zero_one(len(data.classes))), TreeFamily(20)
    rungs, rows = family.rungs(problem), np.arange(len(y))
    fast = family.leave_one_out(problem, rungs).predictions
    shuffled = np.random.default_rng(0).permutation(rows)
    wrong = shuffled[fast[-1, shuffled] != data.labels[shuffled]]
    checked = np.r_[shuffled[: CHECKED_ROWS // 2], wrong[: CHECKED_ROWS // 2]]
    folds = (Fold(np.delete(rows, row), rows[[row]]) for row in checked)
    refits = np.hstack([family.score(problem, fold, rungs).predictions for fold in folds])
    return np.array_equal(fast[:, checked], refits)
