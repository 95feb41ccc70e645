"""For each held-out row of a node at once: the split that the node would take without that row.

Taking out one row of weight w lowers a split's impurity by between 0 and 2w, so only features near
the best are looked at again. On a number, the row lies to the right of some cuts and to the left of
the rest. Two scans for each class, with one row of that class taken from the right side or from the
left, therefore answer for all the rows of the class.
"""

import math
from typing import NamedTuple

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.jit import at, inlined, is_raised, subkernel
from errscope.models.tree.categories import best_levels, tabulate
from errscope.models.tree.columns import row_of
from errscope.models.tree.gini import list_present
from errscope.models.tree.rows import Rows, first_missing, flip_mark, mark_of
from errscope.models.tree.search import Scratch, best_split
from errscope.models.tree.structure import Cells, cell
from errscope.models.tree.thresholds import begin_scan, scan, threshold_of


class Choices(NamedTuple):
    """By row: its label, the best split without it, and the child that it then falls into."""

    labels: Ints
    scores: Floats
    splits: Ints  # see `split_code`
    children: Ints  # equal for rows that share a child; odd for a left child
    twins: Ints  # by class: the last row met that has the same level
    level_scores: Floats  # by class: the score for that row
    level_children: Ints


@inlined
def split_code(feature: int, missing_left: bool, place: int) -> int:
    """One number that orders splits as ties are broken."""
    return (2 * feature + missing_left) << 32 | place


@inlined
def split_parts(code: int) -> tuple[int, bool, int]:
    return code >> 33, (code >> 32) & 1 == 1, code & 0xFFFFFFFF


@subkernel
def choose_splits(
    rows: Rows,
    cells: Cells,
    span: tuple[int, int],
    held: Ints,
    scratch: Scratch,
    choices: Choices,
    stop_flag: Ints,
) -> None:
    """Fill in `choices` for `held`, which is in order of label. A score of −∞ means no split."""
    start, stop = span
    tally, feature_scores = scratch.tally, scratch.feature_scores
    class_count, heaviest = list_present(tally), 0.0
    for place in range(class_count):
        heaviest = max(heaviest, rows.class_weights[tally.present[place]])
    rounding = 1e-12 * heaviest * (stop - start)
    slack = 2 * (heaviest + rounding)
    leader, _, _ = best_split(rows, start, stop, scratch, class_count, slack)
    for row in held:
        choices.scores[row] = -math.inf
    if leader < 0:
        return
    best_of_numbers = 0.0
    for feature in range(len(feature_scores)):
        if not rows.level_counts[feature]:
            best_of_numbers = max(best_of_numbers, feature_scores[feature])
    for turn in range(len(feature_scores)):
        feature = (leader + turn) % len(feature_scores)  # the leader sets a high bar for the rest
        if feature_scores[feature] == -math.inf:
            continue
        if not rows.level_counts[feature]:
            assured = best_of_numbers - rounding
            _try_number(rows, cells, feature, span, held, scratch, choices, assured, rounding)
        # With more than two classes the search of sets is not exhaustive, so nothing bounds it.
        elif class_count > 2 or feature_scores[feature] >= feature_scores[leader] - slack:
            _try_category(rows, feature, span, held, scratch, choices, stop_flag)
    for row in held:
        if choices.scores[row] > -math.inf and not rows.level_counts[choices.splits[row] >> 33]:
            _send_down(rows, cells, span, row, choices)


@inlined
def _offer(choices: Choices, row: int, score: float, split: int) -> bool:
    best = choices.scores[row]
    if score > best or (score == best and split < choices.splits[row]):
        choices.scores[row], choices.splits[row] = score, split
        return True
    return False


@subkernel
def _try_number(
    rows: Rows,
    cells: Cells,
    feature: int,
    span: tuple[int, int],
    held: Ints,
    scratch: Scratch,
    choices: Choices,
    assured: float,
    rounding: float,
) -> None:
    """Some cut scores `assured` with all the rows, and loses at most a row's weight without one."""
    start, stop = span
    tally, found = scratch.tally, scratch.found
    class_count, last = list_present(tally), 0
    has_missing = first_missing(rows, feature, start, stop) < stop
    while last < len(held):
        first, label, worst = last, choices.labels[held[last]], math.inf
        while last < len(held) and choices.labels[held[last]] == label:
            worst, last = min(worst, choices.scores[held[last]]), last + 1
        bar = max(worst, assured - rows.class_weights[label], 0.0)
        if scratch.feature_scores[feature] + rows.class_weights[label] + rounding < bar:
            continue
        tally.totals[label] -= 1
        for case in range(4 if has_missing else 2):
            missing_left, on_right = case >= 2, case % 2 == 0
            end = begin_scan(rows, feature, start, stop, tally, class_count, missing_left)
            column = rows.entries[feature, start:end]
            tally.left[label] -= not on_right
            count = scan(rows, column, tally, class_count, bar, on_right, found)
            for position in range(first, last if count else first):
                row = held[position]
                value = cell(cells, row, feature)
                if math.isnan(value):
                    value = -math.inf if missing_left else math.nan  # below or above every value
                low, high = 0, count
                while low < high:  # count the cuts that have this row on their right
                    middle = (low + high) >> 1
                    below = row_of(column[at(found.places[middle] - 1)], rows.packing)
                    if value <= cell(cells, below, feature):
                        high = middle
                    else:
                        low = middle + 1
                cut = low - on_right
                if 0 <= cut < count:
                    split = split_code(feature, missing_left, start + found.places[cut])
                    _offer(choices, row, found.scores[cut], split)
        tally.totals[label] += 1


@inlined
def _send_down(rows: Rows, cells: Cells, span: tuple[int, int], row: int, choices: Choices) -> None:
    """Route a row as the tree fitted without it would, and restate the cut with the row in it."""
    start, stop = span
    feature, missing_left, place = split_parts(choices.splits[row])
    value = cell(cells, row, feature)
    before = row_of(rows.entries[feature, place - 1], rows.packing)
    after = row_of(rows.entries[feature, place], rows.packing)
    if math.isnan(value):
        if first_missing(rows, feature, start, stop) == stop - 1:  # it is the only missing cell
            missing_left = place - start >= stop - 1 - place
        is_left = missing_left
    elif row in (before, after):  # the threshold lies between the row's two neighbors
        own_place = place - (row == before)
        is_left = value <= threshold_of(rows, cells, feature, own_place - 1, own_place + 1)
        place = own_place + is_left
    else:
        is_left = value <= cell(cells, before, feature)
    choices.splits[row] = split_code(feature, missing_left, place)
    choices.children[row] = 2 * choices.splits[row] + is_left


@subkernel
def _try_category(
    rows: Rows,
    feature: int,
    span: tuple[int, int],
    held: Ints,
    scratch: Scratch,
    choices: Choices,
    stop_flag: Ints,
) -> None:
    """Rows that agree in level and class leave the same table behind, so they share one search."""
    levels, marks = scratch.levels, scratch.marks
    lines = tabulate(rows, feature, span[0], span[1], levels)
    for row in held:
        flip_mark(marks, row)
    for line in range(lines):
        if is_raised(stop_flag):
            break
        for label in range(len(choices.twins)):
            choices.twins[label] = -1
        for place in range(levels.runs.starts[line], levels.runs.starts[line + 1]):
            row = row_of(rows.entries[feature, place], rows.packing)
            if not mark_of(marks, row):
                continue
            label = choices.labels[row]
            if choices.twins[label] < 0:
                score, by_shares = levels_without(rows, feature, scratch, lines, line, label, row)
                choices.twins[label] = row if by_shares else -1
                choices.level_scores[label] = score
                choices.level_children[label] = _child_code(scratch, feature, lines, line)
            if _offer(choices, row, choices.level_scores[label], feature << 33):
                choices.children[row] = choices.level_children[label]
    for row in held:
        flip_mark(marks, row)


@subkernel
def levels_without(
    rows: Rows, feature: int, scratch: Scratch, lines: int, line: int, label: int, row: int
) -> tuple[float, bool]:
    """`best_levels` on the table at hand, less one row."""
    tally, levels = scratch.tally, scratch.levels
    tally.totals[label] -= 1
    levels.counts[line, label] -= 1
    levels.sizes[line] -= 1
    outcome = best_levels(rows, feature, levels, lines, tally, list_present(tally), row)
    tally.totals[label] += 1
    levels.counts[line, label] += 1
    levels.sizes[line] += 1
    return outcome


@inlined
def _child_code(scratch: Scratch, feature: int, lines: int, own_line: int) -> int:
    """A 63-bit hash of the set of levels that go the same way as one of them, and that way."""
    goes_left, code = scratch.levels.runs.goes_left, at(feature + 1)
    for line in range(lines):
        code = (code ^ (code >> at(29))) * at(0xBF58476D1CE4E5B9) + at(goes_left[line])
    code = (code ^ (code >> at(29))) * at(0xBF58476D1CE4E5B9)
    return np.int64(code) & ~1 | goes_left[own_line]  # type: ignore[no-any-return]
