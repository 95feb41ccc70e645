"""What a fit found, as plain values: the content of `result.json` and of the report."""

from dataclasses import dataclass, field
from typing import Any, get_args

import msgspec

from errscope.diagnosis.floor.results import Floor
from errscope.diagnosis.results import Advice, Decomposition, Part
from errscope.holdout.results import Certificate, Prospect, State
from errscope.holdout.terms import Drift, SealRecord
from errscope.models.tree.nodes import Node
from errscope.results import Result
from errscope.selection.results import Candidate, Selection
from errscope.tables.summary import TableSummary


@dataclass(frozen=True)
class RowCounts:
    """Rows that were read but are on neither side have no label, or are set aside by the seal."""

    read: int
    development: int
    test: int


@dataclass(frozen=True)
class Provenance:
    """What it takes to repeat a run. `command` lacks the options that name the candidates."""

    seed: int
    data_hash: str
    model_hash: str | None  # a user's own estimator is known by its predictions instead
    versions: dict[str, str]
    command: str | None = None


@dataclass(frozen=True, repr=False)
class Findings(Result):
    """Every figure here comes from development rows, apart from those in `certificates`.

    `floor` and `diagnosis` are None after a quick fit. Row numbers count from zero among the rows
    that were read. `restating` names the columns that give the label away, and `tree` is the top of
    the chosen model, if that is a tree.
    """

    table: TableSummary
    target: str
    classes: tuple[str, ...]
    goal: float | None
    costs: tuple[tuple[float, ...], ...]  # [true][predicted], whatever the loss
    seal: SealRecord
    test_state: State
    selection: Selection
    floor: Floor | None
    diagnosis: Decomposition | None
    prospect: Prospect | None
    drift: Drift | None
    restating: tuple[str, ...]
    tree: tuple[Node, ...]
    notes: tuple[str, ...]
    provenance: Provenance
    run: str | None = field(default=None, compare=False)
    certificates: tuple[Certificate, ...] = ()

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.chosen.label}, error={self.error:.4f}, "
            f"verdict={self.verdict!r}, test rows={self.rows.test})"
        )

    @property
    def rows(self) -> RowCounts:
        return RowCounts(self.table.rows, self.seal.development, self.seal.test)

    @property
    def error(self) -> float:
        """The chosen model's estimated error, corrected for its having been picked."""
        return self.selection.error

    @property
    def baseline(self) -> Candidate:
        return self.selection.baseline

    @property
    def chosen(self) -> Candidate:
        return self.selection.chosen

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return self.selection.candidates

    @property
    def parts(self) -> dict[Part, float | None]:
        return self.diagnosis.parts if self.diagnosis else dict.fromkeys(get_args(Part))

    @property
    def verdict(self) -> Part | None:
        return self.diagnosis.verdict if self.diagnosis else None

    @property
    def advice(self) -> tuple[Advice, ...]:
        return self.diagnosis.advice if self.diagnosis else ()

    def how_to(self, advice: Advice) -> str:
        """The whole command, code or sentence that follows a piece of advice."""
        if advice.how_is == "options" and self.provenance.command:
            return f"{self.provenance.command} {advice.how}"
        return advice.how

    def to_dict(self) -> dict[str, Any]:
        """The answers first, then everything behind them."""
        answers = {
            "run": self.run,
            "rows": self.rows,
            "columns": self.table.columns,
            "baseline": self.baseline,
            "chosen": vars(self.chosen) | {"low": self.selection.low, "high": self.selection.high},
            "candidates": self.candidates,
            "floor": self.floor,
            "parts": self.parts,
            "verdict": self.verdict,
            "advice": [vars(advice) | {"how": self.how_to(advice)} for advice in self.advice],
        }
        return dict(msgspec.to_builtins(answers)) | super().to_dict()


def state_after(certificate: Certificate) -> State:
    return "used up" if certificate.looks_left == 0 else "open"
