"""A Gaussian mixture for each class, with as many components as its rows support."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from errscope.arrays import Floats, Ints
from errscope.execution.threads import check_stopped
from errscope.models.ensemble.basis import Training

_COMPONENTS = 10
_SEARCH_ROWS = 1200
_FLOOR = 1e-3  # of a variance, so that a column with few values cannot give an endless density


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Each component's log density is linear in the products of projected columns."""

    projection: Floats
    pairs: Ints
    coefficients: Floats  # components × products
    owners: Floats  # components × classes: 1 for the component's class

    def probabilities(self, columns: Floats) -> Floats:
        scores = self.coefficients @ _moments(columns @ self.projection, self.pairs)
        return np.asarray(softmax(scores, axis=0).T @ self.owners)


class Clusters(Mixtures):
    """Components without correlations. They cost few parameters, so more of them can be found."""


@dataclass
class _Ellipsoids:
    """Components with a covariance each. `pooled` is the covariance within classes."""

    pooled: Floats
    dimensions = 24

    @cached_property
    def pairs(self) -> Ints:
        """Positions in a row that has a 1 put before it."""
        return np.array(np.triu_indices(len(self.pooled) + 1))

    @property
    def parameters(self) -> int:
        """Of one more component."""
        return len(self.pairs[0])

    def components(self, sums: Floats) -> Floats:
        """From each component's sums of products to its log density, weighted by its rows."""
        width, (first, second) = len(self.pooled), self.pairs
        full = np.empty((*sums.shape[:-1], width + 1, width + 1))
        full[..., first, second] = full[..., second, first] = sums
        counts = full[..., :1, :1] + 1e-6
        means = full[..., 1:, :1] / counts
        # The pooled covariance counts as a few rows, which steadies small components.
        scatter = full[..., 1:, 1:] - counts * means * means.mT + width / 2 * self.pooled
        covariances = scatter / (counts + width / 2) + _FLOOR * np.eye(width)
        precisions = np.linalg.inv(covariances)
        pulls = precisions @ means
        volumes = np.linalg.slogdet(covariances)[1][..., None, None]
        full[..., 1:, 1:] = precisions * (np.eye(width) / 2 - 1)
        full[..., :1, 1:] = pulls.mT
        full[..., :1, :1] = np.log(counts) - (volumes + means.mT @ pulls) / 2
        return full[..., first, second]


class _Boxes(_Ellipsoids):
    """Components along the axes, whose variances stay near those of the class's others."""

    dimensions = 64

    @cached_property
    def pairs(self) -> Ints:
        columns = np.arange(len(self.pooled) + 1)
        return np.array([np.r_[0 * columns, columns[1:]], np.r_[columns, columns[1:]]])

    @property
    def parameters(self) -> int:
        return len(self.pooled) + 3

    def components(self, sums: Floats) -> Floats:
        counts, totals, squares = np.split(sums, [1, len(self.pooled) + 1], axis=-1)
        counts = counts + 1e-6
        means = totals / counts
        scatter = (squares - totals * means).clip(0)
        shared = scatter.sum(axis=1, keepdims=True) + 10 * self.pooled.diagonal()
        shared /= counts.sum(axis=1, keepdims=True) + 10
        variances = (scatter + 100 * shared) / (counts + 100) + _FLOOR
        constants = (np.log(variances) + means**2 / variances).sum(axis=-1, keepdims=True)
        return np.concatenate(
            [np.log(counts) - constants / 2, means / variances, -0.5 / variances], axis=-1
        )


def fit_mixtures(training: Training, random: np.random.Generator, correlated: bool) -> Mixtures:
    kind, form = (Mixtures, _Ellipsoids) if correlated else (Clusters, _Boxes)
    columns = training.columns.astype(float)
    projection = np.eye(columns.shape[1])
    if len(projection) > form.dimensions:
        variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
        projection = (axes / np.sqrt(variances.clip(0) + _FLOOR))[:, -form.dimensions :]
    points = columns @ projection
    present = np.unique(training.labels)
    classes = [points[training.labels == label] for label in present]
    centred = np.vstack([rows - rows.mean(axis=0) for rows in classes])
    shape = form(centred.T @ centred / len(centred))
    fitted = [_fit_class(rows, shape, random) for rows in classes]
    owners = np.repeat(present, [len(components) for components in fitted])
    return kind(projection, shape.pairs, np.vstack(fitted), np.eye(training.class_count)[owners])


def _fit_class(points: Floats, shape: _Ellipsoids, random: np.random.Generator) -> Floats:
    """Add components while that pays for their parameters."""
    moments, search = _moments(points, shape.pairs), points[:_SEARCH_ROWS]
    searched = np.ascontiguousarray(moments[:, :_SEARCH_ROWS])
    price = 0.3 * shape.parameters * np.log(len(search) + 1)
    most = min(_COMPONENTS, len(search) // (10 + 2 * points.shape[1])) if points.size else 1
    best, likelihood = _improve(searched, np.ones((1, 1, len(search))), shape, 1)
    while len(best) < most:
        check_stopped()
        shares = softmax(best @ searched, axis=0)
        heaviest = np.resize(np.argsort(-shares.sum(axis=1)), np.clip(len(best), 3, 6))
        starts = np.stack([_split(search, shares, at, random) for at in heaviest.tolist()])
        grown, _ = _improve(searched, starts, shape, 8)
        grown, gained = _improve(searched, softmax(grown @ searched, axis=0)[None], shape, 12)
        if gained < likelihood + price:
            break
        best, likelihood = grown, gained
    shares = softmax(best @ moments, axis=0)[None]
    return _improve(moments, shares, shape, 1 if len(best) == 1 else 10)[0]


def _split(points: Floats, shares: Floats, component: int, random: np.random.Generator) -> Floats:
    """Shares with one component cut in two, across a direction in which it is long."""
    weights = shares[component] + 1e-12
    centred = points - weights @ points / weights.sum()
    direction = (centred.T * weights) @ (centred @ random.normal(size=points.shape[1]))
    side = centred @ direction > 0
    return np.vstack([np.delete(shares, component, axis=0), weights * side, weights * ~side])


def _improve(
    moments: Floats, shares: Floats, shape: _Ellipsoids, steps: int
) -> tuple[Floats, float]:
    """EM from several starts at once (starts × components × rows): the best, and its likelihood."""
    for _ in range(steps):
        coefficients = shape.components(shares @ moments.T)
        scores = coefficients @ moments
        top = scores.max(axis=1, keepdims=True)
        shares = np.exp((scores - top).clip(-60).astype(np.float32))
        totals = shares.sum(axis=1, keepdims=True)
        shares /= totals
    likelihoods = (top + np.log(totals)).sum(axis=(1, 2))
    return coefficients[likelihoods.argmax()], float(likelihoods.max())


def _moments(points: Floats, pairs: Ints) -> Floats:
    """Products by rows."""
    padded = np.vstack([np.ones(len(points)), points.T])
    return np.asarray(padded[pairs[0]] * padded[pairs[1]])
