"""Numbers as people write them: either decimal mark, thousands, percent, currency and units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from errscope.errors import InputError
from errscope.tables.ambiguity import Undecided

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|Kč)"
_CLOCK = r"^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
_UNIT = r"\d\s+([\p{L}°][\p{L}°/²³]*)$"
_LOOKALIKES = dict(zip("−–－．，％０１２３４５６７８９", "---.,%0123456789", strict=True))
_BARE = re.compile(r"-?[\d.,]+(?:[eE][-+]?\d+)?")
_CLEAR_FRACTION = re.compile(r"-?(?:\d*([.,])(?:\d\d?|\d{4,})|0([.,])\d+)", re.ASCII)
# Patterns and their replacements, in order. Groups are slow, so the usual cases come without.
_SIGNS = (
    (rf"^{_CURRENCY}\s*", ""),
    (rf"^([-+(])\s*{_CURRENCY}\s*", "$1"),
    (rf"\s*{_CURRENCY}$", ""),
    (rf"(?:\s*{_CURRENCY}\s*|\s+)\)$", ")"),
    (r"^\((.*)\)$", "-$1"),
    (r"^([\d.,]+)-$", "-$1"),
    (r"^([-+]?)%\s*(.*)$", "$1$2%"),
    (r"\s*%$", "e-2"),  # exact, where dividing by 100 would round
)


class Numbers(NamedTuple):
    """`values` is null where the text is no number. `mark` is the decimal mark, if one showed."""

    values: pl.Series
    mark: str | None


def clear_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of a cell that can be read in one way only. A point wins: 1,2 is a list."""
    mark = None
    for found in filter(None, map(_CLEAR_FRACTION.fullmatch, cells)):
        if (mark := found[1] or found[2]) == ".":
            break
    return mark


def read_bare_numbers(text: pl.Series, forced: str | None) -> Numbers | None:
    """A quick reading of digits and one decimal mark, if the first cells leave no doubt of it."""
    start = set(filter(None, text.head(200).to_list()))
    bare = set(filter(_BARE.fullmatch, start))
    if not re.search(r"\d", "".join(bare)) or re.search(r"\d", "".join(start - bare)):
        return None
    mark = forced or clear_mark(bare)
    if mark != "." and text.str.contains(".", literal=True).any():
        return None
    pointed = text.str.replace(",", ".", literal=True) if mark == "," else text
    return Numbers(pointed.cast(pl.Float64, strict=False), mark)


def read_numbers(text: pl.Series, forced: str | None, habit: str | None) -> Numbers:
    """Read by the `forced` mark; else by the column's own; else by the table's `habit`."""
    if len(text) and text.head(1).str.contains(_CLOCK).all():
        fields = text.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64, strict=False)
        hours, minutes, seconds = fields
        return Numbers(3600 * hours + 60 * minutes + seconds.fill_null(0), None)

    bare = _without_signs(text)
    by_point, by_comma = _parse(bare, ".", ","), _parse(bare, ",", ".")
    only_point, only_comma = only_in(by_point, by_comma), only_in(by_comma, by_point)
    twofold = text.filter(by_point != by_comma)
    mark = forced or (None if only_point == only_comma else "." if only_point else ",")
    if mark is None and len(twofold):
        if habit is None or only_point:
            cause = (
                f"In column {text.name!r}, {twofold[0]!r} may hold a decimal mark or a thousands "
                "separator"
            )
            raise Undecided(
                f"{cause}; give --decimal . or --decimal ,",
                f"{cause}; write such numbers as 1234 or 1.2340.",
            )
        mark = habit
    first, second = (by_comma, by_point) if mark == "," else (by_point, by_comma)
    values = first.fill_null(second)

    percent = text.str.contains("%", literal=True)
    unsigned = text.filter(~percent & (values.abs() > 1))
    if percent.any() and len(unsigned) and not values.has_nulls():
        raise InputError(
            f"Column {text.name!r} holds both {text.filter(percent)[0]!r} and {unsigned[0]!r}; "
            "write the percent sign in every cell or in none."
        )
    return Numbers(values, mark)


def only_in(reading: pl.Series, other: pl.Series) -> bool:
    """Whether some cell makes sense in one reading alone."""
    return (reading.is_not_null() & other.is_null()).any()


def _without_signs(text: pl.Series) -> pl.Series:
    if 2 * text.str.contains(_UNIT).sum() > len(text):
        units = text.str.extract(_UNIT).drop_nulls().unique()
        text = text.str.strip_suffix(units[0]).str.strip_chars_end() if len(units) == 1 else text
    text = text.str.replace_many(_LOOKALIKES)
    for pattern, replacement in _SIGNS:
        if text.str.contains(pattern).any():
            text = text.str.replace(pattern, replacement)
    return text


def _parse(bare: pl.Series, mark: str, separator: str) -> pl.Series:
    between = rf"[{separator}\s'’]"
    grouped = rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    fits = bare.str.contains(rf"^[-+]?(?:\d*|{grouped})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?$")
    digits = bare.str.replace_all(between, "").str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).set(~fits, None)
