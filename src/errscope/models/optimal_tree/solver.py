"""One search from start to finish: what to spend work on next, and the best tree so far."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from errscope.arrays import Ints
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.optimal_tree.conversion import from_tree, to_model
from errscope.models.optimal_tree.local_search import LocalSearch
from errscope.models.optimal_tree.nodes import Node, leaf
from errscope.models.optimal_tree.packing import ERROR, UNREACHED
from errscope.models.optimal_tree.proof import Proof, rough_work
from errscope.models.optimal_tree.table import Table, tabulate
from errscope.models.optimal_tree.workers import BRIEF, UNLIMITED, Crew, Worker
from errscope.models.optimal_tree.workspace import PROVED
from errscope.models.tree.growth import grow
from errscope.tables.dataset import Dataset, Feature, Inputs


class _Stage(NamedTuple):
    """A deep proof may never end, so it first proves shares of the best tree's errors."""

    share: float
    ratio: float  # of the work on improving the tree to that on the proof, while this lasts
    growth: float  # roughly, of the work of the whole proof to that of this stage


_STAGES = (_Stage(0.3, 4, 1000), _Stage(0.55, 2, 40), _Stage(0.75, 1, 0))
_LEAST_RATIO = 0.06
_FIRST_SHAKE = 20_000_000  # what a proof may take before it is worth interrupting
_TINY = 1_000_000  # roughly the work of a search that is quickest in one piece
_DEEPEST_TIDIED = 6
_TIDYING_WORK = 60_000_000


class Solver:
    """`best` and `lower_bound` are true at every moment, so `run` may be interrupted anywhere."""

    def __init__(self, table: Table, depth: int, starts: Sequence[Node] = ()) -> None:
        self.table, self.depth = table, min(depth, len(table.labels) - 1)
        self._leaf = leaf(table, table.rows)
        self._starts = list(starts)
        self._improving = self._improving_at_gain = 0
        best = min([self._leaf, *starts], key=lambda node: node.cost)
        self._proved = table.floor * ERROR
        self._crew = Crew(table)
        self._local = LocalSearch(self._crew, self.depth, best)
        self._column_bounds = np.zeros(len(table.entries), np.int64)

    @property
    def best(self) -> Node:
        return self._local.best

    @property
    def lower_bound(self) -> int:
        """No tree of the searched class has fewer errors, in the table's units."""
        return min(self._proved // ERROR, self.best.errors)

    @property
    def work_done(self) -> int:
        return self._crew.work_done

    def run(
        self,
        work: int = UNLIMITED,
        tick: Callable[[], None] | None = None,
        horizon: int = UNLIMITED,
    ) -> int:
        """Returns the work done. `horizon` is a guess at the work after which `tick` will raise."""
        self._crew.work_limit, self._crew.tick = work, tick
        try:
            self._solve(work, horizon)
        finally:
            self._crew.tick = None  # it may refer to this solver, whose memory would then linger
        return self.work_done

    def _solve(self, work: int, horizon: int) -> None:
        if self.depth == 0 or self._leaf.errors == self.table.floor:
            self._proved = self.best.cost
        elif self.depth == 1:
            self._solve_by_columns(1, UNLIMITED)
        elif rough_work(self.table, self.depth) <= _TINY:
            self._solve_by_columns(1, BRIEF)
        if self._is_open() and self.depth == 2:
            self._solve_by_columns(min(max(len(self._column_bounds) // 8, 2), 32), UNLIMITED)
        elif self._is_open():
            self._search_deep(work, min(work, horizon))

    def _is_open(self) -> bool:
        return self._proved < self.best.cost and self._crew.work_left > 0

    def _solve_by_columns(self, share_count: int, allowance: int) -> None:
        """Give each task whole columns for the root: enough while the work is small or even."""
        rival, proved = self.best, []
        shares = np.arange(len(self._column_bounds)) % share_count

        def solve(worker: Worker, share: int) -> tuple[Node, int, Ints]:
            known = worker.new_known()
            known[:PROVED] = np.where(shares == share, self._column_bounds, UNREACHED)
            return worker.solve(self.table.rows, self.depth, rival, known), share, known

        def take(outcome: tuple[Node, int, Ints]) -> None:
            node, share, known = outcome
            self._local.offer(node)
            proved.append(int(known[PROVED]))
            self._column_bounds[shares == share] = known[:PROVED][shares == share]

        self._crew.run(solve, range(share_count), take, allowance)
        self._proved = max(self._proved, min(proved))

    def _search_deep(self, work: int, horizon: int) -> None:
        whole = rough_work(self.table, self.depth)
        if self._starts or whole > 4 * _TINY:
            self._local.polish([*self._starts, self._leaf], 2, work // 2)
        if self.depth == 3:
            self._prove(UNREACHED, _LEAST_RATIO * (horizon < 50 * whole), counts_leaves=True)
            return
        for share, ratio, growth in _STAGES:
            proving = self._prove(int(share * self.best.errors) * ERROR, ratio)
            if share > 0.5 and proving * growth < horizon:
                break
        self._prove(UNREACHED, _LEAST_RATIO)
        # Only the number of leaves is still open. To prove that too could take far longer.
        if self._is_open():
            crew = self._crew
            crew.work_limit = min(work, crew.work_done * 11 // 10 + _TIDYING_WORK)
            reach = 2 if self.depth > _DEEPEST_TIDIED else 3
            self._local.polish([self.best], reach, crew.work_left // 2)
            if self.depth <= _DEEPEST_TIDIED:
                self._prove(UNREACHED, 0, counts_leaves=True)

    def _prove(self, ceiling: int, ratio: float, counts_leaves: bool = False) -> int:
        """Raise the bound and improve the tree by turns. Returns the work of the former."""
        crew = self._crew
        proof = Proof(crew, self.depth, self._column_bounds, ceiling, counts_leaves)
        while self._is_open() and self._proved < proof.goal(self.best.cost):
            spell = max(crew.work_done // 2, 10 * rough_work(self.table, 3), BRIEF)
            if self._should_improve(ratio):
                errors = self.best.errors
                self._improving += self._local.advance(spell)
                if self.best.errors < errors:
                    self._improving_at_gain = self._improving
            else:
                proof.advance(self.best.cost, self._local.offer, spell)
                self._proved = max(self._proved, proof.bound)
        return proof.work_done

    def _should_improve(self, ratio: float) -> bool:
        """The tree gets its ratio of the work until it has long stopped getting better."""
        crew, proving = self._crew, self._crew.work_done - self._improving
        if ratio > 1 and rough_work(self.table, self.depth) > 30 * crew.work_left:
            return True  # no bound is within reach
        patience = (2 + 4 * ratio) * max(self._improving_at_gain, 10 * rough_work(self.table, 3))
        share = max(ratio, 0.5) if self.depth > 3 else ratio
        due = max(_LEAST_RATIO * proving, min(share * proving, patience))
        return ratio > 0 and self._improving + _FIRST_SHAKE * (ratio < 1) < due


@cache
def load_kernels() -> None:
    """Solve a tiny problem, so that compiling and loading never count against a time limit."""
    inputs = Inputs(np.arange(4.0)[:, None], (Feature("x"),))
    problem = Problem(
        Dataset(inputs, np.arange(4, dtype=np.int32) % 2, np.arange(2)), Loss.zero_one(2)
    )
    table = tabulate(problem, None)
    solver = Solver(table, 3, [from_tree(table, grow(problem, None, 1).tree)])
    solver.run()
    to_model(table, solver.best, problem, None, None)
