import json
import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import errscope as es
from errscope.study import folders

FROZEN = Path(__file__).parents[1] / "fixtures" / "run-v1"


@pytest.fixture
def fit(customers, tmp_path):
    study = es.Study(customers(), target="churn", goal=0.25)
    return lambda **settings: study.fit(["tree"], out=tmp_path / "run", **settings)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_run_reloads_whole(fit, customers):
    result = fit()
    run = es.load_run(result.run)
    assert run.findings.to_dict() == result.to_dict()
    assert (run.model.predict(customers(seed=1)) == result.model.predict(customers(seed=1))).all()


def test_other_files_in_the_folder_survive(fit, tmp_path):
    fit(quick=True)
    (tmp_path / "run" / "notes.txt").write_text("mine")
    fit(quick=True, max_depth=1)
    assert (tmp_path / "run" / "notes.txt").read_text() == "mine"


def test_a_failed_save_leaves_the_earlier_run(fit, tmp_path, monkeypatch):
    fit(quick=True)
    before = contents(tmp_path / "run")

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(es.FitResult, "to_html", no_space)
    with pytest.raises(es.InputError, match="No space"):
        fit(quick=True, max_depth=1)
    assert contents(tmp_path / "run") == before


def test_a_save_that_died_halfway_is_finished_on_opening(fit, tmp_path, monkeypatch):
    fit(quick=True)
    settle = folders.settle

    def die_after_one_file(folder):
        if (committed := folder / ".committed").exists():
            (committed / folders.MODEL).replace(folder / folders.MODEL)
            raise SystemExit

    monkeypatch.setattr(folders, "settle", die_after_one_file)
    with pytest.raises(SystemExit):
        fit(quick=True, max_depth=1)
    monkeypatch.setattr(folders, "settle", settle)
    run = es.load_run(tmp_path / "run")
    assert run.findings.chosen.params == {"max_depth": 1}
    assert run.model.fingerprint() == run.findings.provenance.model_hash


def test_ctrl_c_while_files_are_moved_leaves_the_new_run_whole(fit, tmp_path, monkeypatch):
    names = set(contents(Path(fit(quick=True).run)))
    move = Path.replace

    def interrupt_once(file, target):
        move(file, target)
        if file.parent.name == ".committed":
            monkeypatch.setattr(Path, "replace", move)
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        fit(quick=True, max_depth=1)
    assert {file.name for file in (tmp_path / "run").iterdir()} == names
    assert es.load_run(tmp_path / "run").findings.chosen.params == {"max_depth": 1}


def test_only_an_abandoned_draft_is_cleared(fit, tmp_path):
    old, recent, users = (tmp_path / "run" / f".draft-{end}" for end in ("a" * 32, "b" * 32, "1"))
    for draft in (old, recent, users):
        draft.mkdir(parents=True)
        (draft / folders.SEALED).write_text("rows")
    for draft in (old, users):
        os.utime(draft, (0, 0))
    fit(quick=True)
    assert set((tmp_path / "run").glob(".*")) == {recent, users}


@pytest.mark.parametrize("name", [folders.RESULT, folders.MODEL, folders.SEALED])
def test_a_damaged_file_spends_nothing(fit, errscope, name):
    file = Path(fit(quick=True).run, name)
    file.write_bytes(file.read_bytes()[:200])
    assert errscope("prove run").code == 2
    assert es.list_ledger().test_sets[0].state == "sealed"


def test_a_newer_run_is_refused(fit, errscope):
    file = Path(fit(quick=True).run, folders.RESULT)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 99}))
    with pytest.raises(es.InputError, match="newer"):
        es.load_run(file.parent)
    assert "newer" in errscope("export run").err


def test_the_frozen_run_opens_predicts_and_proves(errscope):
    shutil.copytree(FROZEN, "run")
    stored = json.loads(Path("run/result.json").read_text())
    run = es.load_run("run")
    assert stored.items() >= json.loads(json.dumps(run.findings.to_dict())).items()
    assert run.model.predict(
        pl.DataFrame({"plan": ["monthly"], "months": 3, "bill": 50.5})
    ).tolist() == ["Yes"]
    assert errscope("prove run --json").json()["outcome"] == "proved"
