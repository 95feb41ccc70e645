"""A fitted model's answers for a table of new rows."""

import logging
from typing import Any

import polars as pl

from errscope.models.classifier import Classifier
from errscope.tables.options import ReadOptions


def predict_table(
    model: Classifier, source: Any, options: ReadOptions, probabilities: bool = False
) -> pl.DataFrame:
    """One row for each row of `source`, in order: its id columns, then its prediction."""
    assert model.schema is not None and model.schema.labels is not None
    rows = model.schema.read(source, options)
    for note in rows.notes:
        logging.getLogger("errscope").info(note)
    names = pl.Series("prediction", model.schema.labels.written)
    added = [names.gather(model.model.predict(rows.inputs))]
    if probabilities:
        shares = model.model.predict_proba(rows.inputs).T
        added += [pl.Series(f"p({name})", share) for name, share in zip(names, shares, strict=True)]
    taken = {column.name for column in added}
    return pl.DataFrame([*(column for column in rows.ids if column.name not in taken), *added])
