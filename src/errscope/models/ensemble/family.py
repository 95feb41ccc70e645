"""The stack as a family, so that it is scored, fitted and saved like any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from errscope.arrays import Ints
from errscope.execution.threads import map_threads
from errscope.models.ensemble.model import EnsembleModel
from errscope.models.ensemble.pool import Pool
from errscope.models.family import Family, Fold, Problem, Rung, Scores


class Voice(NamedTuple):
    """One member: a family, and a position among the rungs whose probabilities it gives."""

    family: Family
    position: int

    def rung(self, problem: Problem) -> Rung:
        return self.family.probability_rungs(problem, self.family.rungs(problem))[self.position]


@dataclass(frozen=True)
class EnsembleFamily(Family):
    """Members and their weights come from held-out rows, by `selection.stacking.score_ensemble`.

    Until then the family has neither, and only asks for the stack by name.
    """

    name: ClassVar[str] = "ensemble"

    voices: tuple[Voice, ...] = ()
    pool: Pool | None = None

    @property
    def families(self) -> list[Family]:
        listed = [voice.family for voice in self.voices]
        return [family for at, family in enumerate(listed) if family not in listed[:at]]

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        members = [voice.rung(problem).label for voice in self.voices]
        is_full = any(voice.family.name == "panel" for voice in self.voices)
        return [Rung("full ensemble" if is_full else "ensemble", {"members": members})]

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return rungs

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        assert self.pool is not None
        families = self.families
        scores = [family.score(problem, fold, family.rungs(problem)) for family in families]
        given = [np.asarray(of_family.probabilities) for of_family in scores]
        opinions = np.stack([given[families.index(family)][at] for family, at in self.voices])
        shares = self.pool.combine(opinions)[None]
        return Scores(problem.loss.decide(shares), np.array([np.nan]), shares.astype(np.float32))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> EnsembleModel:
        assert self.pool is not None
        members = map_threads(lambda v: v.family.fit(problem, v.rung(problem), rows), self.voices)
        return EnsembleModel(problem.loss, members, self.pool)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return sum(family.seconds(problem, training_rows) for family in self.families)
