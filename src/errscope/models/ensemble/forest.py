"""Small trees, each regrown and refined until it fits, and weighted by their evidence.

A greedy tree places each cut before it knows the cuts below. Here every pass moves the cuts to suit
the subtrees under them, so sharp and interacting boundaries end up where they belong.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from errscope.arrays import Floats, Ints
from errscope.execution.jit import inlined, kernel
from errscope.execution.threads import check_stopped
from errscope.models.ensemble.basis import Training

_TREES = 8
_MANY_CELLS = 400_000  # beyond these, half as many trees
_PASSES = 6
SPLIT_PRICE = 5.0  # in nats, for a cut's place; naming its column costs more
_RANKS = 4096  # cuts are refined among this many places
_SHIFT = 7  # and first found among those that are left when these bits are dropped
_BINS = _RANKS >> _SHIFT
_NODES = 511
_DEPTH = 14
PSEUDO_COUNT = 1.0  # shared among the classes


@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes in one list. A leaf is its own child, and no value is above its cut."""

    roots: Ints
    columns: Ints
    cuts: Floats
    children: Ints  # the left one; the right one follows it
    shares: Floats  # nodes × classes, times the tree's weight

    def probabilities(self, columns: Floats) -> Floats:
        total = np.zeros((len(columns), self.shares.shape[1]))
        rows = np.arange(len(columns))
        for root in self.roots:
            nodes = np.full(len(rows), root)
            for _ in range(_DEPTH):
                if (self.children[nodes] == nodes).all():
                    break
                goes_right = columns[rows, self.columns[nodes]] > self.cuts[nodes]
                nodes = self.children[nodes] + goes_right
            total += self.shares[nodes]
        return total


class _Tree(NamedTuple):
    """Children follow their parent. A row goes right if its rank is above the cut."""

    column: Ints
    cut: Ints
    left: Ints  # zero for a leaf
    origin: Ints  # the node of the tree before that this one continues, or -1
    start: Ints
    stop: Ints
    depth: Ints
    failures: Ints  # splits in a row above it that did not pay
    counts: Ints  # nodes × classes
    evidence: Floats

    @classmethod
    def empty(cls, classes: int) -> "_Tree":
        counts = np.zeros((_NODES, classes), np.int64)
        return cls._make([*np.zeros((8, _NODES), np.int64), counts, np.zeros(_NODES)])


class _Search(NamedTuple):
    ranks: Ints  # columns × rows
    labels: Ints
    per_class: Floats
    per_leaf: Floats
    logs: Floats  # by count: of a class's smoothed count
    total_logs: Floats
    order: Ints  # rows, node by node
    histogram: Ints
    gains: Floats

    @classmethod
    def over(cls, ranks: Ints, labels: Ints, classes: int) -> "_Search":
        counts, each = np.arange(len(labels) + 1), PSEUDO_COUNT / classes
        return cls(
            ranks,
            labels.astype(np.int32),
            *evidence_tables(len(labels), classes),
            np.log(counts + each),
            np.log(counts + PSEUDO_COUNT),
            np.arange(len(labels), dtype=np.uint32),
            np.zeros((_BINS, classes), np.int64),
            np.zeros(_RANKS),
        )


def evidence_tables(rows: int, classes: int) -> tuple[Floats, Floats]:
    """By count. A leaf's log evidence sums the first over classes, less the second of its size."""
    counts, each = np.arange(rows + 1), PSEUDO_COUNT / classes
    per_leaf = gammaln(counts + PSEUDO_COUNT) - gammaln(PSEUDO_COUNT)
    return gammaln(counts + each) - gammaln(each), per_leaf


def fit_forest(training: Training, favoured: Ints, random: np.random.Generator) -> Forest:
    """Half of the trees start on the `favoured` columns alone, which may matter only together."""
    if not training.columns.shape[1]:
        training = training._replace(columns=np.zeros((len(training.labels), 1), np.float32))
    rows, width = training.columns.shape
    classes = training.class_count
    ascending = np.sort(training.columns.T, axis=1)
    places = np.linspace(0, rows - 1, _RANKS).astype(int)
    edges = ascending[:, places]
    ranks = np.array(list(map(np.searchsorted, edges, training.columns.T)), np.uint16)
    search = _Search.over(ranks, training.labels, classes)
    price = SPLIT_PRICE + np.log(width)
    grown = []
    for number in range(_TREES if rows * width < _MANY_CELLS else _TREES // 2):
        check_stopped()
        old, new = _Tree.empty(classes), _Tree.empty(classes)
        if len(favoured) and number % 4 == 0:  # where no single cut pays, begin with a blind one
            old.column[0], old.left[0] = random.choice(favoured), 1
        for done in range(_PASSES):
            narrow = len(favoured) and number % 2 == 0 and done < _PASSES - 2
            columns = favoured if narrow else np.arange(width)
            columns = columns[:0] if done == _PASSES - 1 else columns
            tastes = random.lognormal(0, 0.3, _NODES + width)
            size = _regrow(search, old, new, columns, tastes, price, 2 if narrow else 0)
            old, new = new, old
        grown.append(_Tree._make(field[:size] for field in old))
    return _assemble(grown, edges)


def _assemble(trees: list[_Tree], edges: Floats) -> Forest:
    evidence = np.array([tree.evidence[0] for tree in trees])
    # Tempered: these are a few good trees, not draws from the posterior.
    weights = softmax(evidence / (2 + 0.5 * (evidence.max() - np.median(evidence))))
    trees = [tree for tree, weight in zip(trees, weights, strict=True) if weight > 0.01]
    weights = weights[weights > 0.01]
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = _Tree._make(map(np.concatenate, zip(*trees, strict=True)))
    is_leaf = nodes.left == 0
    smoothed = nodes.counts + PSEUDO_COUNT / nodes.counts.shape[1]
    scales = np.repeat(weights / weights.sum(), sizes) / smoothed.sum(axis=1)
    return Forest(
        roots,
        nodes.column,
        np.where(is_leaf, np.finfo(np.float32).max, edges[nodes.column, nodes.cut]),
        np.where(is_leaf, np.arange(len(is_leaf)), nodes.left + np.repeat(roots, sizes)),
        smoothed * scales[:, None],
    )


@kernel
def _regrow(
    search: _Search,
    old: _Tree,
    new: _Tree,
    columns: Ints,
    tastes: Floats,
    price: float,
    patience: int,
) -> int:
    """Copy `old` to `new`, move its cuts, split its leaves and prune it. Returns its size."""
    order, classes = search.order, new.counts.shape[1]
    new.origin[0], new.start[0], new.stop[0], new.depth[0], new.failures[0] = 0, 0, len(order), 0, 0
    node, size = 0, 1
    while node < size:
        start, stop, origin = new.start[node], new.stop[node], new.origin[node]
        rows, counts = order[start:stop], new.counts[node]
        for label in range(classes):
            counts[label] = 0
        for row in rows:
            counts[search.labels[row]] += 1
        evidence = -search.per_leaf[len(rows)]
        for label in range(classes):
            evidence += search.per_class[counts[label]]
        new.evidence[node], new.left[node] = evidence, 0

        column, cut, failures = -1, 0, 0
        inherited = origin >= 0 and old.left[origin] > 0
        if size + 2 > _NODES or new.depth[node] == _DEPTH:
            pass
        elif inherited:
            column, cut = old.column[origin], _refined_cut(search, old, origin, rows)
        elif -evidence > price:  # or else no split could pay
            column, cut, gain = _best_split(search, rows, counts, evidence, columns, tastes[node:])
            failures = 0 if gain > price else new.failures[node] + 1
        if column >= 0 and failures <= patience:
            ranks, middle = search.ranks[column], start
            for at in range(start, stop):
                row = order[at]
                order[at], order[middle] = order[middle], row
                middle += ranks[row] <= cut
            new.column[node], new.cut[node], new.left[node] = column, cut, size
            for side in range(2):
                new.origin[size] = old.left[origin] + side if inherited else -1
                new.start[size], new.stop[size] = (middle, stop) if side else (start, middle)
                new.depth[size], new.failures[size] = new.depth[node] + 1, failures
                size += 1
        node += 1

    for parent in range(size - 1, -1, -1):
        left = new.left[parent]
        split = new.evidence[left] + new.evidence[left + 1] - price
        if left > 0 and split > new.evidence[parent]:
            new.evidence[parent] = split
        else:
            new.left[parent] = 0
    return size


@inlined
def _best_split(
    search: _Search, rows: Ints, counts: Ints, evidence: float, columns: Ints, tastes: Floats
) -> tuple[int, int, float]:
    """The column, cut and gain in evidence. Random `tastes` make the trees differ."""
    histogram, labels, classes = search.histogram, search.labels, len(counts)
    best, best_liking = (-1, 0, 0.0), -np.inf
    for column in columns:
        ranks = search.ranks[column]
        for place in range(_BINS):
            for label in range(classes):
                histogram[place, label] = 0
        for row in rows:
            histogram[ranks[row] >> _SHIFT, labels[row]] += 1
        before = 0
        for place in range(_BINS - 1):
            below, gain = 0, -evidence
            for label in range(classes):
                count = histogram[place, label]
                histogram[place + 1, label] += count
                below += count
                gain += search.per_class[count] + search.per_class[counts[label] - count]
            if before < below < len(rows):
                gain -= search.per_leaf[below] + search.per_leaf[len(rows) - below]
                liking = (gain + 2 * classes) * tastes[column]
                if liking > best_liking:
                    best, best_liking = (column, ((place + 1) << _SHIFT) - 1, gain), liking
            before = below
    return best


@inlined
def _refined_cut(search: _Search, tree: _Tree, node: int, rows: Ints) -> int:
    """The cut under which the node's two subtrees, as they stand, make its rows most likely."""
    gains, ranks = search.gains, search.ranks[tree.column[node]]
    low, high = _RANKS, 0
    for row in rows:
        low, high = min(low, ranks[row]), max(high, ranks[row])
        for side in range(2):
            leaf = tree.left[node] + side
            while tree.left[leaf]:
                leaf = tree.left[leaf] + (search.ranks[tree.column[leaf], row] > tree.cut[leaf])
            likelihood = search.logs[tree.counts[leaf, search.labels[row]]]
            likelihood -= search.total_logs[tree.stop[leaf] - tree.start[leaf]]
            gains[ranks[row]] += -likelihood if side else likelihood
    total, best, first, last = 0.0, -np.inf, 0, 0
    for rank in range(low, high + 1):
        total += gains[rank]
        gains[rank] = 0
        if total > best:
            best, first = total, rank
        if total == best:
            last = rank
    return (first + last) // 2
