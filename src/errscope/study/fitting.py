"""Select, estimate the floor and diagnose. Nothing here is ever handed a test row."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from errscope.arrays import Floats, Ints
from errscope.diagnosis.floor.results import Floor
from errscope.diagnosis.results import Decomposition, Disagreement
from errscope.execution.tasks import Executor
from errscope.holdout.drift import find_drift
from errscope.holdout.terms import Drift
from errscope.models.tree.model import TreeModel
from errscope.models.tree.nodes import Node
from errscope.models.tree.rules import describe
from errscope.selection.choice import Choice
from errscope.selection.scored import Scored, losses_of, score

_DRAWN_DEPTH = 4


@dataclass(frozen=True)
class Explanation:
    floor: Floor | None = None
    diagnosis: Decomposition | None = None


def explain(choice: Choice, goal: float | None, positions: Ints, by_command: bool) -> Explanation:
    """`positions` gives each development row's place in the user's table."""
    from errscope.diagnosis.diagnose import diagnose  # a quick fit does not load these
    from errscope.diagnosis.floor.estimate import estimate_floor

    evaluator, error = choice.evaluator, choice.selection.estimate
    floor = estimate_floor(evaluator)
    how: Literal["options", "code"] = "options" if by_command else "code"
    found = diagnose(
        evaluator, choice.family, choice.rung, choice.model, error, floor, goal, how=how
    )
    disagreements = tuple(_located(one, positions) for one in found.disagreements)
    return Explanation(
        floor and locate_suspects(floor, positions), replace(found, disagreements=disagreements)
    )


def locate_suspects(floor: Floor, positions: Ints) -> Floor:
    return replace(floor, suspects=_renumbered(floor.suspects, positions))


def drift_of(choice: Choice, moments: dict[str, Floats], rows: Ints) -> Drift | None:
    """Whether the winner's held-out error moves along a time column of the table."""
    evaluator = choice.evaluator
    unhurried = replace(evaluator, executor=Executor(client=evaluator.executor.client))
    scored = score(unhurried, choice.family, choice.rung, "Checking for drift")
    if not isinstance(scored, Scored):
        return None
    held_out, groups = scored.held_out, evaluator.problem.data.groups
    losses = losses_of(evaluator, scored)
    held_groups = None if groups is None else groups[held_out.rows]
    return find_drift(moments, rows[held_out.rows], losses, held_groups)


def top_of_tree(choice: Choice) -> tuple[Node, ...]:
    if not isinstance(choice.model, TreeModel):
        return ()
    data = choice.evaluator.problem.data
    return describe(choice.model, data.inputs.features, data.classes, _DRAWN_DEPTH)


def _located(disagreement: Disagreement, positions: Ints) -> Disagreement:
    return replace(disagreement, examples=_renumbered(disagreement.examples, positions))


def _renumbered(entries: tuple[Any, ...], positions: Ints) -> tuple[Any, ...]:
    return tuple(replace(entry, row=int(positions[entry.row])) for entry in entries)
