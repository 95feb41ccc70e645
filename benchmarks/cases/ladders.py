"""Choosing k, the rounds and the penalty, beside GridSearchCV over the same candidates.

Both sides use the same five folds and every core, and refit the winner. Ours also scores two
baselines and corrects the winner's error.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import errscope as es
from benchmarks.harness import Bench, show, show_header, show_ratios, timed
from errscope.models.boosting import BoostingFamily
from errscope.models.family import Family, Problem
from errscope.models.linear import LinearFamily
from errscope.models.neighbors import NeighborsFamily
from errscope.selection.problems import loss_for
from errscope.selection.splits import make_folds
from errscope.tables.encoder import prepare

_TABLES = ("raisin", "segment", "rice", "wilt", "magic")


def _neighbors(problem: Problem) -> tuple[Any, str]:
    return Pipeline(
        [("scale", MinMaxScaler()), ("model", KNeighborsClassifier())]
    ), "model__n_neighbors"


def _boosting(problem: Problem) -> tuple[Any, str]:
    return LGBMClassifier(n_jobs=1, **BoostingFamily().settings(problem)), "n_estimators"


def _linear(problem: Problem) -> tuple[Any, str]:
    model = LogisticRegression(max_iter=1000)
    return Pipeline([("scale", StandardScaler()), ("model", model)]), "model__C"


def _compare(bench: Bench, family: Family, peer: Callable[[Problem], tuple[Any, str]]) -> None:
    show_header(family.name, "our best", "their best", "ours (s)", "GridSearchCV (s)", "ratio")
    ratios = []
    for name, X, y in bench.tree_tables():
        if name not in _TABLES:
            continue
        data = prepare(X, y)[1]
        problem, folds = Problem(data, loss_for(data)), make_folds(data, 5)
        estimator, parameter = peer(problem)
        values = [value for rung in family.rungs(problem) for value in rung.params.values()]
        search = GridSearchCV(estimator, {parameter: values}, cv=folds, n_jobs=-1)
        choose = partial(es.select, family, X, y, cv=folds)
        if not ratios:  # imports, compilation and the peer's worker processes
            choose(), GridSearchCV(estimator, {parameter: values[:1]}, n_jobs=-1).fit(X, y)
        ours, chosen = timed(choose)
        theirs, _ = timed(partial(search.fit, X, y))
        errors = np.array([candidate.error for candidate in chosen.candidates])
        gap = np.abs(errors - 1 + search.cv_results_["mean_test_score"]).mean()
        # Bins, ties and stopping rules differ, so the two agree to a standard error, not exactly.
        bench.check(
            gap < 0.5 / len(y) ** 0.5, f"{family.name} on {name}: errors differ by {gap:.3f}"
        )
        ratios.append(theirs / ours)
        show(name, chosen.best_score, 1 - float(search.best_score_), ours, theirs, ratios[-1])
    if ratios:
        show_ratios(f"{family.name}: faster than GridSearchCV", ratios)


def run(bench: Bench) -> None:
    with warnings.catch_warnings(action="ignore"):
        _compare(bench, NeighborsFamily(), _neighbors)
        _compare(bench, BoostingFamily(), _boosting)
        _compare(bench, LinearFamily(), _linear)
