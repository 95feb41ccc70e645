"""A greedy tree written the obvious way, and awkward tables to try it on."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.tree.structure import threshold_between
from errscope.tables.dataset import Dataset, Feature, Inputs


def awkward_problem(seed, rows=None):
    """Ties, categories, missing cells, rare classes and uneven costs, in a mix set by the seed."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.integers(2, 45))
    class_count = int(rng.choice([2, 2, 3, 5, 11]))
    columns, features = [], []
    for position in range(rng.integers(1, 5)):
        kind, spread = rng.choice(["real", "tied", "category"]), int(rng.integers(1, 9))
        column = rng.normal(size=rows) if kind == "real" else rng.integers(spread, size=rows) + 0.0
        column[rng.random(rows) < rng.choice([0, 0, 0.05, 0.5])] = np.nan
        columns.append(column)
        levels = tuple(f"level {code}" for code in range(spread)) if kind == "category" else None
        features.append(Feature(f"x{position}", levels))
    labels = rng.choice(class_count, rows, p=rng.dirichlet(np.full(class_count, 2)))
    follows = rng.random(rows) < rng.choice([0, 0.5, 0.9])
    labels[follows] = (np.nan_to_num(2 * columns[-1], nan=1).astype(int) // 2 % class_count)[
        follows
    ]
    labels = labels.astype(np.int32)
    costs = rng.integers(0, 6, (class_count, class_count)) * (1 - np.eye(class_count)) / 3
    losses = [Loss.zero_one(class_count)] * 2 + [Loss.balanced(labels, class_count)]
    loss = [*losses, Loss("costs", costs)][rng.integers(4)]
    values = np.array(np.column_stack(columns), order=rng.choice(["C", "F"]))
    return Problem(Dataset(Inputs(values, tuple(features)), labels, np.arange(class_count)), loss)


def awkward_frame(seed, rows):
    """The same tables as a user would hold them, with names that would break careless quoting."""
    data, columns = awkward_problem(seed, rows).data, {}
    for feature, cells in zip(data.inputs.features, data.inputs.values.T, strict=True):
        if feature.levels:
            names = [f'it\'s "{level}"\\\n--' for level in feature.levels]
            cells = pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), names)
        columns[f"{feature.name} \"'); --"] = cells
    return pd.DataFrame(columns), data.labels


def predict(problem, train, rows, depth):
    """The classes of `rows` by the greedy tree of this depth on `train`."""
    data, costs = problem.data, problem.loss.costs
    expected = np.bincount(data.labels[train], minlength=len(costs)) @ costs
    predictions = np.full(len(rows), np.argmax(expected <= expected.min() * (1 + 1e-12)))
    if depth and len(rows) and len(set(data.labels[train])) > 1:
        goes_left = best_split(problem, train)
        for side in () if goes_left is None else (True, False):
            here = goes_left[rows] == side
            below = train[goes_left[train] == side]
            predictions[here] = predict(problem, below, rows[here], depth - 1)
    return predictions


def best_split(problem, train):
    """Whether each row of the table goes left, for the first of the best splits."""
    best, best_score = None, -math.inf
    for feature, column in zip(
        problem.data.inputs.features, problem.data.inputs.values.T, strict=True
    ):
        splits = level_splits if feature.levels else number_splits
        for goes_left in splits(column, problem.data.labels, train):
            if (score := score_of(problem, train, goes_left)) > best_score:
                best, best_score = goes_left, score
    return best


def score_of(problem, train, goes_left):
    weights = problem.loss.class_weights
    weights = np.maximum(weights, 1e-9 * (weights.max() or 1))
    score = 0
    for side in (train[goes_left[train]], train[~goes_left[train]]):
        if len(side) == 0:
            return -math.inf
        masses = weights * np.bincount(problem.data.labels[side], minlength=len(weights))
        score += np.cumsum(masses * masses)[-1] / np.cumsum(masses)[-1]
    return score


def number_splits(column, labels, train):
    missing = np.isnan(column)
    values = np.unique(column[train][~missing[train]])
    cuts = [column <= threshold_between(*pair) for pair in pairwise(values)]
    if missing[train].any():
        return [*cuts, ~missing, *(cut | missing for cut in cuts)]
    return [cut | (missing & (2 * cut[train].sum() >= len(train))) for cut in cuts]


def level_splits(column, labels, train):
    codes = np.nan_to_num(column, nan=-1)
    seen = np.unique(codes[train])
    sizes = np.bincount(labels[train])
    commonest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), 8)]
    sets = []
    for label in sorted(commonest)[: 1 if len(commonest) == 2 else None]:
        shares = np.array([np.mean(labels[train][codes[train] == code] == label) for code in seen])
        sets += [seen[shares <= share] for share in np.unique(shares)[:-1]]
    for listed in sets or [codes[train[:1]]]:
        larger = 2 * np.isin(codes[train], listed).sum() > len(train)
        swap = -1 in listed if -1 in seen else larger
        yield np.isin(codes, np.setdiff1d(seen, listed) if swap else listed)
