"""Models on distributions that are known, so that the true parts of their errors can be computed.

Every third scenario is frozen: it was written down before the diagnosis was first run, and was not
looked at while tuning.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier as Neighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import errscope as es
from errscope.distributions import (
    Distribution,
    FromPosterior,
    GaussianMixture,
    checkerboard,
    diagonal,
    noisy_step,
    parity,
    student_grades,
    two_gaussians,
    xor,
)


class Scenario(NamedTuple):
    name: str
    estimator: Any
    distribution: Distribution
    rows: int


def tree(depth: int | None) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=depth, random_state=0)


def logistic(strength: float = 1.0) -> Any:
    return make_pipeline(StandardScaler(), LogisticRegression(C=strength))


def on_square(rule: Any, noise: float, idle: int = 0) -> Distribution:
    columns = [stats.uniform(-1, 2)] * (2 + idle)
    return FromPosterior(columns, lambda x: rule(x[:, 0], x[:, 1])).with_label_noise(noise)


def corner(noise: float, idle: int = 0) -> Distribution:
    return on_square(lambda a, b: (a > -0.4) & (b > -0.4), noise, idle)


def disc(noise: float) -> Distribution:
    return on_square(lambda a, b: a**2 + b**2 < 0.6, noise)


def wave(noise: float) -> Distribution:
    return on_square(lambda a, b: b > 0.7 * np.sin(6 * a), noise)


def bowl() -> Distribution:
    return FromPosterior(
        [stats.norm()] * 3, lambda x: special.expit(3 * (x[:, 1] - x[:, 0] ** 2 + 1))
    )


def three_classes(columns: int = 2) -> Distribution:
    means = np.pad([[0, 1.8], [-1.6, -0.9], [1.6, -0.9]], ((0, 0), (0, columns - 2)))
    return GaussianMixture(means)


def far_cluster(columns: int, share: float) -> Distribution:
    """Two Gaussians, and a few rows of the first class far out behind the second."""
    axis = np.ones(columns) / columns**0.5
    weights = [0.5 - share, 0.5, share]
    return GaussianMixture([-1.5 * axis, 1.5 * axis, 30 * axis], weights=weights, labels=[0, 1, 0])


SCENARIOS = [
    Scenario(*scenario)
    for scenario in [
        ("logistic, Gaussians", logistic(), two_gaussians(2, 5), 2000),
        ("stump, step", tree(1), noisy_step().with_idle_columns(3), 1000),
        ("logistic, rare class", logistic(), two_gaussians(1.5, 4, 0.2), 5000),
        ("51 neighbors, Gaussians", Neighbors(51), two_gaussians(1.5, 2), 3000),
        ("optimal depth 2, XOR", es.OptimalTreeClassifier(2), xor(0.15, 2), 2000),
        ("depth 2, corner", es.TreeClassifier(2), corner(0.1, 3), 3000),
        ("discriminant, three classes", LinearDiscriminantAnalysis(), three_classes(4), 4000),
        ("logistic, diagonal", logistic(), diagonal(0.05, 1), 20_000),
        ("25 neighbors, corner", Neighbors(25), corner(0.08), 6000),
        ("depth 2, grades", tree(2), student_grades(), 5000),
        ("ridge, Gaussians", RidgeClassifier(), two_gaussians(1, 8), 10_000),
        ("depth 3, step", tree(3), noisy_step(0.3), 20_000),
        ("stump, diagonal", tree(1), diagonal(0.1), 1000),
        ("depth 2, diagonal", es.TreeClassifier(2), diagonal(0.05, 2), 5000),
        ("depth 3, wide diagonal", tree(3), diagonal(0.1, 0, 5), 10_000),
        ("depth 2, Gaussians", tree(2), two_gaussians(2.5, 8), 3000),
        ("logistic, wave", logistic(), wave(0.05), 2000),
        ("logistic, bowl", logistic(), bowl(), 4000),
        ("301 neighbors, board", Neighbors(301), checkerboard(4, 0.05), 1500),
        ("stump, three classes", es.TreeClassifier(1), three_classes(), 2000),
        ("201 neighbors, wave", Neighbors(201), wave(0.1), 1000),
        ("optimal depth 2, board", es.OptimalTreeClassifier(2), checkerboard(3, 0.1), 3000),
        ("optimal line, XOR", es.OptimalLinearClassifier(), xor(0.1), 2000),
        ("logistic, disc", logistic(), disc(0.1), 5000),
        ("depth 2, XOR", tree(2), xor(0.1, 4), 2000),
        ("depth 2, XOR, many rows", es.TreeClassifier(2), xor(0.2, 6), 20_000),
        ("depth 2, clean XOR", tree(2), xor(0.0, 8), 1000),
        ("depth 3, parity", tree(3), parity(3, 0.1, 5), 3000),
        ("logistic, far cluster", logistic(), far_cluster(2, 0.04), 3000),
        ("depth 3, XOR", es.TreeClassifier(3), xor(0.1, 8), 4000),
        ("ridge, far cluster", RidgeClassifier(), far_cluster(6, 0.03), 8000),
        (
            "random depth 2, corner",
            ExtraTreeClassifier(max_depth=2, random_state=0),
            corner(0.1, 4),
            2000,
        ),
        ("discriminant, far cluster", LinearDiscriminantAnalysis(), far_cluster(4, 0.05), 1500),
        ("stifled logistic", logistic(1e-5), two_gaussians(2.5, 3, 0.3), 2000),
        ("full tree, step", tree(None), noisy_step(), 2000),
        ("full tree, Gaussians", es.TreeClassifier(), two_gaussians(2, 4), 5000),
        ("full tree, clean diagonal", tree(None), diagonal(0.0, 0, 6), 1000),
        ("nearest neighbor, Gaussians", Neighbors(1), two_gaussians(2, 2), 1000),
        ("nearest neighbor, XOR", Neighbors(1), xor(0.15), 10_000),
        ("depth 10, Gaussians", tree(10), two_gaussians(1.5, 3), 1500),
        ("3 neighbors, disc", Neighbors(3), disc(0.25), 3000),
        ("depth 8, step", es.TreeClassifier(8), noisy_step(0.25).with_idle_columns(6), 1000),
        ("logistic, many columns", logistic(), two_gaussians(2, 2).with_idle_columns(150), 1000),
        (
            "nearest neighbor, idle columns",
            Neighbors(1),
            two_gaussians(3, 2).with_idle_columns(10),
            2000,
        ),
        ("full tree, XOR", tree(None), xor(0.1, 2), 20_000),
    ]
]
FROZEN = SCENARIOS[2::3]
