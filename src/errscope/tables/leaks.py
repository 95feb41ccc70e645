"""Finds a column that only restates the label, and so will not be there when it is needed."""

import numpy as np

from errscope.arrays import Bools, Floats, Ints, own_generator
from errscope.tables.dataset import Dataset

_SAMPLE_ROWS = 256
_FEWEST_ROWS = 8
# The share of the majority guess's errors that a restating column may leave.
_TOLERANCE = 0.01


def restating_columns(data: Dataset) -> tuple[str, ...]:
    """The features that give away the label of nearly every row by themselves."""
    if len(data) < _FEWEST_ROWS:
        return ()
    values, features = data.inputs.values, data.inputs.features
    return tuple(
        features[at].name
        for at in np.flatnonzero(_suspects(data))
        if _restates(values[:, at], data.labels, features[at].levels is None)
    )


def _suspects(data: Dataset) -> Bools:
    """A lenient look at a few rows of each class, which clears nearly every feature at once."""
    generator, class_count = own_generator(0), len(data.classes)
    share = max(_SAMPLE_ROWS // class_count, 4)
    by_class = (np.flatnonzero(data.labels == code) for code in range(class_count))
    rows = generator.permutation(
        np.concatenate([generator.permutation(own)[:share] for own in by_class])
    )
    values = np.nan_to_num(data.inputs.values[rows].T, nan=np.inf)
    order = np.argsort(values, kind="stable")
    values = np.take_along_axis(values, order, axis=1)
    tied, changes = values[:, 1:] == values[:, :-1], np.diff(data.labels[rows][order]) != 0
    slack = 2 + 0.1 * (len(rows) - np.bincount(data.labels[rows]).max())
    is_discrete = (data.inputs.level_counts > 0) | (tied.mean(axis=1) > 0.25)
    suspects: Bools = np.where(
        is_discrete,
        (tied & changes).sum(axis=1) <= slack,
        changes.sum(axis=1) < class_count + slack,
    )
    return suspects


def _restates(column: Floats, labels: Ints, is_ordered: bool) -> bool:
    sizes = np.bincount(labels)
    classes, allowed = np.count_nonzero(sizes), _TOLERANCE * (len(labels) - sizes.max())
    distinct, codes = np.unique(column, return_inverse=True)
    if classes < 2 or len(distinct) < 2:
        return False
    if len(distinct) <= len(labels) / 4:  # each value has rows enough to show that it has one label
        pairs, counts = np.unique(codes * len(sizes) + labels, return_counts=True)
        commonest = np.zeros(len(distinct), np.int64)
        np.maximum.at(commonest, pairs // len(sizes), counts)
        # Leaving one row out of each value keeps many rare values from passing by chance.
        lone = np.count_nonzero(np.bincount(codes) == 1)
        if len(labels) - commonest.sum() + lone <= allowed:
            return True
    if not is_ordered or len(labels) < 10 * classes:
        return False
    # Otherwise the label may be this number cut into ranges. Ties are shuffled.
    order = np.lexsort((own_generator(0).random(len(labels)), codes))
    changes = np.count_nonzero(np.diff(labels[order]))
    return bool(changes - (classes - 1) <= allowed)
