"""The stack as a family, so that it is scored, fitted and saved like any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import ClassVar, NamedTuple

import numpy as np

from errscope.arrays import Ints
from errscope.execution.threads import map_threads
from errscope.models.ensemble.model import EnsembleModel
from errscope.models.ensemble.pool import Pool
from errscope.models.family import Family, Fold, Problem, Rung, Scores


class Voice(NamedTuple):
    """One member: a rung whose probabilities its family gives."""

    family: Family
    rung: Rung


@dataclass(frozen=True)
class EnsembleFamily(Family):
    """Members and their weights come from held-out rows, by `selection.stacking.score_ensemble`.

    Until then the family has neither, and only asks for the stack by name. The voices of one family
    stand together, in ladder order.
    """

    name: ClassVar[str] = "ensemble"

    voices: tuple[Voice, ...] = ()
    pool: Pool | None = None

    @property
    def ladders(self) -> list[tuple[Family, list[Rung]]]:
        by_family = groupby(self.voices, lambda voice: voice.family)
        return [(family, [voice.rung for voice in voices]) for family, voices in by_family]

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        members = [voice.rung.label for voice in self.voices]
        is_full = any(voice.family.name == "panel" for voice in self.voices)
        return [Rung("full ensemble" if is_full else "ensemble", {"members": members})]

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return rungs

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        assert self.pool is not None
        scores = [family.score(problem, fold, heard) for family, heard in self.ladders]
        opinions = np.concatenate([np.asarray(of_family.probabilities) for of_family in scores])
        shares = self.pool.combine(opinions)[None]
        return Scores(problem.loss.decide(shares), np.array([np.nan]), shares.astype(np.float32))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> EnsembleModel:
        assert self.pool is not None
        fitted = map_threads(lambda one: one[0].fit_each(problem, one[1], rows), self.ladders)
        return EnsembleModel(problem.loss, [*chain.from_iterable(fitted)], self.pool)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        return sum(family.seconds(problem, training_rows) for family, _ in self.ladders)
