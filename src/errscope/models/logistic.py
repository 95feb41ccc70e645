"""Ridge-penalized logistic regression along a path of penalties, each started from the last."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.threads import check_stopped

_MAX_STEPS = 100
_MEMORY = 12
_MANY_COLUMNS = 400
_CURVATURE_ROWS = 20_000
# The search ends when a step promises less than this, in nats summed over the rows (which is far
# below what the sample can tell apart) or as a share of the objective (which float32 cannot).
_ENOUGH_NATS = 0.02
_ENOUGH_SHARE = 1e-4


class _Point(NamedTuple):
    weights: Floats  # outputs × (columns + 1), the intercept last
    objective: float
    gradient: Floats
    probabilities: Floats  # outputs × rows


def output_count(class_count: int) -> int:
    """Two classes need one output: the log odds of the second."""
    return 1 if class_count == 2 else class_count


def logits_of(weights: Floats, matrix: Floats) -> Floats:
    """Outputs × rows."""
    narrow = weights.astype(matrix.dtype)
    logits: Floats = narrow[:, :-1] @ matrix.T
    logits += narrow[:, -1:]
    return logits


def probabilities_of(logits: Floats) -> Floats:
    """Rows × classes, from outputs × rows."""
    if len(logits) == 1:
        logits = np.concatenate([np.zeros_like(logits), logits])
    odds = np.exp(logits - logits.max(axis=0))
    probabilities: Floats = (odds / odds.sum(axis=0)).T
    return probabilities


def logistic_path(
    matrix: Floats, labels: Ints, class_count: int, strengths: Sequence[float]
) -> Iterator[Floats]:
    """The weights that minimize log loss + |w|²/2C, for each C of the ascending `strengths`."""
    counts = np.bincount(labels, minlength=class_count) + 0.01
    intercepts = np.log(counts[1:] / counts[0] if class_count == 2 else counts / counts.mean())
    weights = np.zeros((len(intercepts), matrix.shape[1] + 1))
    weights[:, -1] = intercepts
    # For many columns, inverting the curvature costs more than the steps that a stale one adds.
    reuses = 3 if matrix.shape[1] > _MANY_COLUMNS else 1
    for at, strength in enumerate(strengths):
        penalties = np.append(np.full(matrix.shape[1], 1 / strength), 1e-6)
        start = _evaluate(matrix, labels, penalties, weights)
        if at % reuses == 0:
            inverse = _inverse_curvature(matrix, start.probabilities, penalties)
        weights = _minimize(matrix, labels, penalties, start, inverse)
        yield weights


def _minimize(
    matrix: Floats, labels: Ints, penalties: Floats, point: _Point, inverse: Floats
) -> Floats:
    """L-BFGS that starts from the inverse curvature, and so needs a few steps, not hundreds."""
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(_MAX_STEPS):
        check_stopped()
        direction = _direction(point.gradient, inverse, history)
        promise = -float(np.vdot(direction, point.gradient))
        if promise < max(_ENOUGH_NATS, _ENOUGH_SHARE * point.objective):
            break
        for length in 0.3 ** np.arange(12):
            trial = _evaluate(matrix, labels, penalties, point.weights + length * direction)
            if trial.objective <= point.objective - 1e-4 * length * promise:
                break
        else:
            break
        moved, change = trial.weights - point.weights, trial.gradient - point.gradient
        if (curvature := float(np.vdot(moved, change))) > 0:
            history.append((moved, change, curvature))
        point = trial
    return point.weights


def _evaluate(matrix: Floats, labels: Ints, penalties: Floats, weights: Floats) -> _Point:
    # Clipped at -30 because exp would give subnormal numbers, which make arithmetic crawl.
    logits = logits_of(weights, matrix)
    if len(weights) == 1:
        small = np.exp(-np.minimum(np.abs(logits), 30))
        second = labels.astype(logits.dtype)
        losses = np.log1p(small) + np.maximum(logits, 0) - logits * second
        probabilities = np.where(logits > 0, 1, small) / (1 + small)
        residuals = probabilities - second
    else:
        true_cells = labels, np.arange(len(labels))
        logits -= logits.max(axis=0)
        probabilities = np.exp(np.maximum(logits, -30))
        totals = probabilities.sum(axis=0)
        losses = np.log(totals) - logits[true_cells]
        probabilities /= totals
        residuals = probabilities.copy()
        residuals[true_cells] -= 1
    gradient = np.column_stack([residuals @ matrix, residuals.sum(axis=1)]) + penalties * weights
    objective = losses.sum(dtype=np.float64) + (penalties * weights**2).sum() / 2
    return _Point(weights, float(objective), gradient, probabilities)


def _inverse_curvature(matrix: Floats, probabilities: Floats, penalties: Floats) -> Floats:
    """Of each output on its own where that is cheap, and otherwise one for all of them."""
    step = -(-len(matrix) // _CURVATURE_ROWS)
    sample = np.column_stack([matrix[::step], np.ones(len(matrix[::step]), matrix.dtype)])
    variances = probabilities[:, ::step] * (1 - probabilities[:, ::step]) + 1e-6
    if sample.shape[1] > 64:
        variances = variances.mean(axis=0, keepdims=True)
    curvatures = np.stack(
        [(weighted := sample * np.sqrt(of_output)[:, None]).T @ weighted for of_output in variances]
    ) * np.float64(step)
    diagonal = np.arange(len(penalties))
    curvatures[:, diagonal, diagonal] *= 1 + 1e-5  # outweighs float32's rounding
    curvatures[:, diagonal, diagonal] += penalties
    inverse: Floats = np.linalg.inv(curvatures)
    return inverse


def _direction(
    gradient: Floats, inverse: Floats, history: Sequence[tuple[Floats, Floats, float]]
) -> Floats:
    def solve(vector: Floats) -> Floats:
        return vector @ inverse[0] if len(inverse) == 1 else (vector[:, None] @ inverse)[:, 0]

    direction, shares = -gradient, []
    for moved, change, curvature in reversed(history):
        shares.append(np.vdot(moved, direction) / curvature)
        direction = direction - shares[-1] * change
    direction = solve(direction)
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / np.vdot(change, solve(change))
    for (moved, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / curvature) * moved
    return direction
