"""Ready-made distributions that each make one point."""

from collections.abc import Callable

import numpy as np
import scipy

from errscope.arrays import Array, Bools
from errscope.distributions.base import Distribution
from errscope.distributions.from_posterior import Rule
from errscope.distributions.gaussians import GaussianMixture
from errscope.distributions.joint import JointTable


def student_grades() -> JointTable:
    """A project grade of 1, 2 or 3, and whether the student passes. The Bayes error is 0.35."""
    return JointTable([[0.2, 0.2, 0.15], [0.1, 0.3, 0.05]], values=[1, 2, 3], classes=[-1, 1])


def two_gaussians(distance: float = 2.0, columns: int = 1, prior: float = 0.5) -> Distribution:
    """Unit Gaussians whose means differ along the diagonal. `prior` is the share of class 1."""
    offset = np.full(columns, distance / 2 / columns**0.5)
    return GaussianMixture([-offset, offset], weights=[1 - prior, prior])


def noisy_step(noise: float = 0.2) -> Distribution:
    """One uniform column on [0, 1]. P(y = 1) is `noise` below one half and 1 − `noise` above."""
    return _on_unit_cube(lambda x: x[:, 0] >= 0.5, 1, noise)


def xor(noise: float = 0.1, idle: int = 0) -> Distribution:
    """Whether exactly one of the first two columns is above one half."""
    return checkerboard(2, noise, idle)


def checkerboard(cells: int = 4, noise: float = 0.1, idle: int = 0) -> Distribution:
    """A board of `cells` × `cells` squares on the first two columns."""
    return _on_unit_cube(
        lambda x: np.floor(x[:, :2] * cells).sum(axis=1) % 2 == 1,
        2 + idle,
        noise,
        share=cells**2 // 2 / cells**2,
    )


def diagonal(noise: float = 0.1, idle: int = 0, columns: int = 2) -> Distribution:
    """Whether the first columns average above one half: easy for a line, hard for a small tree."""
    return _on_unit_cube(lambda x: x[:, :columns].mean(axis=1) > 0.5, columns + idle, noise)


def parity(bits: int = 10, noise: float = 0.1, idle: int = 0) -> Distribution:
    """Whether an odd number of the first `bits` columns are 1. Fewer of them say nothing."""
    coins = [scipy.stats.randint(0, 2)] * (bits + idle)
    return Rule(coins, lambda x: x[:, :bits].sum(axis=1) % 2, 0.5).with_label_noise(noise)


def _on_unit_cube(
    rule: Callable[[Array], Bools], columns: int, noise: float, share: float = 0.5
) -> Distribution:
    return Rule([scipy.stats.uniform()] * columns, rule, share).with_label_noise(noise)
