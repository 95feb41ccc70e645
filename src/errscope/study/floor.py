"""The noise floor of a table, without a whole fit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from errscope.diagnosis.floor.api import floor_of
from errscope.diagnosis.floor.results import Floor
from errscope.holdout.sealing import unsealed
from errscope.models.family import Problem
from errscope.selection.problems import loss_for
from errscope.study.fitting import locate_suspects
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

if TYPE_CHECKING:
    from distributed import Client


def floor_of_table(
    source: Any,
    target: str,
    options: ReadOptions,
    *,
    loss: str,
    costs: Any,
    brackets: bool,
    suspects: int,
    seed: int,
    client: "Client | None",
) -> Floor:
    """The noise floor of the rows that no earlier fit has sealed."""
    table = read_table(source, target, options)
    data, rows, notes = unsealed(table)
    problem = Problem(data, loss_for(data, loss, costs), seed)
    floor = floor_of(problem, client, brackets=brackets, suspects=suspects)
    floor = locate_suspects(floor, table.positions[rows])
    return replace(floor, notes=(*floor.notes, *table.notes, *notes))
