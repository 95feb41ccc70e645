"""One real result of every kind, from a table whose names would be markup if they could."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import errscope as es

NAMES = SimpleNamespace(
    script="<script>alert(1)</script>",
    steering="[red]size\x1b[2J",
    long="a_very_long_name_" * 6,
    mathematics="$a_b$",
    broken="$\\frac_{$",
)


@pytest.fixture(scope="session")
def names():
    return NAMES


def _table():
    random = np.random.default_rng(0)
    rows = 600
    numbers = random.random((2, rows))
    level = random.choice(["<b>bold</b>", "{{ 7 * 7 }}", "漢字"], rows)
    is_first = ((numbers[0] > 0.5) & (level != "漢字")) ^ (random.random(rows) < 0.1)
    labels = np.where(is_first, NAMES.mathematics, NAMES.broken).tolist()
    columns = {
        "id": [f"row-{row}" for row in range(rows)],
        NAMES.script: numbers[0],
        NAMES.steering: numbers[1],
        NAMES.long: level,
        "label": [None, None, *labels[2:]],
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("results"), _table()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERRSCOPE_LEDGER", str(folder / "ledger.sqlite"))
        study = es.Study(table, "label", goal=0.2)
        fit = study.fit(["tree", "knn"], max_depth=5)
        fit = replace(
            fit, run="run", provenance=replace(fit.provenance, command="errscope fit t.csv")
        )
        srm = study.fit(["tree"], method="srm", quick=True)
        certificate = study.prove(fit.model)
        truth = np.random.default_rng(1).integers(0, 2, 300)
        comparison = es.compare_predictions(truth, truth ^ (np.arange(300) < 9), truth * 0)
        ledger = es.list_ledger()
    X, y = es.distributions.two_gaussians(1.5, columns=2).sample(300)
    stages = {NAMES.broken: lambda X: X[:, 0], "sign": lambda column: (column > 0).astype(int)}
    decomposition = es.decompose("linear", X, y, goal=0.1)
    return {
        "fit": fit,
        "proved": replace(fit, certificates=(certificate,), test_state="used up"),
        "srm": srm,
        "selection": fit.selection,
        "table": fit.table,
        "floor": fit.floor,
        "prospect": fit.prospect,
        "decomposition": decomposition,
        "curve": decomposition.curve,
        "disagreement": decomposition.disagreements[0],
        "oracle": es.oracle_experiment(stages, X, y, {NAMES.broken: y - 0.5}),
        "columns": es.column_experiment("tree", X, y, {NAMES.script: [0], NAMES.steering: [1]}),
        "certificate": certificate,
        "withheld": replace(
            certificate,
            outcome="inconclusive",
            errors=None,
            error=None,
            lower=None,
            upper=None,
            classes=(),
            looks_left=2,
        ),
        "comparison": comparison,
        "ledger": ledger,
        "empty ledger": replace(ledger, test_sets=()),
        "plan": es.plan(0.1, 0.08),
        "leaderboard": es.leaderboard({NAMES.script: 0.02, NAMES.broken: 0.021}, 1000),
        "bayes": es.distributions.student_grades().solve(),
    }


@pytest.fixture
def fit(results):
    return results["fit"]
