"""Dates and times in their common spellings, and the features that a time gives."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple, cast

import polars as pl

from errscope.tables.ambiguity import Undecided
from errscope.tables.numbers import only_in

MOMENT = pl.Datetime("us")
# The years 1954 to 2064, as spreadsheets count them.
DAY_COUNTS = (20_000, 60_000)

_DAY_COUNT_OF_1970 = 25_569
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_UNIFORM = re.compile(
    r"(?:(?P<iso>\d{4}-\d\d-\d\d)|\d\d?(?P<gap>[-/.])\d\d?(?P=gap)\d{4})"
    r"(?:(?P<between>[ T])\d\d?:\d\d(?P<second>:\d\d(?P<fraction>\.\d+)?)?(?P<zone>Z?))?"
)
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    r"(?<a>\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?<gap>[-/.,\s]+)"
    r"(?<b>\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/.,\s]+(?<c>\d{4}|\d\d?))?"
    r"(?:(?:t|,?\s+(?:at\s+)?)(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?\s*(?:(?<ahead>[-+]\d\d):?(?<ahead_minutes>\d\d)?)?)?$"
)

# A part of a time is a feature only if the table runs through its cycle several times. Otherwise it
# would stand for the date itself, and a shuffled split would look a row's neighbors up by it.
_LEAST_SPANS = {
    "hour": timedelta(days=3),
    "weekday": timedelta(weeks=3),
    "month": timedelta(days=2 * 365),
    "year": timedelta(days=5 * 365),
}


class Dates(NamedTuple):
    """`values` is null where the text is no date. `day_first` is None if the order never arose."""

    values: pl.Series
    day_first: bool | None


def read_uniform_dates(text: pl.Series, forced: bool | None) -> Dates | None:
    """A quick reading, if a sample shows one layout of digits. Null where a cell is not in it."""
    cells = text.gather_every(len(text) // 100 + 1).to_list()
    sample = [cell for cell in cells if cell and cell[0].isdigit()]
    if not sample or not (first := _UNIFORM.fullmatch(sample[0])):
        return None
    gap, clock = first["gap"], ""
    if first["between"]:
        seconds = ":%S%.f" if first["fraction"] else ":%S" if first["second"] else ""
        clock = f"{first['between']}%H:%M{seconds}{first['zone']}"
    layouts: dict[bool | None, str] = {None: "%Y-%m-%d"}
    if not first["iso"]:
        layouts = {True: f"%d{gap}%m{gap}%Y", False: f"%m{gap}%d{gap}%Y"}

    def read(cells: pl.Series, order: bool | None) -> pl.Series:
        layout = layouts[order] + clock
        return cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)

    orders = [order for order in layouts if not read(pl.Series(sample), order).has_nulls()]
    if len(orders) != 1 or {orders[0], forced} == {True, False}:
        return None
    values = read(text, orders[0])
    # A year of two digits would pass for one in antiquity.
    return None if (values < datetime(1000, 1, 1)).any() else Dates(values, orders[0])


def read_dates(text: pl.Series, forced: bool | None, habit: bool | None) -> Dates:
    """Read in the `forced` order; else in the column's own; else by the table's `habit`."""
    parts = text.str.to_lowercase().str.extract_groups(_SPELLING).struct.unnest()
    by_day, by_month = parts.select(day=_moment(True), month=_moment(False))
    only_day, only_month = only_in(by_day, by_month), only_in(by_month, by_day)
    order = forced
    if order is None and only_day != only_month:
        order = only_day
    if order is None and (only_day or (by_day != by_month).any()):
        dotted = (parts["gap"] == ".").all()  # nobody writes month.day.year
        order = True if dotted else None if only_day else habit
        if order is None:
            example = text.filter(by_day.ne_missing(by_month))[0]
            if only_day:
                raise Undecided(
                    f"Column {text.name!r} mixes dates with the day first and the month first, "
                    f"such as {example!r}; write them all one way."
                )
            cause = f"In column {text.name!r}, {example!r} may have the day or the month first"
            raise Undecided(
                f"{cause}; give --day-first or --month-first.",
                f"{cause}; write the dates as 2024-03-25.",
            )
    return Dates((by_day if order else by_month).alias(text.name), order)


def from_day_numbers(text: pl.Series) -> pl.Series:
    """Respell 20240331, and a spreadsheet's count of days such as 45382, as dates."""
    text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    days = text.cast(pl.Float64, strict=False)
    counted = days.is_between(*DAY_COUNTS).fill_null(False)
    if not counted.any():
        return text
    seconds = ((days.set(~counted, None) - _DAY_COUNT_OF_1970) * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(MOMENT).dt.to_string("%F %T").fill_null(text)


def looks_like_dates(text: pl.Series) -> bool:
    return 2 * text.str.to_lowercase().str.contains(_SPELLING).sum() >= len(text) > 0


def _moment(day_first: bool) -> pl.Expr:
    a, b, c, gap = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("gap")
    a_long, b_long = a.str.contains(r"^\d{4}$"), b.str.contains(r"^\d{4}$")
    a_named, b_named = a.str.contains("^[a-z]"), b.str.contains("^[a-z]")

    def date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        number = year.cast(pl.Int32, strict=False)
        # Two-digit years turn as they do in POSIX: 69 is 1969 and 68 is 2068.
        century = pl.when(year.str.len_chars() == 2).then(2000 - 100 * (number >= 69)).otherwise(0)
        return pl.format(
            "{}-{}-{}",
            pl.when(number + century >= 1000).then(number + century),
            month.replace({name: str(at) for name, at in _MONTH_NUMBERS.items()}),
            day,
        )

    first, no_day = pl.lit("1"), c.is_null()
    padded = (a.str.len_chars() == 2) & (b.str.len_chars() == 2)
    spelled = (
        pl.when(no_day & a_long & (b_named | (gap.is_in(["-", "/"]) & (b.str.len_chars() == 2))))
        .then(date(a, b, first))
        .when(no_day & b_long & (a_named | (gap == "/")))
        .then(date(b, a, first))
        .when(a_long)
        .then(date(a, b, c))
        .when(a_named)
        .then(date(c, a, b))
        .when(b_named)
        .then(date(c, b, a))
        # 1.2.10 is a version.
        .when(
            gap.is_in(["/", "-"]) | (gap.str.contains(r"^\.") & (padded | (c.str.len_chars() == 4)))
        )
        .then(date(c, b, a) if day_first else date(c, a, b))
    )

    def figure(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half")
    hour = (
        pl.when(half.is_null())
        .then(figure("hour"))
        .otherwise(figure("hour") % 12 + 12 * (half == "pm"))
    )
    sign = pl.when(pl.col("ahead").str.starts_with("-")).then(-1).otherwise(1)
    minutes = 60 * (hour - figure("ahead")) + figure("minute") - sign * figure("ahead_minutes")
    clock = pl.when(hour <= 24).then((60 * minutes + figure("second")) * 1e6).round()
    midnight = spelled.str.to_date("%Y-%m-%d", strict=False).cast(MOMENT)
    return midnight + clock.cast(pl.Int64).cast(pl.Duration("us"))


def usable_parts(moments: pl.Series) -> tuple[str, ...]:
    span = cast(datetime, moments.max()) - cast(datetime, moments.min())
    samples = (moments.head(1000), moments)  # the first rows nearly always settle it
    return tuple(
        part
        for part, least in _LEAST_SPANS.items()
        if span >= least and any(part_of(s, part).drop_nulls().n_unique() > 1 for s in samples)
    )


def part_of(moments: pl.Series, part: str) -> pl.Series:
    values: pl.Series = getattr(moments.dt, part)()
    return values.cast(pl.Float64).alias(part_name(moments.name, part))


def part_name(name: str, part: str) -> str:
    return f"{name} ({part})"
