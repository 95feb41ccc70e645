"""The one abstraction that selection and diagnosis speak to: a ladder of hypothesis classes."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast, get_args

import numpy as np

from errscope.arrays import Array, Floats, Ints
from errscope.losses import Loss, LossKind
from errscope.tables.dataset import Dataset, Inputs

Derived = TypeVar("Derived")


class Problem:
    """Development rows, a loss and a seed: all that a task may know. It never holds test rows."""

    def __init__(self, data: Dataset, loss: Loss, seed: int = 0) -> None:
        self.data, self.loss, self.seed = data, loss, seed
        self._derived: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def derived(self, build: Callable[["Problem"], Derived]) -> Derived:
        """`build(self)`, computed once for all folds. Only for steps that learn nothing: a sort."""
        with self._locks.setdefault(build, threading.Lock()):
            if build not in self._derived:
                self._derived[build] = build(self)
        return cast(Derived, self._derived[build])

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.data, self.loss, self.seed)


class Fold(NamedTuple):
    """Ascending row numbers. Together they need not cover all rows."""

    train: Ints
    held_out: Ints


@dataclass(frozen=True)
class Rung:
    """One class on a ladder. `label` reads in a sentence: "tree of depth 3"."""

    label: str
    params: dict[str, Any]


class Scores(NamedTuple):
    """What some rungs, each trained on a fold's training rows, say about its held-out rows."""

    predictions: Ints  # rungs × held-out rows: the class that the loss prefers
    training_errors: Floats  # mean loss of each rung on the training rows; NaN if not measured
    probabilities: Floats | None = None  # float32: `probability_rungs` × held-out rows × classes
    lower_bounds: Floats | None = None  # proved: no member of the rung's class trains below this
    failures: Array | None = None  # text for each rung: why it could not be fitted, or empty


def failure_reason(failure: Exception) -> str:
    """Why a candidate has no score, as a clause."""
    first_line = str(failure).strip().partition("\n")[0]
    return f"it failed to fit ({type(failure).__name__}: {first_line})"


class SavedModel(NamedTuple):
    """A model as data alone: JSON values, and arrays that hold no objects."""

    fields: dict[str, Any]
    arrays: dict[str, Array]

    def array(self, name: str, dtype: type[np.generic], *shape: int | None) -> Array:
        """The array of this name, checked to be finite and so shaped. None is any length."""
        array = self.arrays.get(name)
        if (
            array is None
            or array.dtype != dtype
            or array.ndim != len(shape)
            or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
            or not np.isfinite(array).all()
        ):
            raise ValueError(f"its array {name!r} is missing or malformed")
        return np.ascontiguousarray(array)


class Model(ABC):
    """A fitted member of a class. It speaks in encoded rows and class codes."""

    kind: ClassVar[str]  # its name in saved files

    @abstractmethod
    def predict(self, inputs: Inputs) -> Ints:
        """The class that the loss it was fitted under prefers."""

    @abstractmethod
    def predict_proba(self, inputs: Inputs) -> Floats: ...

    @abstractmethod
    def save(self) -> SavedModel: ...

    @classmethod
    @abstractmethod
    def load(cls, saved: SavedModel) -> Self:
        """Raises ValueError unless the data is a whole, valid model: kernels trust it."""


@dataclass(frozen=True, eq=False)
class ProbabilityModel(Model):
    """A model that estimates class probabilities, and lets the loss decide from them."""

    loss: Loss

    def predict(self, inputs: Inputs) -> Ints:
        return self.loss.decide(self.predict_proba(inputs))

    def _saved(self, fields: dict[str, Any], arrays: dict[str, Array]) -> SavedModel:
        return SavedModel({"loss": self.loss.kind, **fields}, {"costs": self.loss.costs, **arrays})

    @staticmethod
    def _loaded_loss(saved: SavedModel) -> Loss:
        costs = saved.array("costs", np.float64, None, None)
        if saved.fields.get("loss") not in get_args(LossKind) or len(costs) != len(costs.T):
            raise ValueError("its loss is malformed")
        return Loss(saved.fields["loss"], costs)


@dataclass(frozen=True)
class Bounded:
    """A model whose true error is proved to be at most `bound`, from its training rows alone."""

    rung: Rung
    model: Model = field(repr=False)
    training_error: float
    bound: float


class Family(ABC):
    """An ordered ladder of classes, simplest first. Subclasses are frozen dataclasses of settings.

    Every learned step happens inside `score` or `fit`, on the training rows that it is given.
    Outcomes depend on the problem's seed, never on the clock or the number of threads.
    """

    name: ClassVar[str]
    reads_original: ClassVar[bool] = False  # the user's own frame, not only the encoded values

    @property
    def title(self) -> str:
        """What results call the family."""
        return self.name

    @abstractmethod
    def rungs(self, problem: Problem) -> Sequence[Rung]: ...

    @abstractmethod
    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        """Score these rungs, which are in ladder order, sharing the work between them."""

    @abstractmethod
    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model: ...

    @abstractmethod
    def seconds(self, problem: Problem, training_rows: int) -> float:
        """Roughly what one `score` of the whole ladder costs on one core, from the shape alone."""

    def fit_each(self, problem: Problem, rungs: Sequence[Rung], rows: Ints) -> Sequence[Model]:
        """A family whose rungs share work can do better than this."""
        return [self.fit(problem, rung, rows) for rung in rungs]

    def obstacle(self, problem: Problem) -> str | None:
        """Why the family cannot work on this problem at all, as a clause."""
        return None

    def complexity(self, rung: Rung) -> tuple[Any, ...]:
        """Breaks ties between families of one name, simplest first. Ladder order does the rest."""
        return ()

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        """The few of `rungs` whose probabilities `score` returns, for stacking.

        Given only some of those few, it keeps them all.
        """
        return ()

    def leave_one_out(self, problem: Problem, rungs: Sequence[Rung]) -> Scores | None:
        """What refitting without each row in turn would give, if there is a faster way to it."""
        return None

    def bounded(self, problem: Problem, delta: float) -> Sequence[Bounded] | None:
        """A model of each class, with bounds that all hold together with probability 1 − delta."""
        return None

    def log_size(self, problem: Problem, rung: Rung) -> float | None:
        """ln |H|, if the class is finite, fixed before the rows, and searched in full by `fit`."""
        return None
