import logging
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from errscope.errors import InputError
from errscope.models.tree.classifier import TreeClassifier
from errscope.selection.tree_cv import TreeClassifierCV


def column(*values):
    return np.array(values, float)[:, None]


@parametrize_with_checks([TreeClassifier(), TreeClassifierCV()])
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.5}])
@pytest.mark.parametrize("least", [0.0, 0.15])
def test_it_agrees_with_scikit_learn_but_for_ties(load, class_weight, least):
    X, y = load(return_X_y=True)
    weights = (
        np.random.default_rng(0).uniform(0.5, 2, len(y)) if class_weight != "balanced" else None
    )
    settings = {"max_depth": 2, "class_weight": class_weight, "min_weight_fraction_leaf": least}
    ours = TreeClassifier(**settings).fit(X, y, weights)
    theirs = DecisionTreeClassifier(**settings, random_state=0).fit(X, y, weights)
    our_leaves, their_leaves = (np.sort(tree.predict_proba(X), axis=0) for tree in (ours, theirs))
    np.testing.assert_allclose(our_leaves, their_leaves, atol=1e-12)
    assert ours.score(X, y) == theirs.score(X, y)


def test_it_works_in_a_pipeline_and_survives_pickling():
    X, y = load_wine(return_X_y=True)
    pipeline = pickle.loads(
        pickle.dumps(make_pipeline(StandardScaler(), TreeClassifier()).fit(X, y))
    )
    assert pipeline.score(X, y) == 1


@pytest.mark.parametrize(
    "values",
    [
        (1e-9, 2e-9, 8e-9, 9e-9),
        (1700000001, 1700000002, 1700000003, 1700000004),
        (1, 1, np.nextafter(1, 2), 2),
        (1, np.nextafter(2, 1), 2, 2),
        (-1.7e308, -1e308, 1e308, 1.7e308),
        (0, 1e308, 1.7e308, np.inf),
        (-np.inf, -np.inf, np.inf, np.inf),
        (0, 0, 5e-324, 1),
    ],
)
def test_a_stump_parts_any_two_different_numbers(values):
    assert (
        TreeClassifier(1).fit(column(*values), list("aabb")).score(column(*values), list("aabb"))
        == 1
    )


def test_the_unit_never_changes_the_tree():
    rng = np.random.default_rng(0)
    X, y, fresh = (
        rng.integers(0, 60, (80, 3)),
        rng.integers(2, size=80),
        rng.uniform(0, 60, (500, 3)),
    )
    expected = TreeClassifier().fit(X, y).predict(fresh)
    for unit in (1e-9, 0.1, 1e6, 2.0**900):
        tree = TreeClassifier().fit(X * unit, y)
        np.testing.assert_array_equal(tree.predict(fresh * unit), expected)


def test_the_printed_threshold_is_the_one_that_predict_uses():
    tree = TreeClassifier().fit(column(0.1, 0.2), ["a", "b"])
    assert tree.to_rules() == "x0 <= 0.15 or missing → a (n = 1)\nx0 > 0.15 → b (n = 1)"
    assert tree.predict(column(0.15, np.nextafter(0.15, 1), np.nan)).tolist() == ["a", "b", "a"]


def test_being_missing_can_be_the_whole_signal():
    tree = TreeClassifier(1).fit(column(5, 5, 5, np.nan, np.nan, np.nan), list("aaabbb"))
    assert tree.predict(column(5, 99, np.inf, np.nan)).tolist() == list("aaab")
    assert tree.to_rules() == "x0 is present → a (n = 3)\nx0 is missing → b (n = 3)"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [["red", "green", "blue"], ["a", "b", "c"], ["z", "a", "m"]])
def test_a_stump_takes_any_set_of_levels_whatever_their_names(frame, names):
    X, y = frame({"colour": names * 2}), [1, 0, 1] * 2
    assert TreeClassifier(1).fit(X, y).predict(X).tolist() == y


def test_an_unseen_level_follows_the_larger_side_and_is_counted(caplog):
    tree = TreeClassifier().fit(pd.DataFrame({"c": list("aab")}), ["many", "many", "few"])
    with caplog.at_level(logging.WARNING, "errscope"):
        assert tree.predict(pd.DataFrame({"c": ["new", "b"]})).tolist() == ["many", "few"]
    assert "1 of 2 rows" in caplog.text


def test_splits_that_gain_nothing_open_the_way_for_xor():
    X = pd.DataFrame({"a": list("xxyy"), "b": list("pqpq")})
    assert TreeClassifier().fit(X, [0, 1, 1, 0]).score(X, [0, 1, 1, 0]) == 1


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0, 0, 1, 1], object),
        pd.Series([False, False, True, True], dtype="boolean"),
        pl.Series(["No", "No", "Yes", "Yes"]),
    ],
)
@pytest.mark.parametrize("tree", [TreeClassifier(), TreeClassifierCV(cv=2)])
def test_labels_come_back_as_given(tree, labels):
    predictions = tree.fit(column(1, 2, 13, 14), labels).predict(column(1, 2, 13, 14)).tolist()
    assert [repr(label) for label in predictions] == [
        repr(label) for label in pd.Series(list(labels)).tolist()
    ]


@pytest.mark.parametrize(
    ("settings", "weights", "words"),
    [
        ({"max_depth": -1}, None, "max_depth"),
        ({"max_depth": 2.5}, None, "max_depth"),
        ({"min_weight_fraction_leaf": 0.6}, None, "0 to 0.5"),
        ({"n_jobs": 0}, None, "n_jobs"),
        ({"class_weight": "even"}, None, "class_weight"),
        ({"class_weight": {"A": 2}}, None, "not in y"),
        ({"class_weight": {"a": -2}}, None, "not negative"),
        ({}, [1, -1], "negative"),
        ({}, [1, np.nan], "missing"),
        ({}, [1], "each of the 2 rows"),
    ],
)
def test_bad_settings_are_named(settings, weights, words):
    with pytest.raises(InputError, match=words):
        TreeClassifier(**settings).fit(column(1, 2), ["a", "b"], weights)
