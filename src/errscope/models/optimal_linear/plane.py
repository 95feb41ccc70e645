"""The best line in the plane, proved: a sweep over all lines that skips those which cannot win.

A line is a point of the projective plane, which four triangles cover. If a data point is on one
side of a triangle's three corner lines, it is on that side of every line inside. The undecided
points bound what the triangle can gain, so most triangles are dropped and the rest are halved. Some
best line passes through two data points: once few are undecided, their pairs are tried.

Points that lie on one line to within the rounding of their coordinates count as collinear.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import inlined, kernel, subkernel
from errscope.models.optimal_linear.line import best_rule_along, gain_of
from errscope.models.sorting import shell_sort

ROUNDING = 4 * float(np.finfo(float).eps)

_FEW = 12
_DEEPEST = 240
_WORK_PER_STEP = 2_000_000
_SMALLEST = 1e-140  # below this share of a column's largest value, products underflow


class _Points(NamedTuple):
    """Distinct and in lexicographic order, which is also their order along any line."""

    x: Floats
    y: Floats
    gains: Floats
    rays: Floats  # points × 4: homogeneous coordinates of unit length, and their rounding
    everyone: Ints


class _Search(NamedTuple):
    """A stack of triangles. Each inherits the first `counts` of `order` as undecided."""

    corners: Floats
    sums: Floats  # the gain decided on the positive side, on the negative side, and the bound
    counts: Ints
    depths: Ints
    order: Ints
    best: Floats  # the gain to beat
    pair: Ints  # the points that the best line passes through, once the start is beaten


def best_line(
    points: Floats, gains: Floats, start: Floats, slack: float, go_on: Callable[[int], bool]
) -> tuple[Floats, float]:
    """A rule, and a gain that no rule exceeds. Lines within `slack` of the best are not sought.

    `points` are distinct and sorted. `go_on` is told the work so far.
    """
    units = np.ldexp(1.0, np.frexp(np.abs(points).max(axis=0))[1] - 1)
    scaled, most = points / units, float(np.maximum(gains, 0).sum())
    if len(points) < 2 or np.abs(scaled[points != 0]).min() < _SMALLEST:
        return start, most
    x, y = scaled.T.copy()
    known = _Points(x, y, np.array(gains), _rays(scaled), np.arange(len(gains)))
    search = _first_triangles(len(gains), most, gain_of(points, gains, start))
    top, work, rounding = 4, 0, 1e-11 * float(np.abs(gains).sum())
    while top and go_on(work):
        top = _advance(known, search, top, slack + rounding, _WORK_PER_STEP)
        work += _WORK_PER_STEP
    ceiling = float(search.sums[:top, 2].max(initial=search.best[0] + slack))
    rules = [start]
    if search.pair[0] >= 0:
        normals = _tilted_normals(known, *search.pair)
        rules += [best_rule_along(points, gains, normal / units) for normal in normals]
    return max(rules, key=lambda rule: gain_of(points, gains, rule)), ceiling


def _rays(points: Floats) -> Floats:
    centres = np.median(points, axis=0)
    away = np.abs(points - centres)
    spreads = [np.median(column[column > 0]) if column.any() else 1.0 for column in away.T]
    rays = np.column_stack([(points - centres) / spreads, np.ones(len(points))])
    rounding = 8 * ROUNDING * (1 + ((np.abs(points) + np.abs(centres)) / spreads).sum(axis=1))
    return np.asarray(np.column_stack([rays, rounding]) / np.linalg.norm(rays, axis=1)[:, None])


def _first_triangles(size: int, most: float, gain: float) -> _Search:
    room = _DEEPEST + 5
    corners = np.zeros((room, 3, 3))
    corners[:4] = [np.diag([across, up, 1]) for across in (1, -1) for up in (1, -1)]
    corners[1:3] = corners[1:3, ::-1]  # all four turn the same way, and halving keeps that
    sums = np.tile([0, 0, most], (room, 1))
    counts, depths = np.full(room, size), np.zeros(room, np.int64)
    return _Search(corners, sums, counts, depths, np.arange(size), np.array([gain]), np.full(2, -1))


def _tilted_normals(points: _Points, first: int, second: int) -> list[Floats]:
    """The line turned each way, enough to order the points on it but not to pass any other."""
    x, y = points.x, points.y
    normal = np.array([y[first] - y[second], x[second] - x[first]])
    heights = _heights(points, first, second, np.empty(len(x)))
    axis = int(x[first] == x[second])
    along = np.abs((x, y)[axis] - (x, y)[axis][first])
    off = heights != 0
    room = np.abs(heights[off]) / (along[off] + along[~off].max())
    tilt = np.eye(2)[axis] * (room.min() / 2 if off.any() else 1.0)
    return [normal + tilt, normal - tilt]


@inlined
def _height(points: _Points, first: int, second: int, point: int) -> float:
    """Positive left of the line from `first` to `second`, and zero on it."""
    x, y = points.x, points.y
    run, rise = x[second] - x[first], y[second] - y[first]
    across, up = x[point] - x[first], y[point] - y[first]
    height: float = run * up - rise * across
    rounding = (
        abs(run) * (abs(y[point]) + abs(y[first])) * (up != 0)
        + abs(up) * (abs(x[second]) + abs(x[first])) * (run != 0)
        + abs(rise) * (abs(x[point]) + abs(x[first])) * (across != 0)
        + abs(across) * (abs(y[second]) + abs(y[first])) * (rise != 0)
    )
    return height if abs(height) > ROUNDING * rounding else 0.0


@kernel
def _heights(points: _Points, first: int, second: int, heights: Floats) -> Floats:
    for point in range(len(heights)):
        heights[point] = _height(points, first, second, point)
    return heights


@inlined
def _at_corners(rays: Floats, point: int, corners: Floats, top: int) -> tuple[float, float, float]:
    u, v, w = rays[point, 0], rays[point, 1], rays[point, 2]
    return (
        u * corners[top, 0, 0] + v * corners[top, 0, 1] + w * corners[top, 0, 2],
        u * corners[top, 1, 0] + v * corners[top, 1, 1] + w * corners[top, 1, 2],
        u * corners[top, 2, 0] + v * corners[top, 2, 1] + w * corners[top, 2, 2],
    )


@kernel
def _advance(points: _Points, search: _Search, top: int, slack: float, work: int) -> int:
    """Take triangles off the stack until the work is spent. Returns how many are left."""
    corners, sums, counts, depths, order, best, _ = search
    rays, gains = points.rays, points.gains
    while top > 0 and work > 0:
        top -= 1
        positive, negative = sums[top, 0], sums[top, 1]
        count, hope, rounding, side_0, side_1, side_2 = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        work -= counts[top]
        for place in range(counts[top]):
            point = order[place]
            a, b, c = _at_corners(rays, point, corners, top)
            if min(a, b, c) > rays[point, 3]:
                positive += gains[point]
            elif max(a, b, c) < -rays[point, 3]:
                negative += gains[point]
            else:
                order[place], order[count] = order[count], point
                count += 1
                hope += max(gains[point], 0.0)
                rounding += rays[point, 3]
                side_0 += abs(b - c)
                side_1 += abs(a - c)
                side_2 += abs(a - b)
        bound = max(positive, negative) + hope
        if bound <= best[0] + slack:
            continue
        sums[top, 0], sums[top, 1], sums[top, 2] = positive, negative, bound
        counts[top] = count
        # Sides are measured by how far they move the undecided points, so shapes suit the data.
        longest = max(side_0, side_1, side_2)
        if count <= _FEW or depths[top] == _DEEPEST or longest < 64 * rounding:
            work -= _try_pairs(points, search, top, slack)
            continue
        kept = 0 if side_0 == longest else 1 if side_1 == longest else 2
        one, other = (kept + 1) % 3, (kept + 2) % 3
        for axis in range(3):
            middle = (corners[top, one, axis] + corners[top, other, axis]) / 2
            corners[top + 1, kept, axis] = corners[top, kept, axis]
            corners[top + 1, one, axis] = corners[top, one, axis]
            corners[top + 1, other, axis] = corners[top, one, axis] = middle
            sums[top + 1, axis] = sums[top, axis]
        depths[top] += 1
        counts[top + 1], depths[top + 1] = count, depths[top]
        top += 2
    return top


@subkernel
def _try_pairs(points: _Points, search: _Search, top: int, slack: float) -> int:
    """Try each line of the triangle that passes through two undecided points. Returns the work."""
    corners, sums, counts, _, order, best, pair = search
    count, rays = counts[top], points.rays
    shell_sort(order, points.everyone, count)
    work = 0
    for place in range(count):
        first = order[place]
        a, b, c = _at_corners(rays, first, corners, top)
        for later in range(place + 1, count):
            second = order[later]
            d, e, f = _at_corners(rays, second, corners, top)
            work += 1
            # The line as a mix of the corners: it is inside if the three shares have one sign.
            shares = b * f - c * e, c * d - a * f, a * e - b * d
            rounding = rays[first, 3] * (abs(d) + abs(e) + abs(f) + rays[second, 3])
            rounding += rays[second, 3] * (abs(a) + abs(b) + abs(c))
            same, opposite = min(shares) >= -rounding, max(shares) <= rounding
            if not (same or opposite):
                continue
            left, right, on_line = _sides(points, order, count, first, second)
            hope = -np.inf
            if same:
                hope = max(sums[top, 0] + left, sums[top, 1] + right)
            if opposite:
                hope = max(hope, sums[top, 0] + right, sums[top, 1] + left)
            if hope > best[0] + slack:
                # Rounding may have let in a line from just outside, so every point is asked.
                left, right, _ = _sides(points, points.everyone, len(rays), first, second)
                work += len(rays)
                if max(left, right) > best[0]:
                    best[0], pair[0], pair[1] = max(left, right), first, second
            if on_line == count:
                return work
    return work


@subkernel
def _sides(
    points: _Points, among: Ints, count: int, first: int, second: int
) -> tuple[float, float, int]:
    """The best gain with the left side positive, and with the right, and the points on the line.

    A slight turn makes those before or after any place on the line positive.
    """
    left, right, along, most, least, on_line = 0.0, 0.0, 0.0, 0.0, 0.0, 0
    for place in range(count):
        point = among[place]
        height = _height(points, first, second, point)
        if height > 0:
            left += points.gains[point]
        elif height < 0:
            right += points.gains[point]
        else:
            along += points.gains[point]
            most, least, on_line = max(most, along), min(least, along), on_line + 1
    turned = max(most, along - least)
    return left + turned, right + turned, on_line
