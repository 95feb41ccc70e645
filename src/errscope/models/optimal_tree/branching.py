"""Branch and bound over the thresholds of one node, and by recursion over those below it.

More rows never make the best tree cheaper. So for every cut between cuts `a` and `b`, the left
child costs at least what it did at `a`, and the right child what it did at `b`. The same holds for
the trees that begin with any one column, so each child inherits a bound for each column.

What is known about a child is one vector: a bound for each column, then PROVED and FOUND.
"""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Ints
from errscope.execution.jit import inlined, is_raised, kernel, subkernel
from errscope.models.optimal_tree.packing import (
    BEST_RANK,
    COLUMN,
    ERROR,
    LABEL_SHIFT,
    LEAF,
    MOST_CLASSES,
    MOST_ROWS,
    RANK_SHIFT,
    UNREACHED,
    cut_near,
    has_cut,
)
from errscope.models.optimal_tree.stumps import (
    NARROW_WEIGHT,
    Runs,
    assign_lanes,
    find_runs,
    new_lanes,
    new_runs,
    score_column,
)
from errscope.models.optimal_tree.vectors import LANES

PROVED, FOUND = -2, -1  # no tree costs less; the cost of the best one seen
EXACT = -1  # in place of `enough`: settle for nothing but the cheapest tree
WORK_LEFT, LOOSENESS = range(2)

_CUT, _FROM, _TO, _STUMP, _WEIGHT = 0, 1, 2, 3, 5  # the last two are each a left and a right


class Workspace(NamedTuple):
    """One thread's memory. The first axis is depth less two; most of it is never touched."""

    entries: Ints  # columns × the node's rows
    known: Ints  # cuts × 2 children × (columns + 2)
    cuts: Ints  # 7 × cuts: its place, the cuts around it, its children's best stumps and weights
    queue: Ints  # pairs of cuts
    reached: Ints  # by column: the bound that searching it gave
    trees: Ints  # the best of each child of the cut in hand
    members: Ints  # by row: 1 if the node that is about to be searched has it
    weights: Ints
    meter: Ints
    narrow: Array
    wide: Array
    runs: Runs


def new_workspace(entries: Ints, weights: Ints, class_count: int, depth: int) -> Workspace:
    column_count, row_count = entries.shape
    levels, cut_count = depth - 1, min(row_count, int(entries[:, -1].max()) >> RANK_SHIFT) + 2
    return Workspace(
        np.empty((levels, column_count, row_count + 1), np.int64),
        np.empty((levels, cut_count, 2, column_count + 2), np.int64),
        np.empty((levels, 7, cut_count), np.int64),
        np.empty((levels, 2 * cut_count, 2), np.int64),
        np.empty((levels, column_count), np.int64),
        np.empty((levels, 2, most_nodes(depth, row_count)), np.int64),
        np.empty(row_count, np.uint8),
        weights.view(),
        np.zeros(2, np.int64),
        new_lanes(class_count, np.int16),
        new_lanes(class_count, np.int32),
        new_runs(column_count, row_count, class_count),
    )


def most_nodes(depth: int, row_count: int) -> int:
    return min(2 << depth, 2 * row_count + 8)


@kernel
def search(
    space: Workspace,
    stop: Ints,
    parent: Ints,
    parent_size: int,
    depth: int,
    cap: int,
    enough: int,
    known: Ints,
    tree: Ints,
) -> None:
    """Improve `known` and `tree` for the rows of `parent` that `space.members` marks.

    Unless it is stopped or out of work, the search ends when PROVED reaches `_target`. Wherever it
    ends, all that `known` says is true, of these rows and of any more.
    """
    meter, level = space.meter, depth - 2
    looseness = meter[LOOSENESS]
    target = _target(known[FOUND], cap, enough, looseness)
    if known[PROVED] >= target or _must_end(meter, stop):
        return
    entries, reached, queue = space.entries[level], space.reached[level], space.queue[level]
    children, cuts, trees = space.known[level], space.cuts[level], space.trees[level]
    size, weight, leaf = _select(space, parent, parent_size, entries)
    if leaf < known[FOUND]:
        known[FOUND], tree[0] = leaf, LEAF
        target = _target(leaf, cap, enough, looseness)
    for column in range(len(entries)):
        reached[column] = -1 if has_cut(entries[column], 0, size) else UNREACHED
    if depth == 2 and _most_promising(known, reached, target) >= 0:
        find_runs(space.runs, entries, size, space.weights)
        meter[WORK_LEFT] -= 4 * size * len(entries)

    while not _must_end(meter, stop):
        column = _most_promising(known, reached, target)
        if column < 0:
            break
        ordered, inherited, lowest = entries[column], known[column], UNREACHED
        for slot in range(len(known)):
            children[0, 0, slot] = children[0, 1, slot] = 0
            children[1, 0, slot] = children[1, 1, slot] = 0
        cuts[_CUT, 0], cuts[_CUT, 1], queue[0, 0], queue[0, 1] = 0, size, 0, 1
        head, tail, generation_end, cut_count = 0, 1, 1, 2

        while head < tail:
            # Halve the open intervals in turn, and share out any lanes that this leaves idle.
            if head == generation_end:
                generation_end = tail
            ending = _must_end(meter, stop)
            first, free = cut_count, LANES if depth == 2 else 1
            while head < generation_end and free:
                low, high = queue[head, 0], queue[head, 1]
                bound = max(1 + children[low, 0, PROVED] + children[high, 1, PROVED], inherited)
                share = max(free // (generation_end - head), 1)
                head += 1
                if bound >= target or ending:
                    lowest = min(lowest, bound)
                    continue
                start, end = cuts[_CUT, low], cuts[_CUT, high]
                while share and has_cut(ordered, start, end):
                    wanted = start + max((end - start) // (share + 1), 1)
                    start = cut_near(ordered, start, end, wanted)
                    cuts[_CUT, cut_count], cuts[_FROM, cut_count] = start, low
                    cuts[_TO, cut_count] = high
                    for slot in range(len(known)):
                        children[cut_count, 0, slot] = children[low, 0, slot]
                        children[cut_count, 1, slot] = children[high, 1, slot]
                    children[cut_count, 0, FOUND] = children[cut_count, 1, FOUND] = UNREACHED
                    cut_count, share, free = cut_count + 1, share - 1, free - 1

            if depth == 2 and cut_count > first:
                narrow = weight <= NARROW_WEIGHT
                _score_cuts(space, stop, ordered, size, narrow, first, cut_count, target)
            for cut in range(first, cut_count):
                place, attempt = cuts[_CUT, cut], 0
                while True:
                    if (
                        depth > 2
                    ):  # the smaller child first: its cost says how rough the other may be
                        side = (attempt + (2 * place > size)) & 1
                        child_cap, child_enough = child_limits(
                            ordered, cuts, children, cut, side, attempt, target
                        )
                        for at in range(size):
                            row = np.uint64(ordered[at] & MOST_ROWS)
                            space.members[row] = (at >= place) == side
                        search(
                            space,
                            stop,
                            entries,
                            size,
                            depth - 1,
                            child_cap,
                            child_enough,
                            children[cut, side],
                            trees[side],
                        )
                    found = 1 + children[cut, 0, FOUND] + children[cut, 1, FOUND]
                    if found < known[FOUND]:
                        known[FOUND], target = found, _target(found, cap, enough, looseness)
                        tree[0] = column * COLUMN + (ordered[place - 1] >> RANK_SHIFT)
                        _copy_children(tree, trees, children, cuts, cut, depth)
                    bound = max(1 + children[cut, 0, PROVED] + children[cut, 1, PROVED], inherited)
                    if depth == 2 or (attempt and bound >= target) or _must_end(meter, stop):
                        break
                    attempt += 1
                lowest = min(lowest, bound)

            for cut in range(first, cut_count):
                low, high = cuts[_FROM, cut], cuts[_TO, cut]
                is_last = cut + 1 == cut_count or cuts[_FROM, cut + 1] != low
                if cut > first and cuts[_FROM, cut - 1] == low:
                    low = cut - 1
                for piece in range(1 + is_last):
                    before, after = (cut, high) if piece else (low, cut)
                    bound = 1 + children[before, 0, PROVED] + children[after, 1, PROVED]
                    if not has_cut(ordered, cuts[_CUT, before], cuts[_CUT, after]):
                        continue
                    if bound >= target:
                        lowest = min(lowest, max(bound, inherited))
                    else:
                        queue[tail, 0], queue[tail, 1] = before, after
                        tail += 1
        reached[column] = lowest
    _conclude(known, reached)


@inlined
def _must_end(meter: Ints, stop: Ints) -> bool:
    return bool(meter[WORK_LEFT] <= 0 or is_raised(stop))


@inlined
def _target(found: int, cap: int, enough: int, looseness: int) -> int:
    """What has to be proved. The parent has no use for more than `cap`, and needs only `enough`.

    Far above `enough` a rough bound will do, and the last errors are by far the dearest to prove.
    """
    if enough == EXACT:
        return min(found, cap)
    if found > enough:
        rough = found - ((found - enough) >> 8) * looseness
        return min(max(rough & -ERROR, enough), cap)
    # Leaves matter only where errors tie.
    return min(found if found >= enough & -ERROR else found & -ERROR, cap)


@kernel
def child_limits(
    ordered: Ints, cuts: Ints, children: Ints, cut: int, side: int, attempt: int, target: int
) -> tuple[int, int]:
    """`cap` and `enough` for one child of a cut, whose parent must prove `target`."""
    other, low, high = 1 - side, cuts[_FROM, cut], cuts[_TO, cut]
    sibling = children[cut, other, PROVED]
    if attempt == 0:  # a guess: if it is too high, this child is searched again
        sibling = max(sibling, (children[low, other, PROVED] + children[high, other, PROVED]) >> 1)
    enough = max(target - 1 - sibling, 0)
    # A left child also bounds the cuts to its right, and a right child those to its left.
    start, end = cuts[_CUT, low if side else cut], cuts[_CUT, cut if side else high]
    if not has_cut(ordered, start, end):
        return enough, enough
    return target - 1 - children[low if side else high, other, PROVED], enough


@subkernel
def _select(
    space: Workspace, parent: Ints, parent_size: int, entries: Ints
) -> tuple[int, int, int]:
    """Copy the members out of the parent. Returns their number and weight, and a leaf's cost."""
    members, tallies, size = space.members, space.runs.tallies, np.uint64(0)
    for column in range(len(entries)):
        size = np.uint64(0)
        for place in range(parent_size):
            entry = entries[column, size] = parent[column, place]
            size += np.uint64(members[np.uint64(entry & MOST_ROWS)])
    for label in range(len(tallies)):
        tallies[label, 0] = 0
    for place in range(np.int64(size)):
        entry = entries[0, place]
        row = np.uint64(entry & MOST_ROWS)
        tallies[(entry >> LABEL_SHIFT) & MOST_CLASSES, 0] += space.weights[row]
    weight = commonest = 0
    for label in range(len(tallies)):
        weight, commonest = weight + tallies[label, 0], max(commonest, tallies[label, 0])
    space.meter[WORK_LEFT] -= parent_size * (len(entries) + 4) + 500
    return np.int64(size), weight, (weight - commonest) * ERROR  # type: ignore[return-value]


@inlined
def _most_promising(known: Ints, reached: Ints, target: int) -> int:
    """The unsearched column with the lowest bound, or −1 if none is below the target."""
    choice = -1
    for column in range(len(reached)):
        if reached[column] < 0 and known[column] < target:
            choice, target = column, known[column]
    return choice


@subkernel
def _score_cuts(
    space: Workspace,
    stop: Ints,
    ordered: Ints,
    size: int,
    narrow: bool,
    first: int,
    last: int,
    target: int,
) -> None:
    """Find the best stumps under some cuts of a node of depth two."""
    runs, meter, children, cuts = space.runs, space.meter, space.known[0], space.cuts[0]
    totals, correct, column_count = runs.totals, runs.correct, len(runs.counts)
    assign_lanes(runs, ordered, size, cuts[_CUT, first:last], space.weights)
    meter[WORK_LEFT] -= 2 * size + 100 * column_count + 40 * len(totals) + 500
    for cut in range(first, last):
        for side in range(2):
            lane, weight, commonest = side * LANES + cut - first, 0, 0
            for label in range(len(totals)):
                weight += totals[label, lane]
                commonest = max(commonest, totals[label, lane])
            children[cut, side, FOUND] = (weight - commonest) * ERROR
            cuts[_STUMP + side, cut] = LEAF
            cuts[_WEIGHT + side, cut] = weight

    for column in range(column_count):
        is_wanted = False
        for cut in range(first, last):
            left, right = children[cut, 0, column], children[cut, 1, column]
            if 1 + min(left + children[cut, 1, PROVED], right + children[cut, 0, PROVED]) < target:
                is_wanted = True
                break
        if not is_wanted or _must_end(meter, stop):
            continue  # the bounds that it inherited stand
        if narrow:
            meter[WORK_LEFT] -= score_column(runs, column, space.narrow) + 150
        else:
            meter[WORK_LEFT] -= score_column(runs, column, space.wide) * 3 // 2 + 150
        for side in range(2):
            for lane in range(last - first):
                cut = np.uint64(first + lane)
                cost = (cuts[_WEIGHT + side, cut] - correct[side * LANES + lane]) * ERROR + 1
                children[cut, side, column] = cost
                if cost < children[cut, side, FOUND]:
                    children[cut, side, FOUND], cuts[_STUMP + side, cut] = cost, column

    for cut in range(first, last):
        for side in range(2):
            lowest = children[cut, side, FOUND]
            for column in range(column_count):
                lowest = min(lowest, children[cut, side, column])
            children[cut, side, PROVED] = lowest


@subkernel
def _copy_children(
    tree: Ints, trees: Ints, children: Ints, cuts: Ints, cut: int, depth: int
) -> None:
    length = 1
    for side in range(2):
        node_count = 2 * (children[cut, side, FOUND] & (ERROR - 1)) + 1
        for node in range(node_count):
            tree[length + node] = trees[side, node] if depth > 2 else LEAF
        if depth == 2 and node_count > 1:
            tree[length] = cuts[_STUMP + side, cut] * COLUMN + BEST_RANK
        length += node_count


@subkernel
def _conclude(known: Ints, reached: Ints) -> None:
    proved = known[FOUND]
    for column in range(len(reached)):
        proved = min(proved, max(reached[column], known[column]))
    known[PROVED] = proved = max(proved, known[PROVED])
    for column in range(len(reached)):
        # On more rows a column may cut where here it sends all of them one way. Such a tree errs
        # no less than one that cuts these rows, if any does, but it may have fewer splits.
        cutting = reached[column] & -ERROR if reached[column] < UNREACHED else 0
        known[column] = max(known[column], cutting, proved)
