import os
import subprocess
import sys
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from errscope.execution.threads import limit_threads
from errscope.models.optimal_tree import solver as solver_module
from errscope.models.optimal_tree.conversion import from_tree, to_model
from errscope.models.optimal_tree.orders import orders_of_all_subsets
from errscope.models.optimal_tree.solver import Solver
from errscope.models.optimal_tree.stumps import NARROW_WEIGHT
from errscope.models.optimal_tree.table import tabulate
from errscope.models.optimal_tree.weights import whole_weights
from errscope.models.optimal_tree.workspace import MOST_ASIDE
from errscope.models.tree.growth import grow
from tests.naive.optimal_trees import awkward_problem, best_tree, problem_of

ROWS = {1: 60, 2: 60, 3: 30, 4: 22}


@pytest.fixture(params=["in one piece", "by intervals"])
def route(request, monkeypatch):
    """Small tables would otherwise never take the route of large ones."""
    monkeypatch.setattr(solver_module, "_TINY", 10**30 if request.param == "in one piece" else 0)


def weights_of(seed, rows):
    """None, light, or too heavy for 16-bit lanes in some nodes or in all."""
    heaviest = [None, 4, NARROW_WEIGHT // 6, 30 * NARROW_WEIGHT][seed % 4]
    return heaviest and np.random.default_rng(seed).integers(1, heaviest, rows).astype(float)


def solved(problem, depth, weights=None, *work):
    """The solver, and the errors and leaves of its tree when it predicts the original rows."""
    solver = Solver(tabulate(problem, weights), depth)
    solver.run(*work)
    model = to_model(solver.table, solver.best, problem, None, weights)
    wrong = model.predict(problem.data.inputs) != problem.data.labels
    errors = (wrong * (1 if weights is None else weights)).sum()
    assert model.depth <= depth
    assert errors == solver.best.errors * solver.table.unit
    return solver, errors, model.leaf_count


@cache
def known_case(seed, depth):
    rows = ROWS[depth]
    problem, weights = awkward_problem(seed, rows), weights_of(seed, rows)
    return problem, weights, best_tree(problem, depth, weights)


@pytest.mark.parametrize("depth", ROWS)
def test_it_finds_the_fewest_errors_and_then_leaves(depth, route):
    for seed in range(48):
        problem, weights, best = known_case(seed, depth)
        solver, errors, leaves = solved(problem, depth, weights)
        assert (errors, leaves) == best, seed
        assert solver.lower_bound == solver.best.errors


@pytest.mark.parametrize("depth", [2, 3, 4])
def test_a_search_cut_short_anywhere_brackets_the_optimum(depth, route):
    gaps = 0
    for seed in range(12):
        problem, weights, (optimum, _) = known_case(seed, depth)
        whole = solved(problem, depth, weights)[0].work_done
        for work in np.geomspace(300, whole + 301, 12).astype(int).tolist():
            solver, errors, _ = solved(problem, depth, weights, work)
            assert solver.lower_bound * solver.table.unit <= optimum <= errors, (seed, work)
            gaps += solver.lower_bound < solver.best.errors
    assert gaps > 20


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("heaviest", [2, 1000])
def test_columns_longer_than_a_block_of_lanes(class_count, heaviest):
    rng = np.random.default_rng(class_count)
    values = np.column_stack([rng.integers(0, top, 900) for top in (9, 30, 60)]).astype(float)
    labels = ((values[:, 1] + values[:, 2] + rng.normal(0, 6, 900)) // 20 % class_count).astype(int)
    problem, weights = problem_of(values, labels), rng.integers(1, heaviest, 900).astype(float)
    assert solved(problem, 2, weights)[1:] == best_tree(problem, 2, weights)


def test_more_columns_than_can_be_set_aside():
    rng = np.random.default_rng(0)
    problem = problem_of(rng.normal(size=(60, 2 * MOST_ASIDE)), rng.integers(0, 2, 60))
    values, labels = problem.data.inputs.values, problem.data.labels
    groups = np.split(np.arange(2 * MOST_ASIDE), 8)
    # A tree of depth two uses three columns at most, so some three of these groups hold the best.
    parts = (
        problem_of(values[:, np.concatenate(three)], labels) for three in combinations(groups, 3)
    )
    assert solved(problem, 2)[1] == min(solved(part, 2)[1] for part in parts)


@pytest.mark.parametrize("depth", [3, 4])
def test_a_mirrored_table_has_the_same_optimum_and_work_raises_the_bound(depth):
    rng = np.random.default_rng(depth)
    values = rng.normal(size=(3000, 4) if depth == 3 else (300, 3)).round(2)
    labels = np.digitize(values.sum(axis=1) + rng.normal(0, 0.4, len(values)), [-1, 1])
    problem = problem_of(values, labels)
    solver, optimum, _ = solved(problem, depth)
    assert solved(problem_of(-values[:, ::-1], 2 - labels), depth)[1] == optimum
    bounds = [
        solved(problem, depth, None, solver.work_done // part)[0].lower_bound for part in (9, 2)
    ]
    assert 0 <= bounds[0] <= bounds[1] <= optimum
    assert bounds[1] > 0


@pytest.mark.parametrize(("depth", "work"), [(2, 10**12), (3, 10**12), (3, 10**7), (5, 10**8)])
def test_threads_change_nothing(depth, work):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 40, (1500, 6)).astype(float)
    problem = problem_of(values, (values[:, :3].sum(axis=1) + rng.normal(0, 9, 1500) > 60) * 1)
    outcomes = []
    for threads in (1, 2, 5):
        with limit_threads(threads):
            solver = solved(problem, depth, None, work)[0]
        tree = to_model(solver.table, solver.best, problem, None, None).tree
        outcomes.append((solver.lower_bound, solver.work_done, [part.tobytes() for part in tree]))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_greedy_tree_keeps_its_errors_as_a_start():
    for seed in range(40):
        problem = awkward_problem(seed, 80, 4)
        greedy = grow(problem, max_depth=5)
        errors = (greedy.predict(problem.data.inputs) != problem.data.labels).sum()
        assert from_tree(tabulate(problem, None), greedy.tree).errors == errors


@pytest.mark.parametrize("level_count", range(2, 7))
def test_the_orders_of_levels_hold_every_subset(level_count):
    orders = orders_of_all_subsets(level_count)
    cuts = {tuple(order <= rank) for order in orders for rank in np.unique(order)[:-1]}
    assert len(cuts) == 2 ** (level_count - 1) - 1
    assert not any(cut[-1] for cut in cuts)


@pytest.mark.parametrize(
    ("weights", "whole"),
    [([2.5, 2.5], [1, 1]), ([6, 9, 0], [2, 3, 0]), ([500 / 37, 500 / 963], [963, 37])],
)
def test_weights_in_simple_ratios_are_exact(weights, whole):
    found, unit = whole_weights(np.array(weights, float))
    assert found.tolist() == whole
    np.testing.assert_allclose(found * unit, weights, rtol=1e-14)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e12, 1e290])
def test_other_weights_are_rounded_down(scale):
    weights = np.random.default_rng(0).random(1000) * scale
    whole, unit = whole_weights(weights)
    assert whole.sum(dtype=np.int64) < 2**31
    assert (whole * unit <= weights).all()
    assert (weights < (whole + 1.001) * unit).all()


def test_a_second_process_runs_the_cached_search():
    solved(awkward_problem(1, 30), 4)
    script = """
from errscope.models.optimal_tree.branching import search
from tests.models.optimal_tree.test_search import awkward_problem, best_tree, solved
problem = awkward_problem(4, 22)
assert solved(problem, 4)[1:] == best_tree(problem, 4)
assert len(search.signatures) == 1 and not search.stats.cache_misses
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
