"""The true parts of a model's error, where the distribution is known.

Errors are means of the known risk, not of drawn labels. The class's best member is approached from
above, by its minimizer on many rows whose noise has been taken out.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from errscope.arrays import Array, Floats, Ints
from errscope.diagnosis.classes import HypothesisClass, class_of
from errscope.diagnosis.pairing import one_point
from errscope.diagnosis.parts import clear_parts, verdict_of
from errscope.diagnosis.results import ClassLimit, Decomposition, Ranges
from errscope.distributions import Distribution
from errscope.errors import InputError
from errscope.execution.tasks import Executor
from errscope.losses import Loss
from errscope.models.family import Family, Fold, Problem, Rung
from errscope.results import Estimate
from errscope.selection.evaluation import Evaluator, HeldOut, Trial, Unfinished
from errscope.tables.dataset import Dataset
from errscope.tables.encoder import Encoder

_POINTS = 20_000
_VOTERS = 11


class _World:
    """Fresh points with their known risks, on which any fitted model can be judged."""

    def __init__(self, truth: Distribution, loss: Loss, seed: int, executor: Executor) -> None:
        self.truth, self.loss, self.seed, self.executor = truth, loss, seed, executor
        self.random = np.random.default_rng([seed, 2])
        self.points = truth.sample(_POINTS, self.random)[0]
        risks = truth.posterior(self.points) @ loss.costs
        self._regrets = risks - risks.min(axis=1, keepdims=True)

    def excess(self, predictions: Ints) -> Floats:
        """The loss beyond the Bayes classifier's at each point, for each row of predictions."""
        return np.asarray(self._regrets[np.arange(_POINTS), predictions])

    def problem(self, samples: list[tuple[Array, Array]]) -> tuple[Problem, list[Fold]]:
        """One fold for each sample, which holds out the points."""
        inputs = Encoder.learn(np.concatenate([self.points, *(X for X, _ in samples)]))[1]
        drawn = np.concatenate([y for _, y in samples])
        codes = (drawn[:, None] == self.truth.classes).argmax(axis=1)
        labels = np.r_[np.zeros(_POINTS), codes].astype(np.int32)
        ends = np.cumsum([_POINTS, *(len(y) for _, y in samples)])
        folds = [
            Fold(np.arange(*ends[at : at + 2]), np.arange(_POINTS)) for at in range(len(samples))
        ]
        return Problem(Dataset(inputs, labels, self.truth.classes), self.loss, self.seed), folds

    def train(self, family: Family, rung: Rung, samples: list[tuple[Array, Array]]) -> HeldOut:
        evaluator = Evaluator(*self.problem(samples), self.executor)
        [outcome] = evaluator.evaluate([Trial(family, [rung])], f"Fitting the {rung.label}")
        if isinstance(outcome, Unfinished):
            raise InputError(f"The {rung.label} cannot be used: {outcome.reason}; correct it.")
        return outcome

    def noiseless(self, rows: int, weighed: bool) -> tuple[Array, Array]:
        """Rows with their Bayes labels. `weighed` keeps each as often as missing it would cost."""
        X = self.truth.sample(rows, self.random)[0]
        risks = self.truth.posterior(X) @ self.loss.costs
        labels = risks.argmin(axis=1)
        kept = np.ones(rows, bool)
        if weighed:
            stakes = np.diff(np.sort(risks)[:, :2])[:, 0] / self.loss.class_weights[labels]
            kept = self.random.random(rows) * stakes.max() <= stakes
        return X[kept], self.truth.classes[labels[kept]]


def true_parts(
    family: Family,
    truth: Distribution,
    loss: Loss,
    rows: int,
    repeats: int,
    seed: int,
    executor: Executor,
) -> Decomposition:
    """Means over the training sets `truth.sample(rows, seed + i)`, for i below `repeats`."""
    world = _World(truth, loss, seed, executor)
    samples = [truth.sample(rows, seed + repeat) for repeat in range(repeats)]
    problem = world.problem(samples[:1])[0]
    rung, *others = family.rungs(problem)
    if others:
        raise InputError("True parts are those of one model; give an estimator with no grid.")
    known = class_of(problem, family, rung, seconds=2.0)

    def excess(outcome: HeldOut) -> Floats:
        return world.excess(outcome.predictions.reshape(-1, _POINTS))

    fitted = world.train(family, rung, samples)
    own = excess(fitted)
    is_minimizer = known.is_minimizer or not fitted.training_errors.any()
    searched = None if is_minimizer else known.minimizer
    minimizer = own if searched is None else excess(world.train(*searched, samples))
    members = [own, minimizer, *_best_members(world, family, rung, known, rows)]
    best = min(members, key=lambda of_member: of_member.mean())
    noise = float(truth.bayes_error(loss.costs))

    def plus_noise(part: Estimate) -> Estimate:
        return Estimate(part.estimate + noise, part.low + noise, part.high + noise)

    is_measured = is_minimizer or searched is not None
    ranges = Ranges(
        plus_noise(_mean(own)),
        Estimate(noise, noise, noise),
        _mean(best),
        _mean(own - minimizer) if is_measured else None,
        _mean(minimizer - best.mean(axis=0)),
    )
    limit = ClassLimit(known.label, 0.95, withheld="the distribution is known, so none is needed")
    verdict = verdict_of(clear_parts(ranges, one_point(loss)))
    parts = Decomposition.of(rung.label, ranges, verdict, plus_noise(_mean(best)), limit, loss.kind)
    note = "Optimization was not measured, and bias includes it: no stronger optimizer is known."
    return parts if is_measured else replace(parts, notes=(note,))


def _best_members(
    world: _World, family: Family, rung: Rung, known: HypothesisClass, rows: int
) -> list[Floats]:
    if known.fits_anything:
        return [np.zeros((1, _POINTS))]
    if known.narrowed is not None:
        # What is left when the luck of the sample is voted away is the blur of the neighborhoods.
        samples = [world.noiseless(rows, weighed=False) for _ in range(_VOTERS)]
        answers = world.train(family, rung, samples).predictions.reshape(_VOTERS, _POINTS)
        votes = [(answers == code).sum(axis=0) for code in range(len(world.truth.classes))]
        return [world.excess(np.argmax(votes, axis=0)[None])]
    sample = world.noiseless(max(30_000, 2 * rows), weighed=True)
    learners: list[Any] = [(family, rung), known.minimizer]
    return [
        world.excess(world.train(learner[0], learner[1], [sample]).predictions)
        for learner in learners
        if learner is not None and len(np.unique(sample[1])) > 1
    ]


def _mean(values: Floats) -> Estimate:
    """Over training sets × points, with the 95% range that so few of each leave."""
    variance = values.mean(axis=0).var() / _POINTS
    variance += values.mean(axis=1).var() / max(len(values) - 1, 1)
    mean, margin = float(values.mean()), 1.96 * float(variance) ** 0.5
    return Estimate(mean, mean - margin, mean + margin)
