"""Nearest neighbors, one pair of rows at a time."""

import numpy as np


def squared_distances(training, query, is_category):
    distances = np.zeros(len(training))
    for column, categorical in enumerate(is_category):
        cells, cell = training[:, column], query[column]
        known = cells[~np.isnan(cells)]
        length = known.max() - known.min() if len(known) else 0
        for row, other in enumerate(cells):
            if np.isnan(cell) or np.isnan(other):
                distances[row] += np.isnan(cell) != np.isnan(other)
            elif categorical:
                distances[row] += cell != other
            elif length:
                distances[row] += min(((cell - other) / length) ** 2, 1)
    return distances
