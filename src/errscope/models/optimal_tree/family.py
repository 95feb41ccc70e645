"""Trees that minimize training error, as a ladder of depths under a budget of work."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from errscope.arrays import Ints, own_generator
from errscope.losses import Loss
from errscope.models.family import Family, Fold, Problem, Rung, Scores
from errscope.models.optimal_tree.conversion import from_tree, to_model
from errscope.models.optimal_tree.nodes import Node
from errscope.models.optimal_tree.solver import Solver
from errscope.models.optimal_tree.table import Table, tabulate
from errscope.models.optimal_tree.workers import WORK_PER_SECOND
from errscope.models.tree.family import depth_rungs
from errscope.models.tree.growth import grow
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import LEAF, Tree, check_depth, find_leaves
from errscope.tables.dataset import Dataset, Inputs

_FEWEST_ROWS, _FEWEST_FEATURES = 5_000, 50


@dataclass(frozen=True)
class OptimalTreeFamily(Family):
    """Depths 1 to `max_depth`. `work` is the budget of one fold, shared among its depths."""

    name: ClassVar[str] = "optimal-tree"

    max_depth: int = 3
    work: int = 300_000_000

    def __post_init__(self) -> None:
        check_depth(self.max_depth, least=1)

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return depth_rungs(problem, self.max_depth, "optimized tree")

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        models, bounds = zip(*self._ladder(problem, fold.train, rungs), strict=True)
        values, size = problem.data.inputs.values, len(fold.train)
        leaves = (find_leaves(model.tree, values, fold.held_out) for model in models)
        predictions = [model.decisions[at] for model, at in zip(models, leaves, strict=True)]
        errors = np.array([model.training_loss(problem.loss) for model in models]) / size
        return Scores(
            np.array(predictions), errors, None, np.minimum(np.array(bounds) / size, errors)
        )

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> TreeModel:
        return next(self._ladder(problem, rows, [rung]))[0]

    def seconds(self, problem: Problem, training_rows: int) -> float:
        features = len(problem.data.inputs.features)
        cells = training_rows * features
        whole = 20.0 * cells * features * (6 * features) ** min(self.max_depth - 2, 9)
        return min(whole, self.work) / WORK_PER_SECOND + 1e-8 * cells * self.max_depth

    def _ladder(
        self, problem: Problem, rows: Ints, rungs: Sequence[Rung]
    ) -> Iterator[tuple[TreeModel, float]]:
        """Each rung's tree, and a total loss that no tree of its depth can go below."""
        depths = [rung.params["max_depth"] for rung in rungs]
        greedy = [grow(problem, rows, depth) for depth in depths]
        table, covers_class = self._table(problem, rows, greedy[-1].tree)
        work_left, shallower = self.work, list[Node]()
        models: list[TreeModel] = []
        for position, (depth, start) in enumerate(zip(depths, greedy, strict=True)):
            solver = Solver(table, depth, [from_tree(table, start.tree), *shallower])
            work = work_left // (len(depths) - position)
            work_left -= solver.run(work)
            shallower = [solver.best]
            rivals = [to_model(table, solver.best, problem, rows, None), start, *models]
            models = [min(rivals, key=lambda model: model.training_loss(problem.loss))]
            proved = covers_class * (table.floor if table.crowded else solver.lower_bound)
            yield models[0], proved * table.unit * _cheapest_share(problem.loss)

    def _table(self, problem: Problem, rows: Ints, greedy: Tree) -> tuple[Table, bool]:
        """As much of the data as the budget can search, and whether that has every feature.

        A bound for some of the rows holds for all of them, unlike one for some features.
        """
        data, rng = problem.data, own_generator(problem.seed)
        width = len(data.inputs.features)
        passes = self.work // 10  # what a search of depth two may spend on rows × features²
        if len(rows) > (most_rows := max(passes // width**2, _FEWEST_ROWS)):
            rows = np.sort(rng.choice(rows, most_rows, replace=False))
        kept = np.arange(width)
        if width > 2 * (most_features := max(math.isqrt(passes // len(rows)), _FEWEST_FEATURES)):
            others = rng.choice(width, most_features, replace=False)
            kept = np.union1d(greedy.feature[greedy.feature != LEAF], others)
        features = tuple(data.inputs.features[feature] for feature in kept)
        inputs = Inputs(data.inputs.values[np.ix_(rows, kept)], features)
        part = Problem(Dataset(inputs, data.labels[rows], data.classes), problem.loss)
        renumbered = np.where(greedy.feature == LEAF, LEAF, kept.searchsorted(greedy.feature))
        table = tabulate(part, None, [greedy._replace(feature=renumbered)])
        in_full_terms = replace(
            table,
            features=kept[table.features],
            originals=rows[table.originals],
            values=data.inputs.values,
            level_counts=data.inputs.level_counts,
        )
        return in_full_terms, len(kept) == width


def _cheapest_share(loss: Loss) -> float:
    """The search charges each mistake its class's weight. None costs less than this share of it."""
    mistakes = np.where(np.eye(len(loss.costs), dtype=bool), np.inf, loss.costs).min(axis=1)
    charged = loss.class_weights > 0
    return float((mistakes[charged] / loss.class_weights[charged]).min(initial=1.0))
