"""A table as it was found, before its columns are typed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from errscope.errors import InputError, suggest


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a table before it is opened.

    `names` help to find the header. `width` is that of the training table, and `header` says
    whether it had one. With `every_row`, a row of empty cells is a row.
    """

    names: tuple[str, ...] = ()
    width: int | None = None
    header: bool = True
    every_row: bool = False


@dataclass(frozen=True, eq=False)
class Cells:
    """Named columns of text, or of whatever type the source gave them.

    `decimal` is the decimal mark seen in columns that are numbers already. `native` says that the
    source has types of its own, so that a label is to be returned exactly as it is held.
    """

    source: str
    frame: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    header: bool = True
    delimiter: str | None = None
    decimal: str | None = None
    native: bool = False


def name_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and their stand-ins."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


def match_name(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, cells: Cells, flag: str) -> str:
    """The column that a user means by a name or a position from 1."""
    names = cells.frame.columns
    if found := match_name(name, names):
        return found
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    if name.isdecimal() or not cells.header:
        remedy = "" if cells.header else ", or --header if its first row holds names"
        raise InputError(
            f"{cells.source} has no column {name!r} for {flag}; give a position from 1 to "
            f"{len(names)}{remedy}."
        )
    raise InputError(f"{cells.source} has no column {name!r} for {flag}; {suggest(name, names)}")


def unique_names(written: Iterable[str], notes: list[str]) -> list[str]:
    """Tidy names. An empty one becomes `unnamed N`, and a repeated one gets a number."""
    names: dict[str, None] = {}
    for position, text in enumerate(written, 1):
        stem = " ".join(text.split()) or f"unnamed {position}"
        if stem == "*" or (stem.startswith("^") and stem.endswith("$")):
            stem = f"({stem})"  # polars would take it for a pattern
        name = stem
        while name in names:
            name = f"{name} ({position})"
        if name != stem:
            notes.append(f"A second column is named {stem!r}; it is called {name!r} here.")
        names[name] = None
    return list(names)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Iterable[object], most: int = 4) -> str:
    shown = [repr(value)[:60] for value in values]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")
