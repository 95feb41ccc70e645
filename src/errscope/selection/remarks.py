"""What a reader should know beside the winner's error: each class's share of it, and caveats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errscope.models.family import Fold
from errscope.selection.comparison import share_range
from errscope.selection.dependence import unit_count
from errscope.selection.evaluation import OUT_OF_TIME
from errscope.selection.results import ClassError, Method, Selection
from errscope.selection.scored import Scored
from errscope.selection.splits import is_count, unseen_rows
from errscope.tables.columns import as_text
from errscope.tables.dataset import Dataset

_MOST_NAMED = 5


def class_errors(data: Dataset, model: Scored) -> tuple[ClassError, ...]:
    """A class needs a row, or a group, on each side of a split for its error to be estimated."""
    labels = data.labels[model.held_out.rows]
    missed = model.predictions != labels
    found = []
    for code, label in enumerate(data.classes.tolist()):
        rows, scored = np.flatnonzero(data.labels == code), labels == code
        error = None
        if scored.any() and unit_count(data, rows) > 1:
            error = share_range(
                missed[scored].mean(), unit_count(data, model.held_out.rows[scored])
            )
        found.append(ClassError(as_text(label), len(rows), error))
    return tuple(found)


def splitting(data: Dataset, method: Method, folds: Sequence[Fold], asked: Any) -> str:
    if method == "loo":
        return "leave-one-out" if data.groups is None else "leave-one-group-out"
    by = [name for name, of in (("time", data.times), ("group", data.groups)) if of is not None]
    split_by = f" by {' and '.join(by)}" if by else ""
    if method == "validation":
        return (
            f"a validation set of {len(folds[0].held_out):,} rows{split_by and ', split'}{split_by}"
        )
    plural = "" if len(folds) == 1 else "s"
    if not is_count(asked):
        return f"{len(folds)} given split{plural}"
    return f"{len(folds)} {'' if by else 'stratified '}fold{plural}{split_by}"


def notes(selection: Selection, data: Dataset, folds: Sequence[Fold]) -> tuple[str, ...]:
    found = []
    if rare := [repr(one.label) for one in selection.class_errors if one.error is None]:
        named = ", ".join(rare[:_MOST_NAMED]) + (", …" if len(rare) > _MOST_NAMED else "")
        found.append(
            f"The error of class {named} cannot be estimated, as it has too few rows to both "
            "train on and hold out."
        )
    if unseen := unseen_rows(data, None if selection.method == "loo" else folds):
        found.append(
            f"{unseen:,} held-out row{'s' * (unseen > 1)} had a category that the training rows of "
            "the same fold did not; such a category matches none that the model learned."
        )
    if failed := [one for one in selection.candidates if one.failure]:
        others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        found.append(f"{failed[0].label}{others} could not win: {failed[0].failure}.")
    if late := [one.family for one in selection.skipped if one.reason == OUT_OF_TIME]:
        found.append(f"The time budget ran out before {', '.join(late)} could be scored.")
    if selection.baseline.error is not None and selection.error >= selection.baseline.error:
        found.append("No candidate was found to beat the majority guess.")
    if selection.method == "srm" and data.groups is not None:
        found.append("The model and its bound use one row from each group of related rows.")
    if selection.method == "validation":
        found.append("The model is the one that was scored: it never saw the validation rows.")
    return tuple(found)
