"""The best split of one node, over all features."""

import math
from typing import NamedTuple, cast

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import at, subkernel
from errscope.models.tree.categories import NO_ROW, Levels, best_levels, new_levels, tabulate
from errscope.models.tree.gini import Tally, score_of
from errscope.models.tree.rows import Rows, first_missing, is_constant, new_marks
from errscope.models.tree.thresholds import Found, begin_scan, scan

_RISING = cast(bool, np.True_)  # unlike True, it does not make numba compile `scan` twice
_PADDING = 8  # keeps the counts of two threads out of one cache line


class Scratch(NamedTuple):
    """One thread's working arrays."""

    tally: Tally
    levels: Levels
    found: Found
    feature_scores: Floats
    marks: Ints  # all clear between uses


def new_scratch(rows: Rows, node_size: int) -> Scratch:
    class_count = len(rows.class_weights)
    return Scratch(
        Tally(*(np.zeros(class_count + _PADDING, np.int64)[:class_count] for _ in range(4))),
        new_levels(rows.level_counts, class_count),
        Found(np.empty(node_size, np.int64), np.empty(node_size)),
        np.empty(len(rows.entries)),
        new_marks(rows.packing),
    )


@subkernel
def best_split(
    rows: Rows, start: int, stop: int, scratch: Scratch, class_count: int, slack: float
) -> tuple[int, int, bool]:
    """The best split's feature (−1 if there is none) and, for a number, its place and missing side.

    Ties go to the first feature, then to missing cells on the right, then to the lowest cut.
    `scratch.feature_scores` gets the best score of each category, and of each number that comes
    within `slack` of the best number.
    """
    tally, levels, found = scratch.tally, scratch.levels, scratch.found
    best, best_of_numbers, split = -math.inf, 0.0, (-1, 0, False)
    perfect = math.inf
    if class_count == 2 and slack == 0:
        first, second = tally.present[0], tally.present[1]
        tally.left[first], tally.left[second] = tally.totals[first], 0
        perfect = score_of(rows, tally, class_count)
    for feature in range(len(rows.entries)):
        if best == perfect > 0:
            break
        score, place, side = -math.inf, 0, False
        if is_constant(rows, feature, start, stop):
            pass
        elif rows.level_counts[feature]:
            lines = tabulate(rows, feature, start, stop, levels)
            score, _ = best_levels(rows, feature, levels, lines, tally, class_count, NO_ROW)
        else:
            for direction in range(1 + (first_missing(rows, feature, start, stop) < stop)):
                missing_left = direction == 1
                end = begin_scan(rows, feature, start, stop, tally, class_count, missing_left)
                column = rows.entries[feature, start:end]
                bar = max(best_of_numbers - slack, score, 0.0)
                count = scan(rows, column, tally, class_count, bar, _RISING, found)
                if count and found.scores[at(count - 1)] > score:
                    score, side = found.scores[at(count - 1)], missing_left
                    place = start + found.places[at(count - 1)]
            best_of_numbers = max(best_of_numbers, score)
        scratch.feature_scores[feature] = score
        if score > best:
            best, split = score, (feature, place, side)
    return split
