"""The user's own scikit-learn estimator or pipeline, alone or with a grid, as a family."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import has_fit_parameter

from errscope.arrays import Array, Floats, Ints, spread_over
from errscope.errors import InputError
from errscope.execution.threads import check_stopped
from errscope.models.estimator import Estimator
from errscope.models.family import (
    Family,
    Fold,
    Model,
    ProbabilityModel,
    Problem,
    Rung,
    SavedModel,
    Scores,
    failure_reason,
)
from errscope.models.finite import FiniteClassifier
from errscope.models.preparation import Preparation
from errscope.tables.dataset import Inputs

# Well-known parameters: 1 where a larger value makes a richer model, -1 where a simpler one.
_RICHNESS = {
    **dict.fromkeys(("max_depth", "max_leaf_nodes", "num_leaves", "max_intervals", "degree"), 1),
    **dict.fromkeys(("n_estimators", "n_components", "k", "C", "gamma"), 1),
    **dict.fromkeys(("n_neighbors", "alpha", "ccp_alpha", "l2_regularization"), -1),
    **dict.fromkeys(("min_samples_leaf", "min_samples_split", "min_impurity_decrease"), -1),
}
_TRAINING_ERROR_ROWS = 2000


@dataclass(frozen=True, eq=False)
class UserModel(ProbabilityModel):
    """`decides` says that the estimator's own `predict` already follows the loss."""

    kind: ClassVar[str] = "user"

    estimator: Any
    classes: Array
    decides: bool
    preparation: Preparation | None

    def predict(self, inputs: Inputs) -> Ints:
        if not self.decides:
            return super().predict(inputs)
        return self._codes(self.estimator.predict(_table(inputs, self.preparation)))

    def predict_proba(self, inputs: Inputs) -> Floats:
        if not hasattr(self.estimator, "predict_proba"):
            return np.eye(len(self.classes))[self.predict(inputs)]
        probabilities = np.zeros((len(inputs), len(self.classes)))
        estimated = self.estimator.predict_proba(_table(inputs, self.preparation))
        probabilities[:, self._codes(self.estimator.classes_)] = estimated
        return probabilities

    def save(self) -> SavedModel:
        import skops.io

        try:
            archive = skops.io.dumps({"estimator": self.estimator, "classes": self.classes})
            untrusted = skops.io.get_untrusted_types(data=archive)
            skops.io.loads(archive, trusted=untrusted)  # these very objects are in memory already
        except Exception as failure:  # a lambda, a local class, a handle: skops has no one error
            raise InputError(
                f"This {_title(self.estimator)} cannot be saved without its code "
                f"({type(failure).__name__}); define its parts at the top of an importable module."
            ) from failure
        arrays = self.preparation.save() if self.preparation else {}
        fields = {"decides": self.decides, "prepared": bool(arrays), "untrusted": untrusted}
        return self._saved(fields, {"archive": np.frombuffer(archive, np.uint8), **arrays})

    @classmethod
    def load(cls, saved: SavedModel, trusted: Sequence[str] = ()) -> Self:
        import skops.io

        archive = saved.array("archive", np.uint8, None).tobytes()
        if unknown := sorted({*skops.io.get_untrusted_types(data=archive)} - {*trusted}):
            raise InputError(
                f"The saved model holds {', '.join(unknown)}, which could run code when loaded; "
                "if you know where the file came from, name these types as trusted."
            )
        stored = skops.io.loads(archive, trusted=list(trusted))
        preparation = Preparation.load(saved) if saved.fields["prepared"] else None
        loss, decides = cls._loaded_loss(saved), bool(saved.fields["decides"])
        return cls(loss, stored["estimator"], stored["classes"], decides, preparation)

    def _codes(self, labels: Any) -> Ints:
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}
        try:
            return np.array([code_of[label] for label in np.ravel(labels).tolist()], np.int32)
        except KeyError as unknown:
            raise InputError(
                f"The estimator predicted {unknown}, which is not a class; give a classifier."
            ) from None


@dataclass(frozen=True)
class _GridPoint(Rung):
    """`params` are plain values for results; `settings` are what the estimator is given."""

    settings: dict[str, Any] = field(compare=False)


@dataclass(frozen=True, eq=False)
class UserFamily(Family):
    """The estimator gets the user's own rows, or with `prepared` our numeric matrix of them."""

    name: ClassVar[str] = "user"
    reads_original: ClassVar[bool] = True

    estimator: Any
    points: tuple[_GridPoint, ...] = field(repr=False)
    prepared: bool = False

    @classmethod
    def of(cls, estimator: Any, grid: Any = None, prepared: bool = False) -> Self:
        try:
            grid_points = list(ParameterGrid(grid or {}))
            configured = [_configured(estimator, settings) for settings in grid_points]
        except (TypeError, ValueError) as failure:
            reason = str(failure).partition(". ")[0].rstrip(".")
            raise InputError(
                f"{reason}; give a grid that lists values for the estimator's own parameters."
            ) from None
        order = sorted(range(len(configured)), key=lambda at: _richness(configured[at]))
        points = (_grid_point(configured[at], grid_points[at]) for at in order)
        return cls(clone(estimator), tuple(points), prepared)

    @property
    def title(self) -> str:
        return _title(self.estimator)

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return self.points

    def complexity(self, rung: Rung) -> tuple[Any, ...]:
        return _richness(self.estimator_at(rung))

    def log_size(self, problem: Problem, rung: Rung) -> float | None:
        estimator = self.estimator_at(rung)
        if isinstance(estimator, FiniteClassifier) and problem.loss.kind == "zero-one":
            return math.log(max(len(estimator.hypotheses), 1))
        return None

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        data, sample = problem.data, spread_over(fold.train, _TRAINING_ERROR_ROWS)
        seen, held_out = data.inputs.take(sample), data.inputs.take(fold.held_out)
        predictions = np.zeros((len(rungs), len(held_out)), np.int32)
        training_errors, failures = np.full(len(rungs), np.nan), [""] * len(rungs)
        for at, rung in enumerate(rungs):
            check_stopped()
            try:
                model = self.fit(problem, rung, fold.train)
                predictions[at] = model.predict(held_out)
                training_errors[at] = problem.loss.mean(data.labels[sample], model.predict(seen))
            except Exception as failure:  # one bad point does not cost the rest of the grid
                failures[at] = failure_reason(failure)
        return Scores(predictions, training_errors, failures=np.array(failures))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model:
        estimator, data, loss = self.estimator_at(rung), problem.data.take(rows), problem.loss
        parameters = estimator.get_params()
        unseeded = [n for n, v in parameters.items() if n.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, problem.seed % 2**32))
        weighs_classes = any(n.endswith("class_weight") and v for n, v in parameters.items())
        # Ours fit the encoded rows directly, which gives a model that is saved as plain arrays.
        is_ours = isinstance(estimator, Estimator) and type(estimator)._fit is not Estimator._fit
        if is_ours and not weighs_classes:
            model: Model = estimator._fit(Problem(data, loss, problem.seed), None)
            return model

        needs_loss = loss.kind != "zero-one" and not weighs_classes
        decides = not (needs_loss and hasattr(estimator, "predict_proba"))
        weights = {}
        if needs_loss and decides and has_fit_parameter(estimator, "sample_weight"):
            weights["sample_weight"] = loss.class_weights[data.labels]
        preparation = Preparation.learn(problem.data, rows, fill=True) if self.prepared else None
        estimator.fit(_table(data.inputs, preparation), data.classes[data.labels], **weights)
        return UserModel(loss, estimator, data.classes, decides, preparation)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return len(self.points) * (0.01 + 2e-6 * training_rows * len(problem.data.inputs.features))

    def estimator_at(self, rung: Rung) -> Any:
        assert isinstance(rung, _GridPoint)
        return _configured(self.estimator, rung.settings)


def _table(inputs: Inputs, preparation: Preparation | None) -> Any:
    if preparation is not None:
        return preparation.apply(inputs.values)
    return inputs.values if inputs.original is None else inputs.original


def _configured(estimator: Any, settings: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(settings, safe=False))


def _title(estimator: Any) -> str:
    """A pipeline goes by its last step."""
    steps = getattr(estimator, "steps", None)
    return f"{_title(steps[-1][1])} pipeline" if steps else type(estimator).__name__


def _richness(estimator: Any) -> tuple[Any, ...]:
    """Sorts simpler settings first. None sets no limit."""
    values = {name.rpartition("__")[2]: value for name, value in estimator.get_params().items()}
    return tuple(
        sign * float(values[name]) if isinstance(values.get(name), Real) else math.inf
        for name, sign in _RICHNESS.items()
    )


def _grid_point(estimator: Any, settings: dict[str, Any]) -> _GridPoint:
    params = {name: _plain(value) for name, value in (_changed(estimator) | settings).items()}
    listed = ", ".join(f"{name}={value}" for name, value in params.items())
    return _GridPoint(f"{_title(estimator)}{f' ({listed})' if listed else ''}", params, settings)


def _changed(estimator: Any) -> dict[str, Any]:
    """The simple parameters that are not at their defaults, in a pipeline's steps too."""
    if steps := getattr(estimator, "steps", None):
        return {
            f"{name}__{parameter}": value
            for name, step in steps
            if hasattr(step, "get_params")
            for parameter, value in _changed(step).items()
        }
    defaults = inspect.signature(type(estimator)).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if (value is None or isinstance(value, str | Real | np.generic))
        and repr(value) != repr(getattr(defaults.get(name), "default", None))
    }


def _plain(value: Any) -> Any:
    """A value that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int):
        return value
    return value if isinstance(value, float) and math.isfinite(value) else repr(value)
