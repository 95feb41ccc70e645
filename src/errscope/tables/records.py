"""File formats that declare their own columns: Parquet, Arrow, JSON and ARFF."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl
from polars.exceptions import PanicException, PolarsError

from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import Cells, unique_names
from errscope.tables.frames import native_cells

_JSON_BATCH = 5_000
_JSON_VALUE = re.compile(r"[^\s,\[\]]")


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


def read_json(text: str, source: str) -> Cells:
    """JSON Lines, or one array of objects. The parser of polars refuses Python's NaN."""
    limits.check_memory(8 * len(text), f"Reading {source}")
    records = _json_records(text, source)
    batches: list[pl.DataFrame] = []
    names: set[str] = set()
    # In batches, since Python's objects take ten times the memory of a frame.
    while batch := list(islice(records, _JSON_BATCH)):
        names.update(*batch)
        limits.check_shape(len(batches) * _JSON_BATCH + len(batch), len(names), source)
        batches.append(pl.from_dicts(batch, strict=False, infer_schema_length=None))
    frame = pl.concat(batches, how="diagonal_relaxed")
    # A null in the place of an object is no column of its own.
    nulls = [name for name, dtype in frame.schema.items() if dtype == pl.Null]
    objects = [null for null in nulls if any(name.startswith(f"{null}.") for name in names)]
    return native_cells(frame.drop(objects), source)


def _json_records(text: str, source: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(object_hook=_flat_record, parse_constant=lambda _: None)
    position = 0
    while start := _JSON_VALUE.search(text, position):
        try:
            record, position = decoder.raw_decode(text, start.start())
            if not isinstance(record, dict):
                raise json.JSONDecodeError("Expecting an object", text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {error.lineno:,} of {source} is not valid JSON ({error.msg}); write one "
                "object per line."
            ) from None
        yield record


def _flat_record(record: dict[str, Any]) -> dict[str, Any]:
    """A list becomes text, and an object, which is flat already, fields named `object.field`."""
    if {list, dict}.isdisjoint(map(type, record.values())):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": cell for name, cell in value.items()}
        else:
            flat[key] = str(value) if isinstance(value, list) else value
    return flat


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
