"""The target column: which rows have a label, and what the classes are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from errscope.arrays import Array, Ints
from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.cells import count_of, listed
from errscope.tables.column_types import type_column
from errscope.tables.columns import as_text
from errscope.tables.options import ReadOptions
from errscope.tables.spelling import NUMBER_MARKERS, match_spellings
from errscope.tables.typed import Request, Typed, as_written

Label = str | int | float | bool


@dataclass(frozen=True)
class Target:
    """`levels[i]` is how a cell of `classes[i]` reads as text, once it is tidied.

    `written[i]` is how the table spells it, such as +1 or 1.0 for the class 1.
    """

    name: str
    classes: tuple[Label, ...]
    levels: tuple[str, ...]
    markers: tuple[str, ...]
    written: tuple[str, ...]

    @property
    def class_array(self) -> Array:
        are_numbers = not any(isinstance(label, str) for label in self.classes)
        return np.array(self.classes, None if are_numbers else object)

    def codes(self, text: pl.Series) -> Ints:
        return text.cast(pl.Enum(self.levels)).to_physical().cast(pl.Int32).to_numpy()


def type_labels(column: pl.Series, options: ReadOptions, known: Target | None = None) -> Typed:
    """The labels as text, with one spelling for 1 and 1.0, and null where a row has none."""
    request = Request(column, "category")
    if known is not None:
        request = replace(request, markers=known.markers, levels=known.levels)
    typed = type_column(request, options)
    words = tuple(marker for marker in typed.markers if marker in ("NA", "null", "Null"))
    if known is None and words and typed.values.drop_nulls().n_unique() == 1:
        # Better a class with an odd name than a target with one class.
        return type_column(replace(request, levels=words), options)
    return _as_numbers(typed, {*options.not_missing, *request.levels})


def _as_numbers(typed: Typed, classes: set[str]) -> Typed:
    levels = typed.levels
    assert levels is not None
    numbers = levels.str.replace(r"^(-?\d+),(\d\d?)$", "$1.$2").cast(pl.Float64, strict=False)
    numbers = numbers.set(~numbers.is_finite().fill_null(False), None)
    others, spelled = levels.filter(numbers.is_null()), as_written(numbers)
    fractions = numbers.filter(numbers % 1 != 0)
    if (
        numbers.count() < 2
        or spelled.equals(levels)
        or any(text.lower() not in NUMBER_MARKERS - {"none"} or text in classes for text in others)
        # 007 is a name rather than an amount, and so is 1.10 beside 1.1.
        or levels.str.contains(r"^0\d+$|^\d{16,}$").any()
        or fractions.n_unique() < len(fractions)
    ):
        return typed
    return replace(
        typed,
        values=typed.values.replace_strict(levels, spelled, default=None),
        levels=spelled.drop_nulls().unique(maintain_order=True),
        markers=typed.markers | {text: int((typed.values == text).sum()) for text in others},
    )


def unlabelled_note(typed: Typed) -> str:
    markers = ""
    if typed.markers:
        markers = f" ({listed(typed.markers)} is read as missing; --not-missing makes it a class)"
    return f"Left out {count_of(typed.values.null_count(), 'row')} without a label{markers}."


def learn_target(typed: Typed, given: Any, native: bool) -> Target:
    """`given` is the column as it was found. If `native`, labels come back in its own type."""
    text = typed.values
    assert typed.levels is not None
    levels = typed.levels.to_list()
    labels: list[Any] = levels
    numbers = typed.levels.cast(pl.Float64, strict=False)
    written = levels
    if native:
        labels = _first_of_each(text, given)
        written = [as_text(label) for label in labels]
    elif as_written(numbers).equals(typed.levels) and (numbers.abs() < 1e15).all():
        labels = (numbers if (numbers % 1 != 0).any() else numbers.cast(pl.Int64)).to_list()
        written = [as_text(cell).strip(" \t'=\"") for cell in _first_of_each(text, given)]
    are_text = any(isinstance(label, str) for label in labels)
    order = sorted(range(len(labels)), key=lambda at: str(labels[at]) if are_text else labels[at])
    classes, texts, spellings = (tuple(of[at] for at in order) for of in (labels, levels, written))
    return Target(text.name, classes, texts, tuple(typed.markers), spellings)


def _first_of_each(text: pl.Series, given: Any) -> list[Label]:
    rows = text.arg_unique().to_numpy()
    rows = rows[text.gather(rows).is_not_null().to_numpy()]
    held = given.iloc[rows] if hasattr(given, "iloc") else given[rows]
    return [_as_label(cell) for cell in held]


def _as_label(value: Any) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, Label) else as_text(value)


def objection(target: Target, rows: int, declared: bool) -> str | None:
    """Why this column cannot be a target, if it cannot. `declared` says that it holds classes."""
    count, name = len(target.classes), target.name
    if count == 1:
        return (
            f"The target {name!r} has only one class, {target.classes[0]!r}; choose another "
            "--target, or add rows of a second class."
        )
    numbers = (
        pl.Series(target.levels).str.replace_all(r"[\p{Sc}%,\s]", "").cast(float, strict=False)
    )
    if not declared and not numbers.has_nulls():
        fractions = (numbers % 1 != 0).any()
        # Class numbers run on from 0 or 1; amounts are spread out, or have few rows each.
        spread = numbers.sort()[-1] - numbers.sort()[0] >= 1.5 * count
        if (
            (fractions and count > min(20, max(rows / 2, 4)))
            or (count > 20 and count > rows / (10 if spread else 2))
            or count > limits.MOST_CLASSES
        ):
            return (
                f"The target {name!r} looks continuous ({count:,} distinct numbers in {rows:,} "
                f"rows); bin it into classes, or give --category {name!r} if each is a class."
            )
    if count > limits.MOST_CLASSES:
        return (
            f"The target {name!r} has {count:,} classes and the limit is {limits.MOST_CLASSES:,}; "
            "merge rare classes, or choose another --target."
        )
    if not declared and count > 20 and count > 0.9 * rows:
        return (
            f"The target {name!r} differs in nearly every row, like an id; choose another --target."
        )
    return None


def match_labels(typed: Typed, target: Target, source: str, options: ReadOptions) -> Typed:
    """A test table's labels in training's spelling. Any that is not clearly a class is refused."""
    assert typed.levels is not None
    found = typed.levels.to_list()
    matches = match_spellings(found, target.levels, options.keep_case)
    if unknown := [text for text in found if text not in matches and text not in target.levels]:
        raise InputError(
            f"{source} has the label {listed(unknown)}, which is not clearly one of training's "
            f"classes ({listed(target.levels, 8)}); correct it, or add such rows to training."
        )
    if not matches:
        return typed
    pairs = ", ".join(f"{old!r} as {new!r}" for old, new in list(matches.items())[:8])
    note = f"Read the labels of {source} in training's spelling: {pairs}."
    return replace(typed, values=typed.values.replace(matches), notes=(*typed.notes, note))
