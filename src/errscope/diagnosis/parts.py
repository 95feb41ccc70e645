"""Four parts that sum to the error.

    error = floor + (best − floor) + (error − minimizer) + (minimizer − best)
          = noise +      bias      +     optimization    +   generalization

`best` is the true error of the class's best member, and `minimizer` the held-out error of the
member with the least training loss that was found.
"""

import math
from dataclasses import dataclass
from typing import Protocol

from errscope.diagnosis.results import Part, Ranges
from errscope.results import Estimate


class Ranged(Protocol):
    @property
    def estimate(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


@dataclass(frozen=True)
class Evidence:
    """What was measured. A margin is half of a paired 95% range."""

    error: Estimate
    floor: Ranged
    best: Estimate  # before it is clipped; its range leaves out the luck that all models share
    optimization: Estimate | None
    floor_margin: float  # between the minimizer and the models behind the floor
    luck: float  # the margin of the strongest model's own error


def best_member(training_error: float, error: float, rows: int) -> Estimate:
    """The best true error in a class, from its minimizer's training and held-out errors.

    Fitting the sample's luck lowers the one about as much as it raises the other. Near zero the
    training error can fall no further, and then the class is far better than the midpoint.
    """
    gap = max(error - training_error, 0.0)
    room = min(training_error / (0.1 * gap), 1.0) if gap else 1.0
    estimate = min(training_error + room * gap / 2, error)
    margin = math.hypot(gap / 4, math.sqrt(gap / rows))
    return Estimate(estimate, estimate - margin, estimate + margin)


def split_error(evidence: Evidence) -> tuple[Ranges, Estimate]:
    """The parts, and the true error of the class's best member."""
    error, floor, best = evidence.error, evidence.floor, evidence.best
    minimizer = error.estimate - (evidence.optimization.estimate if evidence.optimization else 0)
    ceiling = max(min(error.estimate, minimizer), 0.0)

    def clipped(noise: float, member: float) -> tuple[float, float]:
        noise = min(max(noise, 0.0), ceiling)
        return noise, min(max(member, noise), ceiling)

    noise, member = clipped(floor.estimate, best.estimate)
    # The luck of the sample moves the floor and every model together, so it is in no difference.
    beneath = max(floor.estimate - floor.low - evidence.luck, 0.0)
    above = max(floor.high - floor.estimate - evidence.luck, 0.0)
    moves = [
        [clipped(floor.estimate, end) for end in (best.low, best.high)],
        [
            clipped(floor.estimate + move, best.estimate)
            for move in (-evidence.floor_margin - beneath, evidence.floor_margin + above)
        ],
    ]
    # Clipping hides the doubts above, but a sample cannot resolve a part more finely than this.
    grain = (error.high - error.low) / 6

    def part(value: float, moved: list[list[float]]) -> Estimate:
        return _varied(value, [*moved, [value - grain, value + grain]])

    bias = part(member - noise, [[a - n for n, a in move] for move in moves])
    generalization = part(minimizer - member, [[minimizer - a for _, a in move] for move in moves])
    members = _varied(
        member,
        [
            [error.low - error.estimate + member, member + error.high - error.estimate],
            [a for _, a in moves[0]],
        ],
    )
    noises = Estimate(noise, min(floor.low, noise), max(min(floor.high, error.high), noise))
    return Ranges(error, noises, bias, evidence.optimization, generalization), members


def _varied(value: float, moves: list[list[float]]) -> Estimate:
    """A range from the values that each of several independent doubts could lead to."""
    down = math.hypot(*(value - min(value, *move) for move in moves))
    up = math.hypot(*(max(value, *move) - value for move in moves))
    return Estimate(value, min(max(value - down, 0.0), value), value + up)


def reducible_parts(ranges: Ranges) -> dict[Part, Estimate]:
    """The measured parts but noise. What a weak optimizer saves is taken off generalization."""
    parts: dict[Part, Estimate | None] = {"bias": ranges.bias, "optimization": ranges.optimization}
    if whole := ranges.generalization:
        saved = min(ranges.optimization.estimate, 0.0) if ranges.optimization else 0.0
        parts["generalization"] = Estimate(
            whole.estimate + saved, whole.low + saved, whole.high + saved
        )
    return {name: part for name, part in parts.items() if part is not None}


def clear_parts(ranges: Ranges, point: float, was_beaten: bool = False) -> dict[Part, float]:
    """The reducible parts that are at least a point and clearly above zero.

    If another model clearly did better, the excess is real even where its split is in doubt.
    """
    parts = reducible_parts(ranges)
    large = {name: part.estimate for name, part in parts.items() if part.estimate >= point}
    clear = {name: size for name, size in large.items() if parts[name].low > 0}
    return clear or (large if was_beaten else {})


def verdict_of(clear: dict[Part, float]) -> Part:
    return max(clear, key=clear.__getitem__, default="noise")
