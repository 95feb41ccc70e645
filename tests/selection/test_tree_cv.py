import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit

from errscope.errors import InputError
from errscope.models.tree.classifier import TreeClassifier
from errscope.selection.tree_cv import TreeClassifierCV
from tests.naive.trees import awkward_frame


def separate_fits(X, y, splits, max_depth, weights=None, **settings):
    """The weight of the rows that each depth gets wrong. Each fit encodes its own rows."""
    weights = np.ones(len(y)) if weights is None else weights
    wrong = np.zeros(max_depth + 1)
    for train, test in splits:
        for depth in range(max_depth + 1):
            tree = TreeClassifier(depth, **settings).fit(X.iloc[train], y[train], weights[train])
            wrong[depth] += weights[test] @ (tree.predict(X.iloc[test]) != y[test])
    return wrong


@pytest.mark.parametrize("seed", range(25))
def test_the_sweep_equals_fitting_each_depth_on_each_fold(seed):
    X, y = awkward_frame(seed, rows=40)
    splitter = ShuffleSplit(3, test_size=10, random_state=0) if seed % 2 else KFold(3)
    splits = list(splitter.split(X))
    search = TreeClassifierCV(4, cv=splitter if seed % 3 else splits).fit(X, y)
    scored = sum(len(test) for _, test in splits)
    np.testing.assert_allclose(search.errors_ * scored, separate_fits(X, y, splits, 4))
    assert search.to_rules() == TreeClassifier(search.best_depth_).fit(X, y).to_rules()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_equals_a_refit_for_each_row(seed, weighted):
    X, y = awkward_frame(seed, rows=14)
    weights = np.arange(14) % 3 / 2 if weighted else None
    search = TreeClassifierCV(3, cv="loo").fit(X, y, weights)
    wrong = separate_fits(X, y, LeaveOneOut().split(X), 3, weights)
    np.testing.assert_allclose(search.errors_ * (weights.sum() if weighted else 14), wrong)


def test_balanced_weights_make_it_the_mean_of_the_classes_errors():
    X, y = np.zeros((40, 1)), np.arange(40) < 4
    assert TreeClassifierCV(1, cv=4).fit(X, y).errors_[0] == pytest.approx(0.1)
    assert TreeClassifierCV(1, cv=4, class_weight="balanced").fit(X, y).errors_[0] == 0.5


def test_a_class_of_one_row_is_kept_and_named(caplog):
    with caplog.at_level(logging.WARNING, "errscope"):
        search = TreeClassifierCV(cv=5).fit(np.arange(11)[:, None], list("aaaaabbbbbc"))
    assert "cannot be estimated" in caplog.text and "'c'" in caplog.text
    assert search.classes_.tolist() == ["a", "b", "c"] and search.model_.counts[0].sum() == 11


@pytest.mark.parametrize("cv", [4, "loo"])
def test_levels_that_only_a_held_out_row_has_are_counted(cv):
    X = pd.DataFrame({"c": [*"aaaabbbb", "rare", None]})
    assert TreeClassifierCV(cv=cv).fit(X, [0] * 4 + [1] * 6).unseen_rows_ == 1


def test_the_simpler_wins_a_tie_and_the_others_are_listed():
    X = np.r_[0:20, 100:120][:, None]
    search = TreeClassifierCV(9).fit(X, X[:, 0] > 50)
    assert (search.best_depth_, search.near_ties_) == (1, tuple(range(2, 10)))


def test_groups_stay_on_one_side():
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(5)
    X, y = rng.normal(size=(60, 3))[groups], rng.integers(2, size=60)[groups]
    assert TreeClassifierCV().fit(X, y).errors_[-1] < 0.05
    assert TreeClassifierCV().fit(X, y, groups=groups).errors_[-1] > 0.3


@pytest.mark.parametrize("cv", [5, "loo"])
def test_threads_change_nothing(cv):
    X, y = awkward_frame(3, rows=500)
    one, three = (TreeClassifierCV(cv=cv, n_jobs=count).fit(X, y) for count in (1, 3))
    np.testing.assert_array_equal(one.errors_, three.errors_)


@pytest.mark.parametrize("settings", [{"cv": 1}, {"cv": "ten"}, {"cv": []}, {"max_depth": None}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        TreeClassifierCV(**settings).fit(np.arange(6)[:, None], [0, 1] * 3)
