"""The stack's own members. They share one screening of the features inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.ensemble.basis import Basis
from errscope.models.ensemble.learners import FEATURES, LEARNERS, ROWS, Learner, Screened
from errscope.models.family import (
    Family,
    Fold,
    ProbabilityModel,
    Problem,
    Rung,
    SavedModel,
    Scores,
)
from errscope.tables.dataset import Inputs

_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class PanelModel(ProbabilityModel):
    kind: ClassVar[str] = "panel"

    basis: Basis
    learner: Learner

    def predict_proba(self, inputs: Inputs) -> Floats:
        return self.probabilities(inputs.values, np.arange(len(inputs)))

    def probabilities(self, values: Floats, rows: Ints) -> Floats:
        blocks = np.array_split(rows, len(rows) // _BLOCK_ROWS + 1)
        return np.vstack([self.learner.probabilities(self.basis.expand(values[b])) for b in blocks])

    def save(self) -> SavedModel:
        name = next(name for name, recipe in LEARNERS.items() if recipe.kind is type(self.learner))
        basis = {f"basis_{field}": array for field, array in vars(self.basis).items()}
        return self._saved({"learner": name}, {**basis, **vars(self.learner)})

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        """Prediction runs no kernel, so NumPy itself refuses arrays that do not fit together."""
        try:
            learner = LEARNERS[saved.fields["learner"]].kind
            return cls(
                cls._loaded_loss(saved),
                Basis(*(saved.arrays[f"basis_{field.name}"] for field in fields(Basis))),
                learner(*(saved.arrays[field.name] for field in fields(learner))),
            )
        except KeyError as missing:
            raise ValueError(f"a member lacks {missing}") from None


@dataclass(frozen=True)
class PanelFamily(Family):
    """Learners with unlike biases. Whatever a table looks like, one should be near it."""

    name: ClassVar[str] = "panel"

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        suited = [name for name, recipe in LEARNERS.items() if recipe.suits(problem.data)]
        return [Rung(name, {"learner": name}) for name in suited]

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return rungs

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        models, values = self.fit_each(problem, rungs, fold.train), problem.data.inputs.values
        shares = np.stack([model.probabilities(values, fold.held_out) for model in models])
        unmeasured = np.full(len(rungs), np.nan)
        return Scores(problem.loss.decide(shares), unmeasured, shares.astype(np.float32))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> PanelModel:
        return self.fit_each(problem, [rung], rows)[0]

    def fit_each(self, problem: Problem, rungs: Sequence[Rung], rows: Ints) -> list[PanelModel]:
        screened = Screened(problem, rows)
        return [PanelModel(problem.loss, *screened.fit(rung.label)) for rung in rungs]

    def seconds(self, problem: Problem, training_rows: int) -> float:
        width, classes = min(len(problem.data.inputs.features), FEATURES), len(problem.data.classes)
        return float(0.05 + 1e-4 * min(training_rows, ROWS) ** 0.8 * (width * classes) ** 0.4)
