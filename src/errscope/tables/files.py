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

from errscope.errors import InputError, suggest
from errscope.tables import limits
from errscope.tables.cells import Cells, Expected
from errscope.tables.delimited import read_delimited
from errscope.tables.frames import read_frame
from errscope.tables.options import ReadOptions
from errscope.tables.records import read_arff, read_columnar, read_json

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_BLOCK = 1 << 16
_ARFF = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:')


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_cells(
    source: Any, options: ReadOptions | None = None, expected: Expected | None = None
) -> Cells:
    """Read a path, "-" for standard input, or a frame, which must have at least one row."""
    if isinstance(source, Cells):
        return source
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
        return read_columnar(data, source)

    try:
        data = _as_utf8(data)
        if not data or data.isspace():
            raise InputError(f"{source} is empty; give a table with one row for each example.")
        if _ARFF.match(data):
            return read_arff(data.decode(), source)
        if _JSON.match(data):
            return read_json(data.decode(), source)
        return read_delimited(data, source, options, expected)
    except UnicodeError:
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, Arrow or a "
            "workbook; save it as one of these."
        ) from None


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


def _as_utf8(data: bytes) -> bytes:
    # chardet takes as long over a gigabyte as parsing does, so it gets the first block that has
    # more than ASCII text in it.
    stream = io.BytesIO(data)
    blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(), b"")
    sample = next((block for block in blocks if not block.isascii() or 0 in block[:512]), b"")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
    if (encoding := found["encoding"]) is None:
        raise UnicodeError
    return data if encoding == "utf-8" else data.decode(encoding).encode()
