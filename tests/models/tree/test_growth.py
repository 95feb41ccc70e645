import itertools

import numpy as np
import pytest

from errscope.execution.threads import limit_threads
from errscope.losses import Loss
from errscope.models.family import Fold, Problem
from errscope.models.tree.columns import sort_columns
from errscope.models.tree.family import TreeFamily
from errscope.models.tree.growth import grow
from errscope.models.tree.structure import find_leaves
from errscope.tables.dataset import Dataset, Feature, Inputs
from errscope.tables.encoder import prepare
from tests.naive import trees as naive


def assert_same_tree(first, second):
    for name, array in first.save().arrays.items():
        np.testing.assert_array_equal(array, second.save().arrays[name], err_msg=name)


@pytest.mark.parametrize("seed", range(120))
def test_the_ladder_equals_an_obvious_fit_of_each_depth(seed):
    problem = naive.awkward_problem(seed, rows=150 if seed % 10 == 0 else None)
    rows = np.arange(len(problem.data))
    fold, family = Fold(rows[rows % 4 > 0], rows[::4]), TreeFamily(4)
    rungs = family.rungs(problem)
    scores = family.score(problem, fold, rungs)
    for position, rung in enumerate(rungs):
        expected = naive.predict(problem, fold.train, rows, rung.params["max_depth"])
        model = family.fit(problem, rung, fold.train)
        np.testing.assert_array_equal(model.predict(problem.data.inputs), expected)
        np.testing.assert_array_equal(scores.predictions[position], expected[fold.held_out])
        training_error = problem.loss.mean(problem.data.labels[fold.train], expected[fold.train])
        assert scores.training_errors[position] == pytest.approx(training_error)


@pytest.mark.parametrize("seed", range(30))
def test_no_shortcut_skips_the_best_cut_of_a_long_column(seed):
    problem = naive.awkward_problem(seed, rows=600)
    rows = np.arange(600)
    model, expected = grow(problem, max_depth=1), naive.best_split(problem, rows)
    if len(model.decisions) > 1:
        goes_left = find_leaves(model.tree, problem.data.inputs.values) == 1
        np.testing.assert_array_equal(goes_left, expected)


@pytest.mark.parametrize("seed", range(20))
def test_for_two_classes_no_set_of_levels_beats_the_chosen_one(seed):
    rng = np.random.default_rng(seed)
    codes, labels = rng.integers(6, size=40), rng.integers(2, size=40, dtype=np.int32)
    inputs = Inputs(codes[:, None] + 0.0, (Feature("x", tuple("abcdef")),))
    problem = Problem(Dataset(inputs, labels, np.arange(2)), Loss.balanced(labels, 2))
    rows = np.arange(40)
    chosen = find_leaves(grow(problem, max_depth=1).tree, inputs.values) == 1
    masks = map(np.array, itertools.product([False, True], repeat=6))
    best = max(naive.score_of(problem, rows, mask[codes]) for mask in masks)
    assert naive.score_of(problem, rows, chosen) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(40))
def test_whole_weights_equal_repeated_rows(seed):
    problem = naive.awkward_problem(seed)
    repeats = np.random.default_rng(seed).integers(1, 4, len(problem.data))
    repeated = problem.data.take(np.arange(len(repeats)).repeat(repeats))
    assert_same_tree(grow(problem, weights=repeats + 0.0), grow(Problem(repeated, problem.loss)))


@pytest.mark.parametrize("seed", range(8))
def test_threads_do_not_change_the_tree(seed):
    models = []
    for threads in (1, 2, 7):
        with limit_threads(threads):
            models.append(grow(naive.awkward_problem(seed, rows=30_000)))
    assert_same_tree(models[0], models[1])
    assert_same_tree(models[0], models[2])


@pytest.mark.parametrize(
    "values",
    [
        [0.0, -0.0, np.inf, np.nan, -np.inf, 5e-324, -5e-324, -np.nan, 1e308, 0.0],
        1 + np.spacing(1.0) * np.random.default_rng(0).integers(4, size=9),
        1 + np.spacing(1.0) * np.random.default_rng(0).integers(300, size=900),
        [np.nan, np.nan],
        [2.5],
        [np.nextafter(1, 2), 1],
        np.r_[np.nan, 1 + np.spacing(1.0) * np.arange(400)[::-1], np.nan, -np.inf, 7],
    ],
)
def test_the_sort_is_exact_to_the_last_bit(values):
    values = np.array(values)
    columns = sort_columns(prepare(np.column_stack([values, -values]), np.zeros(len(values)))[1])
    for feature, column in enumerate([values, -values]):
        order = np.argsort(column, kind="stable")
        ranks = np.unique(column[order], return_inverse=True)[1]
        ranks[np.isnan(column[order])] = columns.packing.missing_rank
        entries, packing = columns.entries[feature], columns.packing
        np.testing.assert_array_equal(entries >> packing.row_shift & packing.row_mask, order)
        np.testing.assert_array_equal(entries >> packing.rank_shift, ranks)


def test_a_tree_may_outgrow_the_room_first_given_to_it():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.random(3_000), rng.integers(900, size=3_000)])
    inputs = Inputs(values, (Feature("a"), Feature("b", ("",) * 900)))
    labels = rng.integers(300, size=3_000, dtype=np.int32)
    model = grow(Problem(Dataset(inputs, labels, np.arange(300)), Loss.zero_one(300)))
    np.testing.assert_array_equal(model.predict(inputs), labels)
