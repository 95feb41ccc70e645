"""The stack's own members. They share one screening of the features inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar, Self, TypeAlias

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.ensemble.additive import Additive, fit_additive
from errscope.models.ensemble.basis import Basis, Shape, Training
from errscope.models.ensemble.forest import Forest, fit_forest
from errscope.models.ensemble.mixtures import Mixtures, fit_mixtures
from errscope.models.ensemble.network import Network, fit_network
from errscope.models.ensemble.screening import marginal_evidence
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

Learner: TypeAlias = Additive | Mixtures | Forest | Network

_LEARNERS: dict[str, type[Learner]] = {
    "smooth terms and pairs": Additive,
    "Gaussian mixtures": Mixtures,
    "refined trees": Forest,
    "neural network": Network,
}
_ROWS = 200_000
_CELLS = 12_000_000  # of the rows that the members train on
_SCREENED_CELLS = 600_000  # of the rows that the terms and pairs are fitted to
_PAIRED_COLUMNS = 480
_NETWORK_COLUMNS = 800
_FOREST_COLUMNS = 100
_ADDITIVE_CLASSES = 10
_EVIDENT = 3.5  # a log Bayes factor that an idle feature rarely reaches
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
        name = next(name for name, kind in _LEARNERS.items() if isinstance(self.learner, kind))
        basis = {f"basis_{field}": array for field, array in vars(self.basis).items()}
        return self._saved({"learner": name}, {**basis, **vars(self.learner)})

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        try:
            learner = _LEARNERS[saved.fields["learner"]]
            return cls(
                cls._loaded_loss(saved),
                Basis(*(saved.arrays[f"basis_{field.name}"] for field in fields(Basis))),
                learner(*(saved.arrays[field.name] for field in fields(learner))),
            )
        except KeyError as missing:
            raise ValueError(f"a member lacks {missing}") from None

    def check(self, level_counts: Ints, class_count: int) -> None:
        """Prediction is NumPy alone, which checks its own shapes, so a trial run is the test."""
        try:
            trial = self.probabilities(np.zeros((2, len(level_counts))), np.arange(2))
        except (IndexError, TypeError) as failure:
            raise ValueError("a member's arrays do not fit together") from failure
        if trial.shape != (2, class_count) or not np.allclose(trial.sum(axis=1), 1, atol=1e-3):
            raise ValueError("a member does not give a probability for each class")


@dataclass(frozen=True)
class PanelFamily(Family):
    """Four learners with unlike biases. Whatever a table looks like, one should be near it."""

    name: ClassVar[str] = "panel"

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        many_classes = len(problem.data.classes) > _ADDITIVE_CLASSES
        return [Rung(name, {"learner": name}) for name in list(_LEARNERS)[many_classes:]]

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return rungs

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        screened, values = _Screened(problem, fold.train), problem.data.inputs.values
        shares = np.stack(
            [screened.fit(rung).probabilities(values, fold.held_out) for rung in rungs]
        )
        unmeasured = np.full(len(rungs), np.nan)
        return Scores(problem.loss.decide(shares), unmeasured, shares.astype(np.float32))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> PanelModel:
        return _Screened(problem, rows).fit(rung)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        width = min(len(problem.data.inputs.features), _NETWORK_COLUMNS)
        rows = min(training_rows, 40_000)
        return 0.05 + rows * 4e-6 * (10 + width / 2) * (1 + len(problem.data.classes) / 10)


class _Screened:
    """One fold's training rows, and which of their features matter."""

    def __init__(self, problem: Problem, rows: Ints) -> None:
        self.problem, data = problem, problem.data
        self.classes, self.level_counts = len(data.classes), data.inputs.level_counts
        # The fold seeds the learners too, or all folds would share one run of luck.
        self.seed = [problem.seed, int(rows.sum())]
        most = min(_ROWS, max(_CELLS // len(self.level_counts), 5000))
        rows = np.random.default_rng(self.seed).permutation(rows)[:most]
        self.values, self.labels = data.inputs.values[rows], data.labels[rows]
        self.sample = slice(max(_SCREENED_CELLS // len(self.level_counts), 4000))
        self.evidence = marginal_evidence(
            self.values[self.sample], self.level_counts, self.labels[self.sample], self.classes
        )
        self.ranking = np.argsort(-self.evidence, kind="stable")

    def fit(self, rung: Rung) -> PanelModel:
        name = rung.params["learner"]
        random = np.random.default_rng([*self.seed, list(_LEARNERS).index(name)])
        fitters = {
            Additive: lambda _: self.additive[:2],
            Mixtures: self._mixtures,
            Forest: self._forest,
            Network: self._network,
        }
        return PanelModel(self.problem.loss, *fitters[_LEARNERS[name]](random))

    @cached_property
    def additive(self) -> tuple[Basis, Additive, Ints]:
        basis = Basis.learn(
            self.values[self.sample], self.level_counts, self.ranking[:_PAIRED_COLUMNS]
        )
        rows = len(self.labels[self.sample])
        width = int(np.clip(rows / 4, 40, 320 / (1 if self.classes == 2 else self.classes) ** 0.3))
        plain_so_far = np.cumsum(basis.shapes != Shape.WAVE)
        basis = basis.take(np.flatnonzero(plain_so_far <= 0.6 * width)[:_PAIRED_COLUMNS])
        return basis, *fit_additive(self._training(basis, self.sample), basis, width)

    @cached_property
    def relevant(self) -> Ints:
        """The features that matter alone, or given the others, or in a pair; the clearest first."""
        matters = self.evidence > _EVIDENT + np.log(max(len(self.evidence) / 20, 1))
        needed = self.additive[2] if self.classes <= _ADDITIVE_CLASSES else self.ranking[:0]
        rest = self.ranking[matters[self.ranking] & ~np.isin(self.ranking, needed)]
        return np.r_[needed, rest]

    def _plain(self, features: Ints, most: int) -> Basis:
        basis = Basis.learn(self.values[self.sample], self.level_counts, features[:most])
        return basis.take(np.flatnonzero(basis.shapes != Shape.WAVE)[:most])

    def _training(self, basis: Basis, rows: slice = slice(None)) -> Training:
        return Training(basis.expand(self.values[rows]), self.labels[rows], self.classes)

    def _relevant_or_best(self) -> Basis:
        return self._plain(
            self.relevant if len(self.relevant) else self.ranking[:20], _NETWORK_COLUMNS
        )

    def _mixtures(self, random: np.random.Generator) -> tuple[Basis, Learner]:
        basis = self._relevant_or_best()
        if (is_line := basis.shapes == Shape.LINE).any():
            basis = basis.take(is_line)
        return basis, fit_mixtures(self._training(basis, self.sample), random)

    def _forest(self, random: np.random.Generator) -> tuple[Basis, Learner]:
        others = self.ranking[~np.isin(self.ranking, self.relevant)]
        basis = self._plain(np.r_[self.relevant, others], _FOREST_COLUMNS)
        favoured = np.flatnonzero(np.isin(basis.features, self.relevant))
        return basis, fit_forest(self._training(basis, self.sample), favoured, random)

    def _network(self, random: np.random.Generator) -> tuple[Basis, Learner]:
        basis = self._relevant_or_best()
        steps = int(60 * len(self.labels) ** 0.5)
        width = 24 if self.classes <= 5 else 64
        return basis, fit_network(self._training(basis), width, steps, random)
