"""The exact best move along one direction, which is all of the search in one dimension.

Throughout this package a point's gain is the loss saved by calling it positive, and a rule is a
vector of weights with the intercept last. It calls a point positive if the margin is above zero.
"""

import numpy as np

from errscope.arrays import Floats
from errscope.models.tree.structure import threshold_between


def margins(points: Floats, rule: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        values: Floats = points @ rule[:-1] + rule[-1]
    return values


def gain_of(points: Floats, gains: Floats, rule: Floats) -> float:
    return float(gains @ (margins(points, rule) > 0))


def best_cut(positions: Floats, changes: Floats, blur: Floats | float = 0.0) -> float:
    """The cut with the largest sum of `changes` at or below it. It may be infinite.

    No cut falls between two positions that their `blur` does not tell apart.
    """
    order = np.argsort(positions)
    ascending, blurs = positions[order], np.broadcast_to(blur, positions.shape)[order]
    totals = np.concatenate([[0], changes[order].cumsum()])
    totals[1:-1][ascending[1:] - blurs[1:] <= ascending[:-1] + blurs[:-1]] = -np.inf
    best = int(totals.argmax())
    if best in (0, len(order)):
        return np.inf if best else -np.inf
    return float(threshold_between(float(ascending[best - 1]), float(ascending[best])))


def best_rule_along(points: Floats, gains: Floats, normal: Floats) -> Floats:
    """The best rule whose weights are `normal` or its opposite, or that is constant."""
    rounding = np.finfo(float).eps * np.count_nonzero(normal)
    blur = 0.0 if len(normal) == 1 else rounding * (np.abs(points) @ np.abs(normal))
    rules = []
    for weights in (normal, -normal):
        cut = best_cut(points @ weights, -gains, blur)
        constant = np.append(np.zeros_like(normal), -np.sign(cut))
        rules.append(np.append(weights, -cut) if np.isfinite(cut) else constant)
    return max(rules, key=lambda rule: gain_of(points, gains, rule))
