"""A fitted linear rule, evaluated in float64 on the columns as they were given."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.family import Model, SavedModel
from errscope.models.optimal_linear.line import margins
from errscope.models.preparation import IS_MISSING, Preparation
from errscope.models.tree.model import shares
from errscope.tables.dataset import Inputs

_CHUNK_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class HyperplaneModel(Model):
    """The second class where the margin is above zero. `counts` is sides × classes of weight."""

    kind: ClassVar[str] = "optimal-linear"

    preparation: Preparation
    rule: Floats
    counts: Floats

    def margins(self, values: Floats, rows: Ints | None = None) -> Floats:
        """Of `rows` (default: all)."""
        step = max(_CHUNK_CELLS // values.shape[1], 16)
        starts = range(0, max(len(values if rows is None else rows), 1), step)
        spans = (slice(start, start + step) for start in starts)
        chunks = (values[span if rows is None else rows[span]] for span in spans)
        return np.concatenate(
            [margins(design(self.preparation, chunk), self.rule) for chunk in chunks]
        )

    def predict(self, inputs: Inputs) -> Ints:
        return (self.margins(inputs.values) > 0).astype(np.int32)

    def predict_proba(self, inputs: Inputs) -> Floats:
        return shares(self.counts)[self.predict(inputs)]

    def save(self) -> SavedModel:
        return SavedModel({}, {"rule": self.rule, "counts": self.counts, **self.preparation.save()})

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        preparation = Preparation.load(saved)
        rule = saved.array("rule", np.float64, preparation.width + 1)
        return cls(preparation, rule, saved.array("counts", np.float64, 2, 2))


def design(preparation: Preparation, values: Floats) -> Floats:
    """The prepared columns without their scaling, whose rounding would move points off a line."""
    cells = values[:, preparation.sources]
    numbers, rest = np.split(cells, [len(preparation.centres)], axis=1)
    np.copyto(numbers, preparation.centres, where=np.isnan(numbers))
    roles = preparation.roles[len(preparation.centres) :]
    rest[:] = np.where(roles == IS_MISSING, np.isnan(rest), rest == roles)
    return cells
