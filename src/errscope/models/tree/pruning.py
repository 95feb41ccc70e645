"""Structural risk minimization: the search for the tree of each depth with the least bound.

The bound holds for every tree that the code can name, so the search may use the rows as it likes.
Near any one tree the bound is the training loss plus a price for each nat of code. Greedy trees are
pruned at that price and then improved node by node.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints, own_generator
from errscope.execution.threads import check_stopped
from errscope.models.family import Problem
from errscope.models.tree.code import (
    BINS,
    MISSING,
    NODE_NATS,
    CategoryCode,
    Coded,
    Fork,
    TreeCode,
    depth_of,
    divide,
    forks,
    predict,
)
from errscope.models.tree.growth import grow
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import LEAF, find_leaves, flatten
from errscope.tables.dataset import Dataset, Feature, Inputs

_MOST_FEATURES = 24
_MOST_STARTS = 4
_ROWS_FOR_ALL_STARTS = 40_000  # a larger table gets fewer
_SORTING_COST = 25  # of sorting a row afresh, to that of passing over it in the sorted table
_DEEPEST = 100  # the search recurses


class Found(NamedTuple):
    model: TreeModel
    training_error: float
    bound: float


def least_bounds(problem: Problem, max_depth: int, delta: float) -> list[Found]:
    """For depths 1 to `max_depth`. With probability 1 − delta all the bounds hold together."""
    rng = own_generator(problem.seed)
    search = _Search(problem, TreeCode.learn(problem.data, rng), min(max_depth, _DEEPEST))
    labels, rows = problem.data.labels, np.arange(len(problem.data))
    tried: list[tuple[float, int, Coded]] = []

    def note(tree: Coded) -> None:
        predictions = predict(tree, search.bins, rows)
        bound = search.code.bound(tree, labels, predictions, problem.loss, delta)
        tried.append((bound, depth_of(tree), tree))

    def best_to(depth: int) -> tuple[float, int, Coded]:
        return min((entry for entry in tried if entry[1] <= depth), key=lambda entry: entry[:2])

    note(search.leaf(rows)[1])
    starts = min(max(_ROWS_FOR_ALL_STARTS // len(rows), 1), _MOST_STARTS) if search.bins else 0
    for start in range(starts):
        sample = rows if start == 0 else np.flatnonzero(rng.random(len(rows)) < 0.7)
        for tree in search.descend(sample if len(sample) else rows, delta):
            note(tree)
    tree = best_to(max_depth)[2]
    for depth in range(depth_of(tree) - 1, 0, -1):
        tree = search.improve(tree, rows, depth, search.price_at(tree, delta))[1]
        note(tree)
    chosen = [best_to(depth) for depth in range(1, max_depth + 1)]
    distinct = {bound: tree for bound, _, tree in chosen}
    found = {bound: search.finish(tree, bound) for bound, tree in distinct.items()}
    return [found[bound] for bound, _, _ in chosen]


class _Search:
    """The rows in the code's bins, and the steps that lower loss plus price times length."""

    def __init__(self, problem: Problem, code: TreeCode, max_depth: int) -> None:
        self.problem, self.code, self.max_depth = problem, code, max_depth
        data = problem.data
        self.labels, self.costs = data.labels, problem.loss.costs
        self.features = _promising(problem, list(code.features), max_depth)
        self.bins = {
            feature: code.features[feature].bins(data.inputs.values[:, feature]).astype(np.uint8)
            for feature in self.features
        }
        values = np.empty((len(data), len(self.features)), order="F")
        for column, bins in enumerate(self.bins.values()):
            values[:, column] = np.where(bins == MISSING, np.nan, bins)
        kinds = [isinstance(code.features[feature], CategoryCode) for feature in self.features]
        features = tuple(
            Feature("", ("",) * BINS if is_category else None) for is_category in kinds
        )
        self.binned = Problem(
            Dataset(Inputs(values, features), data.labels, data.classes), problem.loss
        )
        self.feature_nats = dict.fromkeys(self.features, 0.0)

    def descend(self, sample: Ints, delta: float) -> Iterator[Coded]:
        """Trees from large to small. The price starts low, while splits are still badly placed."""
        rows = np.arange(len(self.labels))
        self.feature_nats = dict.fromkeys(self.features, math.log(len(self.features)))
        # The last price rises with the number of rows, so the first does too.
        dearest = float(self.costs.max(axis=1)[self.labels].mean())
        price = dearest * max(len(rows) / 2_000, 1) ** 0.33 / 4
        tree = self.regrow(sample, self.max_depth, price)
        for factor in (0.3, 0.6, 1, 1, 1, 2, 1):
            price = factor * self.price_at(tree, delta)
            tree = self.improve(tree, rows, self.max_depth, price, may_grow=factor >= 1)[1]
            yield tree

    def price_at(self, tree: Coded, delta: float) -> float:
        """The total loss that one more nat must save, by the slope of the bound at this tree.

        Also notes what naming each feature would now cost: those in use are cheaper.
        """
        used = {fork.feature for fork in forks(tree)}
        fresh = math.log(len(self.code.features))
        self.feature_nats = {f: math.log(len(used)) if f in used else fresh for f in self.features}
        losses = self._losses(tree, np.arange(len(self.labels)))
        nats = self.code.length(tree) - math.log(delta)
        return math.sqrt(len(losses) * losses.var() / (2 * nats)) + (self.costs.max() or 1.0) / 3

    def leaf(self, rows: Ints) -> tuple[float, int]:
        return self._cheapest(np.bincount(self.labels[rows], minlength=len(self.costs)))

    def _losses(self, tree: Coded, rows: Ints) -> Floats:
        return self.problem.loss.per_row(self.labels.take(rows), predict(tree, self.bins, rows))

    def _cheapest(self, counts: Floats | Ints) -> tuple[float, int]:
        losses = (counts @ self.costs)[self.code.classes]
        return float(losses.min()), int(self.code.classes[losses.argmin()])

    def _added_nats(self, feature: int, nats: float) -> float:
        """What a split adds to the length: itself and one more leaf."""
        return NODE_NATS + self.code.leaf_nats + self.feature_nats[feature] + nats

    def regrow(self, rows: Ints, depth: int, price: float) -> Coded:
        """The greedy tree of these rows, pruned."""
        if _SORTING_COST * len(rows) < len(self.labels):
            model = grow(Problem(self.binned.data.take(rows), self.problem.loss), None, depth)
        else:
            model = grow(self.binned, rows, depth)
        tree = model.tree

        def prune(node: int) -> tuple[float, Coded]:
            as_leaf = self._cheapest(model.counts[node])
            if tree.feature[node] == LEAF:
                return as_leaf
            feature = self.features[tree.feature[node]]
            if as_leaf[0] <= price * self._added_nats(feature, 0):
                return as_leaf
            code = self.code.features[feature]
            if isinstance(code, CategoryCode):
                goes_left, nats = code.of_bins(tree.levels_of(node))
            else:
                goes_left, nats = code.nearest(tree.threshold[node], tree.missing_left[node])
            (left_total, left), (right_total, right) = map(prune, tree.children[node])
            total = left_total + right_total + price * self._added_nats(feature, nats)
            if as_leaf[0] <= total:
                return as_leaf
            return total, Fork(feature, goes_left, nats, left, right)

        return prune(0)[1]

    def improve(
        self, tree: Coded, rows: Ints, depth: int, price: float, may_grow: bool = True
    ) -> tuple[float, Coded]:
        """A tree of at most this depth for these rows, after its loss plus its splits' price."""
        check_stopped()
        best: tuple[float, Coded] = self.leaf(rows)
        if depth == 0 or best[0] <= price * (NODE_NATS + self.code.leaf_nats):
            return best
        if isinstance(tree, int):
            tree = self.regrow(rows, min(depth, 4), price / 2) if may_grow else tree
            may_grow = False
        if isinstance(tree, int):
            return best
        if_left, if_right = (self._losses(side, rows) for side in (tree.left, tree.right))
        split = self._best_split(tree, rows, if_left - if_right, price)
        on_left, on_right = divide(split, self.bins, rows)
        left_total, left = self.improve(tree.left, on_left, depth - 1, price, may_grow)
        right_total, right = self.improve(tree.right, on_right, depth - 1, price, may_grow)
        total = left_total + right_total + price * self._added_nats(split.feature, split.nats)
        options = [best, (total, split._replace(left=left, right=right))]
        for child in (left, right):  # the split may do nothing that one child would not do alone
            nats = sum(self._added_nats(fork.feature, fork.nats) for fork in forks(child))
            loss = float(self._losses(child, rows).sum())
            options.append((loss + price * nats, child))
        return min(options, key=lambda option: option[0])

    def _best_split(self, tree: Fork, rows: Ints, extra_if_left: Floats, price: float) -> Fork:
        """With both subtrees as they are, only the rows on which they disagree matter."""
        matter = np.flatnonzero(extra_if_left)
        rows, extra_if_left = rows[matter], extra_if_left[matter]
        options = []
        for feature, bins in self.bins.items():
            by_bin = np.bincount(bins.take(rows), extra_if_left, BINS).astype(np.float64)
            goes_left, nats = self.code.features[feature].best(by_bin, price)
            total = by_bin @ goes_left + price * self._added_nats(feature, nats)
            options.append((total, Fork(feature, goes_left, nats, tree.left, tree.right)))
        return min(options, key=lambda option: option[0])[1]

    def finish(self, coded: Coded, bound: float) -> Found:
        """The model must predict what the coded tree does, even where another class is cheaper."""
        data, loss, tree = self.problem.data, self.problem.loss, flatten(self.code.decode(coded))
        leaves = find_leaves(tree, data.inputs.values)
        model, nodes = TreeModel.from_leaves(tree, leaves, data.labels, loss), [coded]
        for position, node in enumerate(nodes):  # breadth first, as `flatten` numbers them
            if isinstance(node, int):
                model.decisions[position] = node
            else:
                nodes += [node.left, node.right]
        return Found(model, loss.mean(data.labels, model.decisions[leaves]), bound)


def _promising(problem: Problem, features: list[int], max_depth: int) -> list[int]:
    """Of many features, those that the greedy tree gains most from."""
    if len(features) <= _MOST_FEATURES:
        return features
    model = grow(problem, max_depth=max_depth)
    masses = model.counts * problem.loss.class_weights
    purities = (masses**2).sum(axis=1) / np.maximum(masses.sum(axis=1), 1e-300)
    splits = model.tree.feature != LEAF
    gains = purities[model.tree.children[splits]].sum(axis=1) - purities[splits]
    by_feature = np.bincount(
        model.tree.feature[splits], gains**2, len(problem.data.inputs.features)
    )
    return sorted(sorted(features, key=lambda feature: -by_feature[feature])[:_MOST_FEATURES])
