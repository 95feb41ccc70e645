"""A fitted stack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats
from errscope.models.ensemble.pool import Pool
from errscope.models.family import Model, ProbabilityModel, SavedModel
from errscope.models.storage import pack, unpack
from errscope.tables.dataset import Inputs


@dataclass(frozen=True, eq=False)
class EnsembleModel(ProbabilityModel):
    kind: ClassVar[str] = "ensemble"

    members: Sequence[Model]
    pool: Pool

    def predict_proba(self, inputs: Inputs) -> Floats:
        return self.pool.combine(np.stack([model.predict_proba(inputs) for model in self.members]))

    def save(self) -> SavedModel:
        members = pack(self.members)
        pool = {name: np.array(value, float) for name, value in vars(self.pool).items()}
        return self._saved(members.fields, members.arrays | pool)

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        loss, members = cls._loaded_loss(saved), unpack(saved)
        weights = saved.array("weights", np.float64, len(members))
        offsets = saved.array("offsets", np.float64, len(loss.costs))
        flip_rate = saved.array("flip_rate", np.float64).item()
        if not members or not 0 <= flip_rate <= 1:
            raise ValueError("its pool of members is malformed")
        return cls(loss, members, Pool(tuple(weights.tolist()), tuple(offsets.tolist()), flip_rate))
