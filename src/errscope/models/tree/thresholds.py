"""The search for the best cut of a number.

A cut at `place` sends left the node's entries before that place in the feature's order. Most cuts
are ruled out by a test that needs no division and errs only towards letting one through. The few
that pass get their exact score.
"""

import math
from typing import NamedTuple

from errscope.arrays import Floats, Ints
from errscope.execution.jit import at, inlined, subkernel, variable
from errscope.models.tree.columns import row_of
from errscope.models.tree.gini import Tally, clear_left, score_of
from errscope.models.tree.rows import Rows, add_rows, first_missing, weight_of
from errscope.models.tree.structure import Cells, cell, threshold_between

_BLOCK = 16


class Found(NamedTuple):
    """The cuts that a scan lets through, in ascending order of place."""

    places: Ints
    scores: Floats


@inlined
def begin_scan(
    rows: Rows, feature: int, start: int, stop: int, tally: Tally, class_count: int, side: bool
) -> int:
    """Count the missing cells as left if `side`, and return where the entries to scan end.

    With those cells on the right, the last cut parts them from all the values.
    """
    missing_from = first_missing(rows, feature, start, stop)
    clear_left(tally, class_count)
    if side:
        add_rows(rows, feature, missing_from, stop, tally.left)
    return missing_from if side else min(missing_from + 1, stop)


@inlined
def scan(
    rows: Rows,
    column: Ints,
    tally: Tally,
    class_count: int,
    bar: float,
    rising: bool,
    found: Found,
) -> int:
    """Find the cuts between neighbors in `column` that score at least `bar`, and count them.

    `tally.left` starts with whatever is on the left of every cut. If `rising`, only cuts that beat
    all earlier ones are kept, and otherwise only those that no later one beats.
    """
    if class_count == 2 and len(rows.weights) == 0:
        return _scan_two_classes(rows, column, tally, bar, rising, found)
    return _scan_any_classes(rows, column, tally, class_count, bar, rising, found)


@inlined
def _keep(found: Found, count: int, place: int, score: float, rising: bool) -> int:
    if rising and count and score <= found.scores[at(count - 1)]:
        return count
    while not rising and count and score > found.scores[at(count - 1)]:
        count -= 1
    found.places[at(count)], found.scores[at(count)] = place, score
    return count + 1


@inlined
def _scan_two_classes(
    rows: Rows, column: Ints, tally: Tally, bar: float, rising: bool, found: Found
) -> int:
    """With class weights a, b on the left of A, B in all, a cut adds 2(bA − aB)² / (W·left·right)
    to the node's own purity."""
    packing, first, second = rows.packing, tally.present[0], tally.present[1]
    weight_a, weight_b = rows.class_weights[at(first)], rows.class_weights[at(second)]
    all_a, all_b = weight_a * tally.totals[at(first)], weight_b * tally.totals[at(second)]
    whole = all_a + all_b
    unsplit = all_a * all_a + all_b * all_b + 1e-13 * whole * whole  # with room for rounding
    needed = (bar * whole - unsplit) / 2
    count_a, count_b, count = tally.left[at(first)], tally.left[at(second)], variable(0)
    telling_bit = 0  # one that is set in the second label and not in the first
    while (first ^ second) >> telling_bit > 1:
        telling_bit += 1
    place, last = 0, len(column) - 1
    while place < last:
        if place + _BLOCK <= last:
            more_b = 0
            for offset in range(_BLOCK):
                more_b += column[at(place + offset)] & (1 << telling_bit)
            more_b >>= telling_bit
            a, b = weight_a * count_a, weight_b * count_b
            end_a, end_b = weight_a * (count_a + _BLOCK - more_b), weight_b * (count_b + more_b)
            # In whatever order the block's rows come, no cut inside it does better than this.
            widest = max(end_b * all_a - a * all_b, end_a * all_b - b * all_a)
            least = min((a + b) * (whole - a - b), (end_a + end_b) * (whole - end_a - end_b))
            tied = (column[at(place)] ^ column[at(place + _BLOCK)]) >> packing.rank_shift == 0
            if tied | ((widest * widest < needed * least) & (needed > 0)):
                count_a, count_b = count_a + _BLOCK - more_b, count_b + more_b
                place += _BLOCK
                continue
        end = min(place + _BLOCK, last)
        while place < end:
            entry = column[at(place)]
            is_b = (entry >> telling_bit) & 1
            count_a, count_b, place = count_a + 1 - is_b, count_b + is_b, place + 1
            a, b = weight_a * count_a, weight_b * count_b
            gap = b * all_a - a * all_b
            differs = (entry ^ column[at(place)]) >> packing.rank_shift != 0
            if gap * gap >= needed * (a + b) * (whole - a - b) and differs:
                tally.left[at(first)], tally.left[at(second)] = count_a, count_b
                score = score_of(rows, tally, variable(2))
                if score >= bar:
                    count = _keep(found, count, place, score, rising)
                    if rising:
                        bar, needed = score, (score * whole - unsplit) / 2
    return count


@inlined
def _scan_any_classes(
    rows: Rows,
    column: Ints,
    tally: Tally,
    class_count: int,
    bar: float,
    rising: bool,
    found: Found,
) -> int:
    """A block's classes are counted in the bit fields of one integer, if they fit."""
    packing, last, bits = rows.packing, len(column) - 1, min(63 // class_count, 7)
    size = min((1 << bits) - 1, 8 + 2 * class_count + last // 64)
    in_blocks = len(rows.weights) == 0 and class_count <= size <= last // 3
    for slot in range(class_count if in_blocks else 0):
        tally.fields[at(tally.present[slot])] = 1 << (bits * slot)
    place = count = variable(0)
    while place < last:
        end = min(place + size, last) if in_blocks else last
        if in_blocks:
            block = variable(0)
            for position in range(place, end):
                block += tally.fields[at(column[at(position)] & packing.label_mask)]
            tied = (column[at(place)] ^ column[at(end)]) >> packing.rank_shift == 0
            if tied or _best_in_block(tally, class_count, rows.class_weights, block, bits) < bar:
                for slot in range(class_count):
                    tally.left[at(tally.present[slot])] += _field(block, bits, slot)
                place = end
                continue
        count = _scan_rows(
            rows, column, (place, end), tally, class_count, bar, rising, found, count
        )
        place, bar = end, found.scores[at(count - 1)] if rising and count else bar
    return count


@inlined
def _field(block: int, bits: int, slot: int) -> int:
    return (block >> (bits * slot)) & ((1 << bits) - 1)


@inlined
def _best_in_block(
    tally: Tally, class_count: int, class_weights: Floats, block: int, bits: int
) -> float:
    """No cut inside a block of weight M scores more than this.

    Whichever side a row of the block joins, of weight W and class shares p without the block, each
    unit of it adds at least W / (W + M) times its squared distance from p to the impurity.
    """
    left = right = left_squares = right_squares = moved = 0.0
    for slot in range(class_count):
        label, inside = at(tally.present[slot]), _field(block, bits, slot)
        on_left = class_weights[label] * tally.left[label]
        on_right = class_weights[label] * (tally.totals[label] - tally.left[label] - inside)
        left, left_squares = left + on_left, left_squares + on_left * on_left
        right, right_squares = right + on_right, right_squares + on_right * on_right
        moved += class_weights[label] * inside
    if min(left, right) <= 0:
        return math.inf
    left_purity, right_purity = left_squares / left, right_squares / right
    left_factor, right_factor = 1 / (left + moved), 1 / (right + moved)
    best = left_purity + right_purity + moved + 1e-12 * (left + right + moved)
    for slot in range(class_count):
        label, inside = at(tally.present[slot]), _field(block, bits, slot)
        on_left = class_weights[label] * tally.left[label]
        on_right = class_weights[label] * (tally.totals[label] - tally.left[label] - inside)
        if_left = (left + left_purity - 2 * on_left) * left_factor
        if_right = (right + right_purity - 2 * on_right) * right_factor
        best -= class_weights[label] * inside * min(if_left, if_right)
    return best


@inlined
def _scan_rows(
    rows: Rows,
    column: Ints,
    span: tuple[int, int],
    tally: Tally,
    class_count: int,
    bar: float,
    rising: bool,
    found: Found,
    count: int,
) -> int:
    """Running sums of squares make each row's cost independent of the number of classes."""
    packing, class_weights = rows.packing, rows.class_weights
    left = whole = left_squares = right_squares = 0.0
    for slot in range(class_count):
        label = at(tally.present[slot])
        on_left = class_weights[label] * tally.left[label]
        in_all = class_weights[label] * tally.totals[label]
        left, whole = left + on_left, whole + in_all
        left_squares += on_left * on_left
        right_squares += (in_all - on_left) * (in_all - on_left)
    drift = 4e-15 * (len(column) + class_count) * whole * whole  # the most that rounding can lose
    left_squares, right_squares = left_squares + drift, right_squares + drift
    for place in range(span[0] + 1, span[1] + 1):
        entry = column[at(place - 1)]
        label, weight = at(entry & packing.label_mask), weight_of(rows, entry)
        before = tally.left[label]
        tally.left[label] = before + weight
        moved = class_weights[label] * weight
        factor = moved * class_weights[label]
        left += moved
        left_squares += factor * (2 * before + weight)
        right_squares -= factor * (2 * (tally.totals[label] - before) - weight)
        right = whole - left
        differs = (entry ^ column[at(place)]) >> packing.rank_shift != 0
        if left_squares * right + right_squares * left >= bar * left * right and differs:
            score = score_of(rows, tally, class_count)
            if score >= bar:
                count = _keep(found, count, place, score, rising)
                bar = score if rising else bar
    return count


@subkernel
def threshold_of(rows: Rows, cells: Cells, feature: int, before: int, after: int) -> float:
    """The threshold between the entries at two places. Past the last value, it is infinite."""
    low = cell(cells, row_of(rows.entries[feature, before], rows.packing), feature)
    high = cell(cells, row_of(rows.entries[feature, after], rows.packing), feature)
    return math.inf if math.isnan(high) else threshold_between(low, high)
