import numpy as np
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

from errscope.distributions import noisy_step
from errscope.errors import InputError
from errscope.losses import Loss
from errscope.models.family import Fold, Problem
from errscope.models.intervals.estimator import IntervalClassifier
from errscope.models.intervals.family import IntervalFamily
from errscope.models.intervals.model import IntervalModel
from errscope.tables.dataset import Inputs
from errscope.tables.encoder import prepare
from tests.naive.intervals import least_loss


def small_table(random, columns):
    X = random.integers(0, 8, (24, columns)).astype(float)
    X[random.random(X.shape) < random.choice([0, 0.2])] = np.nan
    return X, np.r_[0, 1, random.integers(0, 2, 22)]


@pytest.mark.parametrize("seed", range(25))
def test_every_count_matches_brute_force(seed):
    random = np.random.default_rng(seed)
    X, y = small_table(random, 1)
    weights = random.integers(1, 4, len(y)) if seed % 2 else np.ones(len(y))
    by_count = IntervalClassifier().fit(X, y, weights).errors_by_count_
    for limit in range(5):
        fitted = IntervalClassifier(limit).fit(X, y, weights)
        fewest = least_loss(X[:, 0], y, limit, 1 - np.eye(2), weights)
        assert fitted.train_errors_ == weights @ (fitted.predict(X) != y) == fewest
        assert by_count[min(limit, len(by_count) - 1)] == fewest
        assert len(fitted.intervals_) == np.argmax(by_count == fewest)


@pytest.mark.parametrize("seed", range(8))
def test_the_family_searches_every_column_and_both_classes(seed):
    X, y = small_table(np.random.default_rng(seed), 3)
    loss = Loss("costs", np.array([[0.1, 1.0], [2.7, 0.0]]))
    problem, family, rows = Problem(prepare(X, y)[1], loss), IntervalFamily(3), np.arange(len(y))
    scores = family.score(problem, Fold(rows, rows), family.rungs(problem))
    for limit, (predictions, bound) in enumerate(zip(*scores[::3], strict=True), start=1):
        least = min(
            least_loss(column, y, limit, loss.costs, np.ones(len(y)), inside)
            for column in X.T
            for inside in (0, 1)
        )
        assert loss.mean(y, predictions) == pytest.approx(least / len(y)) == bound


@pytest.mark.parametrize(
    "column",
    [
        [1e-9, 2e-9, 8e-9, 9e-9],
        [1700000001, 1700000002, 1700000003, 1700000004],
        [-1e308, -1e308, 1e308, 1e308],
        [1, 1, np.nextafter(1, 2), 2],
        [5, 5, np.nan, np.nan],
        [-np.inf, -np.inf, 0, np.inf],
    ],
)
def test_awkward_values_are_told_apart(column):
    X = np.array(column, float)[:, None]
    assert IntervalClassifier(1).fit(X, list("aabb")).predict(X).tolist() == list("aabb")


def test_bounds_from_training_rows_hold():
    truth, misses, repeats = noisy_step(), 0, 60
    for seed in range(repeats):
        _, data = prepare(*truth.sample(300, seed))
        bounded = IntervalFamily(8).bounded(Problem(data, Loss.zero_one(2)), 0.1)
        grid = np.linspace(0, 1, 2001)[:, None]
        chances = truth.posterior(grid)
        answers = [one.model.predict(Inputs(grid, data.inputs.features)) for one in bounded]
        errors = [1 - chances[np.arange(len(grid)), answer].mean() for answer in answers]
        misses += any(error > one.bound for error, one in zip(errors, bounded, strict=True))
        assert min(one.bound for one in bounded) < 0.42
    assert misses <= stats.binom.ppf(0.999, repeats, 0.1)


def test_a_saved_model_loads_and_a_damaged_one_is_refused():
    X, y = noisy_step().sample(100)
    model = IntervalClassifier(3).fit(X, y).model_
    saved = model.save()
    assert IntervalModel.load(saved).intervals(1) == model.intervals(1)
    with pytest.raises(ValueError, match="intervals"):
        IntervalModel.load(saved._replace(arrays=saved.arrays | {"cuts": model.cuts[::-1]}))


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="max_intervals"):
        IntervalClassifier(1.5).fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="3 classes"):
        IntervalClassifier().fit([[0], [1], [2]], [0, 1, 2])


def test_follows_scikit_learn():
    check_estimator(IntervalClassifier(2), on_skip=None)
