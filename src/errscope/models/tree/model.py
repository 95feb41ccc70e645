"""A fitted tree: its structure, and what its training rows said at each node."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import kernel, read_only, subkernel
from errscope.losses import Loss
from errscope.models.family import Model, SavedModel
from errscope.models.tree.structure import LEAF, Tree, count_classes, find_leaves, lineage
from errscope.tables.dataset import Inputs

_SAVED_TYPES = {
    "feature": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "children": np.int32,
    "level_starts": np.int32,
    "levels": np.int32,
    "counts": np.float64,
    "decisions": np.int32,
}


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel(Model):
    """`counts` is nodes × classes of training weight; `decisions` is each node's cheapest class."""

    kind: ClassVar[str] = "tree"

    tree: Tree
    counts: Floats
    decisions: Ints

    @classmethod
    def from_leaves(
        cls, tree: Tree, leaves: Ints, labels: Ints, loss: Loss, weights: Floats | None = None
    ) -> Self:
        """Label a tree, given the leaf, label and weight of each training row."""
        counts = count_classes(tree, leaves, labels, len(loss.costs), weights)
        return cls.from_counts(tree, counts, loss)

    @classmethod
    def from_counts(cls, tree: Tree, counts: Floats, loss: Loss) -> Self:
        decisions, costs = np.empty(len(counts), np.int32), read_only(loss.costs, np.float64)
        _decide(counts, costs, np.empty(len(costs)), decisions)
        return cls(tree, counts, decisions)

    @property
    def depth(self) -> int:
        return int(lineage(self.tree)[1].max())

    @property
    def leaf_count(self) -> int:
        return (len(self.decisions) + 1) // 2

    def node_losses(self, loss: Loss) -> Floats:
        """The total loss of each node's training rows, were it a leaf."""
        losses: Floats = np.einsum("nk,nk->n", self.counts, loss.costs.T[self.decisions])
        return losses

    def training_loss(self, loss: Loss) -> float:
        return float(self.node_losses(loss) @ (self.tree.feature == LEAF))

    def __repr__(self) -> str:
        return f"TreeModel(depth={self.depth}, leaves={self.leaf_count})"

    def predict(self, inputs: Inputs) -> Ints:
        return self.decisions.take(self._leaves(inputs))

    def predict_proba(self, inputs: Inputs) -> Floats:
        return shares(self.counts.take(self._leaves(inputs), axis=0))

    def _leaves(self, inputs: Inputs) -> Ints:
        if self.tree.feature.max() >= inputs.values.shape[1]:
            raise ValueError("the tree splits on a column that these rows do not have")
        return find_leaves(self.tree, inputs.values)

    def save(self) -> SavedModel:
        arrays = {**self.tree._asdict(), "counts": self.counts, "decisions": self.decisions}
        return SavedModel({}, arrays)

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        if {name: array.dtype.type for name, array in saved.arrays.items()} != _SAVED_TYPES:
            raise ValueError("the saved tree lacks an array, or holds one of the wrong type")
        arrays = {name: np.array(array, order="C") for name, array in saved.arrays.items()}
        counts, decisions = arrays.pop("counts"), arrays.pop("decisions")
        tree = Tree(**arrays)
        if not (is_whole(tree) and _is_labelled(len(tree.feature), counts, decisions)):
            raise ValueError("the saved arrays do not form a tree")
        return cls(tree, counts, decisions)


@subkernel
def cheapest_class(counts: Floats, costs: Floats, expected: Floats) -> int:
    """`Loss.decide` with ties that rounding cannot break: the first of the cheapest classes."""
    for guess in range(len(costs)):
        expected[guess] = 0.0
    for label in range(len(costs)):
        count = counts[label]
        if count:
            for guess in range(len(costs)):
                expected[guess] += count * costs[label, guess]
    cheapest = 0
    for guess in range(1, len(costs)):
        if expected[guess] < expected[cheapest] - 1e-12 * abs(expected[cheapest]):
            cheapest = guess
    return cheapest


@kernel
def _decide(counts: Floats, costs: Floats, expected: Floats, decisions: Ints) -> None:
    for node in range(len(counts)):
        decisions[node] = cheapest_class(counts[node], costs, expected)


def shares(counts: Floats) -> Floats:
    """Each row of counts as probabilities: equal ones where no training row arrived."""
    totals = counts.sum(axis=-1, keepdims=True)
    probabilities = np.full(counts.shape, 1 / counts.shape[-1])
    np.divide(counts, totals, out=probabilities, where=totals > 0)
    return probabilities


def is_whole(tree: Tree) -> bool:
    """Whether kernels can follow these arrays without leaving them or going round in circles."""
    size = tree.feature.size
    shapes = [(size,), (size,), (size,), (size, 2), (size + 1,), (tree.levels.size,)]
    if size == 0 or [array.shape for array in tree] != shapes:
        return False
    splits = tree.feature != LEAF
    listed = np.subtract(tree.level_starts[1:], tree.level_starts[:-1], dtype=np.int64)
    of_category = splits & np.isnan(tree.threshold)
    return bool(
        (tree.feature >= LEAF).all()
        and not tree.children[~splits].any()
        and (tree.children[splits] > np.flatnonzero(splits)[:, None]).all()
        and np.array_equal(np.sort(tree.children[splits], axis=None), np.arange(1, size))
        and (tree.level_starts[0], tree.level_starts[-1]) == (0, len(tree.levels))
        and np.array_equal(np.sign(listed), of_category)
        and not tree.missing_left[of_category].any()
        and (tree.levels >= 0).all()
        and (np.diff((np.repeat(np.arange(size), listed) << 32) + tree.levels) > 0).all()
    )


def _is_labelled(size: int, counts: Floats, decisions: Ints) -> bool:
    return bool(
        counts.ndim == 2
        and len(counts) == size
        and decisions.shape == (size,)
        and (np.isfinite(counts) & (counts >= 0)).all()
        and ((decisions >= 0) & (decisions < counts.shape[1])).all()
    )
