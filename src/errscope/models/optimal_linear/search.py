"""The search for the linear rule with the least training loss, and what is proved about it."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints, own_generator, spread_over
from errscope.execution.threads import check_stopped
from errscope.models.family import Problem
from errscope.models.logistic import logistic_path
from errscope.models.optimal_linear.line import best_rule_along, gain_of
from errscope.models.optimal_linear.local_search import improve
from errscope.models.optimal_linear.model import HyperplaneModel, design
from errscope.models.optimal_linear.plane import ROUNDING, best_line
from errscope.models.preparation import NUMBER, Preparation
from errscope.tables.dataset import Dataset

_SEARCHED_CELLS = 4_000_000
_PROVED_CELLS = 100_000  # one linear program over more than this takes seconds
_PROVED_WIDTH = 60


@dataclass(frozen=True)
class Effort:
    """Only `deadline`, a time of `time.monotonic`, makes the outcome depend on the machine."""

    restarts: int = 1
    plane_work: float = math.inf
    plane_slack: float = 0.0  # the share of the rows that the proof in the plane may give away
    programs: float = 0
    deadline: float = math.inf

    def seconds_left(self) -> float:
        check_stopped()
        return self.deadline - time.monotonic()


class Found(NamedTuple):
    model: HyperplaneModel
    loss: float  # summed over the rows
    least_loss: float  # proved: no linear rule on these columns has less


def search(problem: Problem, rows: Ints, effort: Effort, weights: Floats | None = None) -> Found:
    """`weights` are those of `rows`."""
    data, costs = problem.data, problem.loss.costs
    values, labels = data.inputs.values, data.labels[rows]
    weights = np.ones(len(rows)) if weights is None else weights
    gains = weights * (costs[:, 0] - costs[:, 1])[labels]
    learned = Preparation.learn(data, rows, fill=True)
    preparation = _without_last_levels(learned, data, rows)
    width = preparation.width
    if width < 2:
        points = design(preparation, values[rows])
        rule = best_rule_along(points, gains, np.ones(width))
        ceiling = gain_of(points, gains, rule)
    else:
        rule = _search_locally(preparation, values, rows, gains, effort, problem.seed)
        ceiling = float(np.maximum(gains, 0).sum())
    if width == 2:
        rule, ceiling = _prove_in_plane(design(preparation, values[rows]), gains, rule, effort)
    elif effort.programs and 2 < width <= _PROVED_WIDTH and len(rows) * width <= _PROVED_CELLS:
        points = design(preparation, values[rows])
        rule, ceiling = _prove_by_conflicts(preparation, points, gains, rule, effort)

    model = HyperplaneModel(preparation, rule, np.zeros((2, 2)))
    sides, ascending = np.empty(len(data), bool), np.sort(rows)  # quicker to read in order
    sides[ascending] = model.margins(values, ascending) > 0
    counts = np.bincount(2 * sides[rows] + labels, weights, 4).reshape(2, 2).astype(float)
    loss = float((counts * costs.T).sum())
    least = min(float(weights @ costs[labels, 0]) - ceiling, loss)
    features = range(values.shape[1])
    if least <= 1e-12 * loss or not all(
        _is_complete(learned, data, ascending, at) for at in features
    ):
        least = 0.0
    return Found(replace(model, counts=counts), loss, least)


def _is_complete(preparation: Preparation, data: Dataset, rows: Ints, feature: int) -> bool:
    """Whether the feature has a column for its number or each level, and for its missing cells."""
    cells = data.inputs.values[rows, feature]
    present = cells[~np.isnan(cells)]
    needed = int(0 < len(present) < len(cells))
    if data.inputs.features[feature].levels:
        needed += len(np.unique(present))
    else:
        needed += int((present[1:] != present[:-1]).any())
    return bool(np.count_nonzero(preparation.sources == feature) == needed)


def _without_last_levels(preparation: Preparation, data: Dataset, rows: Ints) -> Preparation:
    """A complete category's indicators sum to one, so the intercept can stand for the last."""
    sources, roles = preparation.sources, preparation.roles
    kept = (roles <= NUMBER) | (np.append(sources[1:], -1) == sources)[: len(sources)]
    for last in np.flatnonzero(~kept):
        kept[last] = not _is_complete(preparation, data, rows, sources[last])
    return replace(preparation, sources=sources[kept], roles=roles[kept])


def _search_locally(
    preparation: Preparation, values: Floats, rows: Ints, gains: Floats, effort: Effort, seed: int
) -> Floats:
    sample = spread_over(np.arange(len(rows)), max(_SEARCHED_CELLS // preparation.width, 20_000))
    points, gains = preparation.apply(values, rows[sample]), gains[sample]
    path = logistic_path(points, (gains > 0).astype(np.int32), 2, (0.1, 100.0))
    rules = [best_rule_along(points.astype(float), gains, weights[0, :-1]) for weights in path]
    rule = max(rules, key=lambda found: gain_of(points, gains, found))
    random = own_generator(seed)
    for _ in range(effort.restarts):
        if effort.seconds_left() <= 0:
            break
        rule = improve(points, gains, rule, random)
    return _unscaled(preparation, rule)


def _prove_in_plane(
    points: Floats, gains: Floats, rule: Floats, effort: Effort
) -> tuple[Floats, float]:
    """A rule at least as good, and a gain that no rule exceeds."""
    points, merged = _merge(np.apply_along_axis(_snap, 0, points), gains)
    if not len(merged):
        return rule, 0.0
    slack = effort.plane_slack * float(np.abs(gains).sum())

    def go_on(work: int) -> bool:
        return effort.seconds_left() > 0 and work < effort.plane_work

    return best_line(points, merged, rule, slack if slack >= 1 else 0.0, go_on)


def _prove_by_conflicts(
    preparation: Preparation, points: Floats, gains: Floats, rule: Floats, effort: Effort
) -> tuple[Floats, float]:
    """The same beyond the plane."""
    from errscope.models.optimal_linear.conflicts import ConflictSearch

    points, merged = _merge(points, gains)
    centres, scales = _standardization(preparation)
    scaled = np.append(rule[:-1] * scales, rule[-1] + rule[:-1] @ centres)
    conflicts = ConflictSearch(points, (points - centres) / scales, merged, scaled)
    conflicts.run(effort.programs, effort.seconds_left)
    found = _unscaled(preparation, conflicts.rule)
    best = max(rule, found, key=lambda one: gain_of(points, merged, one))
    return best, float(np.maximum(merged, 0).sum()) - conflicts.least_cost


def _standardization(preparation: Preparation) -> tuple[Floats, Floats]:
    indicators = (0, preparation.width - len(preparation.centres))
    scales = np.pad(preparation.scales, indicators, constant_values=1)
    return np.pad(preparation.centres, indicators), scales


def _unscaled(preparation: Preparation, rule: Floats) -> Floats:
    centres, scales = _standardization(preparation)
    weights = rule[:-1] / scales
    return np.append(weights, rule[-1] - weights @ centres)


def _snap(column: Floats) -> Floats:
    """Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, become one."""
    distinct, positions = np.unique(column, return_inverse=True)
    is_new = np.r_[True, distinct[1:] - ROUNDING * np.abs(distinct[1:]) > distinct[:-1]]
    return np.asarray(distinct[is_new][is_new.cumsum() - 1][positions])


def _merge(points: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """The distinct points whose class matters, in lexicographic order, and their net gains."""
    order = np.lexsort(points.T[::-1])
    points = points[order]
    firsts = np.flatnonzero(np.r_[True, (points[1:] != points[:-1]).any(axis=1)])
    merged = np.add.reduceat(gains[order], firsts)
    return points[firsts[merged != 0]], merged[merged != 0]
