import numpy as np
import pytest

from errscope.losses import Loss
from errscope.models.family import Fold, Problem
from errscope.models.optimal_tree.family import OptimalTreeFamily
from errscope.models.tree.family import TreeFamily
from tests.naive.optimal_trees import awkward_problem, best_tree, problem_of


def with_loss(problem, kind, seed):
    data, count = problem.data, len(problem.data.classes)
    if kind == "costs":
        costs = np.random.default_rng(seed).integers(1, 6, (count, count)) * (1 - np.eye(count))
        return Problem(data, Loss("costs", costs))
    return problem if kind == "zero-one" else Problem(data, Loss.balanced(data.labels, count))


def both_ladders(problem, fold, family):
    greedy = TreeFamily(family.max_depth)
    return [each.score(problem, fold, each.rungs(problem)) for each in (family, greedy)]


@pytest.mark.parametrize("kind", ["zero-one", "balanced", "costs"])
@pytest.mark.parametrize("work", [1, 300_000, 10**9])
def test_bounds_hold_under_the_problems_loss(kind, work):
    fold = Fold(np.arange(6, 30), np.arange(6))
    for seed in range(10):
        problem = with_loss(awkward_problem(seed, 30), kind, seed)
        ours, greedy = both_ladders(problem, fold, OptimalTreeFamily(3, work))
        trained = Problem(problem.data.take(fold.train), problem.loss)
        optima = np.array([best_tree(trained, depth)[0] for depth in (1, 2, 3)]) / len(fold.train)
        assert (ours.lower_bounds <= optima + 1e-12).all()
        assert (optima <= ours.training_errors + 1e-12).all()
        assert (ours.training_errors <= greedy.training_errors + 1e-12).all()
        assert (np.diff(ours.training_errors) <= 0).all()
        if kind != "costs" and work == 10**9:
            np.testing.assert_allclose(ours.lower_bounds, ours.training_errors)


def test_with_many_levels_the_bound_covers_every_subset():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        values = rng.integers(0, 8, (50, 2)).astype(float)
        problem = problem_of(values, rng.integers(0, 3, 50), [tuple("abcdefgh"), None])
        ours, greedy = both_ladders(
            problem, Fold(np.arange(50), np.arange(0)), OptimalTreeFamily(2)
        )
        assert ours.lower_bounds[1] <= best_tree(problem, 2)[0] / 50
        assert (ours.training_errors <= greedy.training_errors).all()


@pytest.mark.parametrize(("rows", "depth"), [(2000, 12), (12_000, 3)])
def test_it_beats_greedy_trees_that_are_deep_or_large(rows, depth):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 30))
    labels = (values[:, 0] * values[:, 1] > 0) ^ (rng.random(rows) < 0.2)
    problem, fold = problem_of(values, labels * 1), Fold(np.arange(100, rows), np.arange(100))
    family = OptimalTreeFamily(depth, 80_000_000)
    rungs = family.rungs(problem)[-1:]
    ours, greedy = family.score(problem, fold, rungs), TreeFamily().score(problem, fold, rungs)
    assert ours.lower_bounds[0] <= ours.training_errors[0] < greedy.training_errors[0]
    fitted = family.fit(problem, rungs[0], fold.train)
    assert (fitted.predict(problem.data.inputs)[:100] == ours.predictions[0]).all()


def test_a_sample_of_the_features_improves_the_tree_but_proves_nothing():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 400))
    problem = problem_of(values, (values[:, -3:].sum(axis=1) > 0) * 1)
    fold = Fold(np.arange(20, 300), np.arange(20))
    ours, greedy = both_ladders(problem, fold, OptimalTreeFamily(3, 30_000_000))
    assert not ours.lower_bounds.any()
    assert ours.training_errors[-1] < greedy.training_errors[-1]
