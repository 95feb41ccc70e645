"""A Gaussian mixture for each class, with as many components as its rows support."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import softmax

from errscope.arrays import Floats
from errscope.execution.threads import check_stopped
from errscope.models.ensemble.basis import Training

_DIMENSIONS = 24
_COMPONENTS = 8
_STARTS = 3
_SEARCH_ROWS = 1200
_FLOOR = 1e-3  # of a variance, so that a column with few values cannot give an endless density


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Each component's log density is linear in the products of projected columns."""

    projection: Floats
    coefficients: Floats  # components × products
    owners: Floats  # components × classes: 1 for the component's class

    def probabilities(self, columns: Floats) -> Floats:
        scores = self.coefficients @ _moments(columns @ self.projection)
        return np.asarray(softmax(scores, axis=0).T @ self.owners)


def fit_mixtures(training: Training, random: np.random.Generator) -> Mixtures:
    columns = training.columns.astype(float)
    projection = np.eye(columns.shape[1])
    if len(projection) > _DIMENSIONS:
        variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
        projection = axes[:, -_DIMENSIONS:] / np.sqrt(variances[-_DIMENSIONS:] + _FLOOR)
    points = columns @ projection
    classes = [points[training.labels == label] for label in range(training.class_count)]
    present = [label for label, rows in enumerate(classes) if len(rows)]
    centred = np.vstack([classes[label] - classes[label].mean(axis=0) for label in present])
    pooled = centred.T @ centred / len(centred)
    fitted = [_fit_class(classes[label], pooled, random) for label in present]
    owners = np.repeat(present, [len(components) for components in fitted])
    return Mixtures(projection, np.vstack(fitted), np.eye(training.class_count)[owners])


def _fit_class(points: Floats, pooled: Floats, random: np.random.Generator) -> Floats:
    """Add components while that pays for their parameters."""
    moments, search = _moments(points), points[:_SEARCH_ROWS]
    searched = np.ascontiguousarray(moments[:, :_SEARCH_ROWS])
    price = 0.3 * len(moments) * np.log(len(search) + 1)
    best, likelihood = _improve(searched, np.ones((1, 1, len(search))), pooled, 1)
    while len(best) < _COMPONENTS and 0 < (len(best) + 1) * 4 * len(pooled) < len(search):
        check_stopped()
        shares = softmax(best @ searched, axis=0)
        heaviest = np.resize(np.argsort(-shares.sum(axis=1)), max(_STARTS, len(best)))
        starts = np.stack([_split(search, shares, at, random) for at in heaviest.tolist()])
        grown, _ = _improve(searched, starts, pooled, 8)
        grown, gained = _improve(searched, softmax(grown @ searched, axis=0)[None], pooled, 12)
        if gained < likelihood + price:
            break
        best, likelihood = grown, gained
    shares = softmax(best @ moments, axis=0)[None]
    return _improve(moments, shares, pooled, 1 if len(best) == 1 else 10)[0]


def _split(points: Floats, shares: Floats, component: int, random: np.random.Generator) -> Floats:
    """Shares with one component cut in two, across a direction in which it is long."""
    weights = shares[component] + 1e-12
    centred = points - weights @ points / weights.sum()
    direction = (centred.T * weights) @ (centred @ random.normal(size=points.shape[1]))
    side = centred @ direction > 0
    return np.vstack([np.delete(shares, component, axis=0), weights * side, weights * ~side])


def _improve(moments: Floats, shares: Floats, pooled: Floats, steps: int) -> tuple[Floats, float]:
    """EM from several starts at once (starts × components × rows): the best, and its likelihood."""
    for _ in range(steps):
        coefficients = _components(shares.reshape(-1, shares.shape[2]) @ moments.T, pooled)
        scores = (coefficients @ moments).reshape(shares.shape)
        top = scores.max(axis=1, keepdims=True)
        shares = np.exp((scores - top).clip(-60).astype(np.float32))
        totals = shares.sum(axis=1, keepdims=True)
        shares /= totals
    likelihoods = (top + np.log(totals)).sum(axis=(1, 2))
    return np.split(coefficients, len(shares))[likelihoods.argmax()], float(likelihoods.max())


def _components(sums: Floats, pooled: Floats) -> Floats:
    """From each component's sums of products to its log density, weighted by its row count."""
    width = len(pooled)
    first, second = _upper(width + 1)
    full = np.empty((len(sums), width + 1, width + 1))
    full[:, first, second] = full[:, second, first] = sums
    counts = full[:, :1, :1] + 1e-6
    means = full[:, 1:, :1] / counts
    scatter = full[:, 1:, 1:] - counts * means * means.mT
    # The pooled covariance counts as a few rows, which steadies small components.
    covariances = (scatter + width / 2 * pooled) / (counts + width / 2) + _FLOOR * np.eye(width)
    precisions = np.linalg.inv(covariances)
    pulls = precisions @ means
    full[:, 1:, 1:] = precisions * (np.eye(width) / 2 - 1)
    full[:, :1, 1:] = pulls.mT
    volumes = np.linalg.slogdet(covariances)[1][:, None, None]
    full[:, :1, :1] = np.log(counts) - (volumes + means.mT @ pulls) / 2
    return full[:, first, second]


def _moments(points: Floats) -> Floats:
    """Products by rows: 1, each column, and each product of two."""
    padded = np.vstack([np.ones(len(points)), points.T])
    first, second = _upper(len(padded))
    return np.asarray(padded[first] * padded[second])


_upper = cache(np.triu_indices)
