"""The full reading of a column of text, from its distinct cells."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import polars as pl

from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.ambiguity import Undecided
from errscope.tables.cells import count_of, listed
from errscope.tables.dates import (
    from_day_numbers,
    looks_like_dates,
    read_dates,
)
from errscope.tables.numbers import read_numbers
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS, case_variants, level_markers
from errscope.tables.typed import (
    PADDING,
    Habits,
    Kind,
    Request,
    Typed,
    as_written,
    loses_digits,
    told_markers,
    typed_numbers,
    usual_markers,
)

_MOST_STRAYS = 5
_MOST_LEVELS_COMPARED = 20_000


class TextColumn:
    """A column, judged by the text of its distinct cells."""

    def __init__(self, column: pl.Series, request: Request, options: ReadOptions) -> None:
        self.column, self.name, self.options = column, column.name, options
        self.written = column.unique(maintain_order=True).drop_nulls()
        text = as_written(self.written)
        if (text.str.len_bytes() > limits.LONGEST_CELL).any():
            raise limits.cell_too_long(f"Column {self.name!r}")
        self.text = _unwrapped(text.str.strip_chars(PADDING))
        self.told = told_markers(request, options)
        short = self.text.filter(self.text.str.len_bytes() < 10)
        usual = short.filter(short.str.to_lowercase().is_in(NUMBER_MARKERS))
        self.usual = usual_markers(usual, request, options)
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
        finite = typed_numbers(typed.values, self.options)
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
