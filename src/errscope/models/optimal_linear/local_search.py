"""A good rule in any number of dimensions, in a fixed amount of work. It proves nothing.

Many starts climb a smoothed count of errors while the smoothing fades. The best of them is then
moved along random directions, each time to the exact best place.
"""

import numpy as np

from errscope.arrays import Floats
from errscope.execution.threads import check_stopped
from errscope.models.optimal_linear.line import best_cut, gain_of

_SCOUTING_ROWS = 2_500
_NEAREST_ROWS = 2_000
_AXIS_STARTS = 3
_RANDOM_STARTS = 8
_STEPS = 50
_MOVES = 30


def improve(points: Floats, gains: Floats, start: Floats, random: np.random.Generator) -> Floats:
    """A rule that gains at least as much as `start`, on standardized float32 points."""
    if gain_of(points, gains, start) >= np.maximum(gains, 0).sum():
        return start
    basis = _whitening(points)
    white = points @ basis[:-1].astype(np.float32) + basis[-1].astype(np.float32)
    from_start = np.linalg.solve(basis, start)

    scouts = random.permutation(len(gains))[:_SCOUTING_ROWS]
    axes = np.eye(len(start))[np.argsort(-np.abs(start[:-1]), kind="stable")[:_AXIS_STARTS]]
    starts = [
        from_start[None],
        np.linalg.solve(basis, (axes * np.sign(start)).T).T,
        random.normal(size=(_RANDOM_STARTS, len(start))),
    ]
    scouted = _climb(white[scouts], gains[scouts], np.vstack(starts), 0.6, 0.05)
    leaders = scouted[np.argsort(-_gains(white, gains, scouted), kind="stable")[:2]]
    refined = _climb(white, gains, np.vstack([from_start, leaders]), 0.15, 0.005)
    rule = _polish(white, gains, refined[_gains(white, gains, refined).argmax()], random)
    return max(start, basis @ rule, key=lambda found: gain_of(points, gains, found))


def _whitening(points: Floats) -> Floats:
    """Turns a rule on uncorrelated columns and a constant into one on the points."""
    sample = points[:: len(points) // 20_000 + 1].astype(float)
    centre = sample.mean(axis=0)
    sample -= centre
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    basis = np.eye(len(centre) + 1)
    basis[:-1, :-1] = axes / np.sqrt(np.maximum(variances, 0) + 1e-4)
    basis[-1, :-1] = -centre @ basis[:-1, :-1]
    return basis


def _gains(white: Floats, gains: Floats, rules: Floats) -> Floats:
    return np.asarray((rules.astype(np.float32) @ white.T > 0) @ gains)


def _climb(white: Floats, gains: Floats, rules: Floats, widest: float, narrowest: float) -> Floats:
    """The best place that each rule passes. Margins are kept at unit variance."""
    rules, gains = rules.astype(np.float32), (gains / np.abs(gains).max(initial=1e-300))
    pulls = gains.astype(np.float32)
    best, best_gains, velocity = rules.copy(), np.full(len(rules), -np.inf), np.zeros_like(rules)
    for width in np.geomspace(widest, narrowest, _STEPS).tolist():
        check_stopped()
        rules /= np.maximum(_lengths(rules[:, :-1]), 1e-3 * np.abs(rules[:, -1:]))
        nearness = (rules / width) @ white.T
        reached = (nearness > 0) @ pulls
        better = reached > best_gains
        best[better], best_gains[better] = rules[better], reached[better]
        nearness *= nearness
        nearness += 1
        nearness *= nearness
        slopes = np.divide(pulls, nearness, out=nearness) @ white
        # Lengthening a rule changes no answer, so that part of the slope is dropped.
        outward = (slopes * rules).sum(axis=1, keepdims=True)
        slopes[:, :-1] -= outward * rules[:, :-1]
        velocity = 0.5 * velocity + slopes / _lengths(slopes)
        rules += 0.25 * width * velocity
    return best.astype(float)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt((vectors * vectors).sum(axis=1, keepdims=True)) + 1e-15)


def _polish(white: Floats, gains: Floats, rule: Floats, random: np.random.Generator) -> Floats:
    """Only the rows nearest the boundary guide the moves, and all rows judge the outcome."""
    nearest = np.argsort(np.abs(white @ rule.astype(np.float32)))[:_NEAREST_ROWS]
    near, near_gains, moved = white[nearest].astype(float), gains[nearest], rule
    intercept = np.eye(len(rule))[-1]
    for direction in [intercept, *random.normal(size=(_MOVES, len(rule))), intercept]:
        speeds = near @ direction
        step = best_cut(-(near @ moved) / speeds, near_gains * np.sign(speeds), 1e-6)
        if np.isfinite(step):
            moved = moved + step * direction
    return (moved, rule)[int(_gains(white, gains, np.stack([moved, rule])).argmax())]
