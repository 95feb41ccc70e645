"""Delimited text. polars reads a regular file; the csv module reads the rest and finds faults."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import Cells, Expected, count_of, name_key
from errscope.tables.layout import HEAD_ROWS, Layout, Row, empty_rows, find_layout, finish
from errscope.tables.numbers import clear_mark
from errscope.tables.options import ReadOptions

_HEAD_BYTES = 200_000
_BATCH_CELLS = 1_000_000
# On a tie the first wins: a space or a comma is the likeliest to be part of a cell.
_DELIMITERS = "\t;|, "
_JOINED = re.compile(r"""[\t;|,"]|[\d%]\s|\s[-$]?\d|\s\s""")
_ONE_NUMBER = re.compile(r"[-+$€£]*(\d+|\d{1,3}([ .,]\d{3})+)([.,]\d+)?([eE][-+]?\d+|\s?[%€])?")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# No leading zero and at most 15 whole digits, so that nothing written is lost in a float.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,14})?(\.\d+)?([eE][-+]?\d+)?)", re.ASCII)


class _Dialect(NamedTuple):
    delimiter: str
    above: list[str]  # the lines before the first row of data
    width: int
    decimal_comma: bool


def read_delimited(data: bytes, source: str, options: ReadOptions, expected: Expected) -> Cells:
    """`data` is UTF-8."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_CELL))
    if b"\n" not in data[:_HEAD_BYTES] or re.search(rb"\r[^\n]", data[:_HEAD_BYTES]):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    if ends_blank := data.endswith((b"\n\n", b"\n\r\n")):
        data = data.rstrip(b"\r\n")
    delimiter = _DELIMITER_NAMES.get(options.delimiter or "", options.delimiter)
    if hint := re.match(rb'"?sep=([\t -~])"?\r?\n', data):  # Excel's own convention
        data, delimiter = data[hint.end() :], delimiter or hint[1].decode()
    if delimiter and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise InputError(f"{delimiter!r} is no delimiter; give --delimiter a character, or tab.")

    lines = _head_lines(data, HEAD_ROWS + (options.skip_rows or 0))
    delimiter = delimiter or _find_delimiter(lines[options.skip_rows :], expected)
    head, ends = _head(lines, delimiter, source)
    layout = find_layout(head, options, expected, source)
    sample = [row for row in head[layout.body :] if any(row)]
    limits.check_shape(len(data) * len(lines) // sum(map(len, lines)), layout.width, source)

    notes = list(layout.notes)
    if ends_blank and layout.width == 1:
        notes.append('Blank lines at the end are no rows; write a missing cell there as "".')
    seen = clear_mark(cell for row in sample[:20] for cell in row[:200])
    mark = options.decimal or seen
    if mark is None and delimiter == "," and not any("," in c for row in sample for c in row):
        mark = "."
    # Where the decimal mark is in doubt, or a point may group thousands, cells are judged as text.
    is_sure = mark == "." or (mark == "," != delimiter and b"." not in data)
    plain = _plain_columns(sample, layout.width, mark) if mark and is_sure else set()
    plain -= _respelled_labels(sample, layout, expected)
    above = lines[: ends[layout.body - 1]] if layout.body else []
    body = None
    if delimiter != " " and sample and _has_regular_quotes(data, lines, delimiter):
        dialect = _Dialect(delimiter, above, layout.width, is_sure and mark == ",")
        body = _read_regular(data, dialect, plain, expected)
    if body is None:
        body = _read_irregular(data, delimiter, layout, source, notes)
    frame = finish(body, layout, expected, notes)
    return Cells(source, frame, notes, layout.names is not None, delimiter, seen)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n")


def _head_lines(data: bytes, most: int) -> list[str]:
    lines, size = [], 0
    for line in islice(_lines(data), most):
        lines.append(line)
        size += len(line)
        if size > _HEAD_BYTES and len(lines) > most - HEAD_ROWS + 20:
            break
    return lines


def _rows(lines: Iterable[str], delimiter: str, source: str) -> Iterator[tuple[int, Row]]:
    """Each row, with the number of the line on which it ends."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        place = f"Line {reader.line_num:,} of {source}"
        if "limit" in str(error):
            raise limits.cell_too_long(place) from None
        raise InputError(f"{place} has a stray line break; save the file again as CSV.") from None


def _head(lines: list[str], delimiter: str, source: str) -> tuple[list[Row], list[int]]:
    numbered = list(_rows(lines, delimiter, source))
    return [[cell.strip() for cell in row] for _, row in numbered], [end for end, _ in numbered]


def _find_delimiter(lines: list[str], expected: Expected) -> str:
    """The delimiter that gives rows of one width, and cells that do not look like several."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    wanted = {name_key(name) for name in expected.names if not name.isdecimal()}
    # A header of one known name means one column, whatever spaces and commas its cells hold.
    one_name = any(name_key(line) in wanted for line in lines[:20])

    def merit(delimiter: str) -> float:
        try:
            rows = [row for _, row in _rows(lines, delimiter, "") if any(row)]
        except InputError:
            return 0
        lower = rows[len(rows) // 2 :]
        if not rows or _regularity(lower) < (0.9 if delimiter == " " else 0.5):
            return 0
        cells = [cell.strip() for row in lower[:20] for cell in row[:100]]
        joined = sum(bool(_JOINED.search(c) and not _ONE_NUMBER.fullmatch(c)) for c in cells)
        headers = (row for row in rows[:20] if len(row) > 1 and abs(len(row) - len(lower[0])) < 2)
        named = any(name_key(cell) in wanted for row in headers for cell in row)
        if one_name and not named:
            return 0
        evenness = 2 * _regularity(lower) + _regularity(rows) / 4 - 0.4 * (delimiter == " ")
        return evenness + named + 1 - joined / len(cells)

    merits = {d: merit(d) for d in _DELIMITERS if any(d in line for line in lines)}
    if not any(merits.values()):
        return "\t" if one_name else ","
    return max(merits, key=merits.__getitem__)


def _regularity(rows: list[Row]) -> float:
    """The mean of two shares: the rows that are split at all, and those of the usual width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return (widths.total() + max(widths.values())) / (2 * len(rows)) if widths else 0


def _plain_columns(sample: list[Row], width: int, mark: str) -> set[int]:
    columns = zip(*(row for row in sample if len(row) == width), strict=True)
    return {
        position
        for position, cells in enumerate(columns)
        if any(cells)
        and all(_PLAIN_NUMBER.fullmatch(cell.replace(mark, ".")) for cell in set(cells))
    }


def _respelled_labels(sample: list[Row], layout: Layout, expected: Expected) -> set[int]:
    """The target's column, if a float would lose how its labels are written, as in 1.0."""
    if len(expected.names) != 1:
        return set()
    target, names = name_key(expected.names[0]), layout.names or []
    return {
        at
        for at in range(layout.width)
        if target in (str(at + 1), *map(name_key, names[at : at + 1]))
        and not all(cell.lstrip("-").isdecimal() for row in sample for cell in row[at : at + 1])
    }


def _has_regular_quotes(data: bytes, head: list[str], delimiter: str) -> bool:
    if b'"' not in data:
        return True
    return _count(data, '"') % 2 == 0 and not any(f'{delimiter} "' in line for line in head)


def _count(data: bytes, character: str) -> int:
    """Several times quicker than `bytes.count`."""
    parts = np.array_split(np.frombuffer(data, np.uint8), len(data) // 250_000 + 1)
    return sum(int(np.count_nonzero(part == ord(character))) for part in parts)


def _read_regular(
    data: bytes, dialect: _Dialect, plain: set[int], expected: Expected
) -> pl.DataFrame | None:
    """The rows, if their widths and quotes are regular. `plain` columns are tried as floats."""
    delimiter, above, width, decimal_comma = dialect
    try:
        body = pl.read_csv(
            data,
            has_header=False,
            separator=delimiter,
            skip_lines=len(above),
            schema={str(at): pl.Float64 if at in plain else pl.String for at in range(width)},
            decimal_comma=decimal_comma,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return _read_regular(data, dialect, set(), expected) if plain else None
    if body[:, -1].has_nulls():
        # polars pads a short row without a word, and reads a blank line as a row of empty cells.
        empty = empty_rows(body)
        found = _count(data, delimiter) - "".join(above).count(delimiter)
        if found < (body.height - empty.sum()) * (width - 1):
            return None
        if expected.every_row and empty.any():
            return None
    return body


def _read_irregular(
    data: bytes, delimiter: str, layout: Layout, source: str, notes: list[str]
) -> pl.DataFrame:
    schema = {str(at): pl.String for at in range(layout.width)}
    rows = _even_rows(data, delimiter, layout, source, notes)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_CELLS // layout.width + 1)):
        batches.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    return pl.concat(batches)


def _even_rows(
    data: bytes, delimiter: str, layout: Layout, source: str, notes: list[str]
) -> Iterator[Row]:
    """Rows of the layout's width. A longer one is refused, and a shorter one is filled up."""
    width, short, previous = layout.width, [], 0
    for position, (end, row) in enumerate(_closed_rows(data, delimiter, source)):
        line, previous = previous + 1, end
        # In a table of one column, a blank line is how a missing cell is written.
        if position < layout.body or (len(row) < 2 <= width and not "".join(row).strip()):
            continue
        if len(row) not in (0, width) and row[0].startswith("#"):
            notes.append(f"Skipped the comment on line {line:,}.")
            continue
        if "".join(row[width:]).strip():
            raise InputError(
                f"Line {line:,} of {source} has {len(row)} cells where the table has {width}; put "
                f"quotes around any cell that holds {delimiter!r}, or give --delimiter or "
                "--skip-rows."
            )
        if end > line and any(_holds_rows(cell, delimiter, width) for cell in row):
            raise _open_quote(line, source)
        if 1 < len(row) < width:
            short.append(line)
        yield row[:width] + [""] * (width - len(row))
    if short:
        notes.append(
            f"{count_of(len(short), 'row')} had fewer than {width} cells (first on line "
            f"{short[0]:,}); the last cells are taken as missing."
        )


def _closed_rows(data: bytes, delimiter: str, source: str) -> Iterator[tuple[int, Row]]:
    """All rows. An open quote would swallow the rest of the file, so add a line and look for it."""
    line, last = 1, None
    for numbered in _rows(chain(_lines(data), ["\n"]), delimiter, source):
        if last is not None:
            yield last
            line = last[0] + 1
        last = numbered
    if last is not None and last[1]:
        raise _open_quote(line, source)


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    inner = cell.split("\n")[1:-1]
    return width > 2 and bool(inner) and all(text.count(delimiter) == width - 1 for text in inner)


def _open_quote(line: int, source: str) -> InputError:
    return InputError(
        f'A quote (") on line {line:,} of {source} is not closed; close or remove it.'
    )
