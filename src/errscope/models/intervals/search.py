"""The best union of k intervals, for every k in one pass over a sorted column.

Cut the column into runs that gain, or lose, by being inside. A run that is no larger than its
neighbors is the cheapest to give up, which merges the three. The best union of k intervals keeps
the edges of the k runs that were dearest to give up, so the solutions are nested.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import kernel
from errscope.execution.threads import check_stopped
from errscope.models.family import Problem
from errscope.models.intervals.model import IntervalModel
from errscope.models.tree.structure import threshold_between
from errscope.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class IntervalPath:
    """The best unions on one column. An edge is the number of distinct values below it."""

    feature: int
    inside: int  # the class within the intervals
    values: Floats  # distinct and ascending
    below: Floats  # edges × classes: the weight of each class below each edge
    missing: Floats  # the weight of each class among the missing cells
    missing_class: int
    edges: Ints  # the pair of edges that each further interval adds
    costs: Floats  # the total loss with 0, 1, 2, … intervals

    def cost(self, intervals: int) -> float:
        return float(self.costs[min(intervals, len(self.edges))])

    def model(self, intervals: int, cut_at_rows: bool = False) -> IntervalModel:
        """Cuts lie midway between two values, or with `cut_at_rows` on the lower one."""
        edges = np.sort(self.edges[:intervals], axis=None)
        starts_inside = len(edges) > 0 and edges[0] == 0
        inner = edges[(edges > 0) & (edges < len(self.values))]
        cuts = self.values[inner - 1]
        if not cut_at_rows:
            _move_midway(cuts, self.values[inner])
        counts = np.diff(self.below[np.r_[0, inner, len(self.values)]], axis=0)
        is_inside = (np.arange(len(counts)) + starts_inside) % 2 == 1
        decisions = np.where(is_inside, self.inside, 1 - self.inside)
        missing = self.missing if self.missing.any() else self.below[-1]
        return IntervalModel(
            self.feature,
            cuts,
            np.append(decisions, self.missing_class).astype(np.int32),
            np.vstack([counts, missing]),
        )


def number_columns(data: Dataset) -> list[int]:
    return [at for at, feature in enumerate(data.inputs.features) if feature.levels is None]


def best_paths(
    problem: Problem,
    rows: Ints,
    limits: Sequence[int],
    insides: Sequence[int],
    weights: Floats | None = None,
) -> list[IntervalPath]:
    """For each limit on the intervals, the cheapest path over all numbers and these insides."""
    values, labels, loss = problem.data.inputs.values, problem.data.labels[rows], problem.loss
    best: dict[int, IntervalPath] = {}
    least = np.full(len(limits), np.inf)
    for feature in number_columns(problem.data):
        check_stopped()
        distinct, at_value, missing = _tally(values[:, feature][rows], labels, weights)
        below = np.zeros((len(distinct) + 1, 2))
        np.cumsum(at_value, axis=0, out=below[1:])
        # With no missing cell in training, those met later get the cheapest class overall.
        missing_class = int(loss.decide(missing if missing.any() else below[-1]))
        for inside in insides:
            if_outside, if_inside = loss.costs[:, 1 - inside], loss.costs[:, inside]
            edges, savings = _nested_edges(at_value @ (if_outside - if_inside))
            empty = below[-1] @ if_outside + missing @ loss.costs[:, missing_class]
            costs = np.maximum(empty - np.concatenate([[0], savings.cumsum()]), 0)
            path = IntervalPath(
                feature, inside, distinct, below, missing, missing_class, edges, costs
            )
            reached = costs[np.minimum(limits, len(edges))]
            for at in np.flatnonzero(reached < least - 1e-12 * empty).tolist():
                best[at], least[at] = path, reached[at]
    return [best[at] for at in range(len(limits))]


def _tally(column: Floats, labels: Ints, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The distinct values, each class's weight at each, and each class's weight where missing."""
    absent = np.isnan(column)
    present = np.flatnonzero(~absent)  # NaN would take the sort off its vectorized path
    rows = present[np.argsort(column[present])]
    ascending = column[rows]
    is_new = np.ones(len(rows), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    distinct = ascending[is_new]
    slots = 2 * (is_new.cumsum() - 1) + labels[rows]
    at_value = np.bincount(slots, None if weights is None else weights[rows], 2 * len(distinct))
    missing = np.bincount(labels[absent], None if weights is None else weights[absent], 2)
    return distinct, at_value.reshape(-1, 2).astype(float), missing.astype(float)


def _nested_edges(gains: Floats) -> tuple[Ints, Floats]:
    """Pairs of edges, and what each pair saves, largest first."""
    room = len(gains) + 3
    edges, savings = np.empty((room // 2, 2), np.int64), np.empty(room // 2)
    found = _give_up_runs(gains, np.empty(room), np.empty(room, np.int64), edges, savings)
    savings = savings[:found]
    # Of equal savings the later comes first: it may enclose the earlier.
    order = savings.argsort(kind="stable")[::-1][: np.count_nonzero(savings)]
    return edges.take(order, axis=0), savings[order]


@kernel
def _give_up_runs(gains: Floats, sizes: Floats, starts: Ints, edges: Ints, savings: Floats) -> int:
    """Returns how many. Odd runs gain, and the two losing ones at the ends are never given up."""
    last, size = 0, 0.0
    for edge in range(len(gains) + 1):
        gain = gains[edge] if edge < len(gains) else 0.0
        turns = (gain > 0) != last & 1
        starts[last + 1] = edge
        last += turns
        sizes[last] = size = abs(gain) + (0.0 if turns else size)
    sizes[0] = sizes[last] = np.inf
    top, found = 0, 0  # the runs still standing form a stack at the front of `sizes` and `starts`
    for run in range(1, last + 1):
        top += 1
        sizes[top], starts[top] = sizes[run], starts[run]
        while top >= 2 and sizes[top - 1] <= min(sizes[top - 2], sizes[top]):
            edges[found, 0], edges[found, 1] = starts[top - 1], starts[top]
            savings[found] = sizes[top - 1]
            found += 1
            sizes[top - 2] += sizes[top] - sizes[top - 1]
            top -= 2
    return found


@kernel
def _move_midway(lows: Floats, highs: Floats) -> None:
    for cut in range(len(lows)):
        lows[cut] = threshold_between(lows[cut], highs[cut])
