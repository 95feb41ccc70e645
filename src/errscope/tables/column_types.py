"""Gives each column one type, from all of its rows: Float64, Datetime or String."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

import polars as pl

from errscope.arrays import Floats
from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import Cells, count_of, listed
from errscope.tables.dates import (
    MOMENT,
    from_day_numbers,
    looks_like_dates,
    read_dates,
    read_uniform_dates,
)
from errscope.tables.frames import as_series
from errscope.tables.numbers import Undecided, read_bare_numbers, read_numbers
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS, case_variants, level_markers

# "any" is worked out; "spare" too, but the column is not used, so that it may not stop the reading.
Kind = Literal["any", "spare", "number", "time", "ordered", "category"]

_MOST_STRAYS = 5
_MOST_LEVELS_COMPARED = 20_000
_ROWS_FOR_THREADS = 20_000  # with fewer, the time goes to Python and threads only queue for it
_BARE_WORD = re.compile(r"[A-Za-z]\d+|[A-Za-z]([ -/:-~]{0,100}[A-Za-z)])?")
_PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Habits:
    """How a table writes what could be read in two ways."""

    decimal: str | None = None
    day_first: bool | None = None


NO_HABITS = Habits()


@dataclass(frozen=True, eq=False)
class Typed:
    """A typed column. `markers` counts the texts read as missing. Text has its `levels`."""

    values: pl.Series
    markers: dict[str, int] = field(default_factory=dict)
    levels: pl.Series | None = None
    habits: Habits = NO_HABITS
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Request:
    """A column to be typed, with the markers, habits and levels that training found in it."""

    column: pl.Series
    kind: Kind = "any"
    markers: tuple[str, ...] = ()
    habits: Habits = NO_HABITS
    levels: tuple[str, ...] = ()


def type_columns(requests: Sequence[Request], cells: Cells, options: ReadOptions) -> list[Typed]:
    """Type the columns that speak for themselves, then the others by the habits of those."""

    def alone(request: Request) -> Typed | None:
        try:
            return type_column(request, options)
        except Undecided:
            return None

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        is_long = cells.frame.height >= _ROWS_FOR_THREADS
        attempts = pool.map(alone, requests) if is_long else map(alone, requests)
        typed = {position: column for position, column in enumerate(attempts) if column}
    marks = {cells.decimal, *(column.habits.decimal for column in typed.values())} - {None}
    orders = {column.habits.day_first for column in typed.values()} - {None}
    for position, request in enumerate(requests):
        if position not in typed:
            habits = Habits(
                next(iter(marks)) if len(marks) == 1 else _usual_mark(request, cells),
                next(iter(orders)) if len(orders) == 1 else request.habits.day_first,
            )
            try:
                typed[position] = type_column(request, options, habits)
            except Undecided:
                if request.kind != "spare":
                    raise
                typed[position] = type_column(replace(request, kind="category"), options, habits)
    return [typed[position] for position in range(len(requests))]


def _usual_mark(request: Request, cells: Cells) -> str | None:
    """1.234 is a fraction, unless it stands beside 987 in the kind of file that Europe writes."""
    if request.habits.decimal:
        return request.habits.decimal
    text = _plain(request.column)
    if text.str.contains(r"\d,\d").any():
        return None
    beside_whole = text.str.contains(r"^\D*[1-9]\d{1,2}\D*$").any()
    return None if beside_whole and cells.delimiter in (";", "\t") else "."


def type_column(request: Request, options: ReadOptions, habits: Habits = NO_HABITS) -> Typed:
    column, kind = _plain(request.column), request.kind
    if request.column.dtype in (pl.Categorical, pl.Enum) and kind in ("any", "spare"):
        kind = "category"
    if kind == "time" and not column.count():
        return Typed(column.cast(MOMENT, strict=False))
    if column.dtype == MOMENT and kind not in ("category", "number"):
        return Typed(column)
    if column.dtype == pl.Float64 and kind not in ("category", "time"):
        return _finite(column, options)
    if column.dtype == pl.String:
        typed = None
        if kind in ("any", "spare", "category"):
            typed = _bare_words(column, request, options)
        if typed is None and kind != "category":
            typed = _bare_values(column, request, options)
        if typed is not None:
            return typed
    return _Text(column, request, options).typed(kind, habits)


def _told_markers(request: Request, options: ReadOptions) -> set[str]:
    return {"", *request.markers, *options.missing}


def _usual_markers(texts: Iterable[str], request: Request, options: ReadOptions) -> set[str]:
    usual = {text for text in texts if text.lower() in NUMBER_MARKERS}
    return usual.difference(options.not_missing, request.levels) if usual else usual


def _bare_words(column: pl.Series, request: Request, options: ReadOptions) -> Typed | None:
    """The usual category, with only markers to tidy. A wide table has thousands: take few steps."""
    told = _told_markers(request, options)

    def markers_if_bare(texts: list[str]) -> set[str] | None:
        usual = _usual_markers(texts, request, options)
        words = [text for text in texts if text not in told and text not in usual]
        if not words or not all(map(_BARE_WORD.fullmatch, words)) or case_variants(texts):
            return None
        return told.union(level_markers(usual, words)).intersection(texts)

    start = set(column.head(100).to_list()) - {None}
    if len(start) > 50 or markers_if_bare(list(start)) is None:
        return None
    texts = [text for text in column.unique(maintain_order=True).to_list() if text is not None]
    if (markers := markers_if_bare(texts)) is None:
        return None
    counts = {}
    for marker in sorted(markers):
        marked = column.eq_missing(marker)
        column, counts[marker] = column.set(marked, None), int(marked.sum())
    counts.pop("", None)
    return Typed(column, counts, pl.Series([text for text in texts if text not in markers]))


def _bare_values(column: pl.Series, request: Request, options: ReadOptions) -> Typed | None:
    """The usual numbers or dates, with markers, read without finding the distinct cells."""
    numbers = None if request.kind == "time" else read_bare_numbers(column, options.decimal)
    if numbers is not None and not loses_digits(numbers.values):
        values = numbers.values
        typed = replace(_finite(values, options), habits=Habits(decimal=numbers.mark))
    elif (
        request.kind != "number"
        and not options.missing
        and (dates := read_uniform_dates(column, options.day_first)) is not None
    ):
        values, typed = dates.values, Typed(dates.values, habits=Habits(day_first=dates.day_first))
    else:
        return None
    if values.null_count() == column.null_count():
        return typed
    told, counts = _told_markers(request, options), Counter[str]()
    for cell, count in column.filter(values.is_null()).alias("cell").value_counts().iter_rows():
        text = (cell or "").strip(_PADDING)
        if text not in told and not _usual_markers([text], request, options):
            return None
        counts[text] += count
    del counts[""]
    return replace(typed, markers=dict(sorted(counts.items())) | typed.markers)


def loses_digits(numbers: pl.Series) -> bool:
    """Whether any is so large that a float cannot tell it from the next whole number."""
    return any(abs(cast(float, end or 0)) >= 2**53 for end in (numbers.min(), numbers.max()))


def read_moments(column: Any) -> Floats:
    """Text that puts rows in order, as numbers."""
    series = as_series(column).alias("times")
    cells = Cells("times", series.to_frame())
    return seconds_of(type_columns([Request(series, "ordered")], cells, ReadOptions())[0].values)


def seconds_of(values: pl.Series) -> Floats:
    return values.dt.epoch("us").to_numpy() / 1e6 if values.dtype == MOMENT else values.to_numpy()


def as_written(values: pl.Series) -> pl.Series:
    """Numbers or times as the shortest text that tells them apart."""
    if values.dtype == MOMENT:
        return values.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    return values.cast(pl.String).str.strip_suffix(".0") if values.dtype == pl.Float64 else values


def _plain(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype in (pl.Float64, pl.String):
        return column
    if dtype.is_integer() and loses_digits(column):
        return column.cast(pl.String)
    if dtype.is_numeric() or dtype == pl.Null:
        return column.cast(pl.Float64)
    if dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("us").cast(MOMENT)
    if dtype in (pl.Duration, pl.Time):
        return column.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    if dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    cells = [None if cell is None else str(cell) for cell in column.to_list()]
    return pl.Series(column.name, cells, pl.String)


def _finite(numbers: pl.Series, options: ReadOptions) -> Typed:
    codes = pl.Series(options.missing, dtype=pl.String) if options.missing else None
    if codes is None and math.isfinite(numbers.sum()):
        return Typed(numbers)
    marked = ~numbers.is_finite()
    if codes is not None:
        marked |= numbers.is_in(codes.cast(pl.Float64, strict=False).drop_nulls().to_list())
    markers = dict(
        as_written(numbers.filter(marked)).alias("text").value_counts().sort("text").rows()
    )
    return Typed(numbers.set(marked.fill_null(False), None), markers)


class _Text:
    """A column, judged by the text of its distinct cells."""

    def __init__(self, column: pl.Series, request: Request, options: ReadOptions) -> None:
        self.column, self.name, self.options = column, column.name, options
        self.written = column.unique(maintain_order=True).drop_nulls()
        text = as_written(self.written)
        if (text.str.len_bytes() > limits.LONGEST_CELL).any():
            raise limits.cell_too_long(f"Column {self.name!r}")
        self.text = _unwrapped(text.str.strip_chars(_PADDING))
        self.told = _told_markers(request, options)
        short = self.text.filter(self.text.str.len_bytes() < 10)
        usual = short.filter(short.str.to_lowercase().is_in(NUMBER_MARKERS))
        self.usual = _usual_markers(usual, request, options)
        self.in_content = ~self.text.is_in(self.told | self.usual)
        self.content = self.text.filter(self.in_content)

    def typed(self, kind: Kind, habits: Habits) -> Typed:
        if kind == "category" or (kind in ("any", "spare") and self.content.is_empty()):
            return self._category()
        readers: list[Callable[[Kind, Habits], Typed | None]] = [
            *([self._numbers] if kind != "time" else []),
            *([self._dates] if kind != "number" else []),
        ]
        try:
            for reader in readers:
                if typed := reader(kind, habits):
                    return typed
        except InputError as error:
            if kind != "spare" or isinstance(error, Undecided):
                raise
        if kind == "ordered":
            raise InputError(
                f"Column {self.name!r} holds {self.content[0]!r}, which is no date or number; "
                "write times like 2024-03-31 14:05."
            )
        return self._category()

    def _numbers(self, kind: Kind, habits: Habits) -> Typed | None:
        content = self.content
        if kind == "number":
            content = content.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
        elif not _may_be_numbers(content):
            return None
        values, mark = read_numbers(content, self.options.decimal, habits.decimal)
        if kind != "number" and loses_digits(values):
            are_digits = content.str.contains(r"^\d+$").all()
            if are_digits and values.n_unique() < content.n_unique():
                return None  # long ids, which floats would run together
        typed = self._parsed(values, "number", kind == "number", Habits(decimal=mark))
        if typed is None:
            return None
        finite = _finite(typed.values, self.options)
        return replace(typed, values=finite.values, markers=typed.markers | finite.markers)

    def _dates(self, kind: Kind, habits: Habits) -> Typed | None:
        content = self.content
        if kind == "time":
            content = from_day_numbers(content)
        elif not looks_like_dates(content.head(100)):
            return None
        values, order = read_dates(content, self.options.day_first, habits.day_first)
        return self._parsed(values, "date", kind == "time", Habits(day_first=order))

    def _parsed(self, values: pl.Series, noun: str, must: bool, habits: Habits) -> Typed | None:
        """The column with these values for its content, unless too much of that did not parse."""
        strays = self.content.filter(values.is_null()).unique(maintain_order=True)
        notes: tuple[str, ...] = ()
        if len(strays):
            if not must and (len(strays) > _MOST_STRAYS or values.count() <= 2 * _MOST_STRAYS):
                return None
            # A word among many numbers says that there is no value; a garbled number does not.
            garbled = strays.filter(
                strays.str.contains(r"\d") | strays.is_in(self.options.not_missing)
            )
            if must or len(garbled):
                stray = (strays if must else garbled)[0]
                if not must and self._rows_of(garbled) > len(self.column) / 10:
                    return None
                other = "" if must else f", or --category {self.name!r}"
                raise InputError(
                    f"Column {self.name!r} holds {noun}s, but also {stray[:60]!r}; correct that "
                    f"cell, or give --missing {stray[:60]!r}{other}."
                )
            notes = (
                f"In column {self.name!r}, {listed(strays)} among the {noun}s is read as missing "
                f"({count_of(self._rows_of(strays), 'row')}); --category keeps it as a level.",
            )
        spread = self.column.replace_strict(
            self.written.filter(self.in_content), values, default=None, return_dtype=values.dtype
        )
        markers = self._counts(self.told | self.usual | set(strays))
        return Typed(spread, markers, None, habits, notes)

    def _category(self) -> Typed:
        markers = self.told.union(level_markers(self.usual, self.content.head(1000).to_list()))
        text = self.text.set(self.text.is_in(markers), None)
        if text.str.contains(r"[\r\x{300}-\x{10ffff}]").any():  # nothing below is ever recomposed
            text = text.str.replace_all("\r\n?", "\n").str.normalize("NFC")
        notes: tuple[str, ...] = ()
        if not self.options.keep_case and len(text) <= _MOST_LEVELS_COMPARED:
            levels = text.drop_nulls().unique(maintain_order=True)
            if case_variants(levels.to_list()):
                by_use = self._spread(text).drop_nulls().alias("level").value_counts()
                by_use = by_use.sort("count", "level", descending=[True, False])
                variants = case_variants(by_use["level"].to_list())
                text = text.replace(variants)
                pairs = ", ".join(f"{old!r} as {new!r}" for old, new in list(variants.items())[:4])
                notes = (f"Column {self.name!r}: read {pairs}; --keep-case keeps them apart.",)
        untouched = text.equals(as_written(self.written))
        levels = text if untouched else text.drop_nulls().unique(maintain_order=True)
        return Typed(self._spread(text), self._counts(markers), levels, notes=notes)

    def _spread(self, text: pl.Series) -> pl.Series:
        if self.column.dtype != pl.String:
            return self.column.replace_strict(
                self.written, text, default=None, return_dtype=pl.String
            )
        changed = text.ne_missing(self.written)
        if not changed.any():
            return self.column
        return self.column.replace(self.written.filter(changed), text.filter(changed))

    def _rows_of(self, texts: pl.Series | list[str]) -> int:
        written = self.written.filter(self.text.is_in(list(texts)))
        return cast(int, self.column.is_in(written.to_list()).sum())

    def _counts(self, markers: set[str]) -> dict[str, int]:
        found = self.text.filter(self.text.is_in(markers - {""})).unique().sort()
        return {marker: self._rows_of([marker]) for marker in found}


def _may_be_numbers(content: pl.Series) -> bool:
    """A quick look that spares words and dates the full parse."""
    start = content.head(100)
    pattern = r"^[^\p{L}\d]*(?:\p{L}{1,3}\W+)?\d[\d\s.,．，:'’]*(?:[eE][-+]?\d+)?\D*$"
    return 2 * start.str.contains(pattern).sum() >= len(start)


def _unwrapped(text: pl.Series) -> pl.Series:
    """Without the single quotes, or Excel's ="…", that some programs put around a cell."""
    if not (text.str.starts_with("'") | text.str.starts_with('="')).any():
        return text
    return text.str.replace(r"""^(?:'([^']*)'|="([^"]*)")$""", "$1$2")
