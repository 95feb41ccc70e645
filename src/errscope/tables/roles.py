"""What each typed column is for, and why."""

import re
from typing import NamedTuple, cast

import polars as pl

from errscope.tables.dates import DAY_COUNTS, MOMENT
from errscope.tables.options import Role
from errscope.tables.typed import Typed

_ID_WORDS = {"id", "uuid", "guid"}
_COUNTER_WORDS = {"no", "nr", "num", "number", "key", "code"}
_ROW_NAMES = re.compile(r"unnamed 1|unnamed: 0(\.\d)?|row[ _.]?names?|__index_level_0__")
_ROW_COUNTERS = re.compile(r"row[ _.]?(num|number|no)?|index|idx|#")
# Things whose rows resemble each other, so that a model must be tested on new ones.
_PEOPLE = {
    "subject",
    "patient",
    "participant",
    "speaker",
    "person",
    "user",
    "customer",
    "respondent",
}
_INDIVIDUALS = {
    *_PEOPLE,
    "client",
    "student",
    "employee",
    "member",
    "household",
    "account",
    "session",
}
# An id of one of these is a coded category.
_SORTS = {
    *("type", "category", "class", "status", "kind", "level", "source", "method", "reason"),
    *("region", "country", "state", "city", "zone", "channel", "gender", "color", "disposition"),
}
_CLOCKS = {"date", "datetime", "timestamp", "epoch"}
_PERIODS = {"t", "ts", "time", "step", "period", "day", "week", "month", "quarter", "year"}
_LONGER_PERIODS = {"day": ("week", "month", "year"), "week": ("year",), "month": ("year",)}
_FEWEST_GROUPS = 10
# With fewer rows, a category or a measurement is all distinct too often by chance.
_FEWEST_ROWS_TO_TELL = 20


class Guess(NamedTuple):
    role: Role
    reason: str


ROW_NUMBER = Guess("id", "counts the rows")


def guess_role(typed: Typed, is_first: bool) -> Guess:
    """The role that the column suggests by itself. Several columns may suggest "group"."""
    values = typed.values
    if not values.count():
        return Guess("constant", "is empty")
    if typed.levels is not None:
        varies = len(typed.levels) > 1
    else:
        low, high = values.min(), values.max()
        varies = low != high
    if not varies and not values.has_nulls():
        return Guess("constant", "has one value")
    if values.dtype == MOMENT:
        return Guess("time", "holds dates")
    if varies and (by_name := _guess_by_name(typed)):
        return by_name
    if typed.levels is not None:
        return _guess_text(typed.levels, values.count())
    if _counts_rows(values, cast(float, low), cast(float, high), is_first):
        return ROW_NUMBER
    return Guess("number", "holds numbers")


def names_individuals(name: str) -> bool:
    return not _INDIVIDUALS.isdisjoint(_words(name))


def is_named_like_id(name: str) -> bool:
    words = _words(name)
    return _has_id_word(words) or _names_a_person(words)


def time_columns(frame: pl.DataFrame) -> list[str]:
    """Those that say when a row arose: `day` does, and `wait_time` only if it is sorted."""
    names = {name.lower() for name in frame.columns}

    def tells_time(values: pl.Series) -> bool:
        if values.dtype != pl.Float64:
            return values.dtype == MOMENT
        words = set(_words(values.name))
        if not words & _PERIODS:
            return bool(words & _CLOCKS)
        # Beside `month`, `day` goes round and round.
        cycles = not names.isdisjoint(_LONGER_PERIODS.get(values.name.lower(), ()))
        is_bare = words <= _PERIODS | _CLOCKS | _COUNTER_WORDS | {"index", "id"}
        return (is_bare and not cycles) or values.is_sorted() or values.is_sorted(descending=True)

    return [values.name for values in frame if tells_time(values)]


def holds_day_numbers(values: pl.Series) -> bool:
    """Whether a column that is named as a date holds numbers such as 20240331 or 45382."""
    if values.dtype != pl.Float64 or "date" not in _words(values.name) or not values.count():
        return False
    known = values.drop_nulls().unique()
    if known.is_between(*DAY_COUNTS).all():
        return True
    if not (known.is_between(19000101, 21001231).all() and _whole(known)):
        return False
    return not known.cast(int).cast(str).str.to_date("%Y%m%d", strict=False).has_nulls()


def _words(name: str) -> list[str]:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if len(words) == 1 and words[0].endswith("id") and words[0][:-2] in _INDIVIDUALS:
        return [words[0][:-2], "id"]
    return words


def _has_id_word(words: list[str]) -> bool:
    return not _ID_WORDS.isdisjoint(words[:1] + words[-1:])


def _names_a_person(words: list[str]) -> bool:
    return bool(words) and words[0] in _PEOPLE and set(words[1:]) <= _COUNTER_WORDS


def _whole(numbers: pl.Series) -> bool:
    return (numbers == numbers.floor()).all()


def _guess_by_name(typed: Typed) -> Guess | None:
    values, words = typed.values, _words(typed.values.name)
    is_row_name = _ROW_NAMES.fullmatch(values.name.lower())
    is_counter = _ROW_COUNTERS.fullmatch(values.name.lower())
    is_id = _has_id_word(words)
    if not (is_row_name or is_counter or is_id or _names_a_person(words)):
        return None
    if typed.levels is None and not _whole(values):
        return None
    distinct = values.drop_nulls().n_unique() if typed.levels is None else len(typed.levels)
    if distinct == values.count():
        return Guess("id", "is named like an id and never repeats")
    if is_row_name and typed.levels is None:
        return Guess("id", "holds row numbers")
    if is_row_name or is_counter:
        return None
    fewest = _FEWEST_GROUPS // 2 if is_id and names_individuals(values.name) else _FEWEST_GROUPS
    if distinct >= fewest and _SORTS.isdisjoint(words):
        return Guess("group", "is named like an id and repeats")
    return Guess("category", "is named like an id, but of a few kinds of thing") if is_id else None


def _guess_text(levels: pl.Series, filled: int) -> Guess:
    if filled >= _FEWEST_ROWS_TO_TELL and len(levels) > filled / 2:
        words = cast(float, levels.head(1000).str.count_matches(r"\S+").mean())
        if words >= 4:
            return Guess("text", "is free text")
        if len(levels) > 0.9 * filled:
            return Guess("text" if words >= 2 else "id", "is different in nearly every row")
    return Guess("category", "holds text that is not all numbers or dates")


def _counts_rows(values: pl.Series, low: float, high: float, is_first: bool) -> bool:
    # Rows may have been deleted since they were numbered.
    span = high - low + 1
    if values.has_nulls() or not 3 < len(values) <= span <= 2 * len(values):
        return False
    in_order = values.is_sorted() or values.is_sorted(descending=True)
    if len(values) < _FEWEST_ROWS_TO_TELL and not (
        in_order and low in (0, 1) and span == len(values)
    ):
        return False
    return (in_order or is_first) and _whole(values) and values.n_unique() == len(values)
