"""The three things that the search packs into one int64: an entry, a cost and a node."""

from errscope.arrays import Ints
from errscope.execution.jit import inlined, kernel

# An entry, from the top: a cell's rank, whether rows of that rank differ in label, label and row.
MOST_ROWS = (1 << 24) - 1
MOST_CLASSES = (1 << 14) - 1
LABEL_SHIFT, MIXED_SHIFT, RANK_SHIFT = 24, 38, 39

# A tree costs `errors * ERROR + splits`, so one comparison prefers few errors, then few leaves.
ERROR = 1 << 24
UNREACHED = 1 << 60

# A node is `column * COLUMN + rank`, and sends ranks up to that one left. Trees are in preorder.
COLUMN = 1 << 24
LEAF = -1
BEST_RANK = COLUMN - 1  # "wherever is best": found later, for the few trees that are kept


@kernel
def cut_near(column: Ints, start: int, stop: int, wanted: int) -> int:
    """The boundary between ranks nearest to `wanted`, strictly inside a stretch that has one."""
    below = above = wanted
    rank = column[wanted] >> RANK_SHIFT
    step = 1 << 23 if column[wanted - 1] >> RANK_SHIFT == rank else 0
    while step:
        if below - step >= start and column[below - step] >> RANK_SHIFT == rank:
            below -= step
        if above + step < stop and column[above + step] >> RANK_SHIFT == rank:
            above += step
        step >>= 1
    above += 1
    if below == start or (above < stop and above - wanted < wanted - below):
        return above
    return below


@inlined
def has_cut(column: Ints, start: int, stop: int) -> bool:
    return bool((column[start] ^ column[stop - 1]) >> RANK_SHIFT)
