"""The best tree by trying every tree, and small tables that are awkward on purpose."""

from functools import cache
from itertools import combinations

import numpy as np

from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.tables.dataset import Dataset, Feature, Inputs

COLUMNS = {
    "spread": lambda rng, rows: rng.normal(size=rows),
    "ties": lambda rng, rows: rng.integers(0, 4, rows).astype(float),
    "nearly constant": lambda rng, rows: (rng.random(rows) < 0.15).astype(float),
    "constant": lambda rng, rows: np.full(rows, 7.0),
    "tiny": lambda rng, rows: 1e-8 + rng.integers(0, 6, rows) * 1e-20,
    "neighbors": lambda rng, rows: 1 + rng.integers(0, 5, rows) * np.finfo(float).eps,
    "timestamps": lambda rng, rows: 1.7e9 + rng.integers(0, 8, rows),
    "category": lambda rng, rows: rng.integers(0, rng.integers(2, 6), rows).astype(float),
}


def awkward_problem(seed, rows, column_count=3):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(list(COLUMNS), column_count)
    values = np.column_stack([COLUMNS[kind](rng, rows) for kind in kinds])
    values[rng.random(values.shape) < rng.choice([0, 0, 0.3], column_count)] = np.nan
    if seed % 3 == 0:  # equal rows, often with different labels
        values = values[rng.integers(0, rows * 2 // 3, rows)]
    levels = [tuple("abcde") if kind == "category" else None for kind in kinds]
    class_count = rng.choice([2, 2, 3, 5])
    labels = rng.choice(class_count, rows, p=rng.dirichlet(np.full(class_count, 4.0)))
    return problem_of(values, labels, levels, class_count)


def problem_of(values, labels, levels=None, class_count=None):
    levels = levels or [None] * values.shape[1]
    class_count = class_count or labels.max() + 1
    features = tuple(Feature(f"x{at}", names) for at, names in enumerate(levels))
    data = Dataset(Inputs(values, features), labels.astype(np.int32), np.arange(class_count))
    return Problem(data, Loss.zero_one(class_count))


def all_splits(inputs):
    """Which rows go left, for every split of every column."""
    for column, feature in zip(inputs.values.T, inputs.features, strict=True):
        missing, present = np.isnan(column), np.unique(column[~np.isnan(column)])
        if feature.levels:
            for size in range(1, len(present) + 1):
                yield from (np.isin(column, subset) for subset in combinations(present, size))
        else:
            for value in present:
                yield from (column <= value, (column <= value) | missing)


def best_tree(problem, depth, weights=None):
    """The least total loss, and the fewest leaves that reach it. Sets of rows are bit masks."""
    data = problem.data
    losses = problem.loss.costs[data.labels] * (1 if weights is None else weights[:, None])
    bits = [1 << row for row in range(len(data))]
    splits = {sum(bits[row] for row in np.flatnonzero(left)) for left in all_splits(data.inputs)}

    @cache
    def best(rows, depth):
        if depth == 0:
            return float(losses[[bool(rows & bit) for bit in bits]].sum(axis=0).min()), 1
        options = [best(rows, 0)]
        for left in {rows & split for split in splits} - {0, rows} if options[0][0] else ():
            first, second = best(left, depth - 1), best(rows ^ left, depth - 1)
            options.append((first[0] + second[0], first[1] + second[1]))
        return min(options)

    return best(sum(bits), depth)
