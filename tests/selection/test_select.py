import logging
import subprocess
import sys
import time

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import errscope as es
from errscope.execution.tasks import Executor
from errscope.models.boosting import BoostingFamily
from errscope.selection.choice import choose
from errscope.selection.results import Selection
from tests.selection.tables import mixed_table, problem_of


def numeric_table(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, np.where(X[:, 0] + rng.normal(0, 0.7, rows) > 0, "yes", "no")


class FailsFrom(ClassifierMixin, BaseEstimator):
    """Perfect on `numeric_table`'s first column, but cannot fit `rows` rows or more."""

    def __init__(self, rows=0):
        self.rows = rows

    def fit(self, X, y):
        if len(X) >= self.rows:
            raise RuntimeError("too many rows")
        return self

    def predict(self, X):
        return X[:, 0] > 0


def test_the_default_tries_what_suits_and_says_what_does_not():
    X, y = mixed_table(300, classes=3)
    result = es.select(None, X, y)
    tried = {candidate.family for candidate in result.candidates}
    assert tried == {"majority", "tree", "optimal-tree", "linear", "knn", "boosting", "ensemble"}
    assert [(one.family, "two classes" in one.reason) for one in result.skipped] == [
        ("intervals", True)
    ]
    assert result.best_score == min(candidate.error for candidate in result.candidates)
    assert result.low < result.best_score <= result.error == result.chosen.error < result.high
    assert result.error < result.stump.error < result.baseline.error
    assert [one.label for one in result.class_errors] == ["a", "b", "c"]
    assert result.model.score(*mixed_table(1000, classes=3, seed=1)) > 1 - result.high


@pytest.mark.parametrize("method", ["cv", "validation", "loo", "srm"])
def test_every_method_gives_plain_data_and_ordinary_folds(method):
    problem = problem_of(*mixed_table(60))
    choice = choose(problem, ["tree", "linear"], method=method, max_depth=3)
    assert len(choice.selection.candidates) == 12
    assert len(choice.evaluator.folds) == 5
    assert msgspec.json.decode(msgspec.json.encode(choice.selection), type=Selection) == (
        choice.selection
    )


def test_the_thread_count_changes_nothing():
    X, y = mixed_table()
    one, two = (es.select(None, X, y, seed=3, n_jobs=jobs) for jobs in (1, 2))
    assert one == two
    assert one.model.fingerprint() == two.model.fingerprint()


@pytest.mark.parametrize(("method", "splitter"), [("cv", KFold(4)), ("loo", LeaveOneOut())])
def test_errors_equal_scikit_learns(method, splitter):
    X, y = numeric_table(40)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5]})
    result = es.select(search, X, y, method, cv=KFold(4))
    for candidate in result.candidates:
        predicted = cross_val_predict(KNeighborsClassifier(**candidate.params), X, y, cv=splitter)
        assert candidate.error == pytest.approx(np.mean(predicted != y))


def test_a_pipeline_gets_the_users_own_frame():
    X, y = mixed_table()
    X = X.to_pandas()
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", ["size"]))
    result = es.select([make_pipeline(columns, LogisticRegression())], X, y)
    assert result.chosen.family == "LogisticRegression pipeline"
    assert (result.model.predict(X) == result.model.estimator.predict(X)).all()


def test_an_unseeded_estimator_follows_the_seed():
    X, y = numeric_table()
    forest = RandomForestClassifier(3)
    assert es.select(forest, X, y) == es.select(forest, X, y)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_our_own_estimators_give_our_own_models():
    result = es.select((es.TreeClassifier(), {"max_depth": [1, 2]}), *mixed_table())
    assert "size" in result.model.to_rules()
    assert es.select(es.TreeClassifierCV(3, cv=3), *mixed_table()).error < 0.35


def test_an_import_path_names_a_class_or_an_object(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_models.py").write_text(
        "import errscope as es\ndef trees():\n    return es.TreeClassifier(), {'max_depth': [1, 2]}"
    )
    paths = ["sklearn.naive_bayes.GaussianNB", f"{tmp_path / 'my_models.py'}:trees"]
    result = es.select(paths, *mixed_table())
    assert sorted(one.family for one in result.candidates if one.error < 0.4) == [
        "GaussianNB",
        "TreeClassifier",
        "TreeClassifier",
    ]


def test_a_class_of_one_row_is_kept_and_named():
    result = es.select(None, np.arange(11.0)[:, None], list("aaaaabbbbbc"), cv=5)
    assert result.rows == 11
    assert not any(candidate.failure for candidate in result.candidates)
    assert [one.error is None for one in result.class_errors] == [False, False, True]
    assert any("'c' cannot be estimated" in note for note in result.notes)


@pytest.mark.parametrize("family", ["tree", "linear", "knn", "boosting"])
def test_unseen_categories_are_predicted_and_counted(family, caplog):
    X = np.array([["red"], ["blue"]] * 15 + [["pink"]])
    result = es.select(family, X, [1, 0] * 15 + [1])
    assert any(note.startswith("1 held-out row had a category") for note in result.notes)
    with caplog.at_level(logging.WARNING, "errscope"):
        assert result.model.predict(np.array([["red"], ["teal"]]))[0] == 1
    assert "1 of 2 rows" in caplog.text


@pytest.mark.parametrize("rows", [0, 120], ids=["in the folds", "in the refit"])
def test_a_candidate_that_fails_is_reported_and_never_wins(rows):
    X, _ = numeric_table()
    result = es.select([FailsFrom(rows), GaussianNB()], X, X[:, 0] > 0)
    assert result.chosen.family == "GaussianNB"
    [failed] = [candidate for candidate in result.candidates if candidate.error is None]
    assert "too many rows" in failed.failure
    with pytest.raises(es.InputError, match="too many rows"):
        es.select([FailsFrom(rows)], X, X[:, 0] > 0)


def test_one_bad_point_leaves_the_rest_of_a_grid():
    result = es.select((KNeighborsClassifier(), {"n_neighbors": [3, 500]}), *numeric_table())
    assert result.chosen.params == {"n_neighbors": 3}
    assert [candidate.error is None for candidate in result.candidates] == [True, False]


@pytest.mark.parametrize("depths", [(1, 9), (9, 1), (None, 1)])
@pytest.mark.parametrize("tree", [DecisionTreeClassifier, es.TreeClassifier])
def test_the_simpler_wins_a_tie_in_either_order(depths, tree):
    X, y = np.r_[0:20, 40:60][:, None], np.repeat([0, 1], 20)
    for candidates in ([tree(max_depth=d) for d in depths], (tree(), {"max_depth": depths})):
        result = es.select(candidates, X, y)
        assert result.chosen.params == {"max_depth": 1}
        assert len(result.tied) == 1


def test_the_simpler_family_wins_a_tie():
    X, y = np.r_[0:20, 40:60][:, None], np.repeat([0, 1], 20)
    assert es.select(["boosting", "knn", "tree"], X, y).chosen.label == "tree of depth 1"


def test_near_ties_are_listed_and_clear_losers_are_not():
    result = es.select(["majority", "linear"], *numeric_table(300))
    assert {candidate.family for candidate in result.tied} == {"linear"}


def test_the_best_of_many_on_noise_is_not_flattered():
    results = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 20)), rng.permutation(60) % 2
        rules = [
            es.FiniteClassifier([lambda X, w=weights: (X @ w > 0).astype(int)])
            for weights in rng.normal(size=(100, 20))
        ]
        results.append(es.select(rules, X, y, cv=2))
    assert np.mean([result.best_score for result in results]) < 0.39
    assert np.mean([result.error for result in results]) == pytest.approx(0.5, abs=0.04)


def test_screening_inside_a_pipeline_or_a_family_does_not_leak():
    errors = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 2000)), np.arange(60) % 2
        pipeline = make_pipeline(SelectKBest(k=20), GaussianNB())
        errors.append(
            [es.select(one, X, y, cv=3).error for one in (pipeline, BoostingFamily((5,)))]
        )
    assert np.mean(errors, axis=0) == pytest.approx([0.5, 0.5], abs=0.09)


@pytest.mark.parametrize("method", ["cv", "validation", "loo"])
def test_subjects_do_not_predict_themselves(method):
    results = []
    for seed in range(20 if method == "validation" else 4):
        rng = np.random.default_rng(seed)
        subjects = np.repeat(np.arange(40), 10)
        X = rng.normal(size=(40, 5))[subjects] + rng.normal(0, 0.01, (400, 5))
        y = rng.integers(0, 2, 40)[subjects]
        results.append(es.select("knn", X, y, method, groups=subjects))
    assert es.select("knn", X, y).error < 0.02
    assert np.mean([result.error for result in results]) == pytest.approx(0.5, abs=0.12)
    assert min(result.high - result.low for result in results) > 0.25  # 40 draws, not 400


def test_copies_do_not_predict_each_other():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(200, 4)), (3, 1)), np.tile(rng.integers(0, 2, 200), 3)
    assert es.select(["knn", "tree"], X, y).error == pytest.approx(0.5, abs=0.1)


def test_the_future_is_not_used_to_predict_the_past():
    days = np.random.default_rng(0).permutation(np.repeat(np.arange(60), 5))
    X, y = days[:, None].astype(float), days // 5 % 2
    assert es.select("tree", X, y, cv=KFold(5)).error < 0.05
    result = es.select("tree", X, y, times=days)
    assert result.error > 0.35
    assert result.splitting.startswith("5 folds by time")


@pytest.mark.parametrize(
    "candidate", ["tree", "linear", "knn", "boosting", GaussianNB(), LinearSVC()], ids=str
)
@pytest.mark.parametrize("loss", [{"loss": "balanced"}, {"costs": [[0, 1], [9, 0]]}], ids=str)
def test_one_loss_governs_fitting_and_choosing(candidate, loss):
    rng = np.random.default_rng(0)
    y = (rng.random(1500) < 0.1).astype(int)
    X = rng.normal(size=(1500, 1)) + 1.2 * y[:, None]
    plain, weighted = es.select(candidate, X, y), es.select(candidate, X, y, **loss)
    common, rare = (one.error.estimate for one in weighted.class_errors)
    assert rare < 0.5 < 0.8 < plain.class_errors[1].error.estimate
    assert weighted.model.predict([[1.5]]) == 1 != plain.model.predict([[1.5]])
    weights = [0.5, 0.5] if "loss" in loss else [1 - y.mean(), 9 * y.mean()]
    assert weighted.best_score == pytest.approx(np.dot(weights, [common, rare]))


def test_costs_mean_the_same_in_every_form():
    frame = pd.DataFrame([[0, 4], [1, 0]], index=["yes", "no"], columns=["yes", "no"])
    forms = [[[0, 1], [4, 0]], {("yes", "no"): 4}, frame]
    first, *others = (es.select("tree", *numeric_table(), costs=costs) for costs in forms)
    assert others == [first, first]


@pytest.mark.parametrize("method", ["cv", "validation"])
def test_an_ensemble_can_be_asked_for_alone(method):
    result = es.select("ensemble", *numeric_table(), method, cv=2)
    assert [candidate.family for candidate in result.candidates] == ["ensemble"]
    assert result.error < result.baseline.error
    assert not result.guarantees


def test_the_cost_of_leave_one_out_is_announced_only_for_refits(caplog):
    with caplog.at_level(logging.WARNING, "errscope"):
        es.select(["tree", "knn", "linear"], *numeric_table(30), method="loo")
    [message] = [message for message in caplog.messages if "Leave-one-out" in message]
    assert "refits linear 30 times" in message


@pytest.mark.parametrize("candidates", [None, ["boosting"]])
@pytest.mark.parametrize("method", ["cv", "validation", "loo", "srm"])
def test_there_is_an_answer_when_no_time_is_left(candidates, method):
    candidates = ["tree"] if candidates and method == "srm" else candidates
    executor = Executor(deadline=time.monotonic() - 1)
    problem = problem_of(*numeric_table())
    selection = choose(problem, candidates, method=method, executor=executor).selection
    assert selection.error < 0.4
    assert len({one.family for one in selection.skipped}) == len(selection.skipped)
    assert method == "srm" or any("time budget" in one.reason for one in selection.skipped)


@pytest.mark.parametrize(
    ("candidates", "options", "cause"),
    [
        (["boost"], {}, "did you mean 'boosting'"),
        ([], {}, "empty"),
        ([42], {}, "not a candidate"),
        (["no_such_module:model"], {}, "could not be imported"),
        ((GaussianNB(), {"depth": [1]}), {}, "Invalid parameter 'depth'"),
        ("tree", {"method": "kfold"}, "no method"),
        ("tree", {"max_depth": 0}, "depth"),
        ("tree", {"loss": "hinge"}, "no loss"),
        ("tree", {"costs": [[0, 1]]}, "do not match"),
        ("tree", {"costs": {("no", "maybe"): 2}}, "do not match"),
        ("tree", {"costs": [[0, -1], [1, 0]]}, "not negative"),
        ("tree", {"costs": [[0, 1], [1, 0]], "loss": "balanced"}, "only one"),
        ("tree", {"method": "loo", "times": np.arange(120)}, "later rows"),
        ("tree", {"method": "srm", "times": np.arange(120)}, "independent rows"),
        ("linear", {"method": "srm", "loss": "balanced"}, "add trees"),
        ("knn", {"method": "srm"}, "No candidate has a bound"),
        ("ensemble", {"method": "loo"}, "cross-validation"),
    ],
)
def test_bad_requests_name_their_cause(candidates, options, cause):
    with pytest.raises(es.InputError, match=cause):
        es.select(candidates, *numeric_table(), **options)


def test_choosing_a_tree_imports_no_other_learning_library():
    script = (
        "import sys, numpy as np, errscope as es;"
        "es.select('tree', np.arange(20.)[:, None], np.arange(20) // 10);"
        "assert not {'sklearn', 'lightgbm', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("loss", [{"loss": "balanced"}, {"costs": [[0, 1], [4, 0]]}])
def test_structural_risk_minimization_follows_the_loss(loss):
    source = es.distributions.two_gaussians(prior=0.3)
    found = es.select(None, *source.sample(2000), method="srm", **loss)
    X, y = source.sample(20_000, seed=1)
    missed = np.array([np.mean(found.model.predict(X[y == c]) != c) for c in source.classes])
    shares = np.array([np.mean(y == c) for c in source.classes])
    true = missed @ (shares * [1, 4]) if "costs" in loss else missed.mean()
    assert found.chosen.family == "tree"
    assert true <= found.guarantees[0].value < 2 * true
