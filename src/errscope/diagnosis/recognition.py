"""Recognizes trees and linear models among users' estimators, so that our minimizers serve them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import linear_model, preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from errscope.arrays import Ints
from errscope.diagnosis.classes import HypothesisClass, fewer_neighbors, linear_rules, trees
from errscope.models.family import Family, Fold, Model, Problem, Rung, Scores
from errscope.models.finite import FiniteClassifier
from errscope.models.intervals.estimator import IntervalClassifier
from errscope.models.intervals.family import IntervalFamily, interval_rung
from errscope.models.optimal_linear.estimator import OptimalLinearClassifier
from errscope.models.optimal_tree.classifier import OptimalTreeClassifier
from errscope.models.tree.classifier import TreeClassifier
from errscope.models.user import UserFamily
from errscope.tables.encoder import Encoder

_LINEAR = (
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    LinearDiscriminantAnalysis,
    LinearSVC,
    OptimalLinearClassifier,
)
_SCALERS = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
# With any other value these forbid some trees of the depth.
_NO_RESTRAINT: dict[str, Any] = {
    "max_leaf_nodes": None,
    "min_samples_split": 2,
    "min_samples_leaf": 1,
    "min_weight_fraction_leaf": 0,
    "min_impurity_decrease": 0,
    "ccp_alpha": 0,
    "monotonic_cst": None,
}
_MOST_CELLS = 100_000_000


def class_of_estimator(
    problem: Problem, family: Family, rung: Rung, seconds: float
) -> HypothesisClass:
    assert isinstance(family, UserFamily)
    estimator = family.estimator_at(rung)
    steps, last = _split(estimator)
    if type(last) is KNeighborsClassifier:
        return HypothesisClass(rung.label, narrowed=partial(_narrowed, estimator, family.prepared))
    known = _class_of_last_step(problem, last, seconds) or HypothesisClass(rung.label)
    if all(map(_only_rescales, steps)):
        return known
    minimizer = known.minimizer and (
        AfterSteps(family, rung, known.minimizer[0]),
        known.minimizer[1],
    )
    if all(map(_learns_no_columns, steps)):
        label = f"{known.label} on the pipeline's columns" if minimizer else rung.label
        return HypothesisClass(label, minimizer=minimizer, is_minimizer=known.is_minimizer)
    reason = "earlier steps of the pipeline learn from the rows, so the class is not fixed"
    return HypothesisClass(
        rung.label, minimizer=minimizer, unprovable=reason, is_minimizer=known.is_minimizer
    )


def _narrowed(estimator: Any, prepared: bool, factor: float) -> tuple[Family, Rung]:
    copy = clone(estimator)
    last = _split(copy)[1]
    last.set_params(n_neighbors=fewer_neighbors(last.n_neighbors, factor))
    family = UserFamily.of(copy, prepared=prepared)
    return family, family.points[0]


def _split(estimator: Any) -> tuple[list[Any], Any]:
    if not isinstance(estimator, Pipeline):
        return [], estimator
    *steps, last = (step for _, step in estimator.steps)
    inner_steps, last = _split(last)
    return steps + inner_steps, last


def _class_of_last_step(problem: Problem, last: Any, seconds: float) -> HypothesisClass | None:
    """By exact type: a subclass may predict anything."""
    kind, settings = type(last), last.get_params()
    if kind in (TreeClassifier, OptimalTreeClassifier):
        known = trees(problem, last.max_depth, seconds)
        limits = [settings.get(name) for name in ("time_limit", "work_limit", "class_weight")]
        is_exact = kind is OptimalTreeClassifier and not any(limits)
        return replace(known, is_minimizer=known.is_minimizer or is_exact)
    if kind in (DecisionTreeClassifier, ExtraTreeClassifier):
        is_free = all(np.array_equal(settings[name], free) for name, free in _NO_RESTRAINT.items())
        return trees(problem, last.max_depth, seconds) if is_free else None
    if kind in _LINEAR or (kind is SVC and last.kernel == "linear"):
        return linear_rules(problem) if settings.get("fit_intercept", True) else None
    if kind is FiniteClassifier:
        return HypothesisClass("member of the listed class", is_minimizer=True)
    if kind is IntervalClassifier:
        if last.max_intervals is None:
            anything = len(problem.data.inputs.features) == 1
            return HypothesisClass("union of intervals", is_minimizer=True, fits_anything=anything)
        rung = interval_rung(last.max_intervals)
        minimizer = IntervalFamily(last.max_intervals, insides=(1,)), rung
        return HypothesisClass(rung.label, minimizer=minimizer, is_minimizer=True)
    return None


def _only_rescales(step: Any) -> bool:
    return step in (None, "passthrough") or (
        type(step) in _SCALERS and not getattr(step, "clip", 0)
    )


def _learns_no_columns(step: Any) -> bool:
    """Whether the rules that can follow this step are the same whichever rows it is fitted on."""
    if type(step) is Pipeline:
        return all(_learns_no_columns(inner) for _, inner in step.steps)
    if type(step) is ColumnTransformer:
        parts = [step.remainder, *(transformer for _, transformer, _ in step.transformers)]
        return all(part == "drop" or _learns_no_columns(part) for part in parts)
    if type(step) is preprocessing.OneHotEncoder:
        merges_levels = step.min_frequency or step.max_categories
        return not merges_levels and step.drop is None
    return _only_rescales(step)


@dataclass(frozen=True, eq=False)
class AfterSteps(Family):
    """One of our families in the place of a pipeline's last step. It is only ever scored."""

    name: ClassVar[str] = "after-steps"

    pipeline: UserFamily
    point: Rung
    inner: Family

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return self.inner.rungs(problem)

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        fitted: Any = self.pipeline.fit(problem, self.point, fold.train)
        rows = np.concatenate(fold)
        data = problem.data.take(rows)
        columns: Any = data.inputs.values if data.inputs.original is None else data.inputs.original
        for step in _split(fitted.estimator)[0]:
            columns = columns if step in (None, "passthrough") else step.transform(columns)
        if sparse.issparse(columns):
            if np.prod(columns.shape) > _MOST_CELLS:
                raise MemoryError("the pipeline makes too many columns to search")
            columns = columns.toarray()
        inner = Problem(replace(data, inputs=Encoder.learn(columns)[1]), problem.loss, problem.seed)
        train, held_out = np.split(np.arange(len(rows)), [len(fold.train)])
        return self.inner.score(inner, Fold(train, held_out), rungs)

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model:
        raise TypeError("Put the matching estimator at the end of the pipeline to fit it.")

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return sum(part.seconds(problem, training_rows) for part in (self.pipeline, self.inner))
