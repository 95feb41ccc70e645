"""Which features each of the stack's own learners gets, decided from one fold's training rows."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from errscope.arrays import Ints, own_generator
from errscope.models.ensemble.additive import Additive, fit_additive
from errscope.models.ensemble.basis import LEVELS, Basis, Shape, Training
from errscope.models.ensemble.forest import Forest, fit_forest
from errscope.models.ensemble.grid import AXES, Grid, fit_grid
from errscope.models.ensemble.levels import LevelShares, fit_level_shares
from errscope.models.ensemble.mixtures import Clusters, Mixtures, fit_mixtures
from errscope.models.ensemble.network import Network, fit_network
from errscope.models.ensemble.screening import feature_evidence
from errscope.models.family import Problem
from errscope.models.screening import screen
from errscope.tables.dataset import Dataset

Learner: TypeAlias = Additive | Mixtures | Forest | Grid | Network | LevelShares
Fitted: TypeAlias = tuple[Basis, Learner]

FEATURES = 1000  # of a wider table, the most promising
ROWS = 200_000
_CELLS = 12_000_000
_SAMPLE_CELLS = 500_000  # for the learners whose time grows with their columns' square
_FEW_FEATURES = 64  # so few that the additive model can try them all
_PAIRED_COLUMNS = 520
_NETWORK_COLUMNS = 800
_FOREST_COLUMNS = 100
_FEW_CLASSES = 10


class Screened:
    """A fold's training rows in random order, with the evidence that each feature matters."""

    def __init__(self, problem: Problem, rows: Ints) -> None:
        data = problem.data
        self.classes, self.level_counts = len(data.classes), data.inputs.level_counts
        width, features = len(self.level_counts), screen(data, rows, FEATURES)
        # The fold seeds the learners too, or all folds would share one run of luck.
        self.seed = [problem.seed, int(rows.sum())]
        shuffled = own_generator(*self.seed).permutation(rows)
        shuffled = shuffled[: min(ROWS, max(_CELLS // width, 3000))]
        self.values, self.labels = data.inputs.values[shuffled], data.labels[shuffled]
        self.sample = slice(max(_SAMPLE_CELLS // width, len(shuffled) // 6, 4000))
        basis = self._basis(features)
        evidence = feature_evidence(
            self._training(basis, self.sample), basis, width, in_pairs=width > _FEW_FEATURES
        )
        self.ranking = np.argsort(-evidence, kind="stable")[: len(np.unique(basis.features))]
        # A log Bayes factor that an idle feature rarely reaches, among this many.
        self.evident = self.ranking[evidence[self.ranking] > 0.5 + np.log(max(width, 20))]

    def fit(self, name: str) -> Fitted:
        return LEARNERS[name].fit(self, own_generator(*self.seed, *name.encode()))

    @cached_property
    def _additive_fit(self) -> tuple[Basis, Additive, Ints]:
        # The best of many idle features would pass for real ones, so they are not offered.
        few = len(self.level_counts) <= _FEW_FEATURES
        basis = self._basis(self.ranking[: None if few else max(len(self.evident), 3)])
        most = 320 / (1 if self.classes == 2 else self.classes) ** 0.3
        width = int(np.clip(len(self.labels) / 4, 40, most))
        plain_so_far = np.cumsum(basis.shapes != Shape.WAVE)
        basis = basis.take(np.flatnonzero(plain_so_far <= 0.6 * width)[:_PAIRED_COLUMNS])
        return basis, *fit_additive(self._training(basis, self.sample), basis, width)

    @cached_property
    def _relevant(self) -> Ints:
        """The features that matter given the others, or in a pair, or alone."""
        needed = self._additive_fit[2] if self.classes <= _FEW_CLASSES else self.ranking[:0]
        return _first_then(self.ranking[np.isin(self.ranking, needed)], self.evident)

    @cached_property
    def _relevant_columns(self) -> Basis:
        features = self._relevant if len(self._relevant) else self.ranking[:20]
        return self._plain(features, _NETWORK_COLUMNS)

    def _basis(self, features: Ints) -> Basis:
        return Basis.learn(self.values[self.sample], self.level_counts, features)

    def _plain(self, features: Ints, most: int) -> Basis:
        basis = self._basis(features[:most])
        return basis.take(np.flatnonzero(basis.shapes != Shape.WAVE)[:most])

    def _training(self, basis: Basis, rows: slice = slice(None)) -> Training:
        return Training(basis.expand(self.values[rows]), self.labels[rows], self.classes)

    def _additive(self, random: np.random.Generator) -> Fitted:
        return self._additive_fit[:2]

    def _mixtures(self, random: np.random.Generator, correlated: bool = True) -> Fitted:
        is_line = self._relevant_columns.shapes == Shape.LINE
        basis = self._relevant_columns.take(is_line)
        return basis, fit_mixtures(self._training(basis, self.sample), random, correlated)

    def _clusters(self, random: np.random.Generator) -> Fitted:
        return self._mixtures(random, correlated=False)

    def _forest(self, random: np.random.Generator) -> Fitted:
        basis = self._plain(_first_then(self._relevant, self.ranking), _FOREST_COLUMNS)
        favoured = np.flatnonzero(np.isin(basis.features, self._relevant))
        return basis, fit_forest(self._training(basis, self.sample), favoured, random)

    def _grid(self, random: np.random.Generator) -> Fitted:
        basis = self._plain(self._relevant, AXES)
        return basis, fit_grid(self._training(basis))

    def _network(self, random: np.random.Generator) -> Fitted:
        return self._relevant_columns, fit_network(self._training(self._relevant_columns), random)

    def _level_shares(self, random: np.random.Generator) -> Fitted:
        basis = Basis.of_codes(np.flatnonzero(self.level_counts > LEVELS))
        return basis, fit_level_shares(self._training(basis))


class Recipe(NamedTuple):
    kind: type[Learner]
    fit: Callable[[Screened, np.random.Generator], Fitted]
    suits: Callable[[Dataset], bool] = lambda data: True


def _has_few_classes(data: Dataset) -> bool:
    return len(data.classes) <= _FEW_CLASSES


def _has_numbers(data: Dataset) -> bool:
    return not data.inputs.level_counts.all()


LEARNERS = {
    "smooth terms and pairs": Recipe(Additive, Screened._additive, _has_few_classes),
    "Gaussian mixtures": Recipe(Mixtures, Screened._mixtures, _has_numbers),
    "Gaussian clusters": Recipe(Clusters, Screened._clusters, _has_numbers),
    "refined trees": Recipe(Forest, Screened._forest),
    "grid of cells": Recipe(Grid, Screened._grid, _has_few_classes),
    "neural network": Recipe(Network, Screened._network),
    "shares by level": Recipe(
        LevelShares, Screened._level_shares, lambda data: data.inputs.level_counts.max() > LEVELS
    ),
}


def _first_then(first: Ints, then: Ints) -> Ints:
    return np.concatenate([first, then[~np.isin(then, first)]])
