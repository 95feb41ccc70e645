"""Reading the labels, predictions, ids and groups of a model that was trained elsewhere."""

import logging
import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from errscope.arrays import Array, Ints
from errscope.errors import InputError
from errscope.holdout.answers import Answers
from errscope.holdout.hashing import hash_cells
from errscope.holdout.terms import Budget, Claim, SealRecord
from errscope.losses import Loss, LossKind, cost_matrix
from errscope.tables.cells import Cells, Expected, find_column, listed, match_name
from errscope.tables.column_types import type_columns
from errscope.tables.columns import as_number
from errscope.tables.costs import read_costs
from errscope.tables.files import is_file, read_cells
from errscope.tables.labels import group_codes
from errscope.tables.limits import MOST_CLASSES
from errscope.tables.options import ReadOptions, Role
from errscope.tables.plain import filled
from errscope.tables.roles import guess_role, is_named_like_id, names_individuals
from errscope.tables.spelling import NUMBER_MARKERS, match_spellings
from errscope.tables.target import type_labels
from errscope.tables.typed import Request

_FEW_CLASSES = 10


@dataclass(frozen=True)
class PredictionColumns:
    """Columns named id, group, time or like `subject_id` are used without being given here.

    `classes` declares classes that the labels may lack.
    """

    label: str = "label"
    predictions: tuple[str, ...] = ("prediction",)
    id: str | None = None
    group: str | None = None
    time: str | None = None
    classes: tuple[str, ...] = ()


def read_predictions(
    source: Any,
    claim: Claim,
    columns: PredictionColumns | None,
    loss: LossKind,
    costs: Any,
    budget: Budget | None,
) -> tuple[SealRecord, Answers, str]:
    """What a seal would have recorded of these rows, the answers, and the name of the source."""
    columns = columns or PredictionColumns()
    cells = read_cells(source, ReadOptions(), Expected((columns.label, *columns.predictions)))
    label = find_column(columns.label, cells, "--label")
    names = [find_column(name, cells, "--prediction") for name in columns.predictions]
    if len({label, *names}) <= len(names):
        raise InputError("One column is named twice among labels and predictions; name each once.")

    def optional(given: str | None, usual: str) -> str | None:
        if given is not None:
            return find_column(given, cells, f"--{usual}")
        ignored = claim.independent and usual != "id"
        return None if ignored else match_name(usual, cells.frame.columns)

    id_name = optional(columns.id, "id")
    group, time = optional(columns.group, "group"), optional(columns.time, "time")
    classes, labels, predictions = _encode(cells, label, names, columns.classes)
    guessed = _named_like_ids(cells, {label, *names, id_name, group, time})
    id_name = id_name or guessed.get("id")
    ids = None if id_name is None else _hashed(cells, id_name)
    groups: Ints | None = None
    if group is not None:
        groups = np.unique(_hashed(cells, group), return_inverse=True)[1]
    elif "group" in guessed and not (claim.independent or time):
        group = guessed["group"]
        groups = group_codes(cells.frame[group])
        logging.getLogger("errscope").info(
            f"Rows with the same {group!r} count as one group; give --independent if they are "
            "unrelated, or --group to name another column."
        )
    elif ids is not None and not claim.independent:
        groups, are_copies = _repeated_ids(ids, [labels, *predictions.values()])
        group = None if are_copies else id_name
    if groups is not None and groups.max() + 1 == len(groups):
        groups, group = None, None

    declared = len(columns.classes) or None
    chosen = _loss(loss, costs, classes, labels, declared)
    answers = Answers(labels, classes, predictions, {}, chosen, groups, ids)
    size = len(labels)
    record = SealRecord(
        answers.digest_of(labels), "", 0, size, 0, size, group, time, budget=budget or Budget()
    )
    return record, answers, cells.source


def _named_like_ids(cells: Cells, taken: set[str | None]) -> dict[Role, str]:
    """The column that a table would take for its "group", and one that can serve as its "id"."""
    names = [name for name in cells.frame.columns if name not in taken and is_named_like_id(name)]
    names.sort(key=lambda name: not names_individuals(name))
    requests = [Request(cells.frame[name], "spare") for name in names]
    found: dict[Role, str] = {}
    for typed in type_columns(requests, cells, ReadOptions()):
        role = guess_role(typed, is_first=False).role
        if role == "group" or not typed.values.has_nulls():
            found.setdefault(role, typed.values.name)
    return found


def _hashed(cells: Cells, name: str) -> Array:
    column = cells.frame[name]
    is_large = column.dtype.is_integer() and (column.abs() >= 2**53).any()
    if is_large or not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        column = column.cast(pl.String).str.strip_chars().str.to_lowercase()
        column = column.set((column == "").fill_null(False), None)
    return hash_cells(filled(column, cells.source))


def _encode(
    cells: Cells, label: str, names: list[str], declared: tuple[str, ...]
) -> tuple[list[str], Ints, dict[str, Ints]]:
    """The classes, and each row's label and predictions as positions among them."""
    classes = list(dict.fromkeys(declared))
    encoded = {}
    for name in (label, *names):
        # A model may answer NA in every row, if that is a class.
        odd_names = tuple(text for text in classes if text.lower() in NUMBER_MARKERS)
        column = type_labels(cells.frame[name], ReadOptions(not_missing=odd_names))
        assert column.levels is not None
        found = sorted(column.levels.to_list(), key=_natural_order)
        matches = match_spellings(found, classes)
        if matches:
            message = f"Read {listed(matches)} in {name!r} as {listed(matches.values())}."
            logging.getLogger("errscope").info(message)
        spelled = [matches.get(text, text) for text in found]
        foreign = [text for text in spelled if text not in classes]
        if foreign and (declared or (name != label and _seem_misspelt(spelled, foreign, classes))):
            raise InputError(
                f"Column {name!r} of {cells.source} holds {listed(foreign)}, but the classes are "
                f"{listed(classes, 8)}; spell predictions as the labels are, or name every class "
                "with --class."
            )
        classes.extend(foreign)
        positions = {text: position for position, text in enumerate(classes)}
        # A row without a prediction is not left out, since the hard rows may lack one.
        places = filled(column.values, cells.source).cast(pl.Enum(found)).to_physical().to_numpy()
        encoded[name] = np.array([positions[text] for text in spelled], np.int32)[places]
    labels = encoded.pop(label)
    if not declared and len(classes) <= MOST_CLASSES:
        _refuse_misspelt_labels(classes, list(encoded.values()), cells.source)
    return classes, labels, encoded


def _refuse_misspelt_labels(classes: list[str], predictions: list[Ints], source: str) -> None:
    """A label that no model predicts may be a rare class, but not `lo.` beside `lo`, nor a word
    among numbers."""
    uses = np.sum([np.bincount(codes, minlength=len(classes)) for codes in predictions], axis=0)
    predicted = [text for text, count in zip(classes, uses, strict=True) if count]
    words = [text for text in classes if text not in predicted and as_number(text) is None]
    among_numbers = len(predicted) > 1 and None not in map(as_number, predicted)
    if strays := (words if among_numbers else list(match_spellings(words, predicted, True))):
        raise InputError(
            f"{source} has the label {listed(strays)} beside {listed(predicted, 8)}; correct it, "
            "or name every class with --class."
        )


def _natural_order(text: str) -> tuple[float, str]:
    return as_number(text) or 0.0, text


def _seem_misspelt(predicted: list[str], foreign: list[str], classes: list[str]) -> bool:
    """A class that no test row has may be predicted. Scores and other spellings may not."""
    are_scores = any((as_number(text) or 0) % 1 for text in foreign)
    if are_scores or len(classes) == 2:
        return True
    if len(classes) > _FEW_CLASSES:
        return 2 * len(foreign) > len(predicted)
    if len(foreign) > _FEW_CLASSES:
        return True
    # Classes that differ only in a number, as class1 and class2 do, are no typos of each other.
    stems = [re.sub(r"\d+", "", text).lower() for text in (*classes, *foreign)]
    known, others = stems[: len(classes)], stems[len(classes) :]
    if len(classes) == len(foreign) == 1 and known == others:
        return False
    are_typos = any(get_close_matches(stem, known, 1, 0.7) for stem in set(others) - set(known))
    return are_typos or not set(classes) <= set(predicted)


def _repeated_ids(ids: Array, columns: list[Ints]) -> tuple[Ints | None, bool]:
    """Rows with one id are copies if they agree in everything, and otherwise a group."""
    if np.diff(np.sort(ids)).all():
        return None, True
    _, first, groups = np.unique(ids, return_index=True, return_inverse=True)
    return groups, all((column == column[first][groups]).all() for column in columns)


def _loss(kind: str, costs: Any, classes: list[str], labels: Ints, declared: int | None) -> Loss:
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes and the limit is {MOST_CLASSES:,}; give classes, "
            "not scores or ids."
        )
    if kind not in ("zero-one", "balanced", "costs") or (kind == "costs" and costs is None):
        raise InputError(f"The loss cannot be {kind!r}; give zero-one, balanced, or --costs.")
    if costs is not None:
        if kind == "balanced":
            raise InputError("--loss balanced and --costs both name the loss; give one of them.")
        return Loss("costs", (read_costs if is_file(costs) else cost_matrix)(costs, classes))
    if kind == "zero-one":
        return Loss.zero_one(len(classes))
    balanced = Loss.balanced(labels, len(classes))
    # A class that is only predicted has no error to average.
    balanced.costs[declared or labels.max() + 1 :] = 0
    return balanced
