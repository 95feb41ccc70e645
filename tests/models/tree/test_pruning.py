import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from errscope import distributions
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.tree.code import CategoryCode, Fork, NumberCode, TreeCode
from errscope.models.tree.family import TreeFamily
from errscope.tables.dataset import Inputs
from errscope.tables.encoder import prepare
from tests.naive.trees import awkward_problem


@pytest.mark.parametrize("size", [2, 7, 180, 3_000])
@pytest.mark.parametrize("gaps", [[], [np.nan]])
def test_the_chances_of_a_numbers_cuts_sum_to_one(size, gaps):
    code = NumberCode.learn(np.r_[np.random.default_rng(0).normal(size=size), gaps])
    assert np.exp(-code.nats).sum() == pytest.approx(1)
    assert code.nats[len(code) // 2].min() == code.nats.min()


def test_the_chances_of_all_small_trees_sum_to_less_than_one():
    number, category = NumberCode.learn(np.arange(3.0)), CategoryCode.learn(np.arange(2.0))
    code = TreeCode({0: number, 1: category}, np.arange(2), np.ones(1, bool))
    splits = [(0, *number.nearest(cut, False)) for cut in range(2)]
    splits += [(1, *category.of_bins(np.array(bins))) for bins in ([0], [1], [0, 1])]
    trees = [0, 1]
    for _ in range(2):
        choices = itertools.product(splits, trees, trees)
        trees = [0, 1, *(Fork(*split, left, right) for split, left, right in choices)]
    # Trees deeper than two hold what is left of the chance of a shape: 1 − 0.695.
    assert 0.5 < sum(math.exp(-code.length(tree)) for tree in trees) <= 0.6954


@pytest.mark.parametrize("seed", range(8))
def test_the_code_depends_on_the_pilot_alone(seed):
    data = awkward_problem(seed, rows=120).data
    code = TreeCode.learn(data, np.random.default_rng(0))
    values = np.where(code.counted[:, None], 0.0, data.inputs.values)
    labels = np.where(code.counted, 0, data.labels)
    other = replace(data, inputs=Inputs(values, data.inputs.features), labels=labels)
    again = TreeCode.learn(other, np.random.default_rng(0))
    assert repr((code.features, code.classes)) == repr((again.features, again.classes))


@pytest.mark.parametrize("seed", range(24))
def test_each_bound_is_about_the_model_that_is_returned(seed):
    problem = awkward_problem(seed, rows=None if seed % 3 == 0 else 400)
    data, ladder = problem.data, TreeFamily(4).bounded(problem, 0.05)
    for depth, bounded in enumerate(ladder, 1):
        assert bounded.model.depth <= depth == bounded.rung.params["max_depth"]
        error = problem.loss.mean(data.labels, bounded.model.predict(data.inputs))
        assert bounded.training_error == pytest.approx(error)
        assert error <= bounded.bound + 1e-9
    assert all(a.bound >= b.bound for a, b in itertools.pairwise(ladder))


@pytest.mark.parametrize("kind", ["zero-one", "balanced", "costs"])
def test_the_bounds_hold_together_at_the_stated_rate(kind):
    known, delta, repeats, failures = distributions.noisy_step(0.2).with_idle_columns(3), 0.2, 25, 0
    fresh = known.sample(20_000, 999)[0]
    posterior = known.posterior(fresh)
    costs = np.array([[0, 1], [3.0, 0]]) if kind == "costs" else 1 - np.eye(2)  # even classes
    for seed in range(repeats):
        encoder, data = prepare(*known.sample(300, seed))
        loss = Loss.balanced(data.labels, 2) if kind == "balanced" else Loss(kind, costs)
        failures += any(
            np.mean((posterior @ costs)[np.arange(20_000), b.model.predict(encoder.encode(fresh))])
            > b.bound
            for b in TreeFamily(3).bounded(Problem(data, loss, seed), delta)
        )
    assert failures <= stats.binom.ppf(0.99, repeats, delta)


def test_it_finds_xor_and_nothing_in_noise():
    known = distributions.xor(0.1, idle=3)
    X, y = known.sample(2_000, 0)
    for labels, leaves in ((y, 4), (np.random.default_rng(1).random(2_000) < 0.3, 1)):
        problem = Problem(prepare(X, labels)[1], Loss.zero_one(2))
        best = min(TreeFamily().bounded(problem, 0.05), key=lambda bounded: bounded.bound)
        assert best.model.leaf_count == leaves


def test_rows_that_are_not_independent_get_no_bound():
    problem = awkward_problem(0, rows=40)
    grouped = Problem(replace(problem.data, groups=np.arange(40) // 2), problem.loss)
    assert TreeFamily().bounded(grouped, 0.05) is None
