"""Where rows take few values, each value's commonest class is the Bayes classifier, nearly."""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.selection.evaluation import Evaluator

_ROWS_PER_CELL = 25


class Counted(NamedTuple):
    """Class shares for held-out `rows`, and the least error that any rule has on those rows."""

    rows: Ints
    shares: Floats
    fitted_error: float


def count_cells(evaluator: Evaluator) -> Counted | None:
    """None unless the table has many rows for each distinct one."""
    data = evaluator.problem.data
    if (cells := _cells(data.inputs.values, len(data) // _ROWS_PER_CELL)) is None:
        return None
    shape = (int(cells.max()) + 1, len(data.classes))

    def counts(rows: Ints) -> Ints:
        entries = cells[rows] * shape[1] + data.labels[rows]
        return np.bincount(entries, minlength=shape[0] * shape[1]).reshape(shape)

    shares = []
    for train, held_out in evaluator.folds:
        seen = counts(train)
        smoothed = seen + seen.sum(axis=0) / len(train)  # an unseen value gets the class shares
        shares.append((smoothed / smoothed.sum(axis=1, keepdims=True))[cells[held_out]])
    rows = np.concatenate([fold.held_out for fold in evaluator.folds])
    least = (counts(rows) @ evaluator.loss_on(rows).costs).min(axis=1).sum()
    return Counted(rows, np.vstack(shares), float(least / len(rows)))


def _cells(values: Floats, most: int) -> Ints | None:
    """A number for each distinct row, or None as soon as there are more than `most`."""
    cells = np.zeros(len(values), np.int64)
    for column in values.T:
        distinct, codes = np.unique(column, return_inverse=True)
        combined, cells = np.unique(cells * len(distinct) + codes, return_inverse=True)
        if len(combined) > most:
            return None
    return cells
