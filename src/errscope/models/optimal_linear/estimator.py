"""The linear rule with the fewest training errors as a scikit-learn estimator."""

import math
import time
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from errscope.arrays import Floats, Ints
from errscope.errors import InputError
from errscope.execution.threads import map_threads
from errscope.models.estimator import TwoClassEstimator, as_count
from errscope.models.family import Problem
from errscope.models.optimal_linear.model import HyperplaneModel
from errscope.models.optimal_linear.search import Effort, search
from errscope.models.preparation import IS_MISSING, NUMBER
from errscope.tables.copies import scramble
from errscope.tables.dataset import Dataset, Feature

_UNTIMED = Effort(restarts=4, programs=60)


class OptimalLinearClassifier(TwoClassEstimator):
    """The linear rule for two classes with the fewest training errors that can be found.

    It is exact on one or two columns. Beyond that it searches for `time_limit` seconds or until the
    optimum is proved; None allows a fixed amount of work, with the same outcome on any machine.

    After fitting, `train_errors_` is its count of errors, no linear rule at all makes fewer than
    `lower_bound_`, and `is_optimal_` says whether they meet. `coef_` weighs `terms_`: the numbers
    (a central value where missing), and indicators of missing cells and of levels.
    """

    model_: HyperplaneModel

    def __init__(self, time_limit: float | None = None) -> None:
        self.time_limit = time_limit

    def _fit(self, problem: Problem, weights: Floats | None) -> HyperplaneModel:
        data = problem.data
        effort = self._effort()
        if np.isinf(data.inputs.values).any():
            raise InputError("X holds infinity, which no weight can scale; make it missing (NaN).")
        rows, weights = _distinct_rows(data, weights)
        # On a thread, so that Ctrl-C is heard during a solver's call. BLAS gets no more: its sums
        # would depend on the number of cores, and its threads stall when those are busy.
        with threadpool_limits(1):
            [found] = map_threads(lambda own: search(problem, own, effort, weights), [rows])
        model, loss, least = found
        if (weights % 1 == 0).all():
            least = math.ceil(least - 1e-6)
        self.train_errors_ = as_count(loss)
        self.is_optimal_ = least >= loss * (1 - 1e-9)
        self.lower_bound_ = self.train_errors_ if self.is_optimal_ else as_count(least)
        self.coef_, self.intercept_ = model.rule[None, :-1], model.rule[-1:]
        sources, roles = model.preparation.sources, model.preparation.roles
        self.terms_ = list(map(_term, (data.inputs.features[at] for at in sources), roles))
        return model

    def decision_function(self, X: Any) -> Floats:
        """Above zero for the second class."""
        values = self._encode(X).values
        return self.model_.margins(values)

    @property
    def predict_proba(self) -> Any:
        raise AttributeError("A count of errors yields no probabilities; use decision_function.")

    def _effort(self) -> Effort:
        limit = self.time_limit
        if limit is None:
            return _UNTIMED
        if not isinstance(limit, Real) or not float(limit) > 0:
            raise InputError(f"time_limit is {limit!r}; give seconds above zero, or None.")
        return Effort(restarts=16, programs=math.inf, deadline=time.monotonic() + limit)


def _term(feature: Feature, role: int) -> str:
    if role == NUMBER:
        return feature.name
    if role == IS_MISSING:
        return f"{feature.name} is missing"
    return f"{feature.name} = {(feature.levels or ())[role]}"


def _distinct_rows(data: Dataset, weights: Floats | None) -> tuple[Ints, Floats]:
    """In order of a hash, so that the search does not depend on how the rows were listed."""
    hashes = scramble(data.labels.astype(np.uint64))
    for column in data.inputs.values.T:
        hashes = scramble(hashes ^ column.view(np.uint64))
    _, rows, copy_of = np.unique(hashes, return_index=True, return_inverse=True)
    return rows, np.bincount(copy_of, weights).astype(float)
