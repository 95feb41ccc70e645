"""Exact leave-one-out at every depth, without a refit for each row.

A row's prediction needs only its own path through the tree fitted without it. Rows travel down
together for as long as their paths hold the same training rows, which most of them do.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Floats, Ints
from errscope.errors import InputError
from errscope.execution.jit import inlined, is_raised, kernel, read_only
from errscope.execution.threads import check_stopped, map_threads, stop_flag, thread_count
from errscope.models.family import Problem
from errscope.models.tree.categories import tabulate
from errscope.models.tree.columns import row_of, sorted_columns
from errscope.models.tree.gini import list_present
from errscope.models.tree.model import TreeModel, cheapest_class
from errscope.models.tree.rows import (
    Rows,
    add_rows,
    copy_marked,
    count_side,
    first_missing,
    flip_rows,
    flip_side,
    is_constant,
    lay_out_cut,
    left_size,
    rows_of,
)
from errscope.models.tree.search import Scratch, new_scratch
from errscope.models.tree.structure import Cells, find_leaves, lineage
from errscope.models.tree.without_row import Choices, choose_splits, levels_without, split_parts

_ROWS_PER_BATCH = 4_000

# A group of held-out rows, `first` to `last`, that goes from the node in `start` to `stop` into one
# child, whose entries will be written at `target`.
_GROUP = np.dtype([(name, "i8") for name in ("first", "last", "start", "stop", "target", "depth")])


class _Deciding(NamedTuple):
    costs: Floats
    counts: Floats
    expected: Floats
    predictions: Ints  # depths × rows; −1 below the end of a row's path


def leave_one_out(problem: Problem, whole: TreeModel, max_depth: int) -> Ints:
    """Depths 0 to `max_depth` × rows: each row's class by the tree fitted on all the others.

    `whole` is the tree of all rows. It only says which rows are likely to travel together.
    """
    data, columns = problem.data, problem.derived(sorted_columns)
    row_count, class_count = len(data), len(data.classes)
    if row_count < 2:
        raise InputError("Leave-one-out needs at least 2 rows, and there is 1 sample; add rows.")
    labels, costs = read_only(data.labels, np.int32), read_only(problem.loss.costs, np.float64)
    predictions = np.full((max_depth + 1, row_count), -1, np.int32)

    def follow(batch: Ints) -> None:
        held = batch[np.argsort(labels[batch], kind="stable")]
        # A child is written after its parent, but the largest group's goes last and over it. So
        # each span in use serves at most half as many held-out rows as the one before.
        spans = min(len(held).bit_length(), max_depth + 1)
        entries = np.empty((len(columns.entries), row_count * spans), np.int64)
        entries[:, :row_count] = columns.entries
        rows = rows_of(columns, entries, problem.loss)
        splits, children = np.ones((2, row_count), np.int64)  # feature 0, left: for the root
        twins, level_children = np.empty((2, class_count), np.int64)
        counts, expected, level_scores = np.empty((3, class_count))
        scores = np.empty(row_count)
        choices = Choices(labels, scores, splits, children, twins, level_scores, level_children)
        groups = np.empty(len(held), _GROUP)
        groups[0] = (0, len(held), 0, row_count, 0, 0)
        deciding = _Deciding(costs, counts, expected, predictions)
        scratch = new_scratch(rows, row_count)
        _follow(rows, columns.cells, scratch, choices, deciding, held, groups, stop_flag())
        check_stopped()

    threads = min(thread_count(), row_count)
    batch_count = threads * (1 if threads == 1 else min(1 + row_count // _ROWS_PER_BATCH, 4))
    map_threads(follow, np.array_split(_from_left_to_right(whole, data.inputs.values), batch_count))
    for above, below in pairwise(predictions):
        np.copyto(below, above, where=below < 0)
    return predictions


def _from_left_to_right(whole: TreeModel, values: Floats) -> Ints:
    parents, depths = lineage(whole.tree)
    positions = np.zeros(len(parents))
    for depth in range(1, min(depths.max(), 40) + 1):
        nodes = np.flatnonzero(depths == depth)
        is_right = whole.tree.children[parents[nodes], 1] == nodes
        positions[nodes] = positions[parents[nodes]] + is_right * 0.5**depth
    return np.argsort(positions[find_leaves(whole.tree, values)])


@kernel
def _follow(
    rows: Rows,
    cells: Cells,
    scratch: Scratch,
    choices: Choices,
    deciding: _Deciding,
    held: Ints,
    groups: Array,
    stop_flag: Ints,
) -> None:
    runs, totals = scratch.levels.runs, scratch.tally.totals
    waiting = 1
    while waiting and not is_raised(stop_flag):
        waiting -= 1
        group = groups[waiting]
        first, depth, target = group["first"], group["depth"], group["target"]
        parent, guide = (group["start"], group["stop"]), held[first]
        feature, is_left = choices.splits[guide] >> 33, choices.children[guide] & 1 == 1
        if depth == 0:  # all the rows, as the left side of a cut past the last
            run_count = lay_out_cut(runs, parent[0], parent[1], parent[1], parent[1], is_left)
        else:
            run_count = _lay_out(rows, parent, scratch, choices, guide)
        count_side(rows, feature, runs, run_count, is_left, totals)
        last = first + _predict(held[first : group["last"]], scratch, choices, deciding, depth)
        if first == last or depth + 1 == len(deciding.predictions):
            continue
        on_left = left_size(runs, run_count)
        span = (target, target + (on_left if is_left else parent[1] - parent[0] - on_left))
        if depth:
            flip_side(rows, feature, runs, run_count, is_left, scratch.marks)
            _copy_child(rows, parent, span, scratch)
            flip_rows(rows, feature, span[0], span[1], scratch.marks)
        choose_splits(rows, cells, span, held[first:last], scratch, choices, stop_flag)
        if is_raised(stop_flag):
            return

        bottom = waiting
        while first < last:
            size = _gather(held[first:last], choices, scratch.found.places)
            if choices.scores[held[first]] > -math.inf:
                slot = waiting
                if waiting > bottom and size > groups[bottom]["last"] - groups[bottom]["first"]:
                    groups[waiting], slot = groups[bottom], bottom
                    groups[waiting]["target"] = span[1]
                group = groups[slot]
                group["first"], group["last"], group["depth"] = first, first + size, depth + 1
                group["start"], group["stop"] = span
                group["target"] = span[0] if slot == bottom else span[1]
                waiting += 1
            first += size


@inlined
def _lay_out(
    rows: Rows, span: tuple[int, int], scratch: Scratch, choices: Choices, row: int
) -> int:
    """Describe as runs the split that the node takes without this row."""
    start, stop = span
    levels, totals = scratch.levels, scratch.tally.totals
    feature, missing_left, place = split_parts(choices.splits[row])
    if not rows.level_counts[feature]:
        missing_from = first_missing(rows, feature, start, stop)
        return lay_out_cut(levels.runs, start, place, missing_from, stop, missing_left)
    lines, line = tabulate(rows, feature, start, stop, levels), 0
    for label in range(len(totals)):
        totals[label] = 0
    add_rows(rows, feature, start, stop, totals)
    while row_of(rows.entries[feature, start], rows.packing) != row:
        start += 1
        line += start == levels.runs.starts[line + 1]
    levels_without(rows, feature, scratch, lines, line, choices.labels[row], row)
    return lines


@inlined
def _predict(
    held: Ints, scratch: Scratch, choices: Choices, deciding: _Deciding, depth: int
) -> int:
    """Predict at this node. Moves first, and counts, the rows whose node is impure without them."""
    totals, class_count = scratch.tally.totals, list_present(scratch.tally)
    decided, decision, kept = -1, 0, 0
    for row in held:
        label = choices.labels[row]
        if label != decided:
            for other in range(len(totals)):
                deciding.counts[other] = totals[other] - (other == label)
            decision = cheapest_class(deciding.counts, deciding.costs, deciding.expected)
            decided = label
        deciding.predictions[depth, row] = decision
        held[kept] = row
        kept += class_count - (totals[label] == 1) > 1
    return kept


@inlined
def _copy_child(
    rows: Rows, parent: tuple[int, int], child: tuple[int, int], scratch: Scratch
) -> None:
    for feature in range(len(rows.entries)):
        source = rows.entries[feature, parent[0] : parent[1]]
        target = rows.entries[feature, child[0] : child[1]]
        if is_constant(rows, feature, parent[0], parent[1]):
            target[0] = target[len(target) - 1] = source[0]  # nothing reads more than its ends
        else:
            copy_marked(source, target, scratch.marks, rows.packing)


@inlined
def _gather(held: Ints, choices: Choices, spare: Ints) -> int:
    """Move first, and count, the rows that share the first one's child. Order is otherwise kept."""
    guide, together, others = held[0], 0, 0
    has_split = choices.scores[guide] > -math.inf
    for row in held:
        if (choices.scores[row] > -math.inf) == has_split and (
            not has_split or choices.children[row] == choices.children[guide]
        ):
            held[together] = row
            together += 1
        else:
            spare[others] = row
            others += 1
    for place in range(others):
        held[together + place] = spare[place]
    return together
