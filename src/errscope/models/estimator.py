"""What our scikit-learn estimators share: checking and encoding input, weights, and threads."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d

from errscope.arrays import Array, Floats
from errscope.errors import InputError
from errscope.execution.threads import limit_threads
from errscope.losses import Loss
from errscope.models.family import Model, Problem
from errscope.tables.dataset import Dataset, Inputs
from errscope.tables.encoder import prepare


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass writes `_fit`, and an `__init__` that may store `class_weight` and `n_jobs`."""

    model_: Model

    def _fit(self, problem: Problem, weights: Floats | None) -> Model:
        """Class weights arrive as the problem's loss. `weights`, if any, are all positive."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on an array or a frame. Categories and missing values need no preparation."""
        problem, weights = self._begin_fit(X, y, sample_weight)
        if weights is not None and not weights.all():
            rows = np.flatnonzero(weights)
            problem, weights = Problem(problem.data.take(rows), problem.loss), weights[rows]
        with limit_threads(getattr(self, "n_jobs", None)):
            self.model_ = self._fit(problem, weights)
        return self

    def predict(self, X: Any) -> Array:
        """The class of each row, as the labels were given."""
        inputs = self._encode(X)
        with limit_threads(getattr(self, "n_jobs", None)):
            return self.classes_.take(self.model_.predict(inputs))

    def predict_proba(self, X: Any) -> Floats:
        """Rows × `classes_`. As in scikit-learn, class weights count in these probabilities."""
        inputs = self._encode(X)
        with limit_threads(getattr(self, "n_jobs", None)):
            probabilities = self.model_.predict_proba(inputs)
        if self.loss_.kind != "zero-one":
            weighted = probabilities * self.loss_.class_weights
            weighted[~weighted.any(axis=1)] = 1
            probabilities = weighted / weighted.sum(axis=1, keepdims=True)
        return probabilities

    def _begin_fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> tuple[Problem, Floats | None]:
        """Check and encode the arguments of `fit`, and remember the columns and classes."""
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        encoder, data = prepare(X, y, groups)
        weights = _checked_weights(sample_weight, len(data))
        loss = _loss(getattr(self, "class_weight", None), data, weights)
        for stale in ("model_", "feature_names_in_"):
            if hasattr(self, stale):
                delattr(self, stale)
        self.encoder_, self.features_, self.loss_ = encoder, encoder.features, loss
        self.classes_, self.n_features_in_ = data.classes, len(encoder.features)
        if encoder.by_name:
            self.feature_names_in_ = np.array(encoder.names, object)
        return Problem(data, loss), weights

    def _encode(self, X: Any) -> Inputs:
        self._check_fitted()
        return self.encoder_.encode(X, type(self).__name__)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class TwoClassEstimator(Estimator):
    """One whose class of models cannot tell more than two classes apart."""

    def _begin_fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> tuple[Problem, Floats | None]:
        problem, weights = super()._begin_fit(X, y, sample_weight, groups)
        if (count := len(self.classes_)) != 2:
            # scikit-learn's checks look for the first sentence.
            raise InputError(
                f"Only binary classification is supported. y has {count} "
                f"class{'es' * (count > 1)}; give two, or use OptimalTreeClassifier."
            )
        return problem, weights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def as_count(loss: float) -> float:
    """An int, unless weights made the total loss fractional."""
    return round(loss) if abs(loss - round(loss)) <= 1e-9 * loss else loss


def _checked_weights(sample_weight: Any, row_count: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (row_count,)):
        raise InputError(
            f"sample_weight has shape {weights.shape}; give one weight for each of the "
            f"{row_count:,} rows."
        )
    weights = np.full(row_count, weights)
    if not (np.isfinite(weights.sum()) and (weights >= 0).all()):
        raise InputError("sample_weight holds a negative, infinite or missing value; correct it.")
    if not weights.any():
        raise InputError("Every sample weight is zero; give at least one row a positive weight.")
    return weights


def _loss(class_weight: Any, data: Dataset, weights: Floats | None) -> Loss:
    class_count = len(data.classes)
    if class_weight is None:
        return Loss.zero_one(class_count)
    if isinstance(class_weight, str) and class_weight == "balanced":
        sizes = np.bincount(data.labels, weights, class_count)
        by_class = sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)
        return Loss("balanced", by_class[:, None] * (1 - np.eye(class_count)))
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f"class_weight is {class_weight!r}; give None, 'balanced' or a dict of class: weight."
        )
    classes = data.classes.tolist()
    # A fold may lack a class that has a weight. Only beside an unweighted class is that a slip.
    unknown = [label for label in class_weight if label not in classes]
    if unknown and any(label not in class_weight for label in classes):
        raise InputError(
            f"class_weight names {unknown[0]!r}, which is not in y; use the classes {classes[:8]}."
        )
    by_class = np.array([class_weight.get(label, 1) for label in classes], np.float64)
    if not (np.isfinite(by_class).all() and (by_class >= 0).all() and by_class.any()):
        raise InputError("class_weight must be finite, not negative and not all zero; correct it.")
    return Loss("costs", by_class[:, None] * (1 - np.eye(class_count)))
