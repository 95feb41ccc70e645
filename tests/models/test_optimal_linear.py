import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from errscope.distributions import diagonal
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.optimal_linear import estimator, plane
from errscope.models.optimal_linear.conflicts import balances
from errscope.models.optimal_linear.estimator import OptimalLinearClassifier
from errscope.models.optimal_linear.model import HyperplaneModel
from errscope.models.optimal_linear.search import Effort, search
from errscope.tables.encoder import prepare
from tests.naive.linear_rules import fewest_errors, least_loss_in_plane

# Each keeps lines straight, up to rounding.
DISGUISES = {
    "plain": lambda X: X,
    "decimal": lambda X: X / 10 + [4.3, -0.7],
    "units": lambda X: X * [1e-9, 1] + [0, 1.7e9],
    "huge": lambda X: X * 1e150,
    "turned": lambda X: (X + 1000) @ [[0.1, 0.3], [-0.7, 0.2]],
}


def integer_points(random, rows):
    points = random.integers(0, random.choice([2, 4, 7, 100]), (rows, 2))
    shape = random.integers(6)
    if shape == 0:
        points[:, 1] = 2 * points[:, 0] + 1
    elif shape == 1:
        points[:, 0] = 3
    elif shape == 2:
        points[: rows * 3 // 4, 1] = 0
    return points, np.r_[0, 1, random.integers(0, 2, rows - 2)]


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_plane_is_exact_with_ties_and_collinear_points(disguise):
    random = np.random.default_rng(len(disguise))
    for _ in range(25):
        points, y = integer_points(random, random.integers(3, 36))
        weights = random.integers(1, random.choice([2, 5]), len(y))
        X = DISGUISES[disguise](points.astype(float))
        fitted = OptimalLinearClassifier().fit(X, y, weights)
        fewest = least_loss_in_plane(points, y, weights)
        assert weights @ (fitted.predict(X) != y) == fewest
        assert (fitted.train_errors_, fitted.lower_bound_) == (fewest, fewest)
        assert fitted.is_optimal_


@pytest.mark.parametrize("seed", range(6))
def test_the_plane_needs_no_good_start_and_bounds_when_cut_short(seed, monkeypatch):
    monkeypatch.setattr(plane, "_WORK_PER_STEP", 50)
    random = np.random.default_rng(seed)
    points = np.unique(random.integers(0, [12, 1000][seed % 2], (60, 2)), axis=0)
    y = random.integers(0, 2, len(points))
    gains, fewest = 2.0 * y - 1, least_loss_in_plane(points, y, np.ones(len(y)))
    for limit in (0, 300, 3000, np.inf):
        rule, ceiling = plane.best_line(
            1.0 * points, gains, np.zeros(3), 0.0, lambda work, limit=limit: work < limit
        )
        errors = np.count_nonzero((points @ rule[:2] + rule[2] > 0) != y)
        assert y.sum() - ceiling <= fewest <= errors
    assert y.sum() - ceiling == errors


@pytest.mark.parametrize("seed", range(5))
def test_three_dimensions_are_proved_on_a_few_rows(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(13, 3)) if seed % 2 else 1.0 * random.integers(0, 3, (13, 3))
    y = np.arange(13) % 2
    fitted = OptimalLinearClassifier(time_limit=60).fit(X, y)
    assert fitted.lower_bound_ == fitted.train_errors_ == fewest_errors(X, y)
    assert np.count_nonzero(fitted.predict(X) != y) == fitted.train_errors_


def test_a_margin_too_thin_for_any_solver_leaves_the_bound_at_zero():
    X = np.random.default_rng(0).normal(size=(30, 3))
    y = np.arange(30) % 2
    X[:, 2] = X[:, 0] + 1e-11 * (2 * y - 1)
    assert OptimalLinearClassifier().fit(X, y).lower_bound_ == 0


def test_conflicts_are_confirmed_exactly():
    assert balances(np.array([[1.0, 0], [0, 0.1], [-3, -0.7]]))
    assert balances(np.array([[0.5, 1], [-1, -2]]))
    assert not balances(np.array([[0.5, 1], [-1, np.nextafter(-2, 0)]]))
    assert not balances(np.array([[1.0, 0], [0, 1], [-1, 1]]))


def test_far_mislabelled_rows_mislead_log_loss_but_not_the_count():
    X, y = diagonal(noise=0, columns=6).sample(1500)
    X[:120], y[:120] = X[:120] + 6, 0
    fitted = OptimalLinearClassifier().fit(X, y)
    assert np.count_nonzero(LogisticRegression().fit(X, y).predict(X) != y) > 400
    assert fitted.lower_bound_ <= fitted.train_errors_ <= 125


def test_categories_and_missing_cells_are_terms():
    frame = pl.DataFrame({"x": [5, 5, None, None, 5, 5], "kind": list("uuuuvv")})
    fitted = OptimalLinearClassifier().fit(frame, list("aabbbb"))
    assert fitted.terms_ == ["x is missing", "kind = u"]
    assert fitted.predict(frame).tolist() == list("aabbbb")
    assert HyperplaneModel.load(fitted.model_.save()).rule.tolist() == fitted.model_.rule.tolist()


def test_nothing_is_proved_when_levels_were_left_out():
    levels = np.repeat(np.arange(150), 2)
    _, data = prepare(pl.DataFrame({"kind": [f"k{level}" for level in levels]}), levels % 2)
    found = search(Problem(data, Loss.zero_one(2)), np.arange(300), Effort())
    assert found.least_loss == 0 < found.loss


def test_follows_scikit_learn():
    check_estimator(OptimalLinearClassifier(), on_skip=None)


def test_the_order_of_the_rows_changes_nothing():
    X, y = diagonal(columns=70).sample(400)
    order = np.random.default_rng(0).permutation(len(y))
    fits = [OptimalLinearClassifier().fit(X[rows], y[rows]) for rows in (slice(None), order)]
    np.testing.assert_array_equal(fits[0].coef_, fits[1].coef_)


def test_the_search_gives_blas_one_thread(monkeypatch):
    threads = []

    def spy(*arguments):
        threads.extend(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
        return search(*arguments)

    monkeypatch.setattr(estimator, "search", spy)
    with threadpool_limits(2):
        OptimalLinearClassifier().fit([[0], [1]], [0, 1])
    assert set(threads) == {1}
