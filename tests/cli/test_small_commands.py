import subprocess
import sys
from pathlib import Path

import pytest

from errscope.cli.commands import errscope as group


def test_help_loads_no_numeric_library():
    script = (
        "import sys; from errscope.cli.main import run; run(['fit', '--help'])\n"
        "assert not {'numpy', 'polars', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("name", list(group.commands))
def test_help_has_an_example_and_fits_the_screen(errscope, name):
    text = errscope(f"{name} --help").out
    assert "Example" in text
    assert max(map(len, text.splitlines())) <= 80


def test_completion(errscope):
    assert "_ERRSCOPE_COMPLETE" in errscope("completion bash").out


def test_inspect(errscope, customers):
    customers().write_parquet("customers.parquet")
    summary = errscope("inspect customers.parquet --target churn --json").json()
    assert summary["rows"] == 600
    assert [c["role"] for c in summary["columns"]] == [
        "id",
        "number",
        "category",
        "number",
        "target",
    ]
    assert summary["columns"][3]["missing"] == customers()["bill"].null_count()


def test_bayes(errscope):
    Path("joint.csv").write_text("x,y,p\n1,-1,.2\n2,-1,.2\n3,-1,.15\n1,+1,.1\n2,+1,.3\n3,+1,.05\n")
    answer = errscope("bayes joint.csv --json").json()
    assert answer["error"] == pytest.approx(0.35)
    assert answer["classifier"] == {"1": "-1", "2": "+1", "3": "-1"}


def test_plan(errscope):
    assert errscope("plan --goal 10% --expect 0.08 --json").json()["rows"] == 1290


def test_leaderboard(errscope):
    Path("board.csv").write_text("name,error\nold,0.2\nnew,0.101\nnewer,0.1\n")
    best = errscope("leaderboard board.csv --test-size 1000 --json").json()["entries"][0]
    assert (best["name"], best["tied_with"]) == ("newer", ["new"])


def test_predictions_from_elsewhere(errscope):
    rows = ["a,b"] * 9 + ["a,a"] * 41 + ["b,b"] * 50
    Path("scored.csv").write_text("\n".join(["label,prediction", *rows]))
    answer = errscope("prove --predictions scored.csv --goal 10% --json")
    assert (answer.code, answer.json()["outcome"]) == (3, "inconclusive")
    assert answer.json()["upper"] == pytest.approx(0.151795, abs=1e-6)
