"""LightGBM's fitted trees as our own arrays.

They can be checked when loaded, and predict without LightGBM, whose import takes seconds.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from errscope.arrays import Array, Floats, Ints
from errscope.models.family import SavedModel
from errscope.models.tree.model import is_whole
from errscope.models.tree.structure import LEAF, Tree, find_leaves


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """The nodes of all trees, end to end. Tree i adds its leaf's value to output i mod outputs."""

    sizes: Ints
    feature: Ints
    threshold: Floats  # zero unless the node splits a number
    missing_left: Array
    left: Ints  # within the node's own tree; the right child follows it
    level_counts: Ints
    levels: Ints
    values: Floats

    @classmethod
    def from_dump(cls, dump: dict[str, Any]) -> Self:
        """`dump` is what `Booster.dump_model` gives."""
        sizes, records, levels = [], [], []
        for tree in dump["tree_info"]:
            nodes = [tree["tree_structure"]]
            for node in nodes:
                if "split_feature" not in node:
                    records.append((LEAF, 0.0, False, 0, 0, node["leaf_value"]))
                    continue
                threshold, missing_left, listed = _test_of(node)
                split = node["split_feature"], threshold, missing_left
                records.append((*split, len(nodes), len(listed), 0.0))
                levels += listed
                nodes += [node["left_child"], node["right_child"]]
            sizes.append(len(nodes))
        feature, thresholds, sides, left, counts, values = zip(*records, strict=True)
        return cls(
            np.array(sizes, np.int32),
            np.array(feature, np.int32),
            np.array(thresholds, np.float64),
            np.array(sides, np.bool_),
            np.array(left, np.int32),
            np.array(counts, np.int32),
            np.array(levels, np.int32),
            np.array(values, np.float64),
        )

    @cached_property
    def trees(self) -> list[tuple[Tree, Floats]]:
        """Each tree, with the values of its nodes."""
        threshold = np.where(
            (self.feature == LEAF) | (self.level_counts > 0), np.nan, self.threshold
        )
        children = np.column_stack([self.left, self.left + (self.feature != LEAF)])
        starts = np.cumsum([0, *self.level_counts], dtype=np.int32)
        return [
            (
                Tree(
                    self.feature[first:stop],
                    threshold[first:stop],
                    self.missing_left[first:stop],
                    children[first:stop],
                    starts[first : stop + 1] - starts[first],
                    self.levels[starts[first] : starts[stop]],
                ),
                self.values[first:stop],
            )
            for first, stop in pairwise(np.cumsum([0, *self.sizes]))
        ]

    def logits(self, matrix: Floats, outputs: int) -> Floats:
        """Outputs × rows."""
        matrix, rows = matrix.astype(np.float64), np.arange(len(matrix))
        logits = np.zeros((outputs, len(matrix)))
        for at, (tree, values) in enumerate(self.trees):
            logits[at % outputs] += values.take(find_leaves(tree, matrix, rows))
        return logits

    def save(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def load(cls, saved: SavedModel, width: int, outputs: int) -> Self:
        sizes = saved.array("sizes", np.int32, None)
        count = int(sizes.sum())
        level_counts = saved.array("level_counts", np.int32, count)
        loaded = cls(
            sizes,
            saved.array("feature", np.int32, count),
            saved.array("threshold", np.float64, count),
            saved.array("missing_left", np.bool_, count),
            saved.array("left", np.int32, count),
            level_counts,
            saved.array("levels", np.int32, int(level_counts.sum())),
            saved.array("values", np.float64, count),
        )
        fits = (sizes > 0).all() and len(sizes) % outputs == 0 and (loaded.feature < width).all()
        if not (fits and all(is_whole(tree) for tree, _ in loaded.trees)):
            raise ValueError("its boosted trees are malformed")
        return loaded


def _test_of(node: dict[str, Any]) -> tuple[float, bool, list[int]]:
    """A split's threshold, its side for missing cells, and the levels that go left."""
    threshold = node["threshold"]
    if node["decision_type"] == "==":
        return 0.0, False, sorted(map(int, str(threshold).split("||")))
    # Where training saw no missing cell, LightGBM reads one as zero.
    return threshold, node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0, []
