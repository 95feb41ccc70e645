"""Finds a column that only restates the label, and so will not be there when it is needed."""

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.tables.dataset import Dataset

_MOST_ROWS = 5_000
_FEWEST_ROWS = 8
# The share of the majority guess's errors that a restating column may leave.
_TOLERANCE = 0.01


def restating_columns(data: Dataset) -> tuple[str, ...]:
    """The features that give away the label of nearly every row by themselves."""
    labels, rows = data.labels, np.arange(len(data))
    if len(rows) > _MOST_ROWS:
        # The same number from each class at most, so that a rare class is not sampled away.
        share = max(_MOST_ROWS // len(data.classes), 20)
        generator = np.random.default_rng(0)
        by_class = (np.flatnonzero(labels == code) for code in range(len(data.classes)))
        rows = np.sort(np.concatenate([generator.permutation(own)[:share] for own in by_class]))
    if len(rows) < _FEWEST_ROWS:
        return ()
    values = data.inputs.values
    return tuple(
        feature.name
        for at, feature in enumerate(data.inputs.features)
        if _restates(values[rows, at], labels[rows], feature.levels is None)
        and (len(rows) == len(data) or _restates(values[:, at], labels, feature.levels is None))
    )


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
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), codes))
    changes = np.count_nonzero(np.diff(labels[order]))
    return bool(changes - (classes - 1) <= allowed)
