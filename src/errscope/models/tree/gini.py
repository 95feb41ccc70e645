"""The one formula that ranks splits.

A side's purity is the sum of its squared class weights over its weight, which is its weight less
its Gini impurity. A split's score is the sum of its two purities. Counts are integers, so a score
depends on which rows are on each side and never on the order in which they were added up. That is
why a sweep, leave-one-out and separate fits break ties alike.
"""

import math
from typing import NamedTuple

from errscope.arrays import Ints
from errscope.execution.jit import at, inlined
from errscope.models.tree.rows import Rows


class Tally(NamedTuple):
    """One thread's class counts for the node at hand."""

    totals: Ints
    left: Ints
    present: Ints  # the classes whose total is not zero come first
    fields: Ints  # by class: the lowest bit of its field, while a block is counted


@inlined
def list_present(tally: Tally) -> int:
    """Bring `tally.present` up to date with the totals, and return the number of classes."""
    count = 0
    for label in range(len(tally.totals)):
        tally.present[at(count)] = label
        count += tally.totals[label] > 0
    return count


@inlined
def clear_left(tally: Tally, class_count: int) -> None:
    for place in range(class_count):
        tally.left[at(tally.present[place])] = 0


@inlined
def score_of(rows: Rows, tally: Tally, class_count: int) -> float:
    """The score of the split with `tally.left` on its left: −∞ if a side is empty or too light."""
    left = right = left_squares = right_squares = 0.0
    for place in range(class_count):
        label = at(tally.present[place])
        on_left = rows.class_weights[label] * tally.left[label]
        on_right = rows.class_weights[label] * (tally.totals[label] - tally.left[label])
        left += on_left
        right += on_right
        left_squares += on_left * on_left
        right_squares += on_right * on_right
    if min(left, right) <= rows.too_light:
        return -math.inf
    return left_squares / left + right_squares / right
