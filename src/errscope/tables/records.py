"""File formats that declare their own columns: Parquet, Arrow, JSON and ARFF."""

import json
import re
from typing import Any

import numpy as np
import polars as pl
from polars.exceptions import PanicException, PolarsError

from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import Cells, unique_names
from errscope.tables.frames import as_series, native_cells


def read_columnar(data: bytes, source: str) -> Cells:
    try:
        if data.startswith(b"\xff"):
            return native_cells(_flattened(pl.read_ipc_stream(data)), source)
        scan = pl.scan_parquet(data) if data.startswith(b"PAR1") else pl.scan_ipc(data)
        rows = scan.select(pl.len()).collect().item()
        limits.check_shape(rows, len(scan.collect_schema()), source)
        return native_cells(_flattened(scan.collect()), source)
    except (PolarsError, PanicException, OSError):
        raise InputError(f"{source} is damaged or cut short; copy or write it again.") from None


def read_json(data: bytes, source: str) -> Cells:
    """JSON Lines, or one array of objects."""
    limits.check_memory(8 * len(data), f"Reading {source}")
    try:
        frame = _flattened(pl.read_ndjson(data, infer_schema_length=None))
    except (PolarsError, PanicException):
        # Python writes NaN into JSON, and only its own parser reads that, or names a faulty line.
        records = [_flat_record(record) for record in _json_records(data.decode(), source)]
        names = dict.fromkeys(name for record in records for name in record)
        limits.check_shape(len(records), len(names), source)
        frame = pl.DataFrame({name: _json_column(records, name) for name in names})
    return native_cells(frame, source)


def _json_records(text: str, source: str) -> list[dict[str, Any]]:
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,\[\]]*")
    records, position = [], 0
    while between := gap.match(text, position):
        if between.end() == len(text):
            break
        try:
            record, position = decoder.raw_decode(text, between.end())
            if not isinstance(record, dict):
                raise json.JSONDecodeError("Expecting an object", text, between.end())
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {error.lineno:,} of {source} is not valid JSON ({error.msg}); write one "
                "object per line."
            ) from None
        records.append(record)
    return records


def _flat_record(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        is_nested = isinstance(value, dict)
        flat |= _flat_record(value, f"{prefix}{key}.") if is_nested else {prefix + key: value}
    return flat


def _json_column(records: list[dict[str, Any]], name: str) -> pl.Series:
    cells = [record.get(name) for record in records]
    if {type(cell) for cell in cells} - {type(None)} in ({bool}, {int}, {float}, {int, float}):
        return pl.Series(cells, strict=False)
    return as_series(np.fromiter(cells, object, len(cells)))


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each field of a nested record a column, named `record.field`."""
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def read_arff(text: str, source: str) -> Cells:
    import arff

    # The library wants one space after a keyword, and knows no dates: as text they are typed later.
    text = re.sub(r"(?im)^[ \t]*(@attribute|@relation)\s+", r"\1 ", re.sub(r"\r\n?", "\n", text))
    text = re.sub(r"""(?im)^(@attribute ('.*?'|".*?"|\S+)\s+)date\b.*""", r"\1string", text)
    limits.check_shape(text.count("\n"), text.lower().count("\n@attribute"), source)
    try:
        content = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError, OverflowError) as error:
        line = getattr(error, "line", -1)
        raise InputError(
            f"{source} is not valid ARFF{f' at line {line:,}' if line > 0 else ''}; make each row "
            "agree with the @attribute lines."
        ) from None
    notes: list[str] = []
    names = unique_names((name for name, _ in content["attributes"]), notes)
    columns = []
    for position, (_, kind) in enumerate(content["attributes"]):
        cells = [row[position] for row in content["data"]]
        is_text = isinstance(kind, list) or kind == "STRING"
        column = pl.Series(
            names[position], cells, pl.String if is_text else pl.Float64, strict=False
        )
        columns.append(column.cast(pl.Categorical) if isinstance(kind, list) else column)
    return Cells(source, pl.DataFrame(columns), notes)
