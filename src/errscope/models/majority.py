"""The guess that looks at no column: the baseline that every other model must beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.family import Family, Fold, Model, Problem, Rung, SavedModel, Scores
from errscope.tables.dataset import Inputs


@dataclass(frozen=True, eq=False)
class MajorityModel(Model):
    kind: ClassVar[str] = "majority"

    shares: Floats
    guess: int

    def predict(self, inputs: Inputs) -> Ints:
        return np.full(len(inputs), self.guess)

    def predict_proba(self, inputs: Inputs) -> Floats:
        return np.tile(self.shares, (len(inputs), 1))

    def save(self) -> SavedModel:
        return SavedModel({"guess": self.guess}, {"shares": self.shares})

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        shares = saved.array("shares", np.float64, None)
        if saved.fields.get("guess") not in range(len(shares)):
            raise ValueError("its guess is not one of the classes")
        return cls(shares, int(saved.fields["guess"]))


@dataclass(frozen=True)
class MajorityFamily(Family):
    """Always the one class that costs least."""

    name: ClassVar[str] = "majority"

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return [Rung("majority guess", {})]

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        model = self.fit(problem, rungs[0], fold.train)
        training_error = model.shares @ problem.loss.costs[:, model.guess]
        return Scores(np.full((1, len(fold.held_out)), model.guess), np.array([training_error]))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> MajorityModel:
        counts = np.bincount(problem.data.labels[rows], minlength=len(problem.data.classes))
        return MajorityModel(counts / len(rows), int(problem.loss.decide(counts.astype(float))))

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return 1e-4 + 1e-8 * training_rows

    def leave_one_out(self, problem: Problem, rungs: Sequence[Rung]) -> Scores:
        labels, class_count = problem.data.labels, len(problem.data.classes)
        without_one = np.bincount(labels, minlength=class_count) - np.eye(class_count)
        guesses = problem.loss.decide(without_one)
        costs = (without_one * problem.loss.costs[:, guesses].T).sum(axis=1) / (len(labels) - 1)
        return Scores(guesses[labels][None], np.array([costs[labels].mean()]))
