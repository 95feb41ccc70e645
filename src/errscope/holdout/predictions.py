"""Certificates for a model that was trained elsewhere, from its predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from errscope.errors import InputError
from errscope.holdout.prediction_file import PredictionColumns, read_predictions
from errscope.holdout.proving import compare, prove
from errscope.holdout.results import Certificate, Comparison
from errscope.holdout.terms import Budget, Claim
from errscope.losses import LossKind
from errscope.tables.cells import listed
from errscope.tables.columns import as_column, as_text
from errscope.tables.frames import as_series


def prove_file(
    source: Any,
    claim: Claim,
    columns: PredictionColumns | None = None,
    loss: LossKind = "zero-one",
    costs: Any = None,
    budget: Budget | None = None,
) -> tuple[Certificate, ...]:
    """A certificate for each prediction column of a file or a frame."""
    record, answers, name = read_predictions(source, claim, columns, loss, costs, budget)
    return prove(record, answers, claim, name=name)


def compare_file(
    source: Any,
    claim: Claim,
    columns: PredictionColumns,
    loss: LossKind = "zero-one",
    costs: Any = None,
) -> Comparison:
    """Whether the first of two prediction columns has the lower true error."""
    record, answers, name = read_predictions(source, claim, columns, loss, costs, None)
    return compare(record, answers, claim, name=name)


def prove_predictions(
    labels: Any,
    predictions: Any,
    goal: float | None = None,
    *,
    confidence: float = 0.95,
    ids: Any = None,
    groups: Any = None,
    times: Any = None,
    loss: LossKind = "zero-one",
    costs: Any = None,
    classes: Sequence[Any] = (),
    attempts: int | None = None,
    ladder: int | None = None,
    step: float = 0.01,
    sequential: bool = False,
    unused_only: bool = False,
    fresh: bool = False,
) -> Any:
    """Spend a test set on a model's predictions, and return the `Certificate`.

    A mapping from names to predictions names several models at once, and gives a tuple. `costs` is
    a file, or a matrix [true, predicted] over `classes`, or over the sorted labels without those.
    """
    several = isinstance(predictions, Mapping)
    models = predictions if several else {"prediction": predictions}
    frame, columns = _as_frame(labels, models, ids, groups, times, classes)
    claim = Claim(goal, confidence, False, sequential, unused_only, fresh)
    budget = Budget.declared(attempts, ladder, step)
    certificates = prove_file(frame, claim, columns, loss, costs, budget)
    return certificates if several else certificates[0]


def compare_predictions(
    labels: Any,
    model: Any,
    rival: Any,
    *,
    confidence: float = 0.95,
    ids: Any = None,
    groups: Any = None,
    times: Any = None,
    loss: LossKind = "zero-one",
    costs: Any = None,
    classes: Sequence[Any] = (),
    unused_only: bool = False,
    fresh: bool = False,
) -> Comparison:
    """Spend a test set on the claim that `model`'s true error is lower than `rival`'s."""
    frame, columns = _as_frame(
        labels, {"model": model, "rival": rival}, ids, groups, times, classes
    )
    claim = Claim(None, confidence, unused_only=unused_only, fresh=fresh)
    return compare_file(frame, claim, columns, loss, costs)


def _as_frame(
    labels: Any,
    models: Mapping[Any, Any],
    ids: Any,
    groups: Any,
    times: Any,
    classes: Sequence[Any],
) -> tuple[pl.DataFrame, PredictionColumns]:
    given = {"label": labels, "id": ids, "group": groups, "time": times}
    names = tuple(map(str, models))
    if taken := set(given).intersection(names):
        raise InputError(f"A model cannot be called {listed(taken)}; give it another name.")
    given |= dict(zip(names, models.values(), strict=True))
    columns = {name: _one_column(name, cells) for name, cells in given.items() if cells is not None}
    for name, column in columns.items():
        if len(column) != len(columns["label"]):
            raise InputError(
                f"There are {len(columns['label']):,} labels but {len(column):,} values of "
                f"{name!r}; give one for each row."
            )
    return pl.DataFrame(columns), PredictionColumns(
        predictions=names, classes=tuple(map(as_text, classes))
    )


def _one_column(name: str, cells: Any) -> pl.Series:
    column = as_column(cells)
    if len(column.shape) != 1:
        raise InputError(f"{name!r} has the shape {column.shape}; give one value for each row.")
    return as_series(column)
