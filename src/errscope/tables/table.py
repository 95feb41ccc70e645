"""A labelled table, read from a file or a frame with no preparation by the user."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from errscope.arrays import Floats, Ints
from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import Cells, Expected, find_column
from errscope.tables.column_types import type_column, type_columns
from errscope.tables.columns import as_table, column_at
from errscope.tables.dataset import Dataset, Feature
from errscope.tables.dates import MOMENT, part_name, usable_parts
from errscope.tables.encoder import Encoder
from errscope.tables.files import is_file, read_cells
from errscope.tables.options import ReadOptions, Role
from errscope.tables.roles import (
    ROW_NUMBER,
    Guess,
    guess_role,
    holds_day_numbers,
    names_individuals,
    time_columns,
)
from errscope.tables.schema import (
    Column,
    Schema,
    build_dataset,
    canonical,
    feature_frame,
    own_rows,
    split_unlabelled,
)
from errscope.tables.summary import ColumnReport, TableSummary
from errscope.tables.target import learn_target, objection, type_labels
from errscope.tables.typed import Kind, Request, Typed, seconds_of

_LEVELS_SHOWN = 20
_COMPATIBLE = {
    ("--target", "--category"),
    ("--group", "--id"),
    ("--group", "--drop"),
    ("--id", "--drop"),
}
_MEANINGS: dict[str, tuple[Role, Kind]] = {
    "--target": ("target", "category"),
    "--group": ("group", "spare"),
    "--time": ("time", "ordered"),
    "--id": ("id", "spare"),
    "--drop": ("id", "spare"),
    "--number": ("number", "number"),
    "--category": ("category", "category"),
}


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds every column of the rows that have a label, as Float64, String or Datetime.

    `positions` are theirs among the rows that were read, from zero. `objection` says
    why no model can be fitted to it, if none can.
    """

    frame: pl.DataFrame
    schema: Schema
    summary: TableSummary
    original: Any
    positions: Ints
    objection: str | None

    def __len__(self) -> int:
        return self.frame.height

    @property
    def source(self) -> str:
        return self.summary.source

    @property
    def notes(self) -> tuple[str, ...]:
        return self.summary.notes

    @property
    def target(self) -> str | None:
        return self.schema.target

    @property
    def group(self) -> str | None:
        return self.schema.group

    @property
    def time(self) -> str | None:
        return self.schema.time

    def dataset(self) -> Dataset:
        if self.target is None or self.objection:
            raise InputError(self.objection or "No target was named; give --target.")
        inputs = self.schema.encoder.encode(feature_frame(self.frame, self.schema.columns))
        return build_dataset(self.schema, self.frame, replace(inputs, original=self.original))

    def canonical(self) -> pl.DataFrame:
        """The frame's values, the same whichever format and spelling they came in."""
        return canonical(self.frame)

    def moments(self) -> dict[str, Floats]:
        """Each column that tells the time, in seconds or as the numbers that it holds."""
        return {name: seconds_of(self.frame[name]) for name in time_columns(self.frame)}


def read_table(
    source: Any, target: str | int | None = None, options: ReadOptions | None = None
) -> Table:
    """Read a path, "-" for standard input, or a pandas, polars or Arrow table."""
    options = options or ReadOptions()
    target = None if target is None else str(target)
    cells = read_cells(source, options, Expected(() if target is None else (target,)))
    flags = _flags_by_column(cells, target, options)
    target = next((name for name, flag in flags.items() if flag == "--target"), None)
    notes = list(cells.notes)

    raw, kept, labels = cells.frame, None, None
    names = raw.columns
    typed: dict[str, Typed] = {}
    if target is not None:
        all_labels = type_labels(raw[target], options)
        kept, typed[target] = split_unlabelled(all_labels, cells.source, notes)
        held = raw[target] if is_file(source) else column_at(as_table(source), names.index(target))
        labels = learn_target(all_labels, held, cells.native)
        raw = raw if kept is None else raw.filter(kept)
    requests = [
        Request(column, _MEANINGS[flags[column.name]][1] if column.name in flags else "any")
        for column in raw
        if column.name != target
    ]
    for request, read in zip(requests, type_columns(requests, cells, options), strict=True):
        if request.kind in ("any", "ordered") and holds_day_numbers(read.values):
            read = type_column(Request(read.values, "time"), options)
        typed[request.column.name] = read

    guesses = _assign_roles({name: typed[name] for name in names}, flags, options, notes)
    columns, reports = [], []
    for name in names:
        if guesses[name].role == "category" and typed[name].levels is None:
            typed[name] = type_column(Request(typed[name].values, "category"), options)
        column = _column(typed[name], guesses[name], flags.get(name), is_file(source))
        report = _report(typed[name], guesses[name], column)
        columns.append(column)
        reports.append(
            replace(report, missing=cells.frame.height - raw.height) if name == target else report
        )
        notes.extend(typed[name].notes if column.used or name == target else ())

    frame = pl.DataFrame([typed[name].values for name in names])
    features = tuple(f for c in columns if c.used for f in _features(c, typed[c.name]))
    group = next((column.name for column in columns if column.role == "group"), None)
    time = next((name for name, flag in flags.items() if flag == "--time"), None)
    schema = Schema(
        tuple(columns), Encoder(features, True), labels, group, time, cells.header, options
    )

    problem = None
    if labels is not None:
        declared = any(find_column(c, cells, "--category") == target for c in options.categories)
        problem = objection(labels, frame.height, declared) or _lack_of_features(reports)
        notes.extend([problem] if problem else ())
    passed = {column.name: column.name for column in columns if column.passed}
    original = frame[list(passed)] if is_file(source) else own_rows(source, cells, passed, kept)
    rows = cells.frame.height
    summary = TableSummary(cells.source, rows, rows - frame.height, tuple(reports), tuple(notes))
    positions = np.arange(rows) if kept is None else np.flatnonzero(kept.to_numpy())
    return Table(frame, schema, summary, original, positions, problem)


def _flags_by_column(cells: Cells, target: str | None, options: ReadOptions) -> dict[str, str]:
    named = {
        "--target": (target,),
        "--group": (options.group,),
        "--time": (options.time,),
        "--id": options.ids,
        "--drop": options.drop,
        "--number": options.numbers,
        "--category": options.categories,
    }
    flags: dict[str, str] = {}
    for flag, names in named.items():
        for name in (find_column(str(name), cells, flag) for name in names if name is not None):
            earlier = flags.setdefault(name, flag)
            if earlier != flag and (earlier, flag) not in _COMPATIBLE:
                raise InputError(
                    f"Column {name!r} is given to both {earlier} and {flag}; pick one."
                )
    return flags


def _assign_roles(
    typed: dict[str, Typed],
    flags: dict[str, str],
    options: ReadOptions,
    notes: list[str],
) -> dict[str, Guess]:
    guesses = {
        name: Guess(_MEANINGS[flags[name]][0], f"was given to {flags[name]}")
        if name in flags
        else guess_role(column, is_first=position == 0)
        for position, (name, column) in enumerate(typed.items())
    }
    if not any(guess.role in ("number", "category") for guess in guesses.values()):
        # With nothing else to learn from, 0, 1, 2, … is a measurement.
        for name in [name for name, guess in guesses.items() if guess == ROW_NUMBER][-1:]:
            guesses[name] = Guess("number", "holds numbers")

    repeating = [name for name, g in guesses.items() if g.role == "group" and name not in flags]
    repeating.sort(key=lambda name: (not names_individuals(name), -typed[name].values.n_unique()))
    if repeating and not (options.group or options.time or options.independent):
        notes.append(
            f"Rows with the same {repeating.pop(0)!r} stay on one side of every split; give "
            "--independent if they are unrelated, or --group to name another column."
        )
    for name in repeating:
        role: Role = "id" if names_individuals(name) else "category"
        guesses[name] = Guess(role, guesses[name].reason)
    return guesses


def _column(typed: Typed, guess: Guess, flag: str | None, from_file: bool) -> Column:
    values = typed.values
    parts: tuple[str, ...] = ()
    if guess.role == "time" and values.dtype == MOMENT and values.count():
        # Under --time the test rows lie in years that training has not seen.
        parts = tuple(part for part in usable_parts(values) if not (flag and part == "year"))
    used = bool(parts) or guess.role in ("number", "category")
    kind: Kind = "spare"
    if used or flag == "--time":
        kind = (
            "time" if values.dtype == MOMENT else "number" if typed.levels is None else "category"
        )
    passed = used if from_file else flag not in ("--target", "--group", "--id", "--drop")
    markers = tuple(typed.markers)
    return Column(values.name, guess.role, kind, used, passed, markers, typed.habits, parts)


def _report(typed: Typed, guess: Guess, column: Column) -> ColumnReport:
    reason = guess.reason
    if column.parts:
        reason += f"; models see its {', '.join(column.parts)}"
    shown = typed.levels if guess.role in ("category", "target", "constant") else None
    return ColumnReport(
        column.name,
        guess.role,
        typed.values.null_count(),
        typed.markers,
        reason,
        () if shown is None else tuple(shown.head(_LEVELS_SHOWN)),
        None if typed.levels is None else len(typed.levels),
        column.used,
    )


def _features(column: Column, typed: Typed) -> list[Feature]:
    if column.parts:
        return [Feature(part_name(column.name, part)) for part in column.parts]
    if typed.levels is not None and len(typed.levels) > limits.MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(typed.levels):,} levels and the limit is "
            f"{limits.MOST_LEVELS:,}; merge rare levels, or give it to --drop or --group."
        )
    return [Feature(column.name, None if typed.levels is None else tuple(typed.levels))]


def _lack_of_features(reports: list[ColumnReport]) -> str | None:
    if any(report.used for report in reports):
        return None
    aside = [f"{r.name!r} {r.reason}" for r in reports if r.role != "target"]
    if not aside:
        return "The table has no column but the target; add some, or give the right --delimiter."
    return (
        f"No column is left to learn from ({', '.join(aside[:3])}); give one to --number or "
        "--category to use it."
    )
