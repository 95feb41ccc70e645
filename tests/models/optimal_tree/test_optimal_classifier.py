import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from errscope.errors import InputError
from errscope.execution.progress import listening
from errscope.models.optimal_tree.classifier import OptimalTreeClassifier
from errscope.models.tree.classifier import TreeClassifier


def noisy_parity(rows=3000, columns=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, (X[:, 0] > 0) ^ (X[:, 1] > 0) ^ (rng.random(rows) < 0.2)


def errors(model, X, y):
    return (model.predict(X) != y).sum()


@parametrize_with_checks([OptimalTreeClassifier()])
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("depth", "fewest"), [(0, 100), (1, 50), (2, 6), (3, 1), (4, 0), (500, 0)])
def test_the_published_optima_of_iris(depth, fewest):
    X, y = load_iris(return_X_y=True)
    model = OptimalTreeClassifier(depth).fit(X, y)
    assert model.train_errors_ == model.lower_bound_ == errors(model, X, y) == fewest
    assert model.is_optimal_ is True
    assert model.searched_ == f"trees of depth at most {depth}"


def test_a_tree_too_deep_to_follow_is_refused():
    with pytest.raises(InputError, match="max_depth of at most"):
        OptimalTreeClassifier(1000).fit(np.arange(600)[:, None], np.arange(600) % 2)


def test_spare_depth_adds_no_leaves():
    X, _ = noisy_parity(500, 4)
    model = OptimalTreeClassifier(5).fit(X, (X[:, 0] > 0) ^ (X[:, 1] > 0))
    assert (model.train_errors_, model.get_n_leaves()) == (0, 4)


@pytest.mark.parametrize(
    "limit", [{"time_limit": 0}, {"time_limit": 0.2}, {"work_limit": 0}, {"work_limit": 3e7}]
)
@pytest.mark.parametrize("depth", [4, 9])
def test_under_a_limit_it_is_never_worse_than_greedy(limit, depth):
    X, y = noisy_parity()
    model = OptimalTreeClassifier(depth, **limit).fit(X, y)
    assert model.lower_bound_ < model.train_errors_ == errors(model, X, y)
    assert model.train_errors_ <= errors(TreeClassifier(depth).fit(X, y), X, y)
    assert not model.is_optimal_


def test_ctrl_c_keeps_the_best_tree_so_far(caplog):
    X, y = noisy_parity()
    shares = []

    def interrupt(activity, share):
        shares.append(share)
        if len(shares) == 8:
            raise KeyboardInterrupt

    with listening(interrupt):
        model = OptimalTreeClassifier(5).fit(X, y)
    assert errors(model, X, y) == model.train_errors_ < errors(TreeClassifier(5).fit(X, y), X, y)
    assert not model.is_optimal_
    assert "Interrupted" in caplog.text
    assert all(0 <= share <= 1 for share in shares)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 3}, {True: 0.1}, {True: 0}])
def test_class_weights_count_as_sample_weights(class_weight):
    X, _ = noisy_parity(400, 3)
    y = X.sum(axis=1) > 1
    by_class = OptimalTreeClassifier(2, class_weight=class_weight).fit(X, y)
    weights = by_class.loss_.class_weights[y * 1]
    by_row = OptimalTreeClassifier(2).fit(X, y, weights)
    assert by_class.is_optimal_ and by_row.is_optimal_
    assert by_class.train_errors_ == pytest.approx(by_row.train_errors_)
    assert by_class.train_errors_ == pytest.approx(weights[by_class.predict(X) != y].sum())


def test_arbitrary_weights_leave_only_a_sliver_unproved():
    X, y = noisy_parity(400, 3)
    model = OptimalTreeClassifier(2).fit(X, y, np.random.default_rng(0).random(400))
    assert model.train_errors_ - 1e-4 < model.lower_bound_ <= model.train_errors_


def test_light_leaves_are_removed_and_the_gap_is_shown():
    X, y = noisy_parity(300, 3)
    model = OptimalTreeClassifier(3, min_weight_fraction_leaf=0.15).fit(X, y)
    assert model.model_.counts.sum(axis=1).min() >= 45
    assert model.lower_bound_ == OptimalTreeClassifier(3).fit(X, y).train_errors_
    assert model.lower_bound_ < model.train_errors_ == errors(model, X, y)


def test_many_levels_are_named_in_the_searched_class():
    rng = np.random.default_rng(0)
    shop, size = rng.integers(0, 30, 900), rng.normal(size=900)
    frame = pl.DataFrame({"shop": [f"shop {code}" for code in shop], "size": size})
    y = np.where(shop % 3 == 0, "rare", np.where(size > 0, "large", "small"))
    y[:40] = "rare"
    model = OptimalTreeClassifier(2).fit(frame, y)
    assert model.train_errors_ == errors(model, frame, y) <= 40
    assert "'shop'" in model.searched_


@pytest.mark.parametrize(
    "settings", [{"max_depth": None}, {"max_depth": -1}, {"time_limit": -1}, {"work_limit": "lots"}]
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        OptimalTreeClassifier(**settings).fit(*noisy_parity(20, 2))
