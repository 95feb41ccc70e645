"""The best linear rule, in exact integers in the plane and by linear programs beyond it."""

from itertools import combinations, permutations

import numpy as np
from scipy.optimize import linprog


def least_loss_in_plane(points, labels, weights):
    """Sort the integer points along a direction just to each side of every critical one."""
    signed = np.where(labels == 1, weights, -weights)
    steep = 4 * int(np.ptp(points, axis=0).sum() + 1) ** 2
    best = max(signed.sum(), 0)
    for first, second in permutations(np.unique(points, axis=0), 2):
        along = second - first
        for turn in (along, -along):
            heights = points @ (steep * np.array([-along[1], along[0]]) + turn)
            best = max(best, ((heights > heights[:, None]) @ signed).max())
    return weights[labels == 1].sum() - best


def is_separable(points, labels):
    signed = np.where(labels == 1, 1, -1)[:, None] * np.column_stack([points, np.ones(len(points))])
    free = np.zeros(signed.shape[1])
    return linprog(free, A_ub=-signed, b_ub=-np.ones(len(points)), bounds=(None, None)).success


def fewest_errors(points, labels):
    """Give up no row, then any one, then any two, until the rest can be separated."""
    for count in range(len(points)):
        for kept in map(list, combinations(range(len(points)), len(points) - count)):
            if is_separable(points[kept], labels[kept]):
                return count
    raise AssertionError("one row alone is always separable")
