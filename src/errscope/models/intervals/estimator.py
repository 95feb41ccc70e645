"""The best union of intervals as a scikit-learn estimator."""

from numbers import Integral

import numpy as np

from errscope.arrays import Floats
from errscope.errors import InputError
from errscope.models.estimator import TwoClassEstimator, as_count
from errscope.models.family import Problem
from errscope.models.intervals.model import IntervalModel
from errscope.models.intervals.search import best_paths, number_columns


class IntervalClassifier(TwoClassEstimator):
    """The union of at most `max_intervals` intervals with the fewest training errors, exactly.

    The second of the two classes is inside. Of several number columns the best is used, and missing
    cells get a class of their own. Among equally good unions the one with fewest intervals wins.

    After fitting, `intervals_` lists each `(low, high)` with `low < x ≤ high` on column `feature_`.
    `errors_by_count_[k]` is the fewest errors of k intervals on it, for each k that gains.
    `train_errors_`, `lower_bound_` and `is_optimal_` are as for the other exact minimizers.
    """

    def __init__(self, max_intervals: int | None = None) -> None:
        self.max_intervals = max_intervals

    def _fit(self, problem: Problem, weights: Floats | None) -> IntervalModel:
        data = problem.data
        limit = len(data) if self.max_intervals is None else self.max_intervals
        if not isinstance(limit, Integral) or int(limit) < 0:
            raise InputError(f"max_intervals is {limit!r}; give a whole number from 0 up, or None.")
        if not number_columns(data):
            raise InputError("Intervals need a number column and X has none; try TreeClassifier.")
        [path] = best_paths(problem, np.arange(len(data)), [min(limit, len(data))], (1,), weights)
        model = path.model(limit)
        self.feature_, self.intervals_ = path.feature, model.intervals(inside=1)
        costs = path.costs[: limit + 1]
        self.errors_by_count_ = costs.astype(np.int64) if (costs % 1 == 0).all() else costs
        self.train_errors_ = self.lower_bound_ = as_count(path.cost(limit))
        self.is_optimal_ = True
        return model
