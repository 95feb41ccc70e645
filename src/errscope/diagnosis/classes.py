"""What is known about the class that a model was picked from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from errscope.models.family import Family, Problem, Rung
from errscope.selection.scored import Scored

_TREES = ("tree", "optimal-tree")
_LINEAR = ("linear", "optimal-linear")


@dataclass(frozen=True)
class HypothesisClass:
    """`minimizer` searches the whole class for the least training loss.

    `share` is this class's part of the chance that any limit is wrong, where the data picked the
    class. The shares are fixed beforehand and sum to less than one. `unprovable` is a clause.
    """

    label: str
    kind: Literal["trees", "linear", "other"] = "other"
    depth: int | None = None
    minimizer: tuple[Family, Rung] | None = None
    share: float = 1 / 8
    unprovable: str | None = None
    is_minimizer: bool = False  # the model is known to have the least training loss
    fits_anything: bool = False  # the class comes as near as one likes to any rule
    # For a vote of neighbors: the model whose neighborhoods are smaller by this factor.
    narrowed: Callable[[float], tuple[Family, Rung]] | None = None

    def holds(self, other: Scored) -> bool:
        """Whether a model of our own families is a member."""
        if self.unprovable is None and other.family.name in _TREES and self.kind == "trees":
            return self.depth is None or other.rung.params["max_depth"] <= self.depth
        return self.unprovable is None and other.family.name in _LINEAR and self.kind == "linear"


def class_of(problem: Problem, family: Family, rung: Rung, seconds: float) -> HypothesisClass:
    """`seconds` is about what a search for the best tree may take on one fold, counted in work."""
    if family.name in _TREES:
        return trees(problem, rung.params["max_depth"], seconds)
    if family.name in _LINEAR:
        return linear_rules(problem)
    if family.name == "intervals":
        count = rung.params["max_intervals"]
        share = 1 / (8 * count * (count + 1))
        return HypothesisClass(rung.label, minimizer=(family, rung), share=share, is_minimizer=True)
    if family.name == "majority":
        return trees(problem, 0, seconds)
    if family.name == "user":
        from errscope.diagnosis.recognition import class_of_estimator

        return class_of_estimator(problem, family, rung, seconds)
    if family.name == "knn":

        def narrowed(factor: float) -> tuple[Family, Rung]:
            return family, Rung(rung.label, {"k": fewer_neighbors(rung.params["k"], factor)})

        return HypothesisClass(rung.label, narrowed=narrowed)
    return HypothesisClass(rung.label)


def fewer_neighbors(count: int, factor: float) -> int:
    return max(round(count / factor), 1)


def trees(problem: Problem, depth: int | None, seconds: float) -> HypothesisClass:
    if depth == 0:
        return HypothesisClass("constant guess", is_minimizer=True)
    if depth is None:
        return HypothesisClass("tree of any depth", "trees", is_minimizer=True, fits_anything=True)
    from errscope.models.optimal_tree.family import OptimalTreeFamily

    family = OptimalTreeFamily(max_depth=depth, work=int(seconds * 1e9))
    minimizer = None if family.obstacle(problem) else (family, family.rungs(problem)[-1])
    share = 1 / 8 / 2 ** max(depth - 4, 0)
    return HypothesisClass(f"tree of depth {depth}", "trees", depth, minimizer, share)


def linear_rules(problem: Problem) -> HypothesisClass:
    from errscope.models.optimal_linear.family import linear_minimizer

    return HypothesisClass("linear rule", "linear", minimizer=linear_minimizer(problem))
