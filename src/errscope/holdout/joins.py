"""Finding the hashes of one array in another."""

import numpy as np

from errscope.arrays import Array, Bools, Ints
from errscope.holdout.hashing import id_part


def contains(ordered: Array, hashes: Array) -> Bools:
    """Which of `hashes` are in the sorted array."""
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    found: Bools = ordered[np.searchsorted(ordered, hashes).clip(max=len(ordered) - 1)] == hashes
    return found


def intersect(left: Array, right: Array) -> bool:
    """Whether some hash is in both, top bit aside. One sort rules out most unrelated tables."""
    tagged = np.concatenate([left, right]) << np.uint64(1)
    tagged[len(left) :] |= np.uint64(1)
    tagged.sort()
    return bool((tagged[1:] ^ tagged[:-1] == 1).any())


def stands_alone(ordered: Array) -> Bools:
    """Which entries of a sorted array occur once."""
    differs = ordered[1:] != ordered[:-1]
    alone: Bools = (np.append(True, differs) & np.append(differs, True))[: len(ordered)]
    return alone


def pair_up(left: Array, right: Array) -> tuple[Ints, Ints]:
    """The positions, left and right, of the hashes that occur exactly once on each side."""
    if not intersect(left, right):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    left_rows, right_rows = _lone_positions(left), _lone_positions(right)
    left_lone, right_lone = left[left_rows], right[right_rows]
    return left_rows[contains(right_lone, left_lone)], right_rows[contains(left_lone, right_lone)]


def pair_keys(left: Array, right: Array) -> tuple[Ints, Ints, int]:
    """`pair_up` by the ids in sealed keys, and the number of those pairs whose labels differ."""
    left_rows, right_rows = pair_up(id_part(left), id_part(right))
    return left_rows, right_rows, int(np.count_nonzero(left[left_rows] != right[right_rows]))


def count_distinct(hashes: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + bool(len(hashes))


def _lone_positions(hashes: Array) -> Ints:
    order = np.argsort(hashes)
    return order[stands_alone(hashes[order])]
