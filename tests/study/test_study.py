import ast
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import errscope as es

SEEN = set()


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        SEEN.update(X["customer"])
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        SEEN.update(X["customer"])
        return np.where(X["plan"].to_numpy() == "monthly", "Yes", "No")


def pipeline():
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["months"]))
    return make_pipeline(columns, LogisticRegression())


def test_every_public_name_loads_and_is_known_to_type_checkers():
    stub = ast.parse(Path(es.__file__).with_suffix(".pyi").read_text())
    declared = {node.names[0].name for node in stub.body if isinstance(node, ast.ImportFrom)}
    assert declared == set(es.__all__)
    assert all(getattr(es, name) for name in es.__all__)


@pytest.mark.parametrize("convert", ["to_pandas", "to_arrow", "clone"])
def test_own_models_beside_ours_from_any_frame(customers, convert):
    table = getattr(customers(), convert)()
    study = es.Study(table, target="churn", goal=0.25)
    result = study.fit([pipeline(), "tree"], quick=True)
    assert {"tree", "LogisticRegression pipeline"} <= {c.family for c in result.candidates}
    assert set(result.model.predict(table)) == {"Yes", "No"}
    assert study.prove(result.model).outcome == "proved"


def test_fit_shows_no_test_row_to_any_model(customers, tmp_path):
    table = customers()
    study = es.Study(table, target="churn")
    SEEN.clear()
    study.fit([Spy()], out=tmp_path / "run")
    assert set(table["customer"][study.development_rows]) == SEEN


def test_what_fit_finds_does_not_depend_on_the_test_rows(customers):
    table, test = customers(), customers(100, seed=1)
    flipped = customers(150, seed=2).with_columns(pl.col("churn").shuffle(0))
    first, second = (es.Study(table, "churn", test=rows).fit(["tree"]) for rows in (test, flipped))
    assert (first.selection, first.floor) == (second.selection, second.floor)
    assert first.diagnosis == second.diagnosis


def test_a_model_trained_on_the_development_rows_is_proved_once(customers):
    study = es.Study(customers().to_pandas(), target="churn", goal=0.3)
    model = pipeline().fit(*study.development)
    assert study.prove(model) == study.prove(model)
    with pytest.raises(es.UsedUpError):
        study.prove(study.fit(["tree"], quick=True))


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5),
        GradientBoostingClassifier(n_estimators=3),
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        es.TreeClassifier(3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_trained_on_the_whole_table_is_refused_and_spends_nothing(model):
    X, y = es.distributions.two_gaussians().sample(300)
    table = pl.DataFrame(X).to_pandas()
    study = es.Study(table.assign(y=y), target="y")
    with pytest.raises(es.InputError, match="all 300 rows"):
        study.prove(model.fit(table, y))
    assert study.prove(model.fit(*study.development)).rows == 60


def test_a_class_of_one_row_is_kept():
    table = pl.DataFrame({"x": range(11), "y": list("aaaaabbbbbc")})
    result = es.Study(table, target="y").fit(cv=5)
    assert result.classes == ("a", "b", "c")
    assert result.rows.development + result.rows.test == 11


def test_copies_do_not_flatter():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(200, 4))).with_columns(y=random.integers(2, size=200))
    study = es.Study(pl.concat([table] * 3), target="y")
    result = study.fit(["tree", "knn"], quick=True)
    assert result.error > 0.38
    assert study.prove(result.model).rows == result.rows.test // 3


def test_a_repeating_subject_governs_the_folds_and_the_bound():
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 10)
    values = random.normal(size=(40, 3))[subjects] + random.normal(size=(400, 3)) / 100
    labels = random.integers(2, size=40)[subjects]
    study = es.Study(pl.DataFrame(values).with_columns(subject_id=subjects, y=labels), target="y")
    result = study.fit(["tree", "knn"], quick=True)
    assert result.error > 0.25
    assert study.prove(result.model).groups == 8


@pytest.mark.parametrize("fitted_here", [True, False])
def test_drift_stops_a_proof_on_shuffled_rows(fitted_here):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=2000), np.linspace(0, 0.45, 2000)
    moments = np.datetime64("2024-01-01", "ms") + np.arange(2000) * np.timedelta64(7, "h")
    table = pl.DataFrame({"when": moments, "x": x, "y": (x > 0) ^ (random.random(2000) < noise)})
    study = es.Study(table, target="y", goal=0.4)
    if fitted_here:
        model = study.fit(["tree"], quick=True).model
    else:
        model = es.TreeClassifier(1).fit(*study.development)
    with pytest.raises(es.InputError, match="--time"):
        study.prove(model)
    assert study.prove(model, independent=True).outcome == "proved"


def test_a_column_that_restates_the_label_is_named(customers):
    table = customers().with_columns(refund=(pl.col("churn") == "Yes") * 10)
    result = es.Study(table, target="churn").fit(["tree"], quick=True)
    assert result.restating == ("refund",)
    assert "refund" in str(result)


def test_a_time_budget_gives_an_answer_and_says_what_was_skipped(customers):
    result = es.Study(customers(), target="churn").fit(["boosting"], time_budget=1e-6)
    assert result.error <= result.baseline.error + 0.05
    assert {(s.family, s.reason) for s in result.selection.skipped} == {
        ("boosting", "the time budget ran out")
    }
    assert result.floor is None
