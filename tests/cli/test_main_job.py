import io
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

QUICK = "fit customers.csv --target churn --quick --family tree"


@pytest.fixture(autouse=True)
def table(errscope, customers):
    customers().write_csv("customers.csv")


def test_fit_prove_predict(errscope, customers):
    fitted = errscope("fit customers.csv --target churn --goal 25% --out run --json").json()
    assert fitted["rows"] == {"read": 600, "development": 480, "test": 120}
    assert fitted["chosen"]["error"] < 0.14 < fitted["baseline"]["error"]
    assert fitted["floor"]["low"] <= fitted["floor"]["estimate"] <= fitted["floor"]["high"]
    measured = [part for part in fitted["parts"].values() if part is not None]
    assert sum(measured) == pytest.approx(fitted["chosen"]["error"], abs=1e-9)
    assert fitted["verdict"] == "noise"
    assert {"action", "gain", "low", "high", "how"} <= set(fitted["advice"][0])
    assert fitted.items() <= json.loads(Path("run/result.json").read_text()).items()

    proof = errscope("prove run --json")
    assert (proof.code, proof.json()["outcome"], proof.json()["rows"]) == (0, "proved", 120)
    assert errscope("prove run --json").out == proof.out
    assert proof.json()["test_hash"][:8] in Path("run/report.html").read_text()

    new = customers(200, seed=1)
    new.select("bill", "plan", "customer", "months", extra=1).write_csv("new.csv")
    predicted = pl.read_csv(io.StringIO(errscope("predict run new.csv").out))
    assert predicted["customer"].equals(new["customer"])
    assert (predicted["prediction"] != new["churn"]).mean() < 0.15


def test_fit_repeats_and_spends_nothing(errscope):
    first = errscope(f"{QUICK} --json").json()
    assert errscope(f"{QUICK} --json --jobs 1").json()["candidates"] == first["candidates"]
    assert errscope(f"{QUICK} --seed 5 --out other --json").json()["seal"] == first["seal"]
    (test_set,) = errscope("ledger --json").json()["test_sets"]
    assert test_set["state"] == "sealed"
    assert first["verdict"] is None


@pytest.mark.parametrize(("goal", "code"), [("25%", 0), ("0.085", 3), ("1%", 4)])
def test_the_outcome_is_the_exit_code(errscope, goal, code):
    errscope(QUICK)
    assert errscope(f"prove run --goal {goal}").code == code


def test_a_second_model_is_refused_and_the_first_certificate_is_kept(errscope):
    errscope(f"{QUICK} --goal 25%")
    errscope("prove run")
    certificate = Path("run/certificate.json").read_text()
    assert errscope(f"{QUICK} --goal 25% --json").json()["test_state"] == "used up"
    assert Path("run/certificate.json").read_text() == certificate

    errscope(f"{QUICK} --goal 25% --max-depth 1")
    refusal = errscope("prove run")
    assert (refusal.code, refusal.out) == (5, "")
    assert not Path("run/certificate.json").exists()
    assert Path("run/earlier-certificate-1.json").read_text() == certificate


def test_several_runs_at_once(errscope):
    errscope(f"{QUICK} --out deep")
    errscope(f"{QUICK} --out stump --max-depth 1")
    certificates = errscope("prove deep stump --goal 20% --json").json()["certificates"]
    assert [c["outcome"] == "proved" for c in certificates] == [True, False]


def test_one_run_beats_another(errscope):
    errscope(f"{QUICK} --out deep")
    errscope(f"{QUICK} --out stump --max-depth 1")
    assert errscope("prove deep --beats stump --json").json()["outcome"] == "proved"


def test_fresh_rows_give_a_second_look(errscope, customers):
    errscope(f"{QUICK} --goal 25%")
    errscope("prove run")
    customers(300, seed=2).write_csv("fresh.csv")
    assert errscope("prove run --test fresh.csv --json").json()["rows"] == 300


def test_a_separate_test_file_with_other_spellings(errscope, customers):
    customers(200, seed=3).with_columns(pl.col("churn") + ".").write_csv("test.csv")
    assert errscope(f"{QUICK} --test test.csv --json").json()["rows"]["development"] == 600
    assert errscope("prove run --goal 25% --json").json()["rows"] == 200


def test_one_loss_from_fit_to_proof(errscope):
    Path("costs.csv").write_text("true,predicted,cost\nYes,No,5\nNo,Yes,1\n")
    errscope(f"{QUICK} --costs costs.csv --goal 1.5")
    proof = errscope("prove run --json").json()
    assert (proof["loss"], proof["costs"], proof["outcome"]) == (
        "costs",
        [[0, 1], [5, 0]],
        "proved",
    )


def test_a_model_of_ones_own_by_import_path(errscope):
    own = "fit customers.csv --target churn --quick --model sklearn.naive_bayes:GaussianNB --json"
    assert errscope(own).json()["chosen"]["family"] == "GaussianNB"
    assert errscope("prove run --goal 40%").code == 0
    assert errscope("predict run customers.csv --probabilities").out.count("\n") == 601


def test_a_tree_is_exported(errscope):
    errscope(QUICK)
    assert errscope("export run --as sql").out.startswith("CASE")


def test_the_floor_leaves_sealed_rows_alone(errscope):
    errscope(QUICK)
    floor = errscope("floor customers.csv --target churn --json").json()
    assert floor["rows"] == 480
    assert floor["low"] <= 0.08 <= floor["high"]


def test_a_tree_needs_no_scikit_learn(errscope):
    script = (
        "import sys; from errscope.cli.main import run\n"
        f"for line in {[QUICK, 'prove run', 'predict run customers.csv']}: run(line.split())\n"
        "assert not {'sklearn', 'lightgbm', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_demo_repeats_and_leaves_no_ledger(errscope, private_ledger):
    first, second = (errscope("demo --json").json() for _ in range(2))
    assert first["prove"]["outcome"] == "proved"
    assert first["prove"]["upper"] == second["prove"]["upper"]
    assert not private_ledger.exists()
