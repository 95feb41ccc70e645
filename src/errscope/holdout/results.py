"""What a look at a test set gives, and what can be said before one."""

from dataclasses import dataclass
from typing import Literal

from errscope.holdout.terms import Budget
from errscope.losses import LossKind
from errscope.results import Result

Outcome = Literal["proved", "inconclusive", "refuted"]
LookKind = Literal["proof", "comparison", "sequence"]
State = Literal["sealed", "open", "used up"]


@dataclass(frozen=True)
class ClassCount:
    """One class's test rows, as counted. Only the certificate's own bounds are proved."""

    label: str
    rows: int
    errors: int


@dataclass(frozen=True, repr=False)
class Certificate(Result):
    """`lower` and `upper` each bound the true error with `confidence`. None is withheld."""

    outcome: Outcome | None  # None without a goal
    errors: int | None
    rows: int  # copies count once
    lower: float | None
    upper: float | None
    goal: float | None
    confidence: float
    error: float | None  # the loss measured on the test rows
    loss: LossKind
    costs: tuple[tuple[float, ...], ...] | None  # [true][predicted], in the order of `labels`
    labels: tuple[str, ...]
    groups: int | None
    method: str
    covers: str
    assumptions: tuple[str, ...]
    classes: tuple[ClassCount, ...]
    rows_to_settle: int | None  # fresh rows that would settle it, if the error is as measured
    model: str
    model_hash: str
    test_hash: str
    attempt: int
    budget: Budget
    looks_left: int | None  # None: as many as rows keep arriving
    issued: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        upper = "withheld" if self.upper is None else f"{self.upper:.4f}"
        return f"Certificate({self.outcome}, upper={upper}, goal={self.goal}, rows={self.rows})"


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Whether `model` has a lower true error than `rival`. Refuted: the rival's is lower."""

    outcome: Outcome
    model: str
    rival: str
    rows: int
    wins: int  # rows on which the model loses less than the rival
    losses: int
    error: float
    rival_error: float
    p_value: float
    confidence: float
    loss: LossKind
    method: str
    covers: str
    assumptions: tuple[str, ...]
    model_hash: str
    rival_hash: str
    test_hash: str
    issued: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Comparison({self.model!r} beats {self.rival!r}: {self.outcome})"


@dataclass(frozen=True)
class Plan(Result):
    """The test rows at which a proof first passes with chance `power`, and from which all do."""

    rows: int
    rows_always: int
    allowed_errors: int  # on `rows` rows
    goal: float
    expected: float
    power: float
    confidence: float
    looks: int  # the confidence is shared among this many attempts and models


@dataclass(frozen=True)
class Prospect(Result):
    """An estimate of how the proof will go, made without looking at the test rows."""

    chance: float
    goal: float
    passing_error: float | None  # the highest test error that passes; None if even 0 fails
    rows: int
    rows_needed: int | None  # for a chance of 80% at the estimated error; None if none suffice
    loss: LossKind


@dataclass(frozen=True)
class Entry:
    """A published error. `low` and `high` hold for this entry alone, if it was tested once."""

    name: str
    error: float
    errors: int
    low: float
    high: float
    upper_picked: float  # holds for all entries at once, so also for whichever is picked
    upper_reused: float  # holds even if each entry was built knowing all the others' scores
    tied_with: tuple[str, ...]  # the published figures cannot tell these from this entry


@dataclass(frozen=True, repr=False)
class Leaderboard(Result):
    """Entries, best first. `flattery` estimates how much too good picking makes the best look."""

    entries: tuple[Entry, ...]
    test_size: int
    confidence: float
    flattery: float
    findings: tuple[str, ...]

    def __repr__(self) -> str:
        best = self.entries[0]
        return f"Leaderboard(best={best.name!r}, tied with {len(best.tied_with)} others)"


@dataclass(frozen=True)
class Look:
    """The ledger's entry for one request and what was revealed. Tuples follow `models`."""

    kind: LookKind
    test_hash: str
    request: str  # a hash of the models, the rows, the loss and the method
    models: tuple[str, ...]
    model_hashes: tuple[str, ...]
    loss: LossKind
    goal: float | None
    confidence: float
    budget: Budget
    attempt: int
    issued: str
    rows: int
    outcomes: tuple[Outcome | None, ...] = ()  # a comparison has one
    uppers: tuple[float | None, ...] = ()
    final: bool = True  # no other model may follow
    restated: bool = False  # an earlier look, with another goal or a higher confidence
    answers_hash: str = ""  # of a sequence's labels and predictions so far


@dataclass(frozen=True)
class HoldoutHistory:
    """A test set and each look at it, oldest first."""

    name: str
    test_hash: str
    rows: int
    recorded: str
    state: State
    looks: tuple[Look, ...]


@dataclass(frozen=True, repr=False)
class LedgerListing(Result):
    """Everything that the ledger remembers."""

    path: str
    test_sets: tuple[HoldoutHistory, ...]

    def __repr__(self) -> str:
        return f"LedgerListing({self.path!r}, {len(self.test_sets)} test sets)"
