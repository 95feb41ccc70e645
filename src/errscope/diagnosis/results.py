"""What a diagnosis finds. Errors and gains are fractions; None means not measured."""

from dataclasses import dataclass
from typing import Literal, Self

from errscope.losses import LossKind
from errscope.results import Estimate, Result

Part = Literal["noise", "bias", "optimization", "generalization"]
Action = Literal["richer_model", "simpler_model", "better_optimizer", "more_rows", "new_features"]
Basis = Literal["tried", "extrapolated", "not measured"]
Fit = Literal["underfits", "overfits", "both", "fits"]
Prospect = Literal["met_by_guessing", "likely", "borderline", "reachable", "unlikely", "unknown"]


@dataclass(frozen=True)
class Ranges:
    """The error and its parts, each with its 95% range."""

    error: Estimate
    noise: Estimate | None = None
    bias: Estimate | None = None
    optimization: Estimate | None = None
    generalization: Estimate | None = None


@dataclass(frozen=True)
class ClassLimit:
    """Proved: no member of the class has a true error below `bound`, however it is trained.

    `label` names the class that was searched: "tree of depth 3". Without a proof `bound` is None
    and `withheld` gives the reason, as a clause.
    """

    label: str
    confidence: float
    bound: float | None = None
    withheld: str | None = None
    fewest_errors: int | None = None  # proved: every member makes this many errors on `rows` rows
    rows: int | None = None
    rules_out_goal: bool = False


@dataclass(frozen=True)
class TrainingGaps:
    """The view from the training rows: error ≤ generalization + optimization + best + sampling.

    That inequality is proved, but `bound` is an estimate, since estimates are put into it.
    """

    training_error: float
    least_training_error: float | None  # of the strongest minimizer over the same class
    optimization: float | None  # training error minus the least
    generalization: float  # held-out error minus training error
    sampling: float | None
    bound: float | None
    confidence: float


@dataclass(frozen=True)
class CurvePoint:
    """The error with this many training rows. An extrapolated point has no training error."""

    rows: int
    error: Estimate
    training_error: float | None = None


@dataclass(frozen=True, repr=False)
class LearningCurve(Result):
    """Held-out error against training rows, and where it is heading."""

    label: str
    measured: tuple[CurvePoint, ...]
    extrapolated: tuple[CurvePoint, ...]
    doubled: Estimate  # the error with twice the rows
    gain: Estimate  # of twice the rows
    limit: Estimate  # the error with unlimited rows
    goal: float | None = None
    rows_needed: int | None = None  # for the goal, if there is one; None: no number is likely to do
    rows_needed_low: int | None = None  # at the hopeful end of the range
    rows_needed_high: int | None = None  # at the other end
    loss: LossKind = "zero-one"

    def __repr__(self) -> str:
        return f"LearningCurve({self.label!r}, doubled={self.doubled}, limit={self.limit})"


@dataclass(frozen=True)
class LadderStep:
    """One class on a ladder. `fit` is judged against the floor, and is None without one."""

    label: str
    training_error: float | None
    error: float
    fit: Fit | None
    chosen: bool = False


@dataclass(frozen=True)
class Ladder:
    """A family's classes, simplest first."""

    family: str
    steps: tuple[LadderStep, ...]


@dataclass(frozen=True)
class Advice:
    """One thing to do next. `gain` is the fall in error, with its 95% range.

    `what` reads at the head of a line: "boosting with 200 trees", "twice the rows". `why` is a
    clause. `how` is options for `errscope fit`, Python code, or a sentence where neither will do.
    The gain of new columns cannot be measured: its range runs from nothing to the whole floor.
    """

    action: Action
    gain: float
    low: float
    high: float
    how: str
    what: str
    basis: Basis
    helps: bool  # the gain is clearly above zero; for new columns, nothing else will do
    why: str = ""
    how_is: Literal["options", "code", "sentence"] = "sentence"


@dataclass(frozen=True)
class MissRate:
    """The share of one class's rows that the model gets wrong. None if none was held out."""

    label: str
    rows: int
    error: float | None


@dataclass(frozen=True)
class Outlook:
    """Whether the goal is within reach.

    `met_by_guessing`: one constant answer meets it. `likely`, `borderline`: the model's range lies
    below it, or holds it. `reachable`: not by this model, but the floor allows it. `unlikely`: it
    is below the floor's range. `summary` follows "Goal 10%: ", without a full stop.
    """

    goal: float
    prospect: Prospect
    summary: str


@dataclass(frozen=True)
class DisputedRow:
    """A development row on which two models differ, with the cells that best mark the dispute."""

    row: int
    cells: dict[str, float | str | None]
    label: str
    first: str
    second: str


@dataclass(frozen=True)
class Region:
    """Rows picked out by a rule, and the share of them on which two models differ."""

    rule: str
    share_of_rows: float
    disagreement: float
    first_prefers: str  # the class that each model most often names in the disputes here
    second_prefers: str


@dataclass(frozen=True, repr=False)
class Disagreement(Result):
    """Two models that the data cannot tell apart, and the held-out rows on which they differ."""

    first: str
    second: str
    first_error: float
    second_error: float
    share: Estimate
    first_assumes: str  # the kind of rule that its family prefers, as a clause
    second_assumes: str
    first_answers: dict[str, float]  # the share of each class among its answers in disputes
    second_answers: dict[str, float]
    regions: tuple[Region, ...]
    examples: tuple[DisputedRow, ...]
    loss: LossKind = "zero-one"

    def __repr__(self) -> str:
        return f"Disagreement({self.first!r}, {self.second!r}, share={self.share.estimate:.4f})"


@dataclass(frozen=True, repr=False)
class Decomposition(Result):
    """Where a model's error comes from, and what to do next. The measured parts sum to `error`.

    A part that is not measured is included in a neighbor, and `notes` says which. `verdict` is
    None only when time ran out before the parts were known. `advice` is best first.
    """

    label: str
    error: float
    noise: float | None
    bias: float | None
    optimization: float | None
    generalization: float | None
    verdict: Part | None
    ranges: Ranges
    best_in_class: Estimate | None
    limit: ClassLimit
    other_limits: tuple[ClassLimit, ...] = ()  # proved for other classes that were searched
    gaps: TrainingGaps | None = None
    fit: Fit | None = None
    advice: tuple[Advice, ...] = ()
    curve: LearningCurve | None = None
    outlook: Outlook | None = None
    class_errors: tuple[MissRate, ...] = ()
    ladders: tuple[Ladder, ...] = ()
    disagreements: tuple[Disagreement, ...] = ()
    notes: tuple[str, ...] = ()
    loss: LossKind = "zero-one"

    @classmethod
    def of(
        cls,
        label: str,
        ranges: Ranges,
        verdict: Part | None,
        best_in_class: Estimate | None,
        limit: ClassLimit,
        loss: LossKind,
    ) -> Self:
        parts = ranges.noise, ranges.bias, ranges.optimization, ranges.generalization
        noise, bias, optimization, generalization = (p.estimate if p else None for p in parts)
        figures = ranges.error.estimate, noise, bias, optimization, generalization
        return cls(label, *figures, verdict, ranges, best_in_class, limit, loss=loss)

    @property
    def parts(self) -> dict[Part, float | None]:
        return {
            "noise": self.noise,
            "bias": self.bias,
            "optimization": self.optimization,
            "generalization": self.generalization,
        }

    def __repr__(self) -> str:
        figures = {"error": self.error} | {str(name): part for name, part in self.parts.items()}
        shown = (f"{name}={'None' if x is None else f'{x:.4f}'}" for name, x in figures.items())
        return f"Decomposition({', '.join(shown)}, verdict={self.verdict!r})"


@dataclass(frozen=True)
class OracleGain:
    """The error with one change, and its paired gain over the error without any."""

    name: str
    error: float
    gain: Estimate


@dataclass(frozen=True, repr=False)
class OracleExperiment(Result):
    """What making each stage of a pipeline perfect would gain.

    `singly` replaces one stage by its truth. `cumulatively` replaces it and all earlier ones, and
    its gain is over the step before.
    """

    error: float
    rows: int
    singly: tuple[OracleGain, ...]
    cumulatively: tuple[OracleGain, ...]
    bottleneck: str | None  # the stage with the largest cumulative step, if clearly above zero
    loss: LossKind = "zero-one"

    def __repr__(self) -> str:
        return f"OracleExperiment(error={self.error:.4f}, bottleneck={self.bottleneck!r})"


@dataclass(frozen=True, repr=False)
class ColumnExperiment(Result):
    """What each group of columns is worth. `error` is with the columns in no group alone.

    `singly` adds one group to those. `cumulatively` adds it after all earlier groups, and its gain
    is over the step before. `last` holds the error without it, and the gain of adding it last.
    """

    error: float
    error_with_all: float
    rows: int
    singly: tuple[OracleGain, ...]
    cumulatively: tuple[OracleGain, ...]
    last: tuple[OracleGain, ...]
    loss: LossKind = "zero-one"

    def __repr__(self) -> str:
        return f"ColumnExperiment(error={self.error:.4f}, error_with_all={self.error_with_all:.4f})"
