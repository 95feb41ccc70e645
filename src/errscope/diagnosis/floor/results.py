"""What a floor estimate holds."""

from dataclasses import dataclass
from typing import Literal

from errscope.results import Result


@dataclass(frozen=True)
class Member:
    """One model of the stack: its own held-out error, and its share of the pool."""

    label: str
    error: float
    weight: float


@dataclass(frozen=True)
class Bracket:
    """A textbook range for the floor. It holds in the limit of many rows, not at this size."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class Suspect:
    """A row whose label the models that never saw it find unlikely. `row` counts from zero."""

    row: int
    label: str
    predicted: str
    label_probability: float
    predicted_probability: float


@dataclass(frozen=True)
class Floor(Result):
    """The Bayes error, estimated. Neither end of the range is proved.

    `reached` is the held-out error of the model behind the estimate, and `reached_with_half` what
    it errs with half the training rows. `still_falling` says that the two clearly differ.
    """

    estimate: float
    low: float
    high: float
    method: Literal["stack", "count"]
    rows: int
    loss: str
    baseline: float  # the error of the best constant guess
    reached: float
    reached_with_half: float | None = None
    still_falling: bool = False
    members: tuple[Member, ...] = ()
    brackets: tuple[Bracket, ...] = ()
    suspects: tuple[Suspect, ...] = ()  # the least likely label first
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Floor({self.estimate:.4f}, low={self.low:.4f}, high={self.high:.4f})"
