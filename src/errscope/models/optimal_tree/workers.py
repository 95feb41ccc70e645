"""Rounds of tasks on threads, each with its own allowance of work.

A task sees only what earlier rounds found, and outcomes are taken in the order of the tasks. So
nothing depends on the number of threads or on the clock.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from errscope.arrays import Ints
from errscope.execution.threads import check_stopped, map_threads, stop_flag
from errscope.models.optimal_tree.branching import ALL_ROWS, EXACT, MARKED_ROWS, search
from errscope.models.optimal_tree.nodes import Node, joined, leaf, part
from errscope.models.optimal_tree.packing import BEST_RANK, COLUMN, LEAF, UNREACHED
from errscope.models.optimal_tree.stumps import best_stump
from errscope.models.optimal_tree.table import Table
from errscope.models.optimal_tree.workspace import (
    FOUND,
    PROVED,
    Workspace,
    most_nodes,
    new_workspace,
)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Work is counted in rows that pass through the vector lanes. Other steps are priced to match.
WORK_PER_SECOND = 1.3e9  # on one core, roughly
UNLIMITED = 1 << 60
STEP = 25_000  # a few NumPy calls
BRIEF = 12_000_000  # too little to need interrupting
_WORTH_THREADS = 1_000_000


class Worker:
    """What one task at a time works with."""

    def __init__(self, table: Table) -> None:
        self.table, self.work_left, self.stop = table, 0, stop_flag()
        self._space: Workspace | None = None

    @property
    def is_spent(self) -> bool:
        return self.work_left <= 0 or bool(self.stop[0])

    def new_known(self) -> Ints:
        known = np.zeros(len(self.table.entries) + 2, np.int64)
        known[FOUND] = UNREACHED
        return known

    def new_tree(self, depth: int) -> Ints:
        return np.empty(most_nodes(depth, len(self.table.labels)), np.int64)

    def space(self, depth: int) -> Workspace:
        if self._space is None or len(self._space.entries) < depth - 1:
            self._space = new_workspace(self.table, depth)
        return self._space

    def search(
        self, depth: int, cap: int, enough: int, known: Ints, tree: Ints, pause: int
    ) -> None:
        space, entries = self.space(depth), self.table.entries
        space.work_left[0] = self.work_left
        search(space, self.stop, entries, entries.shape[1], depth, cap, enough, known, tree, pause)
        self.work_left = int(space.work_left[0]) - STEP

    def solve(self, rows: Ints, depth: int, rival: Node, known: Ints | None = None) -> Node:
        """The cheapest tree of this depth, if it beats `rival`. `known` gains what was proved."""
        known = self.new_known() if known is None else known
        if depth == 1:
            column, rank = self.stump(rows, self.table.labels)
            codes = [LEAF if column < 0 else column * COLUMN + rank, LEAF, LEAF]
            best = min(rival, self._read(iter(codes), rows), key=lambda node: node.cost)
            known[PROVED] = best.cost
            return best
        tree, known[FOUND] = self.new_tree(depth), rival.cost
        members = self.space(depth).members
        if is_part := len(rows) < len(members):
            members[:] = 0
            members[rows] = 1
        self.search(depth, UNREACHED, EXACT, known, tree, MARKED_ROWS if is_part else ALL_ROWS)
        return self.read(tree, rows) if known[FOUND] < rival.cost else rival

    def read(self, tree: Ints, rows: Ints) -> Node:
        """The tree that a search wrote for these rows."""
        return self._read(map(int, tree), rows)

    def _read(self, codes: Iterator[int], rows: Ints) -> Node:
        self.work_left -= STEP + 10 * len(rows)
        if (code := next(codes)) == LEAF:
            return leaf(self.table, rows)
        column, rank = divmod(code, COLUMN)
        if rank == BEST_RANK:
            rank = self.stump(rows, self.table.labels, slice(column, column + 1))[1]
        sides = part(self.table, rows, column, rank)
        return joined(column, rank, *[self._read(codes, side) for side in sides])

    def stump(self, rows: Ints, labels: Ints, columns: slice = slice(None)) -> tuple[int, int]:
        """The best column and rank by which to predict `labels` on these rows, or −1 for none."""
        table = self.table
        weights, entries = np.zeros_like(table.weights), table.entries[columns]
        weights[rows] = table.weights.take(rows)
        self.work_left -= STEP + 4 * entries.size
        states = np.empty((3, table.class_count), np.int64)
        return best_stump(entries, table.ranks[columns], labels, weights, states)


@dataclass
class Crew:
    """The workers of one table. `tick` is called while they work, and may raise to stop them."""

    table: Table
    work_limit: int = UNLIMITED
    work_done: int = 0
    tick: Callable[[], None] | None = None
    _idle: list[Worker] = field(default_factory=list)

    @property
    def work_left(self) -> int:
        return self.work_limit - self.work_done

    def run(
        self,
        function: Callable[[Worker, Item], Outcome],
        items: Sequence[Item],
        take: Callable[[Outcome], None],
        allowance: int = UNLIMITED,
        expected: int = UNLIMITED,
    ) -> int:
        """Returns the work done. Tasks that are stopped end early, and their outcomes count too."""
        allowance = min(allowance, self.work_left // len(items))
        finished: dict[int, tuple[Outcome, int]] = {}

        def run_one(position: int) -> None:
            try:
                worker = self._idle.pop()
            except IndexError:
                worker = Worker(self.table)
            worker.work_left, worker.stop = allowance, stop_flag()
            outcome = function(worker, items[position])
            finished[position] = outcome, max(allowance - worker.work_left, STEP)
            self._idle.append(worker)

        check_stopped()
        if self.tick is not None:
            self.tick()
        work = 0
        try:
            if (len(items) == 1 and allowance <= BRIEF) or expected < _WORTH_THREADS:
                for position in range(len(items)):
                    run_one(position)
            else:
                map_threads(run_one, range(len(items)), self.tick)
        finally:
            for _, (outcome, done) in sorted(finished.copy().items()):
                take(outcome)
                work += done
        self.work_done += work
        check_stopped()
        return work
