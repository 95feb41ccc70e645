"""A fitted union of intervals: one column, cut into pieces that each name a class."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.family import Model, SavedModel
from errscope.models.tree.model import shares
from errscope.tables.dataset import Inputs


@dataclass(frozen=True, eq=False)
class IntervalModel(Model):
    """A piece runs from above one cut up to the next. One more piece, the last, is for missing."""

    kind: ClassVar[str] = "intervals"

    feature: int
    cuts: Floats
    decisions: Ints
    counts: Floats  # pieces × classes of training weight

    def intervals(self, inside: int) -> list[tuple[float, float]]:
        """Each `(low, high)` in which `low < x ≤ high` gives this class."""
        ends = [-np.inf, *self.cuts.tolist(), np.inf]
        return [(ends[at], ends[at + 1]) for at in np.flatnonzero(self.decisions[:-1] == inside)]

    def predict(self, inputs: Inputs) -> Ints:
        return self.decisions[self._pieces(inputs)]

    def predict_proba(self, inputs: Inputs) -> Floats:
        return shares(self.counts)[self._pieces(inputs)]

    def _pieces(self, inputs: Inputs) -> Ints:
        column = inputs.values[:, self.feature]
        return np.where(np.isnan(column), len(self.cuts) + 1, np.searchsorted(self.cuts, column))

    def save(self) -> SavedModel:
        arrays = {"cuts": self.cuts, "decisions": self.decisions, "counts": self.counts}
        return SavedModel({"feature": self.feature}, arrays)

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        feature, cuts = saved.fields.get("feature"), saved.arrays.get("cuts", np.array(np.nan))
        decisions = saved.array("decisions", np.int32, cuts.size + 2)
        counts = saved.array("counts", np.float64, cuts.size + 2, 2)
        if not (
            isinstance(feature, int)
            and cuts.dtype == np.float64
            and np.array_equal(cuts, np.unique(cuts))
            and np.isin(decisions, (0, 1)).all()
        ):
            raise ValueError("its arrays do not form a union of intervals")
        return cls(feature, cuts, decisions, counts)
