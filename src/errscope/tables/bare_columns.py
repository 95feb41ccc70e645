"""Quick readings of the usual columns of text. They give up on anything unusual."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from errscope.tables.dates import (
    read_uniform_dates,
)
from errscope.tables.numbers import read_bare_numbers
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import case_variants, level_markers
from errscope.tables.typed import (
    PADDING,
    Habits,
    Request,
    Typed,
    loses_digits,
    told_markers,
    typed_numbers,
    usual_markers,
)

_BARE_WORD = re.compile(r"[A-Za-z]\d+|[A-Za-z]([ -/:-~]{0,100}[A-Za-z)])?")


def bare_words(column: pl.Series, request: Request, options: ReadOptions) -> Typed | None:
    """The usual category, with only markers to tidy. A wide table has thousands: take few steps."""
    told = told_markers(request, options)

    def markers_if_bare(texts: list[str]) -> set[str] | None:
        usual = usual_markers(texts, request, options)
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


def bare_values(column: pl.Series, request: Request, options: ReadOptions) -> Typed | None:
    """The usual numbers or dates, with markers, read without finding the distinct cells."""
    numbers = None if request.kind == "time" else read_bare_numbers(column, options.decimal)
    if numbers is not None and not loses_digits(numbers.values):
        values = numbers.values
        typed = replace(typed_numbers(values, options), habits=Habits(decimal=numbers.mark))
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
    told, counts = told_markers(request, options), Counter[str]()
    for cell, count in column.filter(values.is_null()).alias("cell").value_counts().iter_rows():
        text = (cell or "").strip(PADDING)
        if text not in told and not usual_markers([text], request, options):
            return None
        counts[text] += count
    del counts[""]
    return replace(typed, markers=dict(sorted(counts.items())) | typed.markers)
