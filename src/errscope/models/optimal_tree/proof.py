"""The root of the search: intervals of thresholds, lowest bound first, shared among threads."""

import heapq
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from errscope.arrays import Ints
from errscope.models.optimal_tree.branching import FOUND, PROVED, child_limits
from errscope.models.optimal_tree.nodes import Node, joined, part
from errscope.models.optimal_tree.packing import RANK_SHIFT, UNREACHED, cut_near
from errscope.models.optimal_tree.table import Table
from errscope.models.optimal_tree.workers import Crew, Worker

_ROUND = 32


def rough_work(table: Table, depth: int) -> int:
    """What a whole search might take if few of its bounds were close."""
    column_count, row_count = table.entries.shape
    return int(2 * (row_count + 300) * column_count**2 * (6 * column_count) ** (depth - 2))


class _Interval(NamedTuple):
    """The cuts strictly between two places in a column, with what is known of their children."""

    bound: int
    column: int
    start: int
    end: int
    at_start: Ints
    at_end: Ints
    at_middle: Ints | None = None  # from an attempt that ran out of work


class Proof:
    """Shows that no tree of this depth costs less than a target, or finds the ones that do."""

    def __init__(
        self, crew: Crew, depth: int, column_bounds: Ints, offer: Callable[[Node], None]
    ) -> None:
        self._crew, self._depth, self._offer = crew, depth, offer
        self._heap: list[tuple[int, int, _Interval]] = []
        self._serials = count()
        self._task_work = rough_work(crew.table, depth - 1)
        column_count, row_count = crew.table.entries.shape
        nothing = np.zeros((2, column_count + 2), np.int64)
        for column, bound in enumerate(column_bounds.tolist()):
            self._push(_Interval(bound, column, 0, row_count, nothing, nothing))

    def advance(self, target: int, best: int, work: int) -> tuple[int, int]:
        """One round of about `work` at most. Returns a bound for all trees, and the work done.

        The target must never rise. Trees that cost less than `best` are offered.
        """
        affordable = min(work, self._crew.work_left // 2) // self._task_work
        batch: list[_Interval] = []
        while self._heap and self._heap[0][0] < target and len(batch) < min(affordable + 2, _ROUND):
            batch.append(heapq.heappop(self._heap)[2])
        found = [target]

        def take(outcome: tuple[list[_Interval], Node | None]) -> None:
            for interval in outcome[0]:
                self._push(interval)
            if outcome[1] is not None:
                self._offer(outcome[1])
                found.append(outcome[1].cost)

        done = 0
        if batch:
            done = self._crew.run(
                lambda worker, interval: self._halve(worker, interval, target, best),
                batch,
                take,
                work,
            )
            self._task_work = done // len(batch)
        return min(*found, self._heap[0][0] if self._heap else target), done

    def _push(self, interval: _Interval) -> None:
        heapq.heappush(self._heap, (interval.bound, next(self._serials), interval))

    def _halve(
        self, worker: Worker, interval: _Interval, target: int, best: int
    ) -> tuple[list[_Interval], Node | None]:
        """Search both children of the middle cut in turns, as `branching.search` does below."""
        table, (_, column, start, end, at_start, at_end, at_middle) = worker.table, interval
        ordered = table.entries[column]
        place = cut_near(ordered, start, end, (start + end) // 2)
        rank = int(ordered[place - 1]) >> RANK_SHIFT
        sides, trees = (
            part(table, table.rows, column, rank),
            [worker.new_tree(self._depth) for _ in "lr"],
        )
        cuts = np.array([[start, end, place], [0, 0, 0], [1, 1, 1]])
        inherited = (at_start[0], at_end[1]) if at_middle is None else at_middle
        children = np.array([at_start, at_end, inherited])
        middle = children[2]
        middle[:, FOUND] = UNREACHED

        for attempt in count():
            side = (attempt + (2 * place > len(ordered))) & 1
            limits = child_limits(ordered, cuts, children, 2, side, attempt, target)
            worker.search(sides[side], self._depth - 1, *limits, middle[side], trees[side])
            cost = 1 + int(middle[0, FOUND] + middle[1, FOUND])
            target, bound = min(target, cost), _bound(middle, middle)
            if (attempt and bound >= target) or worker.is_spent:
                break
        better = None
        if cost < best:
            better = joined(column, rank, *map(worker.read, trees, sides))
        if bound < target:
            return [interval._replace(at_middle=middle)], better
        halves = ((start, place, at_start, middle), (place, end, middle, at_end))
        return [
            _Interval(max(_bound(*half[2:]), interval.bound), column, *half)
            for half in halves
            if (ordered[half[0]] ^ ordered[half[1] - 1]) >> RANK_SHIFT
        ], better


def _bound(at_start: Ints, at_end: Ints) -> int:
    return 1 + int(at_start[0, PROVED] + at_end[1, PROVED])
