"""Orders of a category's levels. The search cuts each of them as it would a number."""

from functools import cache

import numpy as np

from errscope.arrays import Ints

FEW_LEVELS = 6  # every subset of these takes 10 orders; of 7 it would take 20, and of 8, 35
SINGLED_OUT = 16
_RANKED_CLASSES = 3


@cache
def orders_of_all_subsets(level_count: int) -> list[Ints]:
    """Ranks by level, such that every way to part the levels in two is a cut of some order.

    The last level stays on the right. The subsets of the others fall into the fewest possible
    chains, in which each subset adds one level to the one before (de Bruijn's construction).
    """
    chains: list[list[list[int]]] = [[[]]]
    for level in range(level_count - 1):
        longer = [[*chain, [*chain[-1], level]] for chain in chains]
        shorter = [[[*subset, level] for subset in chain[:-1]] for chain in chains]
        chains = longer + [chain for chain in shorter if chain]
    levels = np.arange(level_count)
    return [np.sum([~np.isin(levels, subset) for subset in chain], axis=0) for chain in chains]


def promising_orders(counts: Ints) -> list[Ints]:
    """For too many levels to try all subsets, given their weight in each class (levels × classes).

    The levels by their share of each large class, and orders that put a common level at each end.
    """
    sizes = counts.sum(axis=1)
    ranked = 1 if counts.shape[1] == 2 else _RANKED_CLASSES
    orders: list[Ints] = [
        np.unique(counts[:, label] / np.maximum(sizes, 1), return_inverse=True)[1]
        for label in np.argsort(-counts.sum(axis=0), kind="stable")[:ranked]
    ]
    common = np.argsort(-sizes, kind="stable")[:SINGLED_OUT]
    for first in range(0, len(common), 2):
        order = np.ones(len(sizes), np.int64)
        order[common[first : first + 2][-1]], order[common[first]] = 2, 0
        orders.append(order)
    return orders
