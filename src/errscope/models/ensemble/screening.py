"""Which features, and which pairs of them, explain what a model still gets wrong."""

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.ensemble.basis import Basis, Shape, Training

# Prior variances of a coefficient, in squared log-odds, from a faint effect to a sharp one.
_PRIOR_VARIANCES = (0.02, 0.2, 2.0, 20.0)
_CLASSES = 12  # the commonest speak for the rest
_FEATURES_AT_ONCE = 256


def block_starts(basis: Basis) -> Ints:
    """Where each run of one feature's columns of one shape begins. Such a block is tested whole."""
    return np.flatnonzero(np.diff(basis.features * len(Shape) + basis.shapes, prepend=-1))


def marginal_evidence(values: Floats, level_counts: Ints, labels: Ints, class_count: int) -> Floats:
    """For each feature, the log Bayes factor of its most telling block against no effect."""
    shares = np.bincount(labels, minlength=class_count) / len(labels)
    residuals, variances = _residuals(labels, shares[None].astype(np.float32))
    evidence = np.full(values.shape[1], -np.inf)
    for start in range(0, len(evidence), _FEATURES_AT_ONCE):
        basis = Basis.learn(
            values, level_counts, np.arange(len(evidence))[start:][:_FEATURES_AT_ONCE]
        )
        if len(starts := block_starts(basis)):
            columns = basis.expand(values)
            columns -= columns.mean(axis=0)
            scores = residuals.T @ columns
            information = variances.T * np.einsum("rc,rc->c", columns, columns)
            factors = [np.add.reduceat(f, starts) for f in _log_factors(scores, information)]
            np.maximum.at(evidence, basis.features[starts], np.max(factors, axis=0))
    return evidence


def pair_evidence(training: Training, starts: Ints, probabilities: Floats) -> Floats:
    """Blocks by blocks: the log Bayes factor for adding the products of their columns."""
    columns = training.columns
    residuals, variances = _residuals(training.labels, probabilities)
    scores = np.stack([(columns * residual[:, None]).T @ columns for residual in residuals.T])
    # The classes share one pattern of information, which spares a product for each.
    squares, pattern = columns**2, variances.mean(axis=1, keepdims=True)
    squares *= np.sqrt(pattern)
    information = (variances.sum(axis=0) / pattern.sum())[:, None, None] * (squares.T @ squares)
    factors = [
        np.add.reduceat(np.add.reduceat(factor, starts, axis=0), starts, axis=1)
        for factor in _log_factors(scores, information)
    ]
    return np.asarray(np.max(factors, axis=0))


def _residuals(labels: Ints, probabilities: Floats) -> tuple[Floats, Floats]:
    """Each row's residuals and their variances. With two classes one of them says it all."""
    count = probabilities.shape[1]
    classes = np.argsort(-np.bincount(labels, minlength=count))[: 1 if count == 2 else _CLASSES]
    expected = probabilities[:, classes]
    residuals = (labels[:, None] == classes) - expected
    variances = expected * (1 - expected) + 1e-6
    if len(variances) > 1:  # a confident mistake is one row's worth of evidence, and no more
        variances = (variances + residuals**2) / 2
    return residuals, variances


def _log_factors(scores: Floats, information: Floats) -> list[Floats]:
    """Summed over the classes on the first axis, for each prior variance."""
    count = len(scores)
    free = (count - 1) / count if count > 1 else 1  # the residuals of a row sum to zero
    return [
        free / 2 * (scores**2 / (1 / prior + information) - np.log1p(prior * information)).sum(0)
        for prior in _PRIOR_VARIANCES
    ]
