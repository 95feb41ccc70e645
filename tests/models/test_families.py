"""What holds for every family that estimates probabilities, and each against a plain rival."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from errscope.execution.threads import limit_threads
from errscope.models import boosting
from errscope.models.boosting import BoostingFamily
from errscope.models.family import Fold
from errscope.models.linear import LinearFamily
from errscope.models.majority import MajorityFamily
from errscope.models.neighbors import NeighborsFamily
from errscope.models.preparation import Preparation
from errscope.models.screening import screen
from errscope.models.storage import digest
from errscope.selection.splits import make_folds
from tests.naive.neighbors import squared_distances
from tests.selection.tables import mixed_table, problem_of

LEARNERS = [
    LinearFamily(),
    NeighborsFamily(8),
    BoostingFamily((3, 10, 30)),
    BoostingFamily((3, 10, 30), random_cuts=True),
]
LOSSES = [{}, {"loss": "balanced"}, {"costs": {("a", "b"): 5}}]


def all_rows(problem):
    return np.arange(len(problem.data))


@pytest.mark.parametrize("family", [MajorityFamily(), *LEARNERS], ids=repr)
@pytest.mark.parametrize(("classes", "loss"), list(zip([2, 3, 3], LOSSES, strict=True)))
def test_a_ladder_scores_as_its_rungs_fitted_apart(family, classes, loss):
    problem = problem_of(*mixed_table(classes=classes), **loss)
    fold, rungs = make_folds(problem.data)[0], family.rungs(problem)
    scores = family.score(problem, fold, rungs)
    train, held_out = map(problem.data.take, fold)
    stacked = list(family.probability_rungs(problem, rungs))
    for at, rung in enumerate(rungs):
        model = family.fit(problem, rung, fold.train)
        assert (model.predict(held_out.inputs) == scores.predictions[at]).all()
        training_error = problem.loss.mean(train.labels, model.predict(train.inputs))
        assert scores.training_errors[at] == pytest.approx(training_error)
        if rung in stacked:
            given = scores.probabilities[stacked.index(rung)]
            np.testing.assert_allclose(given, model.predict_proba(held_out.inputs), atol=1e-5)


@pytest.mark.parametrize("family", LEARNERS, ids=repr)
def test_nothing_is_learned_from_other_rows(family):
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(size=(80, 1200)), rng.integers(0, 2, 80), np.arange(50)
    other_X, other_y = X.copy(), y.copy()
    other_X[50:], other_y[50:] = 1000 * rng.normal(size=(30, 1200)), 1 - y[50:]
    first, second = problem_of(X, y), problem_of(other_X, other_y)
    rung = family.rungs(first)[0]
    answers = [family.fit(p, rung, rows).predict_proba(first.data.inputs) for p in (first, second)]
    np.testing.assert_array_equal(*answers)


@pytest.mark.parametrize("family", LEARNERS, ids=repr)
@pytest.mark.parametrize(
    "x",
    [
        [5, 5, 5, np.nan, np.nan, np.nan],
        [1e-90, 2e-90, 3e-90, 7e-90, 8e-90, 9e-90],
        [1_700_000_000 + second for second in (1, 2, 3, 7, 8, 9)],
        [-1e308, -9e307, -8e307, 8e307, 9e307, 1e308],
        ["red", "blue", "red", "green", "green", "green"],
    ],
    ids=["missing", "tiny", "timestamps", "huge", "category"],
)
def test_any_kind_of_column_can_be_used(family, x):
    problem = problem_of(np.array(x)[:, None], list("aaabbb"))
    model = family.fit(problem, family.rungs(problem)[-1], all_rows(problem))
    assert model.predict(problem.data.inputs).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("family", LEARNERS, ids=repr)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("cell", [1.0, np.nan, np.inf])
def test_one_class_and_no_information_still_predict(family, classes, cell):
    problem = problem_of(np.full((12, 2), cell), np.arange(12) % classes)
    fold = Fold(np.flatnonzero(problem.data.labels == 1), np.flatnonzero(problem.data.labels == 0))
    assert (family.score(problem, fold, family.rungs(problem)).predictions == 1).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_the_path_reaches_scikit_learns_optimum(classes):
    problem = problem_of(*mixed_table(400, classes))
    family, data = LinearFamily(), problem.data
    for rung in family.rungs(problem):
        model = family.fit(problem, rung, all_rows(problem))
        matrix = model.preparation.apply(data.inputs.values).astype(float)
        rival = LogisticRegression(C=rung.params["C"], solver="newton-cholesky", tol=1e-8)
        expected = rival.fit(matrix, data.labels).predict_proba(matrix)
        assert np.abs(model.predict_proba(data.inputs) - expected).mean() < 0.005


@pytest.mark.parametrize("seed", range(3))
def test_neighbors_are_the_nearest_by_the_stated_distance(seed):
    problem = problem_of(*mixed_table(330, seed=seed))
    values, family = problem.data.inputs.values, NeighborsFamily()
    model = family.fit(problem, family.rungs(problem)[0], np.arange(300))
    for query, found in zip(values[300:], model.nearest(values[300:], 20), strict=True):
        distances = squared_distances(values[:300], query, problem.data.inputs.level_counts > 0)
        np.testing.assert_allclose(distances[found], np.sort(distances)[:20], atol=1e-5)


def test_equally_near_neighbors_come_in_row_order():
    problem = problem_of(np.tile([[0.0], [1.0]], (400, 1)), np.arange(800) % 2)
    model = NeighborsFamily().fit(problem, NeighborsFamily().rungs(problem)[0], all_rows(problem))
    assert model.nearest(np.array([[1.0]]), 300)[0].tolist() == list(range(1, 600, 2))


@pytest.mark.parametrize("family", [MajorityFamily(), NeighborsFamily(12)], ids=repr)
@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("columns", [["count", "colour"], ["size", "count", "colour"]], ids=len)
def test_leave_one_out_equals_refitting(family, loss, columns):
    X, y = mixed_table(60, classes=3)
    problem = problem_of(X[columns], y, **loss)
    rungs, rows = family.rungs(problem), all_rows(problem)
    refits = [family.score(problem, Fold(rows[rows != at], rows[[at]]), rungs) for at in rows]
    expected = np.hstack([scores.predictions for scores in refits])
    np.testing.assert_array_equal(family.leave_one_out(problem, rungs).predictions, expected)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("random_cuts", [False, True])
def test_boosted_trees_predict_as_lightgbm_does(classes, random_cuts):
    problem, family = problem_of(*mixed_table(300, classes)), BoostingFamily((25,), random_cuts)
    model = family.fit(problem, family.rungs(problem)[0], all_rows(problem))
    inputs = problem.data.inputs
    matrix = model.intake.apply(inputs.values, all_rows(problem))
    training = lightgbm.Dataset(matrix, problem.data.labels, categorical_feature=[2])
    rival = lightgbm.train(family.settings(problem) | {"num_threads": 1}, training, 25)

    rng = np.random.default_rng(0)
    values = rng.permuted(inputs.values, axis=0)
    values[rng.random(values.shape) < 0.2] = np.nan
    values[:10, :2] = rng.choice([-np.inf, np.inf], (10, 2))
    expected = rival.predict(model.intake.apply(values, all_rows(problem)), num_threads=1)
    found = model.predict_proba(replace(inputs, values=values))
    np.testing.assert_allclose(found[:, 1] if classes == 2 else found, expected)


@pytest.mark.parametrize("random_cuts", [False, True])
def test_boosting_does_not_depend_on_the_thread_count(random_cuts, monkeypatch):
    monkeypatch.setattr(boosting, "_THREADED_CELLS", 0)
    problem, family = problem_of(*mixed_table(2500)), BoostingFamily((2,), random_cuts)
    digests = set()
    for threads in (1, 2):
        with limit_threads(threads):
            digests.add(
                digest(family.fit(problem, family.rungs(problem)[0], all_rows(problem)).save())
            )
    assert len(digests) == 1


def test_prepared_columns_are_standardized_and_marked():
    X = np.array([[1.0, 7, "a"], [3.0, 7, "b"], [None, 7, "a"], [100.0, 7, "c"]], object)
    data = problem_of(X, [0, 1, 0, 1]).data
    preparation = Preparation.learn(data, np.arange(3))
    assert preparation.sources.tolist() == [0, 0, 2, 2]
    assert preparation.apply(data.inputs.values).tolist() == [
        [-1, 0, 1, 0],
        [1, 0, 0, 1],
        [0, 1, 1, 0],
        [98, 0, 0, 0],
    ]


@pytest.mark.parametrize(("telling", "count"), [(3, 250), (200, 1000)])
def test_screening_keeps_fewer_columns_where_nearly_all_are_idle(telling, count):
    rng = np.random.default_rng(0)
    y, X = rng.integers(0, 2, 200), rng.normal(size=(200, 4000))
    X[:, -telling:] += 2 * y[:, None]
    kept = screen(problem_of(X, y).data, np.arange(200), 1000)
    assert len(kept) == count
    assert len(screen(problem_of(X, y).data, np.arange(200), 1000, fill=True)) == 1000
    assert kept[-telling:].tolist() == list(range(4000 - telling, 4000))


def test_screening_finds_numbers_categories_and_gaps():
    rng = np.random.default_rng(0)
    y, X = rng.integers(0, 2, 200), rng.normal(size=(200, 60)).astype(object)
    X[:, 5] += 2 * y
    X[:, 17] = np.where(y ^ (rng.random(200) < 0.1), "yes", "no")
    X[:, 18] = [f"level {code}" for code in rng.integers(0, 100, 200)]
    X[y == 1, 40] = None
    assert screen(problem_of(X, y).data, np.arange(200), 3).tolist() == [5, 17, 40]
