"""The best union of intervals, by trying every labelling of the distinct values."""

from itertools import product

import numpy as np


def least_loss(column, labels, max_intervals, costs, weights, inside=1):
    missing = np.isnan(column)
    of_missing = min(weights[missing] @ costs[labels[missing], answer] for answer in (0, 1))
    values, positions = np.unique(column[~missing], return_inverse=True)
    losses = []
    for is_inside in product((0, 1), repeat=len(values)):
        if np.count_nonzero(np.diff([0, *is_inside]) == 1) <= max_intervals:
            answers = np.where(np.array(is_inside)[positions], inside, 1 - inside)
            losses.append(weights[~missing] @ costs[labels[~missing], answers])
    return of_missing + min(losses)
