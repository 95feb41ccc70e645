"""Held-out error at every depth, from one tree for each fold and no prediction of any row."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import at, kernel, read_only
from errscope.execution.threads import map_threads
from errscope.models.family import Fold, Problem
from errscope.models.tree.branch import Branch, Grower, Root
from errscope.models.tree.columns import sorted_columns
from errscope.models.tree.depths import charge
from errscope.models.tree.growth import select
from errscope.models.tree.model import cheapest_class
from errscope.models.tree.rows import in_units, rows_of
from errscope.models.tree.structure import LEAF


class _Truth(NamedTuple):
    labels: Ints
    weights: Floats
    costs: Floats


def held_out_errors(
    problem: Problem, folds: Sequence[Fold], max_depth: int, weights: Floats | None = None
) -> Floats:
    """The mean loss over all the folds' held-out rows, at depths 0 to `max_depth`."""
    data, columns, units = problem.data, problem.derived(sorted_columns), in_units(weights)[1]
    truth = _Truth(
        read_only(data.labels, np.int32),
        read_only(np.ones(len(data)) if weights is None else weights, np.float64),
        read_only(problem.loss.costs, np.float64),
    )
    size, no_counts = max(len(fold.train) for fold in folds), np.zeros(len(truth.costs), np.int64)
    own = threading.local()  # a thread's arrays serve all its folds

    def score(fold: Fold) -> tuple[Floats, float]:
        if not hasattr(own, "grower"):
            own.entries = np.empty((len(columns.entries), size), np.int64)
            rows = rows_of(columns, own.entries, problem.loss, units)
            own.grower = Grower(rows, columns.cells, size, int(max_depth))
            own.spare = np.empty((2, len(truth.costs)))
        select(columns, fold.train, own.entries)
        held, losses = fold.held_out.astype(np.int64), np.zeros(max_depth + 1)
        branch = own.grower.grow(Root(0, len(fold.train), 0, no_counts), held=held)
        return losses, _charge_held(branch, held, truth, own.spare, losses)

    losses, sizes = zip(*map_threads(score, folds), strict=True)
    errors: Floats = np.sum(losses, axis=0) / sum(sizes)
    return errors


@kernel
def _charge_held(branch: Branch, held: Ints, truth: _Truth, spare: Floats, losses: Floats) -> float:
    """Add up `losses` by depth, and return the weight of the held-out rows."""
    counts, expected = spare[0], spare[1]
    for position in range(len(branch.nodes)):
        node, loss = branch.nodes[position], 0.0
        for label in range(len(counts)):
            counts[label] = branch.counts[position, label]
        decision = at(cheapest_class(counts, truth.costs, expected))
        for place in range(node["held_start"], node["held_stop"]):
            row = at(held[at(place)])
            loss += truth.weights[row] * truth.costs[at(truth.labels[row]), decision]
        charge(losses, node["depth"], node["feature"] == LEAF, loss)
    weight = 0.0
    for place in range(len(held)):
        weight += truth.weights[held[place]]
    return weight
