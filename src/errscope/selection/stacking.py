"""Pool the held-out probabilities of several families into one ensemble, and score that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from errscope.arrays import Floats, Ints, own_generator
from errscope.models.boosting import BoostingFamily
from errscope.models.ensemble.family import EnsembleFamily, Voice
from errscope.models.ensemble.pool import Pool
from errscope.models.family import Problem
from errscope.models.linear import LinearFamily
from errscope.models.neighbors import NeighborsFamily
from errscope.selection.dependence import blocks_of, redundancy
from errscope.selection.evaluation import OUT_OF_TIME, Evaluator, HeldOut, Trial, Unfinished
from errscope.tables.dataset import Dataset

_POOL_FOLDS = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack(HeldOut):
    """The ensemble's outcome. Each row is pooled with weights that were fitted without it."""

    family: EnsembleFamily
    probabilities: Floats
    members: Sequence[HeldOut] = field(repr=False)
    complete: bool  # whether the stack's own members were asked too
    absent: Sequence[Unfinished] = ()


def score_ensemble(evaluator: Evaluator, extra_members: bool = True) -> Stack | Unfinished:
    """Stack what the evaluator has scored and, with `extra_members`, whatever else should help."""
    for done in evaluator.finished:
        if isinstance(done, Stack) and done.complete >= extra_members:
            return done
    outcomes = evaluator.evaluate(_trials(evaluator), "Stacking models") if extra_members else []
    absent = [outcome for outcome in outcomes if isinstance(outcome, Unfinished)]
    if any(outcome.reason == OUT_OF_TIME for outcome in absent):
        return Unfinished(EnsembleFamily(), OUT_OF_TIME)
    scored = dict.fromkeys([*evaluator.finished, *(o for o in outcomes if isinstance(o, HeldOut))])
    members = [done for done in scored if _can_be_pooled(done)]
    if not members:
        return Unfinished(EnsembleFamily(), "no other family gave probabilities to pool")

    problem, rows = evaluator.problem, members[0].rows
    opinions, labels = opinions_of(members), problem.data.labels[rows]
    with threadpool_limits(1):
        pool = fit_pool(problem.data, rows, opinions)
        shares = _cross_fitted(problem.data, rows, opinions)
    heard = np.flatnonzero(pool.weights) if any(pool.weights) else [0]
    voices = voices_of(problem, members)
    family = EnsembleFamily(
        tuple(voices[at] for at in heard),
        replace(pool, weights=tuple(pool.weights[at] for at in heard)),
    )
    predictions = problem.loss.decide(shares)
    stack = Stack(
        family=family,
        rungs=family.rungs(problem),
        rows=rows,
        predictions=predictions[None],
        errors=np.array([evaluator.loss_on(rows).mean(labels, predictions)]),
        training_errors=np.full((len(evaluator.folds), 1), np.nan),
        probabilities=shares[None],
        lower_bounds=None,
        members=members,
        complete=extra_members,
        absent=absent,
    )
    evaluator.finished.append(stack)
    return stack


def fit_pool(data: Dataset, rows: Ints, opinions: Floats) -> Pool:
    labels = data.labels[rows]
    in_truth = opinions[:, np.arange(len(rows)), labels].mean(axis=0)
    return Pool.fit(opinions, labels, redundancy(data, rows, in_truth))


def opinions_of(members: Sequence[HeldOut]) -> Floats:
    """Voices × rows × classes."""
    return np.concatenate([np.asarray(member.probabilities, np.float32) for member in members])


def voices_of(problem: Problem, members: Sequence[HeldOut]) -> list[Voice]:
    return [
        Voice(member.family, rung)
        for member in members
        for rung in member.family.probability_rungs(problem, member.rungs)
    ]


def _trials(evaluator: Evaluator) -> list[Trial]:
    """Our own members, and each standard family that is not scored yet and is worth its time."""
    # A quick stack needs none of its kernels.
    from errscope.models.ensemble.panel import PanelFamily

    problem, rows = evaluator.problem, len(evaluator.folds[-1].train)
    allowance = max(PanelFamily().seconds(problem, rows), 0.2)
    scored = [done.family for done in evaluator.finished]
    standard = {
        BoostingFamily(): 12,
        BoostingFamily(random_cuts=True): 0.6,
        LinearFamily(): 2,
        NeighborsFamily(): 0.5,
    }
    # Naming the folds keeps the panel, which is nobody's candidate, out of `finished`.
    return [Trial(PanelFamily(), folds=evaluator.folds)] + [
        Trial(family)
        for family, worth in standard.items()
        if family not in scored
        and not family.obstacle(problem)
        and family.seconds(problem, rows) <= worth * allowance
    ]


def _can_be_pooled(scored: HeldOut) -> bool:
    if scored.probabilities is None or scored.failures or isinstance(scored, Stack):
        return False
    return bool(len(scored.probabilities) and np.isfinite(scored.probabilities).all())


def _cross_fitted(data: Dataset, rows: Ints, opinions: Floats) -> Floats:
    """Whole groups or periods are set aside in turn while the weights are fitted."""
    blocks = blocks_of(data, rows, own_generator(0))
    folds = blocks * _POOL_FOLDS // (blocks.max() + 1)
    shares: Floats = opinions.mean(axis=0)  # stands only where there are no other rows
    for fold in np.unique(folds):
        if (others := folds != fold).any():
            pool = fit_pool(data, rows[others], opinions[:, others])
            shares[~others] = pool.combine(opinions[:, ~others])
    return shares
