"""Classes that are Gaussians, or mixtures of them."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.distributions.base import (
    Distribution,
    KnownError,
    Nodes,
    checked_shares,
    unit_lattice,
)
from errscope.errors import InputError


class GaussianMixture(Distribution):
    """Gaussian components, each of which belongs to one class.

    `means` is components by columns. `covariances` is one variance, one matrix, or a matrix for
    each component. `labels` gives each component's class; by default each is a class of its own.
    `classes` are in order of first appearance.
    """

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike = 1.0,
        weights: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> None:
        centres = np.asarray(means, float)
        self.means = centres.reshape(len(centres), -1)
        count, self.columns = self.means.shape
        self.weights = checked_shares(weights, count, "weights")
        self.labels = np.arange(count) if labels is None else np.asarray(labels)
        if self.labels.shape != (count,):
            raise InputError(f"Give one label for each of the {count} components.")
        self.classes = np.array(list(dict.fromkeys(self.labels.tolist())))
        self._owners = self._codes(self.labels, count)
        spread = np.asarray(covariances, float)
        if spread.ndim < 2:
            spread = spread[..., None, None] * np.eye(self.columns)
        try:
            self.covariances = np.broadcast_to(spread, (count, self.columns, self.columns))
            self._roots = np.linalg.cholesky(self.covariances)
        except ValueError as failure:
            raise InputError(
                f"Give positive definite {self.columns} × {self.columns} covariances, or positive "
                "variances: one for all components, or one for each."
            ) from failure

    def _draw(self, rows: int, random: np.random.Generator) -> tuple[Array, Ints]:
        components = random.choice(len(self.weights), rows, p=self.weights)
        inputs = random.standard_normal((rows, self.columns))
        for component, (mean, root) in enumerate(zip(self.means, self._roots, strict=True)):
            chosen = components == component
            inputs[chosen] = mean + inputs[chosen] @ root.T
        return inputs, self._owners[components]

    def _posterior(self, rows: Array) -> Floats:
        scores = np.empty((len(self.weights), len(rows)))
        for score, mean, root in zip(scores, self.means, self._roots, strict=True):
            white = (rows.astype(float) - mean) @ np.linalg.inv(root).T
            score[:] = -0.5 * np.einsum("rc,rc->r", white, white) - np.log(root.diagonal()).sum()
        with np.errstate(divide="ignore"):
            shares = scipy.special.softmax(scores.T + np.log(self.weights), axis=1)
        return np.asarray(shares @ np.eye(len(self.classes))[self._owners])

    def _rule(self, points: int) -> Nodes | None:
        each = max(points // len(self.weights), 1)
        if (unit := unit_lattice(each, self.columns)) is None:
            return None
        rows = self.means[:, None] + scipy.special.ndtri(unit) @ self._roots.mT
        return Nodes(np.vstack(list(rows)), np.repeat(self.weights / each, each), "quadrature")

    def _bayes_error(self, costs: Floats, points: int, seed: int) -> KnownError:
        if (
            len(self.weights) != 2
            or len(self.classes) != 2
            or (self._roots != self._roots[0]).any()
        ):
            return super()._bayes_error(costs, points, seed)
        # Two classes with one covariance: the rule is a threshold on a Gaussian likelihood ratio.
        distance = np.linalg.norm(np.linalg.solve(self._roots[0], self.means[1] - self.means[0]))
        weighted = self.weights[:, None] * costs[self._owners]
        regrets = weighted[:, 1] - weighted[:, 0]
        if distance == 0 or regrets[0] * regrets[1] >= 0:
            return KnownError(float(weighted.sum(axis=0).min()), "exact")
        shift = np.log(-regrets[0] / regrets[1]) / distance
        mistakes = scipy.special.ndtr([-distance / 2 - shift, -distance / 2 + shift])
        return KnownError(float(weighted.min(axis=1).sum() + abs(regrets) @ mistakes), "exact")

    def _blur(self, scales: Floats) -> Distribution:
        covariances = self.covariances + np.diag(scales**2)
        return GaussianMixture(self.means, covariances, self.weights, self.labels)

    def _keep(self, columns: Ints) -> Distribution:
        covariances = self.covariances[:, columns][:, :, columns]
        return GaussianMixture(self.means[:, columns], covariances, self.weights, self.labels)
