from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from errscope.diagnosis.classes import class_of
from errscope.diagnosis.limit import class_limit
from errscope.distributions import diagonal, noisy_step, xor
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.intervals.family import IntervalFamily
from errscope.models.majority import MajorityFamily
from errscope.models.optimal_linear.family import OptimalLinearFamily
from errscope.models.optimal_tree.family import OptimalTreeFamily
from errscope.selection.evaluation import Evaluator, Trial
from errscope.selection.scored import Scored
from errscope.selection.splits import make_folds
from errscope.tables.encoder import prepare

CONFIDENCE = 0.8


def limit_of(data, family, loss=None, picked=False, goal=None):
    problem = Problem(data, loss or Loss.zero_one(2))
    evaluator = Evaluator(problem, make_folds(data, 3))
    rung = family.rungs(problem)[-1]
    [outcome] = evaluator.evaluate([Trial(family, [rung])], "")
    known = class_of(problem, family, rung, seconds=1)
    return class_limit(evaluator, known, Scored(outcome, 0), goal, CONFIDENCE, picked)


def sample(distribution, rows=400, seed=0):
    return prepare(*distribution.sample(rows, seed))[1]


@pytest.mark.parametrize(
    ("family", "distribution", "best", "slack", "repeats"),
    [
        (IntervalFamily(1), noisy_step(0.2), 0.2, 0.04, 150),
        (OptimalTreeFamily(1), diagonal(0.1), 0.3, 0.06, 100),
        (OptimalTreeFamily(2), xor(0.1, 1), 0.1, 0.03, 100),
        (OptimalTreeFamily(2, work=30_000), xor(0.1, 1), 0.1, 0.1, 60),
        (OptimalLinearFamily(), diagonal(0.15), 0.15, 0.04, 40),
    ],
)
def test_the_limit_holds_at_its_rate_and_is_close(family, distribution, best, slack, repeats):
    limits = [limit_of(sample(distribution, seed=seed), family) for seed in range(repeats)]
    bounds = np.array([limit.bound or 0 for limit in limits])
    assert (bounds > best).sum() <= stats.binom.ppf(0.999, repeats, 1 - CONFIDENCE)
    assert bounds.mean() >= best - slack


def test_a_search_cut_short_proves_less_and_never_more():
    data = sample(diagonal(0.1, 2), 600)
    bounds = [limit_of(data, OptimalTreeFamily(3, 10**power)).bound or 0 for power in range(4, 11)]
    assert bounds[0] < bounds[-1] == max(bounds)


def test_the_limit_holds_for_costs():
    loss, repeats = Loss("costs", np.array([[0.0, 1], [2, 0]])), 100
    limits = [
        limit_of(sample(noisy_step(), seed=s), IntervalFamily(1), loss) for s in range(repeats)
    ]
    bounds = np.array([limit.bound for limit in limits])
    assert (bounds > 0.3).sum() <= stats.binom.ppf(0.999, repeats, 1 - CONFIDENCE)
    assert bounds.mean() > 0.22


def test_a_class_that_the_rows_picked_pays_for_the_others():
    data, family = sample(diagonal()), OptimalTreeFamily(1)
    named, picked = limit_of(data, family, goal=0.1), limit_of(data, family, picked=True)
    assert picked.bound < named.bound
    assert named.rules_out_goal


def test_a_few_copies_count_once():
    data = sample(noisy_step())
    copied = replace(data.take(np.r_[:400, :10]), groups=np.r_[:400, :10])
    plain, limit = limit_of(data, IntervalFamily(1)), limit_of(copied, IntervalFamily(1))
    assert limit.rows == 400
    assert plain.bound - 0.04 < limit.bound <= plain.bound + 0.005


def test_it_is_withheld_where_an_assumption_fails():
    data, family = sample(noisy_step()), IntervalFamily(1)
    limits = {
        "groups": limit_of(replace(data, groups=np.arange(400) // 4), family),
        "time order": limit_of(replace(data, times=np.arange(400)), family),
        "balancing": limit_of(data, family, Loss.balanced(data.labels, 2)),
        "no search": limit_of(data, MajorityFamily()),
        "could not rule out": limit_of(sample(diagonal(idle=2)), OptimalLinearFamily()),
    }
    for reason, limit in limits.items():
        assert limit.bound is None
        assert reason in limit.withheld
