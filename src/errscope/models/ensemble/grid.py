"""A table of class shares over a few columns, each cut into stretches.

A tree must find a boundary again in every branch. Here all the rows along it share one cut.
"""

from dataclasses import dataclass

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.ensemble.basis import Training
from errscope.models.ensemble.forest import PSEUDO_COUNT, SPLIT_PRICE, evidence_tables

AXES = 5
_PLACES = 40  # where cuts are sought, before they are moved to the exact row
_COUNTS = 160  # cells of the other axes × classes, beyond which an axis is left as it is
_STARTS = ((2, 2), (2, 7), (3, 2), (4, 2), (5, 2))  # so many axes, in so many equal stretches


@dataclass(frozen=True, eq=False)
class Grid:
    cuts: Floats  # those of each axis in turn, ascending
    ends: Ints  # of each axis's cuts
    shares: Floats  # cells × classes

    def probabilities(self, columns: Floats) -> Floats:
        return self.shares[_cells(columns, np.split(self.cuts, self.ends)[:-1])[0]]


def fit_grid(training: Training) -> Grid:
    """From several even grids, cut each axis in turn as well as possible given the others."""
    search, width = _Search(training), training.columns.shape[1]
    uncut = [np.zeros(0, np.float32)] * width
    starts = [
        [search.even_cuts(axis, parts) for axis in range(axes)] + uncut[axes:]
        for axes, parts in _STARTS
        if axes <= width
    ]
    cuts = search.sweep(max(map(search.sweep, starts or [uncut]), key=search.evidence))
    for axis in [*range(width)] * 2:
        cuts[axis] = search.refined(cuts, axis)
    ends = np.cumsum([len(of_axis) for of_axis in cuts], dtype=int)
    return Grid(np.concatenate([np.zeros(0, np.float32), *cuts]), ends, search.shares(cuts))


class _Search:
    def __init__(self, training: Training) -> None:
        self.columns, self.labels, self.classes = training
        self.ascending = np.sort(self.columns.T, axis=1)
        self.places = [self.even_cuts(axis, _PLACES) for axis in range(len(self.ascending))]
        self.bins = list(map(np.searchsorted, self.places, self.columns.T))
        self.per_class, self.per_cell = evidence_tables(len(self.labels), self.classes)

    def even_cuts(self, axis: int, parts: int) -> Floats:
        ascending = self.ascending[axis]
        cuts = ascending[np.arange(1, parts) * len(ascending) // parts]
        below_top = ascending[max(int(np.searchsorted(ascending, ascending[-1])) - 1, 0)]
        return np.unique(np.minimum(cuts, below_top))  # a cut at the top would part nothing

    def counts(self, cells: Ints, size: int) -> Ints:
        entries = cells * self.classes + self.labels
        return np.bincount(entries, minlength=size * self.classes).reshape(size, self.classes)

    def shares(self, cuts: list[Floats]) -> Floats:
        smoothed = self.counts(*_cells(self.columns, cuts)) + PSEUDO_COUNT / self.classes
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))

    def evidence(self, cuts: list[Floats]) -> float:
        counts = self.counts(*_cells(self.columns, cuts))
        total = self.per_class[counts].sum() - self.per_cell[counts.sum(axis=1)].sum()
        return float(total - SPLIT_PRICE * sum(map(len, cuts)))

    def sweep(self, cuts: list[Floats]) -> list[Floats]:
        cuts = list(cuts)
        for axis in reversed(range(len(cuts))):
            cells, size = _cells(self.columns, [*cuts[:axis], cuts[axis][:0], *cuts[axis + 1 :]])
            if size * self.classes <= _COUNTS:
                cuts[axis] = self._best_cuts(axis, cells, size)
        return cuts

    def _best_cuts(self, axis: int, cells: Ints, size: int) -> Floats:
        """By dynamic programming over the stretches between any two places."""
        bounds = len(self.places[axis]) + 2
        counts = self.counts((self.bins[axis] + 1) * size + cells, bounds * size)
        below = counts.reshape(bounds, size, -1).cumsum(axis=0)
        totals, (stops, starts) = below.sum(axis=2), np.tril_indices(bounds, -1)
        worth = np.full((bounds, bounds), -np.inf)
        worth[stops, starts] = self.per_class[below[stops] - below[starts]].sum(axis=(1, 2))
        worth[stops, starts] -= self.per_cell[totals[stops] - totals[starts]].sum(axis=1)
        best, before = np.zeros(bounds), [0] * bounds
        for stop in range(1, bounds):
            before[stop] = start = int((best + worth[stop]).argmax())
            best[stop] = best[start] + worth[stop, start] - SPLIT_PRICE
        chosen = [bounds - 1]
        while before[chosen[0]]:
            chosen.insert(0, before[chosen[0]])
        return np.asarray(self.places[axis][np.array(chosen[:-1], int) - 1])

    def refined(self, cuts: list[Floats], axis: int) -> Floats:
        """Each cut at the value that makes the rows on its two sides most likely."""
        column, moved = self.columns[:, axis], cuts[axis].copy()
        logs, cells = np.log(self.shares(cuts)), _cells(self.columns, cuts)[0]
        stretches = np.searchsorted(moved, column)
        stride = int(np.prod([len(later) + 1 for later in cuts[axis + 1 :]]))
        for at in range(len(moved)):
            if len(rows := np.flatnonzero((stretches == at) | (stretches == at + 1))):
                lower, labels = cells[rows] - (stretches[rows] - at) * stride, self.labels[rows]
                values, ranks = np.unique(column[rows], return_inverse=True)
                gains = np.bincount(ranks, logs[lower, labels] - logs[lower + stride, labels])
                moved[at] = values[gains.cumsum().argmax()]
        return np.sort(moved)


def _cells(columns: Floats, cuts: list[Floats]) -> tuple[Ints, int]:
    """Each row's cell, and how many there are. A value at a cut lies below it."""
    cells, size = np.zeros(len(columns), int), 1
    for column, of_axis in zip(columns.T, cuts, strict=True):
        if len(of_axis):
            cells = cells * (len(of_axis) + 1) + np.searchsorted(of_axis, column)
            size *= len(of_axis) + 1
    return cells, size
