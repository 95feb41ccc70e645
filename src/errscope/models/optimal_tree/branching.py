"""Branch and bound over the thresholds of one node, and by recursion over those below it.

More rows never make the best tree cheaper. So for every cut between cuts `a` and `b`, the left
child costs at least what it did at `a`, and the right child what it did at `b`. The same holds for
the trees that begin with any one column, so each child inherits a bound for each column.
"""

import numpy as np

from errscope.arrays import Ints
from errscope.execution.jit import inlined, is_raised, kernel, subkernel
from errscope.models.optimal_tree.packing import (
    BEST_RANK,
    COLUMN,
    ERROR,
    LEAF,
    MOST_ROWS,
    UNREACHED,
)
from errscope.models.optimal_tree.stumps import (
    MOST_CUTS,
    NARROW_WEIGHT,
    assign_lanes,
    find_runs,
    score_column,
)
from errscope.models.optimal_tree.vectors import LANES
from errscope.models.optimal_tree.workspace import (
    CUT_COUNT,
    FOUND,
    FROM,
    GENERATION,
    HEAD,
    LOWEST,
    MOST_ASIDE,
    OWNER,
    PLACE,
    PROVED,
    ROUND_ROOM,
    RUN,
    STUMP,
    TAIL,
    TO,
    WEIGHT,
    Workspace,
)

# In place of `enough`: the fewest errors and then leaves, or only the fewest errors.
EXACT, ANY_LEAVES = -1, 0
# In place of `pause`: those of the parent's rows that `space.members` marks, or all of them.
MARKED_ROWS, ALL_ROWS = 0, -1

_NEW, _SET_ASIDE = -1, -2  # in place of the bound that a column reached
_SMALL_STEP = 500


@kernel
def search(
    space: Workspace,
    stop: Ints,
    parent: Ints,
    size: int,
    depth: int,
    cap: int,
    enough: int,
    known: Ints,
    tree: Ints,
    pause: int,
) -> None:
    """Improve `known` and `tree` for a node whose rows are among the parent's first `size`.

    The parent has no use for a bound above `cap`, and a bound of `enough` would settle its cut.
    Unless it is stopped or out of work, the search ends when PROVED reaches `_target`. Wherever it
    ends, the bounds in `known` are true, of these rows and of any more.

    With a positive `pause` the node is the parent, and its first two cuts hold the ends of one
    interval. The search leaves the rest of that in the queue once so little work is left.
    """
    work_left, level = space.work_left, depth - 2
    target = _target(known[FOUND], cap, enough)
    if known[PROVED] >= target or _must_end(work_left, stop):
        return
    entries, reached, states = space.entries[level], space.reached[level], space.states[level]
    children, cuts, trees = space.children[level], space.cuts[level], space.trees[level]
    queue, ends, run_counts = space.queue[level], space.ends[level], space.run_counts[level]
    totals = space.lanes.totals
    zero = level * 0  # numba would compile each callee again for a literal
    if pause != MARKED_ROWS:
        entries = parent
    else:
        work_left[0] -= size * (len(entries) + 2) + _SMALL_STEP
        size = _select(space.members, parent, size, entries)
    if pause <= 0:
        assign_lanes(space.lanes, entries[0], size, cuts[PLACE], zero)
        _, leaf = _weigh(totals, zero)
        if leaf < known[FOUND]:
            known[FOUND], tree[0], target = leaf, LEAF, _target(leaf, cap, enough)
        cuts[PLACE, 0], cuts[PLACE, 1], cuts[RUN, 0], cuts[RUN, 1] = 0, size, 0, size
        for slot in range(len(known)):
            children[0, 0, slot] = children[0, 1, slot] = 0
            children[1, 0, slot] = children[1, 1, slot] = 0
    for column in range(len(entries)):
        ordered = entries[column]
        reached[column] = _NEW if _has_cut(ordered, space.ranks[column], zero, size) else UNREACHED
        if known[PROVED] < target and (depth == 2 or known[column] < target):
            run_counts[column] = find_runs(ordered, size, len(totals), ends[column])
            work_left[0] -= size

    # With no bounds to go by, each column gets one round and is set aside. The best tree of all
    # those rounds then spares most of them the rest.
    most_aside, aside = MOST_ASIDE if depth == 2 and known[PROVED] == 0 else 0, 0
    while known[PROVED] < target and not _must_end(work_left, stop):
        column, rounds = _most_promising(known, reached, target), UNREACHED
        if aside and (column < 0 or aside == most_aside):
            aside -= 1
            column = states[aside, OWNER]
        elif column < 0:
            break
        else:
            _begin_column(states[aside], queue, column, aside * ROUND_ROOM)
            rounds = 1 if most_aside else rounds
        ordered, ranks, inherited = entries[column], space.ranks[column], known[column]
        run_ends = ends[column, : run_counts[column] if space.by_runs[column] else 0]
        state = states[aside]
        while state[HEAD] < state[TAIL] and rounds:
            first, lanes = state[CUT_COUNT], MOST_CUTS if depth == 2 else 1
            goal = -1 if inherited >= target or _must_end(work_left, stop) else target
            _place_cuts(ordered, ranks, run_ends, children, cuts, queue, state, lanes, goal)
            last = state[CUT_COUNT]
            if depth == 2 and last > first:
                _score_cuts(space, stop, entries, ordered, size, first, last, target)
            for cut in range(first, last):
                place, turn = cuts[PLACE, cut], 0
                while True:
                    if depth > 2:
                        side = (turn + (2 * place > size)) & 1  # the smaller child first
                        limits = _child_limits(ordered, ranks, cuts, children, cut, side, target)
                        _mark_side(space.members, ordered, size, place, side)
                        (most, need), child, below = limits, children[cut, side], trees[side]
                        search(
                            space, stop, entries, size, depth - 1, most, need, child, below, zero
                        )
                    found = 1 + children[cut, 0, FOUND] + children[cut, 1, FOUND]
                    if found < known[FOUND]:
                        known[FOUND], target = found, _target(found, cap, enough)
                        tree[0] = column * COLUMN + ranks[ordered[place - 1] & MOST_ROWS]
                        _copy_children(tree, trees, children, cuts, cut, depth)
                    bound = max(_bound(children, cut, cut), inherited)
                    if depth == 2 or (turn and bound >= target) or _must_end(work_left, stop):
                        break
                    turn += 1
                state[LOWEST] = min(state[LOWEST], bound)
            _queue_pieces(ordered, ranks, children, cuts, queue, state, first, target)
            rounds = 0 if pause > 0 and work_left[0] <= pause else rounds - 1
        if most_aside and state[HEAD] < state[TAIL]:
            reached[column], aside = _SET_ASIDE, aside + 1
        else:
            reached[column] = state[LOWEST]
    _conclude(known, reached)


@inlined
def _must_end(work_left: Ints, stop: Ints) -> bool:
    return bool(work_left[0] <= 0 or is_raised(stop))


@inlined
def _target(found: int, cap: int, enough: int) -> int:
    """What has to be proved: the fewest errors, and leaves only where the parent has a tie."""
    errors = found & -ERROR
    if enough == EXACT:
        return min(found, cap)
    return min(found, max(errors, enough if enough - errors < ERROR else 0), cap)


@inlined
def _bound(children: Ints, low: int, high: int) -> int:
    return 1 + children[low, 0, PROVED] + children[high, 1, PROVED]  # type: ignore[no-any-return]


@inlined
def _most_promising(known: Ints, reached: Ints, target: int) -> int:
    """The unsearched column with the lowest bound, or −1 if none is below the target."""
    choice = -1
    for column in range(len(reached)):
        if reached[column] == _NEW and known[column] < target:
            choice, target = column, known[column]
    return choice


@inlined
def _begin_column(state: Ints, queue: Ints, column: int, room: int) -> None:
    """Queue the interval between the first two cuts, beyond the room that others are using."""
    queue[room, 0], queue[room, 1] = 0, 1
    state[HEAD], state[TAIL], state[GENERATION] = room, room + 1, room + 1
    state[CUT_COUNT], state[LOWEST], state[OWNER] = room + 2, UNREACHED, column


@inlined
def _mark_side(members: Ints, ordered: Ints, size: int, place: int, side: int) -> None:
    for at in range(size):
        members[np.uint64(ordered[at] & MOST_ROWS)] = (at >= place) == side


@subkernel
def _select(members: Ints, parent: Ints, length: int, entries: Ints) -> int:
    """Copy the members out of each column of the parent, and count them."""
    size = np.uint64(0)
    for column in range(len(entries)):
        size = np.uint64(0)
        for place in range(length):
            entry = entries[column, size] = parent[column, place]
            size += np.uint64(members[np.uint64(entry & MOST_ROWS)])
    return np.int64(size)  # type: ignore[return-value]


@inlined
def _weigh(totals: Ints, lane: int) -> tuple[int, int]:
    """The weight in one lane, and its cost as a leaf."""
    weight = commonest = 0
    for label in range(len(totals)):
        weight, commonest = weight + totals[label, lane], max(commonest, totals[label, lane])
    return weight, (weight - commonest) * ERROR


@inlined
def _rank(ordered: Ints, ranks: Ints, place: int) -> int:
    return ranks[np.uint64(ordered[np.uint64(place)] & MOST_ROWS)]  # type: ignore[no-any-return]


@inlined
def _has_cut(ordered: Ints, ranks: Ints, start: int, end: int) -> bool:
    return _rank(ordered, ranks, start) != _rank(ordered, ranks, end - 1)


@subkernel
def _cut_near(ordered: Ints, ranks: Ints, start: int, end: int, wanted: int) -> int:
    """The boundary between ranks nearest to `wanted`, strictly inside a stretch that has one."""
    rank = _rank(ordered, ranks, wanted)
    if _rank(ordered, ranks, wanted - 1) != rank:
        return wanted
    below = above = wanted
    step = 1
    while 2 * step < end - start:
        step *= 2
    while step:
        if below - step >= start and _rank(ordered, ranks, below - step) == rank:
            below -= step
        if above + step < end and _rank(ordered, ranks, above + step) == rank:
            above += step
        step >>= 1
    above += 1
    return above if below == start or (above < end and above - wanted < wanted - below) else below


@subkernel
def _place_cuts(
    ordered: Ints,
    ranks: Ints,
    ends: Ints,
    children: Ints,
    cuts: Ints,
    queue: Ints,
    state: Ints,
    free: int,
    target: int,
) -> None:
    """Halve the oldest open intervals, and share out any lanes that this would leave idle."""
    head, count = state[HEAD], state[CUT_COUNT]
    if head == state[GENERATION]:
        state[GENERATION] = state[TAIL]
    while head < state[GENERATION] and free:
        low, high = queue[head, 0], queue[head, 1]
        share = max(free // (state[GENERATION] - head), 1)
        head += 1
        if _bound(children, low, high) >= target:
            state[LOWEST] = min(state[LOWEST], _bound(children, low, high))
            continue
        start, end = cuts[PLACE, low], cuts[PLACE, high]
        run, last_run = cuts[RUN, low], min(cuts[RUN, high], len(ends))
        by_runs = last_run - run > 2 * share
        while share and _has_cut(ordered, ranks, start, end):
            if by_runs:
                run += int((last_run - run) / (share + 1))  # far quicker than dividing integers
                wanted = ends[np.uint64(run)] + 1
            else:
                wanted = start + int((end - start) / (share + 1))
            start = _cut_near(ordered, ranks, start, end, min(max(wanted, start + 1), end - 1))
            cuts[PLACE, count], cuts[RUN, count] = start, run
            cuts[FROM, count], cuts[TO, count] = low, high
            for slot in range(children.shape[2]):
                children[count, 0, slot] = children[low, 0, slot]
                children[count, 1, slot] = children[high, 1, slot]
            children[count, 0, FOUND] = children[count, 1, FOUND] = UNREACHED
            count, share, free = count + 1, share - 1, free - 1
    state[HEAD], state[CUT_COUNT] = head, count


@subkernel
def _queue_pieces(
    ordered: Ints,
    ranks: Ints,
    children: Ints,
    cuts: Ints,
    queue: Ints,
    state: Ints,
    first: int,
    target: int,
) -> None:
    """Queue or close the intervals on either side of the cuts from `first` on."""
    last = state[CUT_COUNT]
    for cut in range(first, last):
        origin = cuts[FROM, cut]
        before = cut - 1 if cut > first and cuts[FROM, cut - 1] == origin else origin
        ends_interval = cut + 1 == last or cuts[FROM, cut + 1] != origin
        for piece in range(1 + ends_interval):
            low, high = (cut, cuts[TO, cut]) if piece else (before, cut)
            if not _has_cut(ordered, ranks, cuts[PLACE, low], cuts[PLACE, high]):
                continue
            if _bound(children, low, high) >= target:
                state[LOWEST] = min(state[LOWEST], _bound(children, low, high))
            else:
                queue[state[TAIL], 0], queue[state[TAIL], 1] = low, high
                state[TAIL] += 1


@subkernel
def _child_limits(
    ordered: Ints, ranks: Ints, cuts: Ints, children: Ints, cut: int, side: int, target: int
) -> tuple[int, int]:
    """`cap` and `enough` for one child of a cut, whose parent must prove `target`."""
    other, low, high = 1 - side, cuts[FROM, cut], cuts[TO, cut]
    enough = max(target - 1 - children[cut, other, PROVED], 0)
    # A left child also bounds the cuts to its right, and a right child those to its left.
    start, end = cuts[PLACE, low if side else cut], cuts[PLACE, cut if side else high]
    if not _has_cut(ordered, ranks, start, end):
        return enough, enough
    return target - 1 - children[low if side else high, other, PROVED], enough


@subkernel
def _score_cuts(
    space: Workspace,
    stop: Ints,
    entries: Ints,
    ordered: Ints,
    size: int,
    first: int,
    last: int,
    target: int,
) -> None:
    """Find the best stumps under some cuts of a node of depth two."""
    lanes, work_left, children, cuts = (
        space.lanes,
        space.work_left,
        space.children[0],
        space.cuts[0],
    )
    narrow, wide, _, _, offsets, _, totals, correct = lanes
    ends, run_counts = space.ends[0], space.run_counts[0]
    column_count = len(entries)
    assign_lanes(lanes, ordered, size, cuts[PLACE, first:], last - first)
    work_left[0] -= 3 * size // 2 + 60 * column_count + 40 * len(totals) + _SMALL_STEP
    for cut in range(first, last):
        for side in range(2):
            lane = side * LANES + cut - first
            cuts[WEIGHT + side, cut], children[cut, side, FOUND] = _weigh(totals, lane)

    for column in range(column_count):
        is_wanted = False
        for cut in range(first, last):
            for side in range(2):
                useful = min(
                    children[cut, side, FOUND], target - 1 - children[cut, 1 - side, PROVED]
                )
                is_wanted |= children[cut, side, column] < useful
            if is_wanted:
                break
        if not is_wanted or _must_end(work_left, stop):
            continue  # the bounds that it inherited stand
        run_count = run_counts[column]
        length = ends[column, run_count - 1] + 1 if run_count else 0
        work = length + run_count * (1 if len(totals) == 2 else 5)
        if cuts[WEIGHT, first] + cuts[WEIGHT + 1, first] <= NARROW_WEIGHT:
            score_column(narrow, offsets, totals, entries[column], ends[column], length, correct)
        else:
            score_column(wide, offsets, totals, entries[column], ends[column], length, correct)
            work += work // 2
        work_left[0] -= work + 200
        for side in range(2):
            for lane in range(last - first):
                at = np.uint64(first + lane)
                cost = (cuts[WEIGHT + side, at] - correct[side * LANES + lane]) * ERROR + 1
                children[at, side, column] = cost
                if cost < children[at, side, FOUND]:
                    children[at, side, FOUND], cuts[STUMP + side, at] = cost, column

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
            tree[length] = cuts[STUMP + side, cut] * COLUMN + BEST_RANK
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
