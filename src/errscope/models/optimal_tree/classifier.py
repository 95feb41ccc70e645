"""The optimal tree as a scikit-learn estimator."""

import logging
import math
import time
from contextlib import suppress
from numbers import Real
from typing import Any

from errscope.arrays import Floats
from errscope.errors import InputError
from errscope.execution.progress import report_progress
from errscope.models.estimator import as_count
from errscope.models.family import Problem
from errscope.models.optimal_tree.conversion import from_tree, to_model
from errscope.models.optimal_tree.nodes import without_light_leaves
from errscope.models.optimal_tree.orders import FEW_LEVELS
from errscope.models.optimal_tree.solver import Solver, load_kernels
from errscope.models.optimal_tree.table import tabulate
from errscope.models.optimal_tree.workers import UNLIMITED, WORK_PER_SECOND
from errscope.models.tree.classifier import TreeClassifier, TreeEstimator
from errscope.models.tree.growth import grow
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import check_depth

_BRIEF_SEARCH = 50_000_000  # roughly, in units of work


class _OutOfTime(Exception):
    pass


class OptimalTreeClassifier(TreeEstimator):
    """The tree of at most `max_depth` with the fewest training errors, and then the fewest leaves.

    `time_limit` (seconds), `work_limit` (about 1e9 for each second of one core) and Ctrl-C end the
    search early, with the best tree so far. It is never worse than the greedy one. Only the clock
    and Ctrl-C make the tree depend on the machine or on `n_jobs`.

    After `fit`, no tree of the class that `searched_` names has fewer weighted errors than
    `lower_bound_`, and `is_optimal_` says whether `train_errors_` meets that bound. Leaves
    lighter than `min_weight_fraction_leaf` are removed after the search, which may open a gap.
    """

    def __init__(
        self,
        max_depth: int = 3,
        time_limit: float | None = None,
        *,
        work_limit: float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.time_limit = time_limit
        self.work_limit = work_limit
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def _fit(self, problem: Problem, weights: Floats | None) -> TreeModel:
        check_depth(self.max_depth)
        seconds = _checked_limit("time_limit", self.time_limit)
        work = int(min(_checked_limit("work_limit", self.work_limit), UNLIMITED))
        if seconds < math.inf:
            load_kernels()
        started = time.monotonic()

        models = self._greedy_starts(problem, weights, seconds < math.inf or work < UNLIMITED)
        self.searched_, bound = f"trees of depth at most {self.max_depth}", 0.0
        if time.monotonic() - started < seconds:  # on a long table, sorting may take it all
            trees = [model.tree for model in models]
            table = tabulate(problem, weights, trees, merges=self.max_depth > 2 or bool(trees))
            solver = Solver(table, int(self.max_depth), [from_tree(table, tree) for tree in trees])
            _run(solver, work, started, seconds)
            best, bound = solver.best, solver.lower_bound * table.unit
            if share := self.min_weight_fraction_leaf:
                best = without_light_leaves(table, best, table.rows, share * best.counts.sum())
            models.insert(0, to_model(table, best, problem, None, weights))
            if names := ", ".join(repr(self.features_[at].name) for at in table.crowded):
                tried = "only by the subsets of levels that were tried"
                self.searched_ += f" that split {names} {tried}"

        losses = [model.training_loss(problem.loss) for model in models]
        errors = min(losses)
        self.is_optimal_ = errors <= bound * (1 + 1e-12)
        self.train_errors_ = as_count(errors)
        self.lower_bound_ = as_count(errors if self.is_optimal_ else bound)
        return models[losses.index(errors)]

    def _greedy_starts(
        self, problem: Problem, weights: Floats | None, is_limited: bool
    ) -> list[TreeModel]:
        """The greedy tree, unless the search is sure to cover it and to finish in a moment."""
        inputs, depth = problem.data.inputs, int(self.max_depth)
        if share := self.min_weight_fraction_leaf:
            return [TreeClassifier(depth, min_weight_fraction_leaf=share)._fit(problem, weights)]
        size = inputs.values.size * (6 * len(inputs.features)) ** min(depth - 1, 9)
        if is_limited or size > _BRIEF_SEARCH or inputs.level_counts.max() >= FEW_LEVELS:
            return [grow(problem, None, depth, weights)]
        return []


def _run(solver: Solver, work: int, started: float, seconds: float) -> None:
    activity = f"Searching trees of depth {solver.depth}"

    def tick() -> None:
        if (elapsed := time.monotonic() - started) >= seconds:
            raise _OutOfTime
        # Most of the work goes into the last few errors of the bound.
        proved = (solver.lower_bound / (solver.best.errors + 1)) ** 8
        report_progress(
            activity, min(max(proved, elapsed / seconds, solver.work_done / (work + 1)), 1)
        )

    try:
        with suppress(_OutOfTime):
            solver.run(work, tick, int(min(2 * seconds * WORK_PER_SECOND, UNLIMITED)))
    except KeyboardInterrupt:
        logging.getLogger("errscope").warning("Interrupted: keeping the best tree so far.")
    report_progress(activity, 1.0)


def _checked_limit(name: str, limit: object) -> float:
    if limit is None:
        return math.inf
    if not isinstance(limit, Real) or not float(limit) >= 0:
        raise InputError(f"{name} is {limit!r}; give a number from 0 up, or None for no limit.")
    return float(limit)
