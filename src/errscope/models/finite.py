"""The member of a listed class with the fewest training errors, and what its size guarantees."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from errscope.arrays import Array
from errscope.bounds import erm_excess, error_lower_bound, finite_class_gap, occam_bound
from errscope.errors import InputError
from errscope.tables.labels import encode_labels


class FiniteClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Picks the first of `hypotheses` with the fewest training errors.

    They are functions from `X` to labels or fitted estimators, in a list or by name, and must have
    been written down without these rows. After fitting, `best_` is the winner's position or name
    and `errors_` holds every count. Each of these holds with `confidence`, for independent rows:

    - `error_bound_`: the winner's true error is at most this.
    - `gap_`: no member's true error exceeds its training error by more than this.
    - `excess_`: the winner's true error exceeds the best member's by at most this.
    - `class_limit_`: no member's true error is below this.
    """

    def __init__(
        self, hypotheses: Sequence[Any] | Mapping[str, Any], confidence: float = 0.95
    ) -> None:
        self.hypotheses = hypotheses
        self.confidence = confidence

    def fit(self, X: Any, y: Any) -> Self:
        listed = self.hypotheses
        members: dict[Any, Any] = dict(listed if isinstance(listed, Mapping) else enumerate(listed))
        if not members:
            raise InputError("The class is empty; list at least one function or fitted estimator.")
        self.classes_, codes = encode_labels(y)
        labels, rows, log_size = self.classes_[codes], len(codes), math.log(len(members))
        self.errors_ = {
            name: _count_errors(name, _apply(member, X), labels) for name, member in members.items()
        }
        self.best_ = min(self.errors_, key=self.errors_.__getitem__)
        self.hypothesis_, errors = members[self.best_], self.errors_[self.best_]
        self.train_errors_, self.lower_bound_, self.is_optimal_ = errors, errors, True
        self.error_bound_ = float(occam_bound(errors, rows, log_size, self.confidence))
        self.gap_ = finite_class_gap(log_size, rows, self.confidence)
        self.excess_ = erm_excess(log_size, rows, self.confidence)
        self.class_limit_ = error_lower_bound(errors, rows, self.confidence)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return _apply(self.hypothesis_, X)

    def __sklearn_clone__(self) -> Self:
        # The usual clone would unfit the members.
        return type(self)(self.hypotheses, self.confidence)


def _apply(member: Any, X: Any) -> Array:
    predict = getattr(member, "predict", member)
    if not callable(predict):
        raise InputError(f"{member!r} cannot predict; list functions of X or fitted estimators.")
    return np.ravel(predict(X))


def _count_errors(name: object, predictions: Array, labels: Array) -> int:
    if len(predictions) != len(labels):
        raise InputError(
            f"Hypothesis {name!r} gave {len(predictions):,} labels for {len(labels):,} rows; make "
            "it take all of X and return one label for each row."
        )
    return int(np.count_nonzero(predictions != labels))
