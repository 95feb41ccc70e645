"""Opens a source and hands it to the reader of its format, which its content decides."""

import gzip
import io
import os
import re
import sys
import zlib
from pathlib import Path
from typing import Any

import chardet
import polars as pl

from errscope.errors import InputError, suggest
from errscope.tables import limits
from errscope.tables.cells import Cells, Expected, unique_names
from errscope.tables.delimited import read_delimited
from errscope.tables.frames import flattened, native_cells, read_frame
from errscope.tables.options import ReadOptions

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_ARFF = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_cells(
    source: Any, options: ReadOptions | None = None, expected: Expected | None = None
) -> Cells:
    """Read a path, "-" for standard input, or a frame. The result has at least one row."""
    if is_file(source):
        cells = _read_file(os.fspath(source), options or ReadOptions(), expected or Expected())
    else:
        cells = read_frame(source)
    if cells.frame.is_empty():
        raise InputError(f"{cells.source} has no rows; give a table with one row for each example.")
    return cells


def _read_file(path: str, options: ReadOptions, expected: Expected) -> Cells:
    source = "Standard input" if path == "-" else Path(path).name
    data = sys.stdin.buffer.read() if path == "-" else _read_bytes(Path(path).expanduser())
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, source)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from errscope.tables.sheets import read_workbook

        return read_workbook(data, source, options, expected)
    if data.startswith((b"PAR1\x15", b"PAR1\x19", b"ARROW1\0", b"\xff\xff\xff\xff")):
        return _read_columnar(data, source)

    data = _as_utf8(data, source)
    if not data or data.isspace():
        raise InputError(f"{source} is empty; give a table with one row for each example.")
    if _ARFF.match(data):
        return _read_arff(data.decode(), source)
    if found := _JSON.match(data):
        return _read_json(data, source, is_array=bool(found[1]))
    return read_delimited(data, source, options, expected)


def _read_bytes(path: Path) -> bytes:
    try:
        limits.check_memory(2 * path.stat().st_size, f"Reading {path.name}")
        return path.read_bytes()
    except FileNotFoundError:
        hint = suggest(path.name, (other.name for other in path.parent.glob("*")))
        remedy = hint if hint.endswith("?") else "check the path."
        raise InputError(f"There is no file {str(path)!r}; {remedy}") from None
    except OSError as error:
        raise InputError(
            f"{str(path)!r} cannot be read ({error.strerror}); give the path of a table file."
        ) from None


def _gunzip(packed: bytes, source: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            while unpacked.write(stream.read(1 << 24)):
                limits.check_expansion(len(packed), unpacked.tell(), source)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{source} is damaged or cut short; copy or compress it again.") from None
    return unpacked.getvalue()


def _as_utf8(data: bytes, source: str) -> bytes:
    # The start of an ASCII file says all there is to say, and a full look takes longer than parsing.
    is_ascii = data.isascii()
    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=4096 if is_ascii else len(data)
    )
    encoding = found["encoding"] or ""
    try:
        unchanged = is_ascii and encoding and "16" not in encoding
        return data if unchanged else data.decode(encoding).encode()
    except (LookupError, UnicodeError):
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, Arrow or a "
            "workbook; save it as one of these."
        ) from None


def _read_columnar(data: bytes, source: str) -> Cells:
    try:
        if data.startswith(b"\xff"):
            return native_cells(flattened(pl.read_ipc_stream(data)), source)
        scan = pl.scan_parquet(data) if data.startswith(b"PAR1") else pl.scan_ipc(data)
        limits.check_shape(
            scan.select(pl.len()).collect().item(), len(scan.collect_schema()), source
        )
        return native_cells(flattened(scan.collect()), source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{source} is damaged or cut short; copy or write it again.") from None


def _read_json(data: bytes, source: str, is_array: bool) -> Cells:
    read = pl.read_json if is_array else pl.read_ndjson
    try:
        return native_cells(flattened(read(io.BytesIO(data), infer_schema_length=None)), source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{source} is not valid JSON Lines ({str(error).splitlines()[0][:80]}); write one "
            "object per line, with null for a missing value."
        ) from None


def _read_arff(text: str, source: str) -> Cells:
    import arff

    # The library knows no date attributes; as text they are typed like any other column.
    text = re.sub(r"""(?im)^(\s*@attribute\s+('.*?'|".*?"|\S+)\s+)date\b.*""", r"\1string", text)
    text = re.sub(r"(?im)^\s*(@attribute|@relation)\s+", r"\1 ", text)
    try:
        content = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError) as error:
        line = getattr(error, "line", -1)
        raise InputError(
            f"{source} is not valid ARFF{f' at line {line:,}' if line > 0 else ''}; make each row "
            "agree with the @attribute lines."
        ) from None
    notes: list[str] = []
    names = unique_names((name for name, _ in content["attributes"]), notes)
    columns = {}
    for position, (name, (_, kind)) in enumerate(zip(names, content["attributes"], strict=True)):
        dtype = (
            pl.Categorical if isinstance(kind, list) else pl.String if kind == "STRING" else float
        )
        columns[name] = pl.Series(
            [row[position] for row in content["data"]], dtype=dtype, strict=False
        )
    return Cells(source, pl.DataFrame(columns), notes)
