import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import errscope as es
from errscope.models import storage
from tests.selection.tables import mixed_table

SAMPLES = Path(__file__).parents[1] / "fixtures" / "models"
FAMILIES = ["majority", "tree", "linear", "knn", "boosting"]


def halve(X):
    return X / 2


def numbers():
    X, y = mixed_table()
    return X[["size"]].to_numpy(), y


def altered(family, folder, change):
    saved = storage.read(SAMPLES / f"{family}.zip")
    change(saved)
    storage.write(saved, folder / "model.zip")
    return folder / "model.zip"


@pytest.mark.parametrize(
    "family", [*FAMILIES, "optimal-tree", "intervals", "optimal-linear", "ensemble"]
)
def test_a_saved_model_predicts_the_same(family, tmp_path):
    X, y = mixed_table()
    model = es.select(family, X, y, cv=2, costs={("a", "b"): 3}).model
    assert model.save(tmp_path / "model.zip") == ()
    loaded = es.Classifier.load(tmp_path / "model.zip")
    new, _ = mixed_table(seed=1)
    np.testing.assert_array_equal(loaded.predict(new), model.predict(new), strict=True)
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert loaded.fingerprint() == model.fingerprint()
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize("family", FAMILIES)
def test_frozen_samples_still_load(family):
    expected = json.loads((SAMPLES / "expected.json").read_text())
    rows = np.array(expected["rows"], object)
    model = es.Classifier.load(SAMPLES / f"{family}.zip")
    assert model.predict(rows).tolist() == expected[family]["predictions"]
    np.testing.assert_allclose(model.predict_proba(rows), expected[family]["shares"], atol=1e-6)
    assert model.fingerprint() == expected[family]["fingerprint"]


@pytest.mark.parametrize(
    "classes",
    [np.array([False, True]), np.array([3, 7], np.int8), np.array(["No", "Sí"], object)],
    ids=str,
)
def test_labels_come_back_as_given(classes, tmp_path):
    X, y = np.arange(20.0)[:, None], classes.repeat(10)
    es.select("tree", X, y).model.save(tmp_path / "model.zip")
    np.testing.assert_array_equal(
        es.Classifier.load(tmp_path / "model.zip").predict(X), y, strict=True
    )


@pytest.mark.parametrize("family", ["linear", "boosting"])
def test_the_fingerprint_follows_the_model(family):
    first, again, other = (es.select(family, *mixed_table(seed=s), cv=2).model for s in (0, 0, 1))
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()


def test_a_plain_estimator_needs_no_trust(tmp_path):
    X, y = numbers()
    model = es.select(LogisticRegression(), X, y).model
    assert model.save(tmp_path / "model.zip") == ()
    assert (es.Classifier.load(tmp_path / "model.zip").predict(X) == model.predict(X)).all()
    assert model.fingerprint() is None


def test_a_users_function_loads_only_when_trusted(tmp_path):
    X, y = numbers()
    model = es.select(make_pipeline(FunctionTransformer(halve), LogisticRegression()), X, y).model
    types = model.save(tmp_path / "model.zip")
    with pytest.raises(es.InputError, match=r"halve.*could run code"):
        es.Classifier.load(tmp_path / "model.zip")
    assert (es.Classifier.load(tmp_path / "model.zip", types).predict(X) == model.predict(X)).all()


def test_a_model_that_cannot_be_saved_says_so_and_spoils_nothing(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())
    model = es.select(pipeline, *numbers()).model
    (tmp_path / "model.zip").write_text("earlier")
    with pytest.raises(es.InputError, match="cannot be saved"):
        model.save(tmp_path / "model.zip")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_newer_format_is_refused(tmp_path):
    path = altered("tree", tmp_path, lambda saved: saved.fields.update(version=2))
    with pytest.raises(es.InputError, match="newer errscope"):
        es.Classifier.load(path)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_missing_or_shortened_array_is_refused(family, tmp_path):
    for name, array in storage.read(SAMPLES / f"{family}.zip").arrays.items():
        changes = [lambda saved, name=name: saved.arrays.pop(name)]
        if len(array):
            changes.append(lambda saved, name=name, a=array: saved.arrays.update({name: a[:-1]}))
        for change in changes:
            with pytest.raises(es.InputError, match="not a whole errscope model"):
                es.Classifier.load(altered(family, tmp_path, change))


@pytest.mark.parametrize("name", ["feature", "left", "sizes", "columns"])
def test_boosted_trees_with_a_wrong_index_are_refused(name, tmp_path):
    def change(saved):
        saved.arrays[f"0/{name}"][0] = 99

    with pytest.raises(es.InputError, match="not a whole errscope model"):
        es.Classifier.load(altered("boosting", tmp_path, change))


def test_other_files_are_refused(tmp_path):
    whole = (SAMPLES / "linear.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "objects.zip").write_bytes(whole)
    with ZipFile(tmp_path / "objects.zip", "a") as archive, archive.open("x.npy", "w") as member:
        np.save(member, np.array([{}], object))
    for name in ("cut.zip", "objects.zip", "absent.zip"):
        with pytest.raises(es.InputError, match=name):
            es.Classifier.load(tmp_path / name)


def test_only_a_tree_has_rules():
    assert es.Classifier.load(SAMPLES / "tree.zip").to_sql().startswith("CASE")
    with pytest.raises(es.InputError, match="Only a tree"):
        es.Classifier.load(SAMPLES / "linear.zip").to_rules()
