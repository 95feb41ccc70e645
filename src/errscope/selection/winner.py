"""What the ways to choose have in common."""

from dataclasses import dataclass, field
from typing import Any

from errscope.errors import InputError
from errscope.models.family import Family, Model, Rung
from errscope.models.registry import simplicity_rank
from errscope.results import Estimate
from errscope.selection.evaluation import (
    HeldOut,
    Unfinished,
)
from errscope.selection.results import Candidate, Guarantee, Skipped
from errscope.selection.scored import Scored

CONFIDENCE = 0.95


@dataclass
class Winner:
    """What a method hands back. Its error was estimated from the predictions in `scored`."""

    family: Family
    rung: Rung
    model: Model
    entry: Candidate
    scored: Scored
    error: Estimate
    candidates: list[Candidate]
    skipped: list[Skipped]
    guarantees: list[Guarantee] = field(default_factory=list)


def as_candidate(scored: Scored, tied: bool = False, ladder: int = 0) -> Candidate:
    named = scored.family.title, scored.rung.label, scored.rung.params
    if failure := scored.held_out.failures.get(scored.position):
        return Candidate(*named, error=None, failure=failure, ladder=ladder)
    return Candidate(*named, scored.error, scored.training_error, tied, ladder=ladder)


def simplicity(family: Family, rung: Rung) -> tuple[Any, ...]:
    return simplicity_rank(family), family.complexity(rung), family.title


def finished(outcome: HeldOut | Unfinished) -> HeldOut:
    if isinstance(outcome, Unfinished):
        raise nothing_left(Skipped(outcome.family.title, outcome.reason))
    return outcome


def nothing_left(first: Skipped) -> InputError:
    return InputError(
        f"No candidate can be used ({first.family}: {first.reason}); correct it or name another."
    )
