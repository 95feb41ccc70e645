"""Where the table lies in a grid of text: title rows, the header, empty rows and columns."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_high

import polars as pl

from errscope.errors import InputError
from errscope.tables.cells import Expected, count_of, listed, name_key, unique_names
from errscope.tables.columns import as_number
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS

Row = list[str]

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 100
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt):?")
_FIGURE = re.compile(r"""[-+−(.,'$€£¥\s]*\d[-+−\d\s.,:/'’%$€£¥)TZeE]*""")


@dataclass(frozen=True)
class Layout:
    """`body` is the position of the first row of data. `names` is None without a header."""

    body: int
    width: int
    names: Row | None
    notes: tuple[str, ...]


def find_layout(head: list[Row], options: ReadOptions, expected: Expected, source: str) -> Layout:
    """Work out the layout from the first rows, whose cells are stripped."""
    skipped = options.skip_rows or 0
    places = [place for place, row in enumerate(head) if place >= skipped and any(row)]
    if not places:
        raise InputError(f"{source} is empty; give a table with one row for each example.")
    rows = [head[place] for place in places]
    grid = _Grid(rows, expected)
    start = 0 if options.skip_rows is not None else grid.first_table_row(places)
    header = grid.is_header(start) if options.header is None else options.header
    if not header:  # then a sparse row of full width is data, not a title
        start = next(
            (at for at in range(start) if len(rows[at]) == grid.width and _filled(rows[at]) > 1),
            start,
        )

    notes = []
    if start:
        title = " ".join(filter(None, rows[0]))[:40]
        notes.append(
            f"Skipped {count_of(start, 'row')} above the table ({title!r}); --skip-rows sets that."
        )
    if not header:
        notes.append("No header was found, so columns are named by position; --header overrides.")
        return Layout(places[start], grid.width, None, tuple(notes))

    names = [rows[start][0].removeprefix("# "), *rows[start][1:]]
    while len(names) > grid.width and not names[-1]:
        names.pop()
    if grid.holds_units(start + 1):
        start += 1
        notes.append(f"Skipped the row of units below the header ({listed(rows[start])}).")
    if _has_row_names(names, rows[start + 1 :]):
        names.insert(0, "row names")
        notes.append("The header is one name short, so the first column is read as row names.")
    return Layout(places[start] + 1, len(names), names, tuple(notes))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return bool(cell) and not _is_figure(cell) and cell.casefold() not in NUMBER_MARKERS


def _has_row_names(names: Row, body: list[Row]) -> bool:
    return (
        bool(body)
        and all(len(row) == len(names) + 1 for row in body)
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
    )


class _Grid:
    """The first rows that are not empty, and what their lower half says about each column."""

    def __init__(self, rows: list[Row], expected: Expected) -> None:
        self.rows, self.expected = rows, expected
        lower = rows[len(rows) // 2 :]
        self.width = max(Counter(map(len, lower)).items(), key=lambda item: item[::-1])[0]
        self.usual_fill = median_high(map(_filled, lower))
        self.wanted = {name_key(name) for name in expected.names if not name.isdecimal()}
        self.figure_columns = []
        for column in range(self.width):
            cells = [row[column] for row in lower[:12] if column < len(row)]
            if sum(map(_is_figure, cells)) > 2 * sum(map(_is_word, cells)):
                self.figure_columns.append(column)

    def first_table_row(self, places: list[int]) -> int:
        """The likeliest header above the data, or else the first row that is no title."""
        lead = range(min(len(self.rows), _MOST_TITLE_ROWS))
        first_data = next(filter(self._is_full_of_data, lead), lead[-1])

        def merit(at: int) -> tuple[bool, int, bool, bool]:
            row = self.rows[at]
            adjoins = places[at + 1 : at + 2] == [places[at] + 1]
            return self._names_wanted(at), _filled(row), not row[0].startswith("# "), adjoins

        headers = [at for at in range(first_data + 1) if self._may_be_header(at)]
        if headers:
            return max(headers, key=merit)
        return next((at for at in lead if not self._is_title(self.rows[at])), 0)

    def _is_full_of_data(self, at: int) -> bool:
        cells = self._over_figures(at)
        are_figures = sum(map(_is_figure, cells)) > sum(map(_is_word, cells))
        return are_figures and _filled(self.rows[at]) >= self.usual_fill

    def _may_be_header(self, at: int) -> bool:
        filled = _filled(self.rows[at])
        if self._names_wanted(at):
            return filled > 1 or self.usual_fill <= 2
        return self._words_over_figures(at) and 2 * filled > self.usual_fill

    def _is_title(self, row: Row) -> bool:
        if len(row) != self.width and (len(row) == 1 or row[0].startswith(("#", "//"))):
            return True
        is_sparse = 2 * _filled(row) <= self.usual_fill or len(row) < self.width - 1
        is_phrase = len(row) < self.width and " " in row[0]
        return (is_sparse or is_phrase) and _is_word(next(filter(None, row)))

    def _names_wanted(self, at: int) -> bool:
        found = [c for c, cell in enumerate(self.rows[at]) if name_key(cell) in self.wanted]
        if len(self.wanted) > 2:
            return len(found) >= 2
        # A mistyped target may be one of the values, and values stand beside figures and recur.
        if at and found and self._is_full_of_data(at) and self._words_over_figures(at - 1):
            return False
        return any(not (at and self._recurs(at, column)) for column in found)

    def _recurs(self, at: int, column: int) -> bool:
        cell = [self.rows[at][column]]
        return sum(row[column : column + 1] == cell for row in self.rows) > 1

    def _over_figures(self, at: int) -> Row:
        return [
            self.rows[at][column] for column in self.figure_columns if column < len(self.rows[at])
        ]

    def _words_over_figures(self, at: int) -> bool:
        cells = self._over_figures(at)
        return sum(map(_is_word, cells)) > sum(map(_is_figure, cells))

    def holds_units(self, at: int) -> bool:
        cells = self._over_figures(at) if at < len(self.rows) // 2 else []
        if any(cells) and not self.expected.every_row and not "".join(self.rows[at]).strip("-–—"):
            dashed = (column for column, cell in enumerate(self.rows[at]) if cell)
            return not any(self._recurs(at, column) for column in dashed)
        words = [cell for cell in cells if _is_word(cell)]
        are_units = len(set(words)) > 1 or any(not word[0].isalnum() for word in words)
        return are_units and not any(map(_is_figure, cells))

    def _names_a_scale(self, at: int) -> bool:
        """Years or wavelengths as names: in order, unlike the data, beside a new word."""

        def in_order(at: int) -> bool:
            steps = [as_number(cell) or 0 for cell in self._over_figures(at)]
            return len(steps) > 2 and sorted(set(steps)) in (steps, steps[::-1])

        below = range(at + 1, min(at + 9, len(self.rows)))
        if len(below) < 4 or not in_order(at) or any(map(in_order, below)):
            return False
        words = [column for column, cell in enumerate(self.rows[at]) if _is_word(cell)]
        return any(
            c < len(self.rows[at + 1]) and self._recurs(at + 1, c) for c in words
        ) and not any(self._recurs(at, column) for column in words)

    def is_header(self, at: int) -> bool:
        row, body = self.rows[at], self.rows[at + 1 :]
        if self._names_wanted(at) or self._words_over_figures(at):
            return True
        named = [cell for cell in row if cell]
        if len(set(named)) < len(named) and self.figure_columns:
            return False
        # pandas numbers the columns that have no name. Small counts could be that row by chance.
        numbered = any(named == [str(first + n) for n in range(len(named))] for first in (0, 1))
        if numbered and len(named) > 2 and body and not all(map(str.isdecimal, body[0][1:])):
            return True
        if numbered and len(named) > 5:
            return True
        if not self.expected.header:
            return False
        if self.figure_columns:
            return any(map(_is_word, self._over_figures(at))) or self._names_a_scale(at)
        return 2 * sum(self._recurs(at, column) for column in range(len(row))) < len(row)


def finish(
    body: pl.DataFrame, layout: Layout, expected: Expected, notes: list[str]
) -> pl.DataFrame:
    """Name the columns, and leave out the rows and columns that are not part of the table."""
    body = _named(body, layout, expected, notes)
    if not body.width:
        return body
    if layout.names and all(dtype == pl.String for dtype in body.dtypes) and body.width > 1:
        names = [name for name in layout.names if name][-body.width :]
        if names and names[-1] in body[:, -1]:
            repeats = pl.all_horizontal(
                pl.nth(-back).str.strip_chars().eq_missing(name)
                for back, name in enumerate(names[:-6:-1], 1)
            )
            if count := body.select(repeats.sum()).item():
                notes.append(f"Left out {count_of(count, 'row')} repeating the header.")
                body = body.filter(~repeats)
    if (empty := empty_rows(body)).any():
        if expected.every_row:
            notes.append(f"Kept {count_of(int(empty.sum()), 'row')} with every cell empty.")
        else:
            body = body.filter(~empty)
    return _without_footer(body, notes)


def _blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return (column.str.strip_chars() == "").fill_null(True)
    return column.is_null()


def _is_blank(column: pl.Series) -> bool:
    return _blank(column.head(1)).all() and _blank(column).all()


def empty_rows(body: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, body.height, eager=True)
    for column in sorted(body, key=lambda column: column.dtype == pl.String):
        empty &= _blank(column)
        if not empty.any():
            break
    return empty


def _named(
    body: pl.DataFrame, layout: Layout, expected: Expected, notes: list[str]
) -> pl.DataFrame:
    columns = body.get_columns()
    if layout.names is not None:
        written = layout.names + [""] * (body.width - len(layout.names))
        kept = [at for at, name in enumerate(written) if name or not _is_blank(columns[at])]
        names = unique_names((written[at] for at in kept), notes)
    else:
        # Positions are the names here, so only the margins may go, and not if training had them.
        kept = list(range(body.width))
        for end in (-1, 0):
            while len(kept) > (expected.width or 0) and _is_blank(columns[kept[end]]):
                kept.pop(end)
        names = [str(position) for position in range(1, len(kept) + 1)]
    body = body[:, kept] if len(kept) < body.width else body
    body.columns = names
    return body


def _without_footer(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop a row of totals, and closing remarks: a phrase in the first cell and nothing else."""
    if body.width < 2 or body.dtypes[0] != pl.String:
        return body
    first, end = body[:, 0].fill_null(""), body.height
    start = first.head(min(end // 2, 100))
    most_words = max(
        (0 if _is_figure(cell) else len(cell.split()) + 1 for cell in start), default=0
    )
    while end > max(1, body.height - 10):
        cell, alone = first[end - 1].strip(), empty_rows(body[end - 1 : end, 1:]).all()
        is_phrase = _is_word(cell) and len(cell.split()) > most_words
        is_remark = alone and (is_phrase or re.fullmatch(r"[-=*#`]{3,}|", cell))
        if not (is_remark or (_TOTAL.fullmatch(cell) and (first == first[end - 1]).sum() == 1)):
            break
        end -= 1
    remarks = [remark[:40] for remark in first[end:] if remark.strip()]
    if not remarks:
        return body
    notes.append(f"Skipped {count_of(len(remarks), 'row')} below the table ({remarks[0]!r}).")
    return body.head(end)
