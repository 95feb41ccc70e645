"""A prefix code for trees, and the bound on true error that a short description earns.

The code may not depend on the rows that the bound counts. So a few rows, drawn at random, are set
apart as a pilot: they alone supply the thresholds, levels and classes that a tree may use. Given
the pilot the code is fixed and the other rows are independent, so with probability 1 − δ every tree
of code length C at once has a true error within the bound for δ·exp(−C).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import gammaln

from errscope.arrays import Array, Bools, Floats, Ints
from errscope.bounds import binomial_upper, kl_upper
from errscope.losses import Loss
from errscope.models.tree.structure import Split, threshold_between
from errscope.tables.dataset import Dataset

BINS = 256
MISSING = BINS - 1  # the bin of a missing cell, and of a level that the pilot lacks

NODE_NATS = math.log(2)  # to say whether a node is a leaf


class Fork(NamedTuple):
    """A split that the code can name. `nats` is the length of its threshold or set of levels."""

    feature: int
    goes_left: Bools  # by bin
    nats: float
    left: "Coded"
    right: "Coded"


Coded: TypeAlias = Fork | int  # a leaf is its class


@dataclass(frozen=True, eq=False)
class NumberCode:
    """Cut j sends bins 0 to j left. It names one of `thresholds`, and a side for missing cells."""

    thresholds: Floats
    has_missing: bool

    @classmethod
    def learn(cls, pilot: Floats) -> "NumberCode":
        present = np.sort(pilot[~np.isnan(pilot)])
        places = np.flatnonzero(present[:-1] < present[1:])
        if len(places) > MISSING - 2:
            targets = np.linspace(0, len(present) - 2, MISSING - 2)
            places = np.unique(places[np.searchsorted(places[:-1], targets)])
        thresholds = [threshold_between(present[place], present[place + 1]) for place in places]
        has_missing = 0 < len(present) < len(pilot)
        return cls(np.array(thresholds + [math.inf] * has_missing), has_missing)

    def __len__(self) -> int:
        return len(self.thresholds)

    def bins(self, values: Floats) -> Ints:
        return np.where(np.isnan(values), MISSING, np.searchsorted(self.thresholds, values))

    @cached_property
    def nats(self) -> Floats:
        """Cuts × the side for missing cells. The median cut is as likely as the two quartiles
        together, those as the four octiles, and so on: a coarse threshold is a short one."""
        chances, spans, chance = np.empty(len(self)), [(0, len(self))], 1.0
        while spans:
            middles = [(low + high) // 2 for low, high in spans]
            chances[middles], chance = chance, chance / 2
            halves = [
                ((low, m), (m + 1, high)) for (low, high), m in zip(spans, middles, strict=True)
            ]
            spans = [(low, high) for pair in halves for low, high in pair if low < high]
        # Where the pilot has no missing cell they follow the larger side, which costs nothing.
        larger_is_left = 2 * np.arange(len(self)) >= len(self) - 1
        sides = np.column_stack([~larger_is_left, larger_is_left]) | self.has_missing
        nats = np.log(chances.sum() * (1 + self.has_missing) / chances)
        return np.where(sides, nats[:, None], math.inf)

    def nearest(self, threshold: float, missing_left: bool) -> tuple[Bools, float]:
        """The cut that sends left the bins up to `threshold`."""
        cut = int(min(threshold, len(self) - 1))
        side = missing_left if self.has_missing else bool(self.nats[cut].argmin())
        goes_left = np.arange(BINS) <= cut
        goes_left[MISSING] = side
        return goes_left, float(self.nats[cut, int(side)])

    def best(self, extra_if_left: Floats, price: float) -> tuple[Bools, float]:
        """The cut with the least loss plus `price` for each nat, given the loss by bin."""
        below = extra_if_left[: len(self)].cumsum()[:, None]
        totals = below + np.array([0, extra_if_left[MISSING]]) + price * self.nats
        cut, side = divmod(int(totals.argmin()), 2)
        return self.nearest(cut, bool(side))

    def split(self, feature: int, goes_left: Bools) -> Split:
        threshold = self.thresholds[goes_left[:MISSING].sum() - 1]
        return Split(feature, float(threshold), bool(goes_left[MISSING]))


@dataclass(frozen=True, eq=False)
class CategoryCode:
    """A set of the pilot's levels is named by its size, and then among the sets of that size."""

    levels: Ints

    @classmethod
    def learn(cls, pilot: Floats) -> "CategoryCode":
        present = pilot[~np.isnan(pilot)].astype(np.int64)
        # Ties go by place in the pilot, since the codes of levels come from all the rows.
        levels, firsts, sizes = np.unique(present, return_index=True, return_counts=True)
        is_constant = len(levels) == 1 and len(present) == len(pilot)
        return cls(levels[np.lexsort((firsts, -sizes))[: 0 if is_constant else MISSING]])

    def __len__(self) -> int:
        return len(self.levels)

    def bins(self, values: Floats) -> Ints:
        order = np.argsort(self.levels)
        nearest = order[np.searchsorted(self.levels[order][:-1], values)]
        return np.where(self.levels[nearest] == values, nearest, MISSING)

    @cached_property
    def nats(self) -> Floats:
        """For a set of 1, 2, 3… levels."""
        count, sizes = len(self), np.arange(1, len(self) + 1)
        log_sets = gammaln(count + 1) - gammaln(sizes + 1) - gammaln(count - sizes + 1)
        nats: Floats = math.log(count) + log_sets
        return nats

    def of_bins(self, bins: Ints) -> tuple[Bools, float]:
        goes_left = np.zeros(BINS, bool)
        goes_left[bins] = True
        return goes_left, float(self.nats[len(bins) - 1])

    def best(self, extra_if_left: Floats, price: float) -> tuple[Bools, float]:
        order = np.argsort(extra_if_left[: len(self)], kind="stable")
        return self.of_bins(
            order[: (extra_if_left[order].cumsum() + price * self.nats).argmin() + 1]
        )

    def split(self, feature: int, goes_left: Bools) -> Split:
        return Split(feature, levels=self.levels[goes_left[: len(self)]].tolist())


@dataclass(frozen=True, eq=False)
class TreeCode:
    """Names the set of features that a tree uses, and then its nodes from the root down."""

    features: dict[int, NumberCode | CategoryCode]  # those that vary in the pilot
    classes: Ints
    counted: Bools  # by row: not in the pilot

    @classmethod
    def learn(cls, data: Dataset, rng: np.random.Generator) -> "TreeCode":
        size = max(min(len(data) // 3, round(4 * math.sqrt(len(data)))), 1)
        pilot = rng.choice(len(data), size, replace=False)
        columns = zip(data.inputs.features, data.inputs.values[pilot].T, strict=True)
        codes = [(CategoryCode if f.levels else NumberCode).learn(cells) for f, cells in columns]
        counted = np.ones(len(data), bool)
        counted[pilot] = False
        features = {feature: code for feature, code in enumerate(codes) if len(code)}
        return cls(features, np.unique(data.labels[pilot]), counted)

    @property
    def leaf_nats(self) -> float:
        return NODE_NATS + math.log(len(self.classes))

    def length(self, tree: Coded) -> float:
        """In nats. Over all trees, exp(−length) sums to at most one."""
        splits = list(forks(tree))
        used = len({fork.feature for fork in splits})
        nats = (len(splits) + 1) * self.leaf_nats
        if splits:
            nats += math.log(used * (used + 1)) + math.log(math.comb(len(self.features), used))
            nats += sum(NODE_NATS + math.log(used) + fork.nats for fork in splits)
        return nats

    def bound(
        self, tree: Coded, labels: Ints, predictions: Ints, loss: Loss, delta: float
    ) -> float:
        """On the tree's true error, from its predictions on all the rows."""
        log_delta = math.log(delta) - self.length(tree)
        labels, predictions = labels[self.counted], predictions[self.counted]
        if loss.kind == "zero-one":
            return float(binomial_upper(np.sum(labels != predictions), len(labels), log_delta))
        if loss.kind == "balanced":
            # Its weights come from these very rows, so each class is bounded by itself.
            count = len(loss.costs)
            sizes, errors = (np.bincount(labels, w, count) for w in (None, labels != predictions))
            return float(binomial_upper(errors, sizes, log_delta - math.log(count)).mean())
        worst = float(loss.costs.max()) or 1.0
        return worst * float(
            kl_upper(loss.mean(labels, predictions) / worst, len(labels), log_delta)
        )

    def decode(self, tree: Coded) -> Split | None:
        if isinstance(tree, int):
            return None
        split = self.features[tree.feature].split(tree.feature, tree.goes_left)
        return split._replace(left=self.decode(tree.left), right=self.decode(tree.right))


def forks(tree: Coded) -> Iterator[Fork]:
    if isinstance(tree, Fork):
        yield tree
        yield from forks(tree.left)
        yield from forks(tree.right)


def depth_of(tree: Coded) -> int:
    return 0 if isinstance(tree, int) else 1 + max(depth_of(tree.left), depth_of(tree.right))


def divide(fork: Fork, bins: dict[int, Array], rows: Ints) -> tuple[Ints, Ints]:
    goes_left = fork.goes_left.take(bins[fork.feature].take(rows))
    return rows.compress(goes_left), rows.compress(~goes_left)


def predict(tree: Coded, bins: dict[int, Array], rows: Ints) -> Ints:
    """`rows` are ascending."""
    by_row, waiting = np.empty(rows[-1] + 1 if len(rows) else 0, np.int32), [(tree, rows)]
    while waiting:
        node, arrived = waiting.pop()
        if isinstance(node, int):
            by_row[arrived] = node
        else:
            waiting += zip((node.left, node.right), divide(node, bins, arrived), strict=True)
    return by_row.take(rows)
