"""Features as columns that every member can use: lines, waves, levels and gaps."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from errscope.arrays import Bools, Floats, Ints

_WAVES = 7
LEVELS = 48  # the commonest of a category get a column each
_KNOTS = 33
_FAR = 50.0  # in standard deviations of the bulk


class Shape(IntEnum):
    LINE = 0  # a standardized number
    WAVE = 1  # cosines of a number's rank, scaled down as they get faster
    LEVEL = 2  # whether a category has one level
    GAP = 3  # whether the cell is missing
    CODE = 4  # a level's number from 1, or 0 for a missing cell


@dataclass(frozen=True, eq=False)
class Basis:
    """One entry for each column. `details` is a wave's frequency or a level's code."""

    features: Ints
    shapes: Ints
    details: Ints
    centres: Floats
    scales: Floats
    knots: Floats  # the quantiles of each column's feature

    @classmethod
    def learn(cls, values: Floats, level_counts: Ints, features: Ints) -> Self:
        """Columns for these features. A constant feature gets none."""
        entries: list[tuple[int, Shape, int, float, float, Floats]] = []
        for feature in features:
            column = values[:, feature]
            present = np.sort(column[np.isfinite(column)])
            if not len(present):
                continue
            knots = present[np.linspace(0, len(present) - 1, _KNOTS).astype(int)]
            if level_counts[feature]:
                described = _describe_category(present, len(column))
            else:
                described = _describe_number(present, knots)
            if len(present) < len(column):
                described.append((Shape.GAP, 0, 1 - len(present) / len(column), 1.0))
            entries += [(feature, *entry, knots) for entry in described]
        fields = list(zip(*entries, strict=True)) or [()] * 6
        codes, numbers = np.array(fields[:3], np.int32), np.array(fields[3:5], float)
        return cls(
            codes[0],
            codes[1],
            codes[2],
            numbers[0],
            numbers[1],
            np.reshape(fields[5], (-1, _KNOTS)),
        )

    @classmethod
    def of_codes(cls, features: Ints) -> Self:
        unused = np.zeros(len(features), np.int32)
        return cls(features, unused + Shape.CODE, unused, 1.0 * unused, 1.0 * unused, 1.0 * unused)

    def take(self, columns: Ints | Bools) -> Self:
        return type(self)(*(field[columns] for field in vars(self).values()))

    def expand(self, values: Floats) -> Floats:
        """Float32 rows by columns, roughly centred, with no missing cell."""
        expanded = np.empty((len(self.features), len(values)), np.float32)
        last, cells, angles = -1, values[:0, 0], None
        for at, (feature, shape) in enumerate(
            zip(self.features.tolist(), self.shapes.tolist(), strict=True)
        ):
            if feature != last:
                last, cells, angles = feature, np.ascontiguousarray(values[:, feature]), None
            if shape == Shape.LINE:
                with np.errstate(over="ignore"):
                    expanded[at] = ((cells - self.centres[at]) / self.scales[at]).clip(-_FAR, _FAR)
            elif shape == Shape.WAVE:
                angles = _angles(cells, self.knots[at]) if angles is None else angles
                expanded[at] = np.cos(int(self.details[at]) * angles) / float(self.scales[at])
            elif shape == Shape.CODE:
                expanded[at] = cells + 1
            else:
                flags = cells == self.details[at] if shape == Shape.LEVEL else ~np.isfinite(cells)
                expanded[at] = flags - self.centres[at]
        expanded[np.isnan(expanded)] = 0
        return expanded.T


class Training(NamedTuple):
    """Expanded training rows, in random order."""

    columns: Floats
    labels: Ints
    class_count: int


def _describe_category(codes: Floats, rows: int) -> list[tuple[Shape, int, float, float]]:
    levels, counts = np.unique(codes.astype(int), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:LEVELS]
    if len(levels) <= 2:
        commonest = commonest[1:]  # the other level is implied
    return [(Shape.LEVEL, levels[at], counts[at] / rows, 1.0) for at in commonest]


def _describe_number(ascending: Floats, knots: Floats) -> list[tuple[Shape, int, float, float]]:
    if ascending[0] == ascending[-1]:
        return []
    bulk = ascending.clip(knots[1], knots[-2]) if knots[4] < knots[-5] else ascending
    unit = max(abs(bulk[0]), abs(bulk[-1]))  # squares of the raw values could overflow
    shrunk = bulk / unit
    # In a mostly constant column the few other values set the scale, or they would be far outliers.
    departures = shrunk - shrunk[len(shrunk) // 2]
    typical = np.sqrt(departures @ departures / max(np.count_nonzero(departures), 1))
    line = (
        Shape.LINE,
        0,
        float(shrunk.mean() * unit),
        float(max(shrunk.std(), typical / 2) * unit),
    )
    waves = min(len(np.unique(knots)) - 1, _WAVES)
    return [line] + [(Shape.WAVE, k, 0.0, k / 2**0.5) for k in range(1, waves + 1) if waves > 1]


def _angles(cells: Floats, knots: Floats) -> Floats:
    """Ranks from 0 to π. Equal values share the middle of their ranks."""
    distinct, first, counts = np.unique(knots, return_index=True, return_counts=True)
    middles = (first + (counts - 1) / 2) * np.pi / (_KNOTS - 1)
    return np.interp(cells, distinct, middles).astype(np.float32)
