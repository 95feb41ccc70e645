"""Good trees without proof: solve small subtrees exactly, refit the splits above, and shake.

The pool keeps the best tree for each root column, so that a new root can catch up before it has
to beat the leader.
"""

from collections import ChainMap
from collections.abc import Callable, MutableMapping
from functools import partial
from random import Random
from typing import TypeAlias

import numpy as np

from errscope.arrays import Ints
from errscope.models.optimal_tree.nodes import (
    Node,
    joined,
    leaf,
    mark_correct,
    part,
    split_over,
)
from errscope.models.optimal_tree.packing import UNREACHED
from errscope.models.optimal_tree.workers import STEP, Crew, Item, Worker
from errscope.models.optimal_tree.workspace import PROVED

# The best tree that is known of some depth for some rows, which are given by their hash.
Solved: TypeAlias = MutableMapping[tuple[int, int], Node]

_ROUND = 12
_MOST_SOLVED = 50_000


class _Editor:
    """The moves of one task. Subtrees of depth `reach` are solved exactly."""

    def __init__(self, worker: Worker, solved: Solved, reach: int) -> None:
        self.worker, self.table, self.reach = worker, worker.table, reach
        self.newly_solved: Solved = {}
        self._solved = ChainMap(self.newly_solved, solved)

    def polish(self, node: Node, rows: Ints, depth: int) -> Node:
        """Improve the children and the split between them by turns, until neither gains."""
        if self.worker.is_spent or not node.cost:
            return node
        if depth <= self.reach or node.height < 2:
            node = self._solve(node, rows, min(depth, self.reach))
        while depth > self.reach and node.children:
            sides = part(self.table, rows, node.column, node.rank)
            pairs = zip(node.children, sides, strict=True)
            node = joined(
                node.column, node.rank, *[self.polish(*pair, depth - 1) for pair in pairs]
            )
            if (moved := self._resplit(node, rows, depth)).cost >= node.cost:
                break
            node = moved
        return node

    def shake(self, node: Node, rows: Ints, depth: int, random: Random) -> Node:
        """Change one split above the exact subtrees, for better or worse, and polish the result."""
        if not node.children:
            return node
        if depth > self.reach + 1 and random.random() > 1 / (depth - self.reach):
            sides, children = part(self.table, rows, node.column, node.rank), list(node.children)
            side = random.random() * (children[0].cost + children[1].cost) >= children[0].cost
            children[side] = self.shake(children[side], sides[side], depth - 1, random)
            shaken = joined(node.column, node.rank, *children)
            if (moved := self._resplit(shaken, rows, depth)).cost < shaken.cost:
                return self.polish(moved, rows, depth)
            return shaken
        column, rank = self._propose(node, rows, random)
        self._charge(node, rows)
        sides = part(self.table, rows, column, rank)
        if random.random() < 0.5 and all(map(len, sides)):  # grow its children afresh
            below = [self.polish(leaf(self.table, side), side, depth - 1) for side in sides]
            fresh = joined(column, rank, *below)
        else:
            fresh = split_over(self.table, rows, depth, column, rank, (node, node))
        return self.polish(fresh, rows, depth)

    def _propose(self, node: Node, rows: Ints, random: Random) -> tuple[int, int]:
        """A split from further down, the best of a column for depth two, or one at random."""
        kind = random.random()
        if kind < 0.3 and node.height > 1:
            while (below := [child for child in node.children if child.children]) and kind < 0.5:
                node, kind = random.choice(below), random.random()
            return node.column, node.rank
        column = node.column if kind > 0.9 else random.randrange(len(self.table.ranks))
        if kind < 0.5:
            known = self.worker.new_known()
            known[:PROVED], known[column] = UNREACHED, 0
            if (best := self.worker.solve(rows, 2, leaf(self.table, rows), known)).children:
                return best.column, best.rank
        correct = np.ones(len(self.table.labels), np.bool_)
        mark_correct(self.table, node, rows, correct)
        candidates = rows if correct.all() or kind < 0.6 else np.flatnonzero(~correct)
        return column, int(self.table.ranks[column, candidates[random.randrange(len(candidates))]])

    def _solve(self, node: Node, rows: Ints, depth: int) -> Node:
        key = hash(rows.tobytes()), depth
        self.worker.work_left -= STEP
        if key not in self._solved:
            node = self.worker.solve(rows, depth, node)
            if not self.worker.is_spent:
                self._solved[key] = node
        return min(node, self._solved.get(key, node), key=lambda tree: tree.cost)

    def _resplit(self, node: Node, rows: Ints, depth: int) -> Node:
        """The best split above the subtrees as they are: a stump on the rows they dispute."""
        if not node.children or not node.errors or self.worker.is_spent:
            return node
        correct = np.zeros((2, len(self.table.labels)), np.bool_)
        for child, marks in zip(node.children, correct, strict=True):
            mark_correct(self.table, child, rows, marks)
        self._charge(node, rows)
        disputed = np.flatnonzero(correct[0] != correct[1])
        column, rank = self.worker.stump(disputed, correct[1].astype(np.int64))
        if column < 0:
            return node
        weights = self.table.weights[disputed]
        goes_right = self.table.ranks[column, disputed] > rank
        lost = int(weights[goes_right != correct[1, disputed]].sum())
        swapped = int(weights.sum()) - lost
        hopeless = int(self.table.weights[rows][~correct[:, rows].any(axis=0)].sum())
        if hopeless + min(lost, swapped) >= node.errors:
            return node
        self._charge(node, rows)
        shapes = node.children[:: 1 if lost <= swapped else -1]
        return split_over(self.table, rows, depth, column, rank, shapes)

    def _charge(self, node: Node, rows: Ints) -> None:
        self.worker.work_left -= (2 * node.splits + 2) * STEP + 15 * len(rows) * node.height


class LocalSearch:
    """Keeps the best tree, whoever found it."""

    def __init__(self, crew: Crew, depth: int, best: Node) -> None:
        self._crew, self._depth, self.best = crew, depth, best
        self._pool = {best.column: best}
        self._solved: Solved = {}
        self._seed = 0
        self._deepened: set[Node] = set()
        self._shaking_work = self._deepening_work = 0

    def offer(self, node: Node) -> None:
        if node.cost < self.best.cost:
            self.best = node
        if node.column not in self._pool or node.cost <= self._pool[node.column].cost:
            self._pool[node.column] = node

    def polish(self, trees: list[Node], reach: int, work: int) -> int:
        """Solve their subtrees of depth `reach` exactly, and refit the splits above."""
        return self._run(partial(self._polish, reach), trees, work)

    def advance(self, work: int) -> int:
        """One round. Depth three is a hundred times dearer to solve, so only leaders get it."""
        if len(self._solved) > _MOST_SOLVED:
            self._solved.clear()
        ranked = sorted(self._pool.values(), key=lambda node: node.cost)
        leaders = [node for node in ranked[:6] if node not in self._deepened][:2]
        if self._depth > 3 and leaders and self._deepening_work < self._shaking_work:
            self._deepened.update(leaders)
            done = self.polish(leaders, 3, work)
            self._deepening_work += done
            return done
        self._seed += _ROUND
        randoms = [Random(self._seed + task) for task in range(_ROUND)]
        picks = [(ranked[int(random.random() ** 3 * len(ranked))], random) for random in randoms]
        done = self._run(self._shake, picks, work)
        self._shaking_work += done
        return done

    def _polish(self, reach: int, worker: Worker, node: Node) -> tuple[Node, Solved]:
        editor = _Editor(worker, self._solved, reach)
        return editor.polish(node, worker.table.rows, self._depth), editor.newly_solved

    def _shake(self, worker: Worker, pick: tuple[Node, Random]) -> tuple[Node, Solved]:
        editor = _Editor(worker, self._solved, 2)
        return editor.shake(pick[0], worker.table.rows, self._depth, pick[1]), editor.newly_solved

    def _run(
        self, function: Callable[[Worker, Item], tuple[Node, Solved]], items: list[Item], work: int
    ) -> int:
        def take(outcome: tuple[Node, Solved]) -> None:
            self.offer(outcome[0])
            self._solved.update(outcome[1])

        return self._crew.run(function, items, take, work)
