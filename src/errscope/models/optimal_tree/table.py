"""Training rows as the search sees them: distinct, weighted, and ranked in plain ordered columns.

A number with missing cells becomes two columns, with those cells first and last. A category becomes
a column for each of several orders of its levels. So the search itself knows only thresholds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from errscope.arrays import Bools, Floats, Ints
from errscope.errors import InputError
from errscope.execution.jit import at, inlined, kernel, variable
from errscope.models.family import Problem
from errscope.models.optimal_tree.orders import FEW_LEVELS, orders_of_all_subsets, promising_orders
from errscope.models.optimal_tree.packing import (
    LABEL_SHIFT,
    MOST_CLASSES,
    MOST_ROWS,
    TIE_SHIFT,
)
from errscope.models.optimal_tree.weights import whole_weights
from errscope.models.tree.columns import (
    Packing,
    SortedColumns,
    row_of,
    share_columns,
    sorted_columns,
)
from errscope.models.tree.structure import Tree

_CELLS_PER_THREAD = 40_000
_BORROWED_SUBSETS = 15  # all that a tree of depth 4 can have


@dataclass(frozen=True, eq=False)
class Table:
    """Rows ascend by label. `entries` holds each column by rank, and ties by label."""

    ranks: Ints  # columns × rows
    entries: Ints
    by_runs: Bools  # by column: its labels change where its errors lie, and ties do not hide that
    labels: Ints
    weights: Ints
    class_count: int
    unit: float  # what a weight of one stands for
    floor: int  # the errors of any classifier at all, from equal rows with different labels
    features: Ints  # the one behind each column
    crowded: tuple[int, ...]  # the categories whose subsets are not all among the columns
    values: Floats  # of the rows as they were given
    originals: Ints  # for each row, one of those that it stands for
    level_counts: Ints

    @cached_property
    def rows(self) -> Ints:
        return np.arange(len(self.labels))


def tabulate(
    problem: Problem, weights: Floats | None, starts: Sequence[Tree] = (), merges: bool = True
) -> Table:
    """The subsets by which `starts` split crowded categories are searched as well.

    Merging equal rows costs as much as a brief search. Without `merges` it is done only where
    every column has few values.
    """
    data, class_count = problem.data, max(len(problem.data.classes), 2)
    if len(data) >= MOST_ROWS or class_count > MOST_CLASSES:
        raise InputError(
            f"{len(data):,} rows of {class_count:,} classes are more than the search for an "
            "optimal tree can hold; fit a sample of the rows, or a greedy tree."
        )
    by_class = problem.loss.class_weights.take(data.labels)
    row_weights, unit = whole_weights(by_class if weights is None else by_class * weights)
    columns = problem.derived(sorted_columns)
    merges = merges or 16 * (columns.entries[:, -1].max() >> columns.packing.rank_shift) < len(data)
    merged, originals, merged_weights, floor = _merge_rows(
        columns, data.labels, row_weights, merges
    )
    labels = data.labels.take(originals).astype(np.int64)

    ranks = np.empty((len(columns.entries), len(originals)), np.int32)

    def spread(share: slice) -> None:
        _spread_ranks(columns.entries[share], columns.packing, merged, ranks[share])

    share_columns(spread, ranks, _CELLS_PER_THREAD)
    tops = ranks.max(axis=1).tolist()
    has_missing = (
        columns.entries[:, -1] >> columns.packing.rank_shift == columns.packing.missing_rank
    )
    crowded: list[int] = []

    def orderings(feature: int) -> Iterator[Ints]:
        own, top = ranks[feature], tops[feature]
        if not top:
            return
        if not columns.level_counts[feature]:
            yield own
            if top > 1 and has_missing[feature]:
                yield (own + 1) % (top + 1)
        elif top < FEW_LEVELS:
            yield from (order[own] for order in orders_of_all_subsets(top + 1))
        else:
            crowded.append(feature)
            slots = own.astype(np.int64) * class_count + labels
            counts = np.bincount(slots, merged_weights, (top + 1) * class_count)
            yield from (order[own] for order in promising_orders(counts.reshape(top + 1, -1)))

    listed = [(feature, order) for feature in range(len(ranks)) for order in orderings(feature)]
    for feature, levels in _subsets(starts, crowded)[:_BORROWED_SUBSETS]:
        listed.append((feature, np.isin(data.inputs.values[originals, feature], levels) * 1))
    features = np.array([feature for feature, _ in listed], np.int64)
    if not np.array_equal(features, np.arange(len(ranks))) or columns.level_counts.any():
        ranks = np.array([order for _, order in listed], np.int32).reshape(-1, len(labels))
    entries, tied = np.empty(ranks.shape, np.int64), np.empty(len(ranks), np.int64)

    def sort(share: slice) -> None:
        places = np.empty(len(labels) + FEW_LEVELS + 1, np.int32)
        _sort_by_rank(ranks[share], labels, entries[share], tied[share], places)

    share_columns(sort, ranks, _CELLS_PER_THREAD)
    return Table(
        ranks=ranks,
        entries=entries,
        by_runs=tied < 0.6 * len(labels),
        labels=labels,
        weights=merged_weights,
        class_count=class_count,
        unit=unit,
        floor=floor,
        features=features,
        crowded=tuple(crowded),
        values=data.inputs.values,
        originals=originals,
        level_counts=columns.level_counts,
    )


def _subsets(trees: Sequence[Tree], features: list[int]) -> list[tuple[int, tuple[int, ...]]]:
    found = (
        (int(tree.feature[node]), tuple(tree.levels_of(node).tolist()))
        for tree in trees
        for node in np.flatnonzero(np.isin(tree.feature, features)).tolist()
    )
    return list(dict.fromkeys(found))


def _merge_rows(
    columns: SortedColumns, labels: Ints, weights: Ints, merges: bool
) -> tuple[Ints, Ints, Ints, int]:
    """Each row's merged row; an original and the weight of each merged row; and the floor."""
    packing, row_count = columns.packing, len(labels)
    rows = np.argsort(labels.astype(np.int16), kind="stable")
    cells, scratch = np.zeros(row_count, np.int32), np.empty((2, row_count), np.int32)
    if not merges or _refine(columns.entries, packing, cells, scratch) == row_count:
        cells[rows] = np.arange(row_count, dtype=np.int32)
        return cells, rows, weights.take(rows), 0
    by_label = labels[rows].astype(np.int64) << packing.rank_shift | rows << packing.row_shift
    merged = cells.copy()
    originals = np.empty(_refine(by_label[None], packing, merged, scratch), np.int64)
    originals[merged] = np.arange(row_count)
    totals, commonest = np.bincount(merged, weights).astype(np.int32), np.zeros_like(cells)
    np.maximum.at(commonest, cells[originals], totals)
    return merged, originals, totals, int(totals.sum() - commonest.sum())


@kernel
def _refine(entries: Ints, packing: Packing, groups: Ints, scratch: Ints) -> int:
    """Part the groups of rows by each column in turn, numbering them in its order."""
    count, row_count = 1, entries.shape[1]
    for column in range(len(entries)):
        for group in range(row_count):
            scratch[0, group] = -1
        count = 0
        for place in range(row_count):
            entry = entries[column, place]
            row, rank = at(row_of(entry, packing)), entry >> packing.rank_shift
            old = at(groups[row])
            is_new = scratch[0, old] != rank
            scratch[0, old] = rank
            groups[row] = scratch[1, old] = count if is_new else scratch[1, old]
            count += is_new
        if count == row_count:
            break
    return count


@kernel
def _spread_ranks(entries: Ints, packing: Packing, merged: Ints, ranks: Ints) -> None:
    """Ranks by merged row, without gaps: missing cells take the one after the last value."""
    for column in range(len(entries)):
        rank, previous = 0, entries[column, 0] >> packing.rank_shift
        for place in range(entries.shape[1]):
            entry = entries[column, place]
            rank += entry >> packing.rank_shift != previous
            previous = entry >> packing.rank_shift
            ranks[column, at(merged[at(row_of(entry, packing))])] = rank


@kernel
def _sort_by_rank(ranks: Ints, labels: Ints, entries: Ints, tied: Ints, places: Ints) -> None:
    """A counting sort. `tied` counts each column's rows that share a value with another label."""
    row_count = len(labels)
    for column in range(len(ranks)):
        own, ordered, top = ranks[column], entries[column], variable(0)
        for row in range(row_count):
            top = max(top, own[row])
        for rank in range(top + 2):
            places[rank] = 0
        for row in range(row_count):
            places[at(own[row] + 1)] += 1
        total = 0
        for rank in range(top + 1):
            places[rank] = total = total + places[rank]
        for row in range(row_count):
            slot = at(own[row])
            place = places[slot]
            ordered[at(place)], places[slot] = labels[row] << LABEL_SHIFT | row, place + 1
        # Without branches, which on a column with some ties would often be guessed wrong.
        start = in_ties = 0
        for rank in range(top + 1):
            stop = places[rank]
            first, last = ordered[at(min(start, row_count - 1))], ordered[at(max(stop - 1, 0))]
            is_tie = (stop > start) & ((first ^ last) >> LABEL_SHIFT != 0)
            in_ties += (stop - start) * is_tie
            places[rank], start = (rank + 1) * is_tie, stop
        tied[column] = in_ties
        for place in range(row_count if in_ties else 0):
            ordered[place] |= places[at(own[at(ordered[place] & MOST_ROWS)])] << TIE_SHIFT
        _end_on_longer_stretch(ordered, own, top)


@inlined
def _end_on_longer_stretch(ordered: Ints, ranks: Ints, top: int) -> None:
    """Passes skip the rows after the last threshold, so turn the column round if that is more."""
    last = len(ordered) - 1
    head_shift = TIE_SHIFT if ordered[0] >> TIE_SHIFT else LABEL_SHIFT
    tail_shift = TIE_SHIFT if ordered[last] >> TIE_SHIFT else LABEL_SHIFT
    for place in range(last):
        if (ordered[place] ^ ordered[0]) >> head_shift:
            return
        if (ordered[last - place] ^ ordered[last]) >> tail_shift:
            break
    for row in range(last + 1):
        ranks[row] = top - ranks[row]
    for place in range((last + 1) // 2):
        ordered[place], ordered[last - place] = ordered[last - place], ordered[place]
