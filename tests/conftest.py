import json
import shlex
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from errscope.cli.main import run


@pytest.fixture(autouse=True)
def private_ledger(tmp_path, monkeypatch):
    """No test touches the ledger of whoever runs it."""
    path = tmp_path / "ledger.sqlite"
    monkeypatch.setenv("ERRSCOPE_LEDGER", str(path))
    return path


@pytest.fixture
def customers():
    """A table as people have them: an id, numbers with gaps, categories and noisy labels."""

    def make(rows=600, seed=0):
        random = np.random.default_rng(seed)
        months = random.integers(1, 72, rows)
        plan = random.choice(["monthly", "yearly", "free trial"], rows)
        bill = random.normal(60, 20, rows).round(2)
        leaves = ((plan == "monthly") & (months < 40)) ^ (random.random(rows) < 0.08)
        return pl.DataFrame(
            {
                "customer": [f"C{seed}-{code:06d}" for code in random.permutation(rows)],
                "months": months,
                "plan": plan,
                "bill": pl.Series(np.where(random.random(rows) < 0.05, np.nan, bill)).fill_nan(
                    None
                ),
                "churn": np.where(leaves, "Yes", "No"),
            }
        )

    return make


@pytest.fixture
def errscope(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder. Gives its exit code, `out`, `err` and `json()`."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        capsys.readouterr()
        code = run(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err, json=lambda: json.loads(out))

    return call
