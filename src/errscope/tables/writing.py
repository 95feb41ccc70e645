"""Writes CSV that is safe to open in a spreadsheet."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from errscope.drafts import replacing_file
from errscope.errors import InputError

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^[-+]*$|^[-+](?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?%?$"


def write_csv(
    columns: pl.DataFrame | Mapping[str, Any], path: str | os.PathLike[str] | None = None
) -> None:
    """Write to standard output, or replace the file at `path` in one step."""
    named = columns.to_dict() if isinstance(columns, pl.DataFrame) else columns
    names = _as_text(pl.Series(list(named), dtype=pl.String))
    frame = pl.DataFrame(dict(zip(names, map(_as_cells, named.values()), strict=True)))
    if path is None or os.fspath(path) == "-":
        sys.stdout.write(frame.write_csv())
        return
    try:
        with replacing_file(Path(path)) as stream:
            frame.write_csv(stream)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} cannot be written ({error.strerror}); give another --out."
        ) from None


def _as_cells(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    column = pl.Series(values, strict=False)
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return _as_text(column.cast(pl.String)) if is_text else column


def _as_text(text: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would run. Signed numbers stay numbers."""
    runs = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(runs, text) if runs.any() else text
