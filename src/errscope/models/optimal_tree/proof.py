"""The root of the search: intervals of thresholds, lowest bound first, shared among threads."""

import heapq
from collections.abc import Callable
from functools import partial
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from errscope.arrays import Ints
from errscope.models.optimal_tree.branching import ANY_LEAVES, EXACT
from errscope.models.optimal_tree.nodes import Node
from errscope.models.optimal_tree.packing import ERROR, UNREACHED
from errscope.models.optimal_tree.table import Table
from errscope.models.optimal_tree.workers import UNLIMITED, Crew, Worker
from errscope.models.optimal_tree.workspace import FOUND, HEAD, PROVED, RUN, TAIL

_ROUND = 32
_SHORT_TASK = 600_000


def rough_work(table: Table, depth: int) -> int:
    """What a whole search might take if few of its bounds were close."""
    column_count, row_count = table.entries.shape
    return int(2 * (row_count + 300) * column_count**2 * (6 * column_count) ** min(depth - 2, 50))


class _Interval(NamedTuple):
    """The cuts strictly between two places in a column."""

    bound: int
    column: int
    places: Ints  # in rows, and in runs
    children: Ints  # what is known of both children at both places


class Proof:
    """Shows that no tree of this depth costs less than the best or a ceiling, or finds one."""

    def __init__(
        self, crew: Crew, depth: int, column_bounds: Ints, ceiling: int, counts_leaves: bool
    ) -> None:
        self._crew, self._depth = crew, depth
        self._ceiling, self._counts_leaves = ceiling, counts_leaves
        self.bound = 0
        self._heap: list[tuple[int, int, _Interval]] = []
        self._serials = count()
        self._task_work, self.work_done = rough_work(crew.table, depth - 1), 0
        column_count, row_count = crew.table.entries.shape
        places = np.array([[0, row_count], [0, row_count]])
        nothing = np.zeros((2, 2, column_count + 2), np.int64)
        for column, bound in enumerate(column_bounds.tolist()):
            self._push(_Interval(bound, column, places, nothing))

    def goal(self, best: int) -> int:
        """The bound at which this proof is complete, given the cost of the best tree."""
        return min(best if self._counts_leaves else best & -ERROR, self._ceiling)

    def advance(self, best: int, offer: Callable[[Node], None], work: int) -> int:
        """One round of about `work` at most. Offers what beats `best`; returns the work done."""
        crew, target = self._crew, self.goal(best)
        size = min(min(work, crew.work_left // 2) // self._task_work + 2, _ROUND)
        batch: list[_Interval] = []
        while self._heap and self._heap[0][0] < target and len(batch) < size:
            batch.append(heapq.heappop(self._heap)[2])
        # Tasks stay short beside the whole, so that a better tree soon helps all of them.
        so_far = self.work_done
        quota = max(so_far // (8 * _ROUND), min(so_far // _ROUND, _SHORT_TASK), 1)
        found: list[tuple[int, Ints]] = []

        def take(outcome: tuple[list[_Interval], int, Ints]) -> None:
            for interval in outcome[0]:
                self._push(interval)
            found.append(outcome[1:])

        done = 0
        try:
            if batch:
                expected = (
                    len(batch) * max(self._task_work, quota) if self._depth == 3 else UNLIMITED
                )
                done = crew.run(partial(self._narrow, best, quota), batch, take, work, expected)
                self._task_work, self.work_done = done // len(batch), so_far + done
        finally:
            cost, tree = min(found, key=itemgetter(0), default=(best, None))
            if tree is not None and cost < best:
                offer(Worker(crew.table).read(tree, crew.table.rows))
        self.bound = min(self.goal(cost), self._heap[0][0] if self._heap else UNREACHED)
        return done

    def _push(self, interval: _Interval) -> None:
        heapq.heappush(self._heap, (interval.bound, next(self._serials), interval))

    def _narrow(
        self, best: int, quota: int, worker: Worker, interval: _Interval
    ) -> tuple[list[_Interval], int, Ints]:
        """What is open of an interval after a quota of work; the best cost; its tree, if new."""
        space, level = worker.space(self._depth), self._depth - 2
        cuts, children, state = space.cuts[level], space.children[level], space.states[level, 0]
        cuts[: RUN + 1, :2], children[:2] = interval.places, interval.children
        known, tree = worker.new_known(), worker.new_tree(self._depth)
        known[:PROVED], known[interval.column], known[FOUND] = UNREACHED, interval.bound, best
        enough = EXACT if self._counts_leaves else ANY_LEAVES
        pause = max(worker.work_left - quota, 1)
        worker.search(self._depth, self._ceiling, enough, known, tree, pause)
        cost = int(known[FOUND])
        if known[PROVED] < self.goal(cost):  # cut short in the middle of a child
            return [interval], cost, tree
        pairs = space.queue[level, state[HEAD] : state[TAIL]]
        ends = children[pairs]
        bounds = np.maximum(1 + ends[:, 0, 0, PROVED] + ends[:, 1, 1, PROVED], interval.bound)
        pieces = zip(bounds.tolist(), cuts[: RUN + 1, pairs].swapaxes(0, 1), ends, strict=True)
        return [_Interval(bound, interval.column, *piece) for bound, *piece in pieces], cost, tree
