"""A family that is kept from seeing some columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import narwhals as nw
import numpy as np

from errscope.arrays import Ints
from errscope.models.family import Family, Fold, Model, Problem, Rung, Scores
from errscope.tables.dataset import Inputs


@dataclass(frozen=True)
class Blindfolded(Family):
    """Hidden columns are made constant, not dropped, so a pipeline that names them still runs."""

    name: ClassVar[str] = "blindfolded"

    family: Family
    hidden: tuple[int, ...]

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return self.family.rungs(problem)

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        return self.family.score(self._blind(problem), fold, rungs)._replace(probabilities=None)

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> Model:
        return self.family.fit(self._blind(problem), rung, rows)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return self.family.seconds(problem, training_rows)

    def _blind(self, problem: Problem) -> Problem:
        inputs, hidden = problem.data.inputs, list(self.hidden)
        donor = int(np.isnan(inputs.values[:, hidden]).sum(axis=1).argmin())
        values = _held(inputs.values, hidden, donor)
        original = _held(inputs.original, hidden, donor) if self.family.reads_original else None
        data = replace(problem.data, inputs=Inputs(values, inputs.features, original))
        return Problem(data, problem.loss, problem.seed)


def _held(table: Any, hidden: list[int], donor: int) -> Any:
    """A copy in which every row has the donor's cells in the hidden columns."""
    if table is None or not hidden:
        return table
    if isinstance(table, np.ndarray):
        held = table.copy()
        held[:, hidden] = table[donor, hidden]
        return held
    frame = nw.maybe_reset_index(nw.from_native(table, eager_only=True))
    copies = nw.maybe_reset_index(frame[np.full(len(frame), donor)])
    return frame.with_columns(*(copies.get_column(frame.columns[at]) for at in hidden)).to_native()
