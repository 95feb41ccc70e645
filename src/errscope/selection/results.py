"""What a selection found. Errors are mean losses: fractions of rows, unless costs were given."""

from dataclasses import dataclass, field
from typing import Any, Literal

from errscope.losses import LossKind
from errscope.results import Estimate, Result

Method = Literal["cv", "validation", "loo", "srm"]


@dataclass(frozen=True)
class Candidate:
    """One rung of one family. `label` reads in a sentence: "tree of depth 3".

    `error` is what the candidates were ranked by: held-out error, or under structural risk
    minimization the proved `bound`. It is None for a candidate with a `failure`. `tied` says that a
    paired comparison cannot tell the candidate from the winner. Rungs of one ladder share the
    number `ladder`: two ladders may have the same `family`.
    """

    family: str
    label: str
    params: dict[str, Any]
    error: float | None
    training_error: float | None = None
    tied: bool = False
    penalty: float | None = None
    bound: float | None = None
    failure: str | None = None
    ladder: int = 0

    def __repr__(self) -> str:
        outcome = self.failure if self.error is None else f"error={self.error:.4f}"
        return f"Candidate({self.label}, {outcome})"


@dataclass(frozen=True)
class Skipped:
    """A family that has no candidates. `reason` is a clause: "it needs two classes"."""

    family: str
    reason: str


@dataclass(frozen=True)
class ClassError:
    """The share of a class's rows that the winner missed when they were held out, if estimable."""

    label: str
    rows: int
    error: Estimate | None


@dataclass(frozen=True)
class Guarantee:
    """A proved figure. `statement` is a sentence with `{}` where the figure goes."""

    name: str
    statement: str
    value: float
    confidence: float


@dataclass(frozen=True)
class Selection(Result):
    """`error`, from `low` to `high`, is an estimate that is corrected for the choice.

    `chosen.error` is that same figure; `best_score` is the winner's entry among the `candidates`,
    which flatters it. Candidates come family by family, simplest first, so they trace each ladder.
    `baseline` is the majority guess. `splitting` is a phrase: "5 stratified folds".
    """

    method: Method
    loss: LossKind
    rows: int
    splitting: str
    chosen: Candidate
    error: float
    low: float
    high: float
    best_score: float
    baseline: Candidate
    stump: Candidate
    candidates: tuple[Candidate, ...]
    skipped: tuple[Skipped, ...]
    class_errors: tuple[ClassError, ...]
    guarantees: tuple[Guarantee, ...] = field(default=())
    notes: tuple[str, ...] = field(default=())

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.error, self.low, self.high)

    @property
    def tied(self) -> tuple[Candidate, ...]:
        return tuple(candidate for candidate in self.candidates if candidate.tied)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.chosen.label}, error={self.error:.4f}, "
            f"low={self.low:.4f}, high={self.high:.4f}, {len(self.candidates)} candidates)"
        )
