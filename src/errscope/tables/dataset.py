"""Encoded rows: what every model, selection and diagnosis works on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errscope.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Feature:
    """One column of the encoded matrix. A category has `levels`, in order of first appearance."""

    name: str
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Inputs:
    """Rows without labels.

    `values` is float64, rows by features, in either memory order and possibly read-only. A category
    holds its level's position. NaN is a missing cell, or a level that training never saw.
    `original` holds the same rows in the user's own array or frame, for the user's own models.
    `unseen_rows` counts the rows that held such a level when they were encoded.
    """

    values: Floats
    features: tuple[Feature, ...]
    original: Any = None
    unseen_rows: int = 0

    def __len__(self) -> int:
        return len(self.values)

    @property
    def level_counts(self) -> Ints:
        """The number of levels of each feature: zero for a number."""
        return np.array([len(feature.levels or ()) for feature in self.features], dtype=np.int32)

    def take(self, rows: Ints) -> "Inputs":
        return Inputs(self.values[rows], self.features, _take_original(self.original, rows))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows. `labels` are int32 positions in `classes`, which are as the user gave them.

    Rows with equal `groups` (codes from zero: a group column, or copies of one row) stay on one
    side of every split. `times` are ranks from zero, equal for equal times: training precedes
    testing.
    """

    inputs: Inputs
    labels: Ints
    classes: Array
    groups: Ints | None = None
    times: Ints | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def independent(self) -> bool:
        return self.groups is None and self.times is None

    def take(self, rows: Ints) -> "Dataset":
        return replace(
            self,
            inputs=self.inputs.take(rows),
            labels=self.labels[rows],
            groups=_renumber(self.groups, rows),
            times=_renumber(self.times, rows),
        )


def _renumber(codes: Ints | None, rows: Ints) -> Ints | None:
    return None if codes is None else np.unique(codes[rows], return_inverse=True)[1]


def _take_original(original: Any, rows: Ints) -> Any:
    if original is None:
        return None
    if isinstance(original, np.ndarray):
        return original[rows]
    import narwhals as nw

    return nw.from_native(original, eager_only=True)[rows].to_native()
