"""Which features, and which pairs of them, explain what a model still gets wrong."""

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.ensemble.basis import Basis, Shape, Training

# Prior variances of a coefficient, in squared log-odds, from a faint effect to a sharp one.
_PRIOR_VARIANCES = (0.02, 0.2, 2.0, 20.0)
_CLASSES = 12  # the commonest speak for the rest
_PARTNERS = 20
_TRIPLED_FEATURES = 32
_TRIPLED_ROWS = 4000


def block_starts(basis: Basis) -> Ints:
    """Where each run of one feature's columns of one shape begins. Such a block is tested whole."""
    return np.flatnonzero(np.diff(basis.features * len(Shape) + basis.shapes, prepend=-1))


def feature_evidence(training: Training, basis: Basis, features: int, in_pairs: bool) -> Floats:
    """For each feature, the log Bayes factor of its most telling block against no effect.

    Its best product with two other features counts too and, with `in_pairs`, that with one.
    """
    evidence, starts = np.full(features, -np.inf), block_starts(basis)
    if not len(starts):
        return evidence
    labels, columns = training.labels, training.columns
    columns -= columns.mean(axis=0)
    shares = (np.bincount(labels, minlength=training.class_count) / len(labels)).astype(np.float32)
    residuals, variances = _residuals(labels, shares[None])
    information = variances.T * np.einsum("rc,rc->c", columns, columns)
    factors = [np.add.reduceat(f, starts) for f in _log_factors(residuals.T @ columns, information)]
    np.maximum.at(evidence, basis.features[starts], np.max(factors, axis=0))
    owners, firsts = np.unique(basis.features, return_index=True)
    if in_pairs:
        # Features that are evident alone need no test, but the clearest serve as partners.
        tested = evidence[owners] < 2 * np.log(features)
        tested[np.argsort(-evidence[owners])[:_PARTNERS]] = True
        leading = training._replace(columns=columns[:, firsts[tested]].clip(-3, 3))
        pairs = pair_evidence(leading, np.arange(tested.sum()), np.tile(shares, (len(labels), 1)))
        np.maximum.at(evidence, owners[tested], pairs.max(axis=1) - np.log(features))
    best = np.argsort(-evidence[owners], kind="stable")[:_TRIPLED_FEATURES]
    signs = np.sign(columns[:_TRIPLED_ROWS, firsts[best]])
    triples = _triple_evidence(signs - signs.mean(axis=0), residuals[:_TRIPLED_ROWS, 0])
    np.maximum.at(evidence, owners[best], triples - 2 * np.log(features))
    return evidence


def _triple_evidence(columns: Floats, residuals: Floats) -> Floats:
    """For each column, roughly the log Bayes factor of its best product with two others."""
    first, second = np.triu_indices(columns.shape[1], 1)
    weighted = columns[:, first] * columns[:, second] * residuals[:, None]
    factors = (weighted.T @ columns) ** 2 / (2 * (weighted**2).T @ columns**2 + 1e-6) - 3
    factors[np.arange(len(first)), first] = factors[np.arange(len(first)), second] = -np.inf
    return np.asarray(factors.max(axis=0, initial=-np.inf))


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
