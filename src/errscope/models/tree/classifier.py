"""The greedy tree as a scikit-learn estimator."""

from typing import Any

import numpy as np

from errscope.arrays import Floats
from errscope.errors import InputError
from errscope.models.estimator import Estimator
from errscope.models.family import Problem
from errscope.models.tree import export
from errscope.models.tree.columns import sort_columns
from errscope.models.tree.growth import grow_in_place
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import check_depth


class TreeEstimator(Estimator):
    """An estimator whose fitted model is a tree, which can be read and taken away."""

    model_: TreeModel

    def get_depth(self) -> int:
        self._check_fitted()
        return self.model_.depth

    def get_n_leaves(self) -> int:
        self._check_fitted()
        return self.model_.leaf_count

    def to_rules(self) -> str:
        """The tree as indented text, with exact thresholds and the way that missing cells go."""
        self._check_fitted()
        return export.to_rules(self.model_, self.features_, self.classes_)

    def to_sql(self) -> str:
        """A standard SQL expression for the predicted class: `SELECT <this> FROM your_table`."""
        self._check_fitted()
        return export.to_sql(self.model_, self.features_, self.classes_)

    def to_python(self, name: str = "predict") -> str:
        """The source of a function that imports nothing, from a mapping of cells to a class."""
        self._check_fitted()
        return export.to_python(self.model_, self.features_, self.classes_, name)


class TreeClassifier(TreeEstimator):
    """A decision tree grown greedily by Gini impurity, on numbers, categories and missing values.

    `max_depth` of None grows until every leaf is pure or its rows are alike. No leaf holds less
    than `min_weight_fraction_leaf` of the training weight. `class_weight` is None, "balanced" or a
    dict. `n_jobs` limits the threads, and never changes the tree.
    """

    def __init__(
        self,
        max_depth: int | None = None,
        *,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def _fit(self, problem: Problem, weights: Floats | None) -> TreeModel:
        if self.max_depth is not None:
            check_depth(self.max_depth)
        share, data = self.min_weight_fraction_leaf, problem.data
        if not (isinstance(share, int | float) and 0 <= share <= 0.5):
            raise InputError(f"min_weight_fraction_leaf is {share!r}; give a share from 0 to 0.5.")
        least = 0.0
        if share:
            sizes = np.bincount(data.labels, weights, len(data.classes))
            least = share * float(sizes @ problem.loss.class_weights)
        return grow_in_place(sort_columns(data), problem.loss, self.max_depth, weights, least)
