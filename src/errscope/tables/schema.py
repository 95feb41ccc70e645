"""What training learned about its table, so that new rows are read in exactly the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from errscope.errors import InputError
from errscope.tables.cells import Cells, Expected, count_of, listed, match_name
from errscope.tables.column_types import type_columns
from errscope.tables.columns import as_table
from errscope.tables.dataset import Dataset, Inputs
from errscope.tables.dates import part_of
from errscope.tables.encoder import Encoder, missing_column
from errscope.tables.files import is_file, read_cells
from errscope.tables.labels import group_codes, time_ranks
from errscope.tables.options import ReadOptions, Role
from errscope.tables.spelling import match_spellings
from errscope.tables.target import Label, Target, match_labels, type_labels, unlabelled_note
from errscope.tables.typed import (
    NO_HABITS,
    Habits,
    Kind,
    Request,
    Typed,
    as_written,
    loses_digits,
    seconds_of,
)


@dataclass(frozen=True)
class Column:
    """How to read one column. A time gives `parts`; `passed` columns reach users' own models."""

    name: str
    role: Role
    kind: Kind
    used: bool
    passed: bool
    markers: tuple[str, ...] = ()
    habits: Habits = NO_HABITS
    parts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    encoder: Encoder
    labels: Target | None
    group: str | None
    time: str | None
    header: bool
    options: ReadOptions

    @property
    def target(self) -> str | None:
        return None if self.labels is None else self.labels.name

    @property
    def classes(self) -> tuple[Label, ...]:
        return () if self.labels is None else self.labels.classes

    def read(
        self, source: Any, options: ReadOptions | None = None, labelled: bool = False
    ) -> "Rows":
        """Read every row for predicting or, if `labelled`, the rows with a label for testing."""
        options = options or ReadOptions()
        options = replace(
            options,
            missing=self.options.missing + options.missing,
            not_missing=self.options.not_missing + options.not_missing,
            keep_case=self.options.keep_case or options.keep_case,
        )
        names = tuple(column.name for column in self.columns)
        cells = read_cells(source, options, Expected(names, len(names), self.header, not labelled))
        notes = list(cells.notes)
        found = self._find_columns(cells, labelled, notes)
        raw = pl.DataFrame([cells.frame[there].alias(name) for name, there in found.items()])

        typed: dict[str, Typed] = {}
        kept = None
        if labelled:
            assert self.labels is not None
            labels = type_labels(raw[self.labels.name], options, self.labels)
            kept, labels = split_unlabelled(labels, cells.source, notes)
            typed[self.labels.name] = match_labels(labels, self.labels, cells.source, options)
            raw = raw if kept is None else raw.filter(kept)
        wanted = [c for c in self.columns if c.name in found and c.role != "target"]
        levels = {feature.name: feature.levels for feature in self.encoder.features}
        requests = [
            Request(raw[c.name], c.kind, c.markers, c.habits, levels.get(c.name) or ())
            for c in wanted
        ]
        # Levels are matched to training's below, which says better how each is spelled.
        as_found = type_columns(requests, cells, replace(options, keep_case=True))
        for column, read in zip(wanted, as_found, strict=True):
            typed[column.name] = _respelled(read, levels.get(column.name), options)
        notes.extend(note for read in typed.values() for note in read.notes)

        frame = pl.DataFrame([typed[name].values for name in names if name in typed])
        passed = {c.name: found[c.name] for c in self.columns if c.passed and c.name in found}
        original = (
            own_rows(source, cells, passed, kept) if not is_file(source) else frame[list(passed)]
        )
        inputs = replace(self.encoder.encode(feature_frame(frame, self.columns)), original=original)
        ids = [as_written(raw[c.name]) for c in wanted if c.role == "id"]
        return Rows(self, frame, inputs, pl.DataFrame(ids), tuple(notes))

    def _find_columns(self, cells: Cells, labelled: bool, notes: list[str]) -> dict[str, str]:
        """For each of training's columns that is present, its name in the new table."""
        names, there = [column.name for column in self.columns], cells.frame.columns
        if not (cells.header and self.header):
            if len(there) == len(names) - 1 and not labelled:
                names = [name for name in names if name != self.target]
            if len(there) != len(names):
                raise InputError(
                    f"{cells.source} has {count_of(len(there), 'column')} where training had "
                    f"{len(names)}, and without a header on both they go by position; give the "
                    "same columns in the same order."
                )
            if self.header:
                notes.append("Columns are matched to training's by position.")
            return dict(zip(names, there, strict=True))

        exact = set(names).intersection(there)
        spare = [name for name in there if name not in exact]
        found = {}
        for column in self.columns:
            name = column.name
            if match := (name if name in exact else match_name(name, spare)):
                found[name] = match
            elif column.used or (labelled and name in (self.target, self.group, self.time)):
                raise missing_column(name, spare)
        return found


@dataclass(frozen=True, eq=False)
class Rows:
    """New rows, read as training's were. `ids` holds their id columns as they were written."""

    schema: Schema
    frame: pl.DataFrame
    inputs: Inputs
    ids: pl.DataFrame
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return self.frame.height

    def dataset(self) -> Dataset:
        return build_dataset(self.schema, self.frame, self.inputs)

    def canonical(self) -> pl.DataFrame:
        return canonical(self.frame)


def _respelled(typed: Typed, known: Sequence[str] | None, options: ReadOptions) -> Typed:
    if known is None or typed.levels is None:
        return typed
    name, found = typed.values.name, typed.levels.to_list()
    matches = match_spellings(found, known, options.keep_case)
    notes = []
    if matches:
        notes.append(f"Column {name!r}: read {listed(matches)} as {listed(matches.values())}.")
    if unseen := sorted(set(found).difference(known, matches)):
        rows = count_of(int(typed.values.is_in(unseen).sum()), "row")
        notes.append(
            f"Column {name!r} holds {listed(unseen)}, which training never saw, in {rows}; that is "
            "treated as missing."
        )
    values = typed.values.replace(matches) if matches else typed.values
    return replace(typed, values=values, notes=(*typed.notes, *notes))


def split_unlabelled(
    labels: Typed, source: str, notes: list[str]
) -> tuple[pl.Series | None, Typed]:
    """Which rows have a label (None if all do), and their labels."""
    if not labels.values.has_nulls():
        return None, labels
    if not labels.values.count():
        raise InputError(
            f"{source} has no label in column {labels.values.name!r}; fill it in, or choose "
            "another --target."
        )
    notes.append(unlabelled_note(labels))
    return labels.values.is_not_null(), replace(labels, values=labels.values.drop_nulls())


def feature_frame(frame: pl.DataFrame, columns: Iterable[Column]) -> pl.DataFrame:
    """One column for each feature."""
    by_name = frame.to_dict()
    features: list[pl.Series] = []
    for column in columns:
        if column.parts:
            features.extend(part_of(by_name[column.name], part) for part in column.parts)
        elif column.used:
            features.append(by_name[column.name])
    return pl.DataFrame(features)


def own_rows(source: Any, cells: Cells, passed: dict[str, str], kept: pl.Series | None) -> Any:
    """The user's own array or frame, with only the `passed` columns and the `kept` rows."""
    places = {name: position for position, name in enumerate(cells.frame.columns)}
    positions = [places[name] for name in passed.values()]
    if hasattr(source, "column_names"):
        table = source.select(positions)
        return table if kept is None else table.filter(kept.to_arrow())
    table = as_table(source)
    table = table.iloc[:, positions] if hasattr(table, "iloc") else table[:, positions]
    if kept is None:
        return table
    return table.filter(kept) if isinstance(table, pl.DataFrame) else table[kept.to_numpy()]


def build_dataset(schema: Schema, frame: pl.DataFrame, inputs: Inputs) -> Dataset:
    assert schema.labels is not None
    return Dataset(
        inputs,
        schema.labels.codes(frame[schema.labels.name]),
        schema.labels.class_array,
        None if schema.group is None else group_codes(frame[schema.group]),
        None if schema.time is None else time_ranks(seconds_of(frame[schema.time])),
    )


def canonical(frame: pl.DataFrame) -> pl.DataFrame:
    """The values alone: text in lower case, and numbers as numbers even where they are levels."""

    def plain(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        numbers = column.cast(pl.Float64, strict=False)
        exact = numbers.count() == column.count() and not loses_digits(numbers)
        return numbers if exact else column.str.to_lowercase()

    return pl.DataFrame([plain(column) for column in frame])
