"""A small variational neural network. Its weights' own uncertainty regularizes it."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401 - numba calls this BLAS, which must be loaded to be limited
from scipy.special import softmax

from errscope.arrays import Floats, Ints
from errscope.execution.jit import kernel
from errscope.execution.threads import check_stopped
from errscope.models.ensemble.basis import Training

_BATCH = 64
_STAGES = 20  # the priors and the flip rate are learned again after each
_WARM_STAGES = 4  # before them, noise would drown what the network has yet to find
_RATE = 0.02
_TEMPERATURE = 0.3  # a mean-field posterior at its full width prunes useful units
_NOISE_OFFSETS = 8192
_ONE, _HALF = np.float32(1), np.float32(0.5)


@dataclass(frozen=True, eq=False)
class Network:
    """Draws of each layer's weights. The last unit that feeds a layer is a constant."""

    first: Floats
    second: Floats
    last: Floats
    flip_rate: Floats  # the share of labels that look drawn at random

    def probabilities(self, columns: Floats) -> Floats:
        units = _inputs(columns)
        for weights in (self.first, self.second):
            sums = units @ weights
            units = sums * (_HALF + _HALF * sums / np.sqrt(_ONE + sums * sums))
            units[..., -1] = 1
        shares = softmax(units @ self.last, axis=-1).mean(axis=0)
        return np.asarray((1 - self.flip_rate) * shares + self.flip_rate / shares.shape[1])


class _Weights(NamedTuple):
    """Flat over all layers. `drawn` and `gradient` are also seen layer by layer."""

    mean: Floats
    prior: Floats  # precision, per training row
    curvature: Floats
    momentum: Floats
    drawn: Floats
    gradient: Floats


class _Layers(NamedTuple):
    weights: tuple[Floats, ...]
    gradients: tuple[Floats, ...]
    units: tuple[Floats, ...]  # batch × width, from the inputs to the outputs
    slopes: tuple[Floats, ...]
    errors: tuple[Floats, ...]


def fit_network(training: Training, random: np.random.Generator) -> Network:
    inputs, rows, classes = _inputs(training.columns), len(training.labels), training.class_count
    steps = int(60 * rows**0.5)
    width = 64 if classes > 5 or inputs.shape[1] > 150 else 24
    widths = (inputs.shape[1], width, width, classes)
    state, layers = _allocate(widths)
    by_layer = partial(_by_layer, widths)
    for mean, prior in zip(by_layer(state.mean), by_layer(state.prior), strict=True):
        mean[:] = random.normal(0, len(mean) ** -0.5, mean.shape)
        prior[:] = 1 / rows
    state.curvature[:] = 0.02
    noise = random.standard_normal(len(state.mean) + _NOISE_OFFSETS, np.float32)
    labels, flip_rate = training.labels.astype(np.int32), 0.02
    for stage in range(_STAGES):
        check_stopped()
        done = stage / _STAGES
        batches = random.integers(rows, size=(steps // _STAGES, _BATCH))
        offsets = random.integers(_NOISE_OFFSETS, size=len(batches))
        spread = np.float32((_TEMPERATURE / rows) ** 0.5 * min((stage + 1) / _WARM_STAGES, 1) ** 2)
        rate = np.float32(_RATE * min(1, 2 * (1 - done)) * min(1, 32 / width) ** 0.5)
        flip_rate = _descend(
            inputs, labels, batches, state, layers, noise, offsets, rate, spread, flip_rate
        )
        variances = spread**2 / (state.curvature + state.prior)
        if stage >= _WARM_STAGES:
            squares = by_layer(state.mean**2 + variances)
            for square, prior in zip(squares, by_layer(state.prior), strict=True):
                # Each input and unit has a prior of its own, so idle ones fade.
                prior[:] = _TEMPERATURE / rows / square.mean(axis=1, keepdims=True)
    jitter = np.sqrt(variances) / 2 * random.standard_normal((2, len(state.mean)), np.float32)
    draws = map(by_layer, state.mean + np.vstack([jitter, -jitter]))
    first, second, last = map(np.stack, zip(*draws, strict=True))
    return Network(first, second, last, np.array(flip_rate, np.float32))


def _allocate(widths: tuple[int, ...]) -> tuple[_Weights, _Layers]:
    count = sum(fan_in * fan_out for fan_in, fan_out in pairwise(widths))
    state = _Weights(*np.zeros((len(_Weights._fields), count), np.float32))
    buffers = (tuple(np.zeros((_BATCH, width), np.float32) for width in widths) for _ in range(3))
    return state, _Layers(
        _by_layer(widths, state.drawn), _by_layer(widths, state.gradient), *buffers
    )


def _by_layer(widths: tuple[int, ...], flat: Floats) -> tuple[Floats, ...]:
    shapes = list(pairwise(widths))
    starts = np.cumsum([fan_in * fan_out for fan_in, fan_out in shapes[:-1]])
    return tuple(
        part.reshape(shape) for part, shape in zip(np.split(flat, starts), shapes, strict=True)
    )


def _inputs(columns: Floats) -> Floats:
    """With far values drawn in, and a constant."""
    inputs = np.ones((len(columns), columns.shape[1] + 1), np.float32)
    inputs[:, :-1] = 3 * np.arcsinh(columns / 3)
    return inputs


@kernel
def _descend(
    inputs: Floats,
    labels: Ints,
    batches: Ints,
    state: _Weights,
    layers: _Layers,
    noise: Floats,
    offsets: Ints,
    rate: np.float32,
    spread: np.float32,
    flip_rate: float,
) -> float:
    """Adam at weights drawn around their means. Returns a better estimate of the flip rate."""
    mean, prior, curvature, momentum, drawn, gradient = state
    weights, gradients, units, slopes, errors = layers
    size, depth = batches.shape[1], len(weights)
    share = np.float32(1 / size)
    flipped = 0.0
    for step in range(len(batches)):
        shifted = noise[offsets[step] :]
        for at in range(len(mean)):
            drawn[at] = mean[at] + spread * shifted[at] / np.sqrt(curvature[at] + prior[at])
        batch = units[0]
        for row in range(size):
            source = inputs[batches[step, row]]
            for column in range(len(source)):
                batch[row, column] = source[column]

        for layer in range(1, depth + 1):
            unit, slope = units[layer], slopes[layer]
            np.dot(units[layer - 1], weights[layer - 1], unit)
            if layer == depth:
                break
            for row in range(size):
                for column in range(unit.shape[1]):
                    total = unit[row, column]
                    inverse = _ONE / np.sqrt(_ONE + total * total)
                    gate = _HALF + _HALF * total * inverse
                    unit[row, column] = total * gate
                    slope[row, column] = gate + _HALF * total * inverse * inverse * inverse
                unit[row, -1], slope[row, -1] = 1, 0

        outputs, error = units[depth], errors[depth]
        classes = outputs.shape[1]
        for row in range(size):
            top, total = outputs[row, 0], np.float32(0)
            for column in range(classes):
                top = max(top, outputs[row, column])
            for column in range(classes):
                error[row, column] = np.exp(max(outputs[row, column] - top, np.float32(-30)))
                total += error[row, column]
            label = labels[batches[step, row]]
            honest = (1 - flip_rate) * error[row, label] / total
            trust = honest / (honest + flip_rate / classes)  # that this label was not flipped
            flipped += 1 - trust
            error[row, label] -= total
            for column in range(classes):
                error[row, column] *= trust / total

        for layer in range(depth - 1, -1, -1):
            np.dot(units[layer].T, errors[layer + 1], gradients[layer])
            if layer:
                error, slope = errors[layer], slopes[layer]
                np.dot(errors[layer + 1], weights[layer].T, error)
                for row in range(size):
                    for column in range(error.shape[1]):
                        error[row, column] *= slope[row, column]

        for at in range(len(mean)):
            # A batch's squared gradient, over its size, estimates one row's Fisher information.
            pull = gradient[at] * share
            curvature[at] += np.float32(0.01) * (
                pull * gradient[at] + np.float32(1e-8) - curvature[at]
            )
            momentum[at] += np.float32(0.1) * (pull + prior[at] * mean[at] - momentum[at])
            mean[at] -= rate * momentum[at] / (np.sqrt(curvature[at] * share) + prior[at])
    return flipped / batches.size
