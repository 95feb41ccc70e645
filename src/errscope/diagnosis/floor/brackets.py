"""The textbook brackets, for comparison. Both rest on how often near rows differ in class."""

import numpy as np

from errscope.arrays import Floats, Ints, own_generator
from errscope.diagnosis.floor.results import Bracket
from errscope.execution.threads import check_stopped
from errscope.models.family import Problem
from errscope.models.preparation import Preparation
from errscope.selection.dependence import units_of

_ROWS = 10_000  # the spanning tree takes time in their square


def textbook_brackets(problem: Problem) -> tuple[Bracket, ...]:
    """Cover and Hart's from the nearest neighbor, and the generalized Henze-Penrose (GHP) one."""
    data, random = problem.data, own_generator(problem.seed)
    if problem.loss.kind != "zero-one":
        return ()
    rows = np.sort(random.permutation(len(data))[:_ROWS])
    points = Preparation.learn(data, rows).apply(data.inputs.values, rows).astype(float)
    points += random.normal(0, 1e-5, points.shape)  # equal rows are then joined at random
    ends, lengths = spanning_tree(points, units_of(data)[rows])
    differs = data.labels[rows[ends[0]]] != data.labels[rows[ends[1]]]
    # A row's shortest edge in the tree leads to its nearest neighbor.
    shortest_first = np.argsort(lengths, kind="stable")
    nearest = np.unique(ends.T[shortest_first].ravel(), return_index=True)[1] // 2
    classes = len(np.unique(data.labels))
    return (
        _bracket("Cover-Hart", float(differs[shortest_first[nearest]].mean()), classes),
        _bracket("GHP", float(differs.sum() / len(rows)), classes),
    )


def spanning_tree(points: Floats, units: Ints) -> tuple[Ints, Floats]:
    """Prim's: both ends of each edge, and its squared length. No edge stays within one unit."""
    columns, norms = np.ascontiguousarray(points.T), (points**2).sum(axis=1)
    distances, parents = np.full(len(points), np.inf), np.zeros(len(points), int)
    ends, lengths = np.zeros((2, len(points) - 1), int), np.zeros(len(points) - 1)
    newest = 0
    for edge in range(len(lengths)):
        check_stopped()
        own_norm, norms[newest], distances[newest] = norms[newest], np.inf, np.inf
        offered = norms + own_norm - 2 * points[newest] @ columns
        nearer = (offered < distances) & (units != units[newest])
        distances[nearer], parents[nearer] = offered[nearer], newest
        newest = int(distances.argmin())
        ends[:, edge], lengths[edge] = (parents[newest], newest), distances[newest]
    return ends, lengths


def _bracket(name: str, disagreement: float, classes: int) -> Bracket:
    guessing = 1 - 1 / classes
    high = min(disagreement, guessing)
    return Bracket(name, guessing * (1 - (1 - high / guessing) ** 0.5), high)
