"""A greedy tree whose depth is chosen by cross-validation, at the cost of one tree per fold."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from errscope.arrays import Floats
from errscope.errors import InputError
from errscope.execution.threads import limit_threads
from errscope.models.family import Fold, Problem
from errscope.models.tree.classifier import TreeEstimator
from errscope.models.tree.columns import sorted_columns
from errscope.models.tree.growth import grow
from errscope.models.tree.leave_one_out import leave_one_out
from errscope.models.tree.structure import check_depth
from errscope.models.tree.sweep import held_out_errors
from errscope.selection.dependence import units_of
from errscope.selection.splits import make_folds, unseen_rows
from errscope.tables.dataset import Dataset


class TreeClassifierCV(TreeEstimator):
    """Scores depths 0 to `max_depth` on held-out rows, and refits on all rows at the best.

    `cv` is a number of folds (stratified, and shuffled by `random_state`), "loo" for
    leave-one-out, a scikit-learn splitter, or a list of (train, test) row numbers.

    After `fit`, `errors_[d]` is the pooled held-out error at depth d and `best_depth_` the smallest
    depth with the least. Having been picked, that error is a little too good. `near_ties_` lists
    the other depths within one standard error of it. `unseen_rows_` counts the held-out rows with
    a level that their fold's training rows lacked.
    """

    def __init__(
        self,
        max_depth: int = 20,
        cv: Any = 10,
        *,
        class_weight: Any = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.cv = cv
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with equal `groups` stay on one side of every split."""
        check_depth(self.max_depth)
        problem, weights = self._begin_fit(X, y, sample_weight, groups)
        data = problem.data
        if len(data) < 2:
            raise InputError("Cross-validation cannot hold out a part of 1 sample; add rows.")
        _note_lone_classes(data)
        is_loo = isinstance(self.cv, str) and self.cv == "loo"
        with limit_threads(self.n_jobs):
            problem.derived(sorted_columns)  # now, while every thread is free to help
            if is_loo and weights is None and groups is None:
                self.errors_, scored = _leave_one_out(problem, self.max_depth), len(data)
                self.unseen_rows_ = unseen_rows(data, None)
            else:
                folds = _one_unit_each(data) if is_loo else make_folds(data, self.cv, self._seed())
                folds = folds if weights is None else _without_weightless(folds, weights)
                self.errors_ = held_out_errors(problem, folds, self.max_depth, weights)
                self.unseen_rows_ = unseen_rows(data, folds)
                scored = sum(len(fold.held_out) for fold in folds)
            self._choose_depth(scored)
            rows = None if weights is None else np.flatnonzero(weights)
            self.model_ = grow(problem, rows, self.best_depth_, weights)
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, int):
            return self.random_state
        return int(np.random.default_rng(self.random_state).integers(2**63))

    def _choose_depth(self, scored_rows: int) -> None:
        least = self.errors_.min()
        self.best_depth_ = int(np.argmax(self.errors_ <= least * (1 + 1e-12)))
        variance = least * max(self.loss_.costs.max() - least, 0) / scored_rows
        near = np.flatnonzero(self.errors_ <= least * (1 + 1e-12) + np.sqrt(variance)).tolist()
        self.near_ties_ = tuple(depth for depth in near if depth != self.best_depth_)


def _leave_one_out(problem: Problem, max_depth: int) -> Floats:
    predictions = leave_one_out(problem, grow(problem, max_depth=max_depth), max_depth)
    return np.array([problem.loss.mean(problem.data.labels, row) for row in predictions])


def _one_unit_each(data: Dataset) -> list[Fold]:
    count = int(units_of(data).max()) + 1
    logging.getLogger("errscope").warning(
        f"With sample weights or groups, leave-one-out fits {count:,} trees; cv=10 fits ten."
    )
    return make_folds(data, max(count, 2))


def _without_weightless(folds: Sequence[Fold], weights: Floats) -> list[Fold]:
    kept = [Fold(*(rows[weights[rows] > 0] for rows in fold)) for fold in folds]
    if not (usable := [fold for fold in kept if len(fold.train) and len(fold.held_out)]):
        raise InputError("No split has weight on both sides; give more rows a positive weight.")
    return usable


def _note_lone_classes(data: Dataset) -> None:
    if lone := data.classes[np.bincount(data.labels) == 1].tolist():
        logging.getLogger("errscope").warning(
            f"The error of a class with one row cannot be estimated, since no tree that is scored "
            f"on it has seen the class; add rows of {', '.join(map(repr, lone[:5]))}"
            f"{', …' if len(lone) > 5 else '.'}"
        )
