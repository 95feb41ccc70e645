"""The main job, on the Wisconsin breast cancer table that ships with scikit-learn."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
from sklearn.datasets import load_breast_cancer

from errscope.holdout.results import Certificate
from errscope.study.findings import Findings
from errscope.study.runs import load_run
from errscope.study.study import Study

INTRODUCTION = (
    "569 breast tumors, measured by Wolberg, Street and Mangasarian.\n"
    "Can we promise to misjudge at most 10% of new ones?\n"
)


def run_demo(out: str | None = None) -> tuple[Findings, Certificate]:
    """Repeatable, since its ledger is thrown away."""
    tumors = load_breast_cancer()
    table = pl.DataFrame(tumors.data, tumors.feature_names.tolist(), orient="row")
    table = table.with_columns(diagnosis=pl.Series(tumors.target_names[tumors.target]))
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, ERRSCOPE_LEDGER=str(Path(folder, "ledger.sqlite"))),
    ):
        study = Study(table, target="diagnosis", goal=0.10)
        result = study.fit(out=out, command="errscope fit tumors.csv --target diagnosis")
        certificate = study.prove(result.model)
    if out is not None:
        load_run(out).record([certificate])
    return result, certificate
