"""Families of tables with a known posterior, for every benchmark that needs a true error.

Every third family is frozen: nothing is tuned on it, and accuracy is reported on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import expit, softmax

from errscope import distributions as known
from errscope.arrays import Array, Floats
from errscope.distributions import ClassConditional, Distribution, FromPosterior, GaussianMixture


@dataclass(frozen=True)
class KnownFamily:
    """`categories` are the columns whose values are codes of levels that have no order."""

    name: str
    build: Callable[[], Distribution]
    categories: tuple[int, ...] = ()

    @cached_property
    def distribution(self) -> Distribution:
        return self.build()

    @cached_property
    def bayes_error(self) -> float:
        return self.distribution.bayes_error().value


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed)


def _covariances(seed: int, count: int, columns: int) -> Floats:
    roots = _random(seed).normal(size=(count, columns, 2 * columns))
    return np.asarray(roots @ roots.mT / (2 * columns))


def _normal(columns: int, posterior: Callable[[Array], Array]) -> Distribution:
    return FromPosterior([stats.norm()] * columns, posterior)


def _uniform(columns: int, posterior: Callable[[Array], Array]) -> Distribution:
    return FromPosterior([stats.uniform()] * columns, posterior)


def _unequal_scales() -> Distribution:
    scales = np.logspace(-2, 3, 12)
    means = np.r_[1.2, 1.0, 0.8, 0.6, np.zeros(8)] * scales
    return GaussianMixture([np.zeros(12), means], np.diag(scales**2))


def _correlated() -> Distribution:
    covariance = 0.8 ** abs(np.subtract.outer(np.arange(20), np.arange(20)))
    return GaussianMixture([np.zeros(20), _random(1).normal(0, 0.22, 20)], covariance)


def _unequal_covariances() -> Distribution:
    means = _random(2).normal(0, 0.25, (2, 6))
    return GaussianMixture(means, _covariances(2, 2, 6)).with_idle_columns(6)


def _mixture(seed: int, components: int, columns: int, spread: float, classes: int) -> Distribution:
    means = _random(seed).normal(0, spread, (components, columns))
    labels = np.arange(components) % classes
    return GaussianMixture(means, _covariances(seed, components, columns), labels=labels)


def _random_tree(seed: int, depth: int, columns: int, classes: int = 2) -> Distribution:
    random = _random(seed)
    features = random.integers(columns, size=2**depth)
    thresholds = random.uniform(0.3, 0.7, 2**depth)
    leaves = random.dirichlet(np.full(classes, 0.6), 2**depth)

    def posterior(x: Array) -> Array:
        node = np.ones(len(x), int)
        for _ in range(depth):
            node = 2 * node + (x[np.arange(len(x)), features[node]] > thresholds[node])
        return leaves[node - 2**depth]

    return _uniform(columns, posterior)


def _heavy_tailed() -> Distribution:
    weights = _random(3).normal(0, 0.7, 10)
    return FromPosterior([stats.t(2)] * 10, lambda x: expit(x @ weights))


def _categorical(seed: int, levels: tuple[int, ...], numbers: int) -> Distribution:
    random = _random(seed)
    effects = [random.normal(0, 0.9, count) for count in levels[:3]]
    pair = random.normal(0, 1.3, levels[:2])

    def posterior(x: Array) -> Array:
        codes = x[:, :3].astype(int).T
        score = sum(effect[code] for effect, code in zip(effects, codes, strict=True))
        slope = x[:, len(levels)] * effects[2][codes[2]] if numbers else 0
        return np.asarray(expit(score + pair[codes[0], codes[1]] + slope))

    columns = [stats.randint(0, count) for count in levels] + [stats.norm()] * numbers
    return FromPosterior(columns, posterior)


def _shell(active: int, columns: int) -> Distribution:
    radius = stats.chi(active).median()
    return _normal(columns, lambda x: expit(4 * (np.linalg.norm(x[:, :active], axis=1) - radius)))


def _skewed() -> Distribution:
    shared = [stats.lognorm(1.0), stats.expon(), stats.poisson(3)]
    first = [stats.lognorm(1.0), stats.gamma(2), stats.poisson(2), stats.beta(2, 4), *shared]
    second = [stats.lognorm(0.6, scale=2), stats.gamma(3.2), stats.poisson(3.5), stats.beta(3, 3)]
    return ClassConditional([first, second + shared], [0.6, 0.4])


def _friedman(x: Array) -> Array:
    score = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return np.asarray(expit(0.6 * (score + 10 * x[:, 3] + 5 * x[:, 4] - 14.4)))


def _additive(x: Array) -> Array:
    bends = 1.5 * np.sin(2 * x[:, 0]) + x[:, 1] ** 2 - 1 + 1.5 * (abs(x[:, 2]) - 0.8)
    return np.asarray(expit(bends + 1.5 * np.sign(x[:, 3] - 0.3) + 0.5 * x[:, 4]))


def _network(seed: int, active: int, columns: int, classes: int) -> Distribution:
    random = _random(seed)
    first, second = random.normal(0, 0.8, (active, 6)), random.normal(0, 1.3, (6, classes))
    biases = random.normal(size=6)
    return _normal(columns, lambda x: softmax(np.tanh(x[:, :active] @ first + biases) @ second, 1))


def _spiral(x: Array) -> Array:
    turn = np.arctan2(x[:, 1], x[:, 0]) + 2.5 * np.hypot(x[:, 0], x[:, 1])
    return np.asarray(expit(4 * np.sin(turn)))


def _rules(x: Array) -> Array:
    first, second = (x[:, 0] > 0.6) & (x[:, 1] < 0.5), (x[:, 2] > 0.4) & (x[:, 3] > 0.5)
    return np.where(first | (second & (x[:, 4] < 0.7)), 0.88, 0.07)


def _products(x: Array) -> Array:
    return np.asarray(expit(2 * x[:, 0] * x[:, 1] - 1.5 * x[:, 2] * x[:, 3] + x[:, 4]))


def _class_means(seed: int, classes: int, columns: int, spread: float) -> Distribution:
    return GaussianMixture(_random(seed).normal(0, spread, (classes, columns)))


def _rare_clusters() -> Distribution:
    means = [[0, 0, 0, 0], [2.2, 2.2, 0, 0], [-2, 0, 2.2, 1]]
    return GaussianMixture(means, [1, 0.6, 0.6], [0.85, 0.08, 0.07], [0, 1, 1]).with_idle_columns(8)


FAMILIES = (
    KnownFamily("gaussians-idle", lambda: known.two_gaussians(2, 3).with_idle_columns(17)),
    KnownFamily("gaussians-scales", _unequal_scales),
    KnownFamily("gaussians-correlated", _correlated),
    KnownFamily("gaussians-quadratic", _unequal_covariances),
    KnownFamily("mixture-4d", lambda: _mixture(4, 8, 4, 1.3, 2).with_idle_columns(6)),
    KnownFamily("mixture-6d", lambda: _mixture(5, 6, 6, 0.8, 2).with_idle_columns(4)),
    KnownFamily("xor-idle", lambda: known.xor(0.1, idle=18)),
    KnownFamily("checkerboard-4", lambda: known.checkerboard(4, 0.1, idle=4)),
    KnownFamily("checkerboard-3", lambda: known.checkerboard(3, 0.15, idle=8)),
    KnownFamily("tree-depth-3", lambda: _random_tree(6, 3, 10)),
    KnownFamily("tree-depth-5", lambda: _random_tree(7, 5, 8)),
    KnownFamily("tree-depth-4", lambda: _random_tree(8, 4, 12)),
    KnownFamily("logistic-heavy-tails", _heavy_tailed),
    KnownFamily("categorical", lambda: _categorical(9, (5, 4, 8, 3, 6, 4), 0), tuple(range(6))),
    KnownFamily("categorical-mixed", lambda: _categorical(10, (3, 6, 4, 10), 4), tuple(range(4))),
    KnownFamily("shell-5d", lambda: _shell(5, 10)),
    KnownFamily("five-classes", lambda: _class_means(11, 5, 5, 1.1).with_idle_columns(5)),
    KnownFamily("four-class-mixture", lambda: _mixture(12, 8, 3, 1.8, 4).with_idle_columns(5)),
    KnownFamily("imbalanced", lambda: known.two_gaussians(2, 10, prior=0.08)),
    KnownFamily("skewed", _skewed),
    KnownFamily("imbalanced-clusters", _rare_clusters),
    KnownFamily("friedman", lambda: _uniform(10, _friedman)),
    KnownFamily("network-3-classes", lambda: _network(13, 5, 12, 3)),
    KnownFamily("additive", lambda: _normal(15, _additive)),
    KnownFamily("spiral", lambda: _normal(4, _spiral)),
    KnownFamily("diagonal", lambda: known.diagonal(0.1, idle=6, columns=4)),
    KnownFamily("shell-3d", lambda: _shell(3, 15)),
    KnownFamily("rules", lambda: _uniform(15, _rules)),
    KnownFamily("tree-3-classes", lambda: _random_tree(14, 3, 6, classes=3)),
    KnownFamily("products", lambda: _normal(12, _products)),
)
FROZEN = FAMILIES[2::3]
TUNING = tuple(family for family in FAMILIES if family not in FROZEN)
