"""A logistic model of smooth effects and pairs, which finds its own terms and their penalties."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from errscope.arrays import Bools, Floats, Ints
from errscope.execution.threads import check_stopped
from errscope.models.ensemble.basis import Basis, Shape, Training
from errscope.models.ensemble.screening import block_starts, pair_evidence

_ROUNDS = 3
_STEPS = 4
_NEW_TERMS = 24
_NEEDED = 9.0  # the Wald statistic, beyond its degrees of freedom, of a term that matters


@dataclass(frozen=True, eq=False)
class Additive:
    """Each coefficient belongs to the product of two columns. The position -1 is a constant."""

    pairs: Ints
    coefficients: Floats  # products × classes

    def probabilities(self, columns: Floats) -> Floats:
        products = _products(_with_constant(columns), self.pairs)
        return np.asarray(softmax(products @ self.coefficients, axis=1))


class _Term(NamedTuple):
    """Products that share one penalty."""

    blocks: tuple[int, int]
    pairs: Ints
    coefficients: Floats
    penalty: float = 2.0
    strength: float = 0.0


def fit_additive(training: Training, basis: Basis, width: int) -> tuple[Additive, Ints]:
    """The model, of at most `width` products, and the features that it cannot do without.

    It starts from every line and level, and in each round adds the terms that explain its
    residuals. A penalty for each term maximizes the evidence, which drives idle terms to zero.
    """
    starts = np.r_[block_starts(basis), len(basis.features)]
    blocks = np.split(np.r_[np.arange(len(basis.features)), -1], starts[1:])
    constant = len(blocks) - 1
    training = training._replace(columns=_with_constant(training.columns))

    def with_new(terms: list[_Term], wanted: list[tuple[int, int]]) -> list[_Term]:
        room = width - sum(len(term.pairs) for term in terms)
        for first, second in wanted:
            if len(blocks[first]) * len(blocks[second]) <= room:
                pairs = np.dstack(np.meshgrid(blocks[first], blocks[second])).reshape(-1, 2)
                zeros = np.zeros((len(pairs), training.class_count), np.float32)
                terms, room = [*terms, _Term((first, second), pairs, zeros)], room - len(pairs)
        return terms

    terms = with_new([], [(constant, constant)])
    terms[0].coefficients[0] = np.log(
        np.bincount(training.labels, minlength=training.class_count) + 0.5
    )
    plain = np.flatnonzero(basis.shapes[starts[:-1]] != Shape.WAVE)
    terms, probabilities = _refit(
        training, with_new(terms, [(b, constant) for b in plain.tolist()])
    )
    owners, shapes = np.r_[basis.features[starts[:-1]], -1], np.r_[basis.shapes[starts[:-1]], -1]
    sizes = np.array([len(block) for block in blocks])
    allowed = np.triu(owners[:, None] != owners) | np.diag(shapes == Shape.LINE)
    # There are many more pairs than features, so a pair needs more evidence.
    hurdles = np.where((owners[:, None] == owners) | (owners < 0), 1.0, 2.0) * np.log(len(blocks))
    found = []
    for _ in range(_ROUNDS):
        check_stopped()
        for term in terms:
            allowed[term.blocks] = False
        evidence = np.where(
            allowed, pair_evidence(training, starts, probabilities) - 0.8 * hurdles, 0
        )
        worth = evidence / np.outer(sizes, sizes) ** 0.25
        best = np.argsort(-worth, axis=None)[: min(np.count_nonzero(worth > 0), _NEW_TERMS)]
        wanted = [divmod(int(at), len(blocks)) for at in best]
        found += [pair for pair in wanted if evidence[pair] > 5]
        if not wanted:
            break
        terms, probabilities = _refit(training, with_new(terms, wanted))
    terms, _ = _refit(training, terms)
    found += [term.blocks for term in terms if term.strength > _NEEDED]
    model = Additive(
        np.vstack([term.pairs for term in terms]), np.vstack([term.coefficients for term in terms])
    )
    return model, np.setdiff1d(owners[np.array(found, int)], -1)


def _refit(training: Training, terms: list[_Term]) -> tuple[list[_Term], Floats]:
    """Newton steps, class by class, with MacKay's update of the penalties between them."""
    products = _products(training.columns, np.vstack([term.pairs for term in terms]))
    coefficients = np.vstack([term.coefficients for term in terms])
    sizes = [len(term.pairs) for term in terms]
    starts, penalties = np.cumsum([0, *sizes[:-1]]), np.array([term.penalty for term in terms])
    scores = np.asfortranarray(products @ coefficients)
    free = [1] if training.class_count == 2 else list(range(training.class_count))
    curvatures = {}
    for step in range(_STEPS):
        penalties[0] = 0.01
        ridge = np.repeat(penalties, sizes)
        freedom, wald = np.zeros((2, len(ridge)))
        for label in free:
            odds = _odds(scores, label)
            if step % 2 == 0:  # the curvature costs most and changes least
                curvatures[label] = _curvature(products, odds)
            covariance = np.linalg.inv(curvatures[label] + np.diag(ridge))
            is_label, current = training.labels == label, coefficients[:, label]
            move = _newton_step(products, is_label, odds, current, covariance, ridge)
            current += move
            scores[:, label] += products @ move
            variances = covariance.diagonal()
            freedom += 1 - ridge * variances
            wald += coefficients[:, label] ** 2 / variances
        if len(free) > 1:  # a shift of all classes changes nothing but the penalty
            coefficients -= coefficients.mean(axis=1, keepdims=True)
            freedom *= 1 - 1 / len(free)
        freedom = np.add.reduceat(freedom, starts)
        if step:
            lengths = np.add.reduceat((coefficients[:, free] ** 2).sum(axis=1), starts)
            penalties = ((freedom + 1e-4) / (lengths + 1e-9)).clip(0.01, 1e6)
    strengths = np.add.reduceat(wald, starts) - 2 * freedom + 2
    refitted = map(
        _Term,
        *list(zip(*terms, strict=True))[:2],
        np.split(coefficients, starts[1:]),
        penalties,
        strengths,
    )
    kept = [term for at, term in enumerate(refitted) if at == 0 or freedom[at] > 0.3]
    return kept, softmax(scores, axis=1)


def _odds(scores: Floats, label: int) -> Floats:
    """The log odds of one class against all the others."""
    others = np.delete(scores, label, axis=1)
    top = others.max(axis=1)
    return np.asarray(scores[:, label] - top - np.log(np.exp(others - top[:, None]).sum(axis=1)))


def _curvature(products: Floats, odds: Floats) -> Floats:
    weighted = products * np.sqrt((1 - np.tanh(odds / 2) ** 2) / 4 + 1e-6)[:, None]
    curvature: Floats = (weighted.T @ weighted).astype(float)
    # The slight inflation outweighs float32's rounding, so the matrix stays positive definite.
    curvature[np.diag_indices_from(curvature)] *= 1 + 1e-5
    return curvature


def _newton_step(
    products: Floats,
    is_label: Bools,
    odds: Floats,
    current: Floats,
    covariance: Floats,
    ridge: Floats,
) -> Floats:
    """The change of one class's coefficients, shortened until it lowers the cost."""
    residuals = is_label - (0.5 + 0.5 * np.tanh(odds / 2))
    step = (covariance @ (residuals @ products - ridge * current)).astype(np.float32)
    change, signs = products @ step, 1 - 2 * is_label.astype(np.float32)

    def cost(length: float) -> float:
        margins = signs * (odds + length * change)
        losses = np.maximum(margins, 0) + np.log1p(np.exp(-abs(margins)))
        return float(losses.sum(dtype=float) + ridge @ (current + length * step) ** 2 / 2)

    before = cost(0)
    length = next((length for length in (1, 0.4, 0.1, 0.02) if cost(length) <= before), 0)
    return np.asarray(length * step)


def _with_constant(columns: Floats) -> Floats:
    return np.vstack([columns.T, np.ones(len(columns), np.float32)]).T


def _products(columns: Floats, pairs: Ints) -> Floats:
    return np.asarray((columns.T[pairs[:, 0]] * columns.T[pairs[:, 1]]).T)
