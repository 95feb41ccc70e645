"""Folds that respect what the rows have in common: a class, a group or a time."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from errscope.arrays import Ints, own_generator
from errscope.errors import InputError
from errscope.models.family import Fold
from errscope.selection.dependence import units_of
from errscope.tables.dataset import Dataset

_LARGE_TABLE_ROWS = 100_000


def make_folds(
    data: Dataset, cv: Any = None, seed: int = 0, *, stratify: bool = True
) -> list[Fold]:
    """`cv` is a count of folds, a splitter, a list of splits, or None for a count that suits."""
    if cv is None:
        cv = 5 if len(data) < _LARGE_TABLE_ROWS else 3
    if not is_count(cv):
        return _given_folds(data, cv)
    count = int(cv)
    if count < 2:
        raise InputError(f"Cross-validation cannot use {count} folds; ask for 2 or more.")
    rng = own_generator(seed)
    if data.times is not None:
        ends = np.arange(1, count + 2) / (count + 1)
        return _time_folds(data.times, data.groups, ends, rng)
    places = _deal(data, count, rng, stratify)
    return [_fold_at(places, place) for place in range(places.max() + 1)]


def validation_fold(data: Dataset, seed: int = 0, share: float = 0.25) -> Fold:
    """One split that holds out about `share` of the rows: the latest, if they have times.

    It is not stratified: the bounds for a validation set need a simple random sample.
    """
    rng = own_generator(seed)
    if data.times is not None:
        return _time_folds(data.times, data.groups, np.array([1 - share, 1.0]), rng)[0]
    return _fold_at(_deal(data, max(round(1 / share), 2), rng, stratify=False), 0)


def is_count(cv: Any) -> bool:
    """Whether `cv` leaves it to us which rows go where."""
    return cv is None or isinstance(cv, Integral)


def unseen_rows(data: Dataset, folds: Sequence[Fold] | None) -> int:
    """Held-out rows with a level that their fold's training rows lack. None leaves one out."""
    unseen = np.zeros(len(data), bool)
    level_counts = data.inputs.level_counts
    every_row = np.arange(len(data))
    for column in np.flatnonzero(level_counts):
        missing = level_counts[column]
        levels = np.nan_to_num(data.inputs.values[:, column], nan=missing).astype(np.intp)
        for train, held_out in folds or [Fold(every_row, every_row)]:
            absent = np.bincount(levels[train], minlength=missing + 1) == (folds is None)
            absent[missing] = False
            unseen[held_out] |= absent[levels[held_out]]
    return int(unseen.sum())


def _fold_at(places: Ints, place: int) -> Fold:
    return Fold(np.flatnonzero(places != place), np.flatnonzero(places == place))


def _deal(data: Dataset, count: int, rng: np.random.Generator, stratify: bool) -> Ints:
    """Each row's fold. Units are dealt like cards, class by class, so rare classes are spread."""
    units = units_of(data)
    sizes = np.bincount(units)
    if len(sizes) < 2:
        what = "row" if data.groups is None else "group"
        raise InputError(f"One {what} cannot be split into folds; give at least two.")
    strata = np.zeros(len(sizes), np.min_scalar_type(len(data.classes)))  # narrow keys sort fast
    if stratify:
        strata[units] = data.labels  # a mixed group goes by its last row
    order = rng.permutation(len(sizes))
    if data.groups is not None:
        order = order[np.argsort(-sizes[order], kind="stable")]
    order = order[np.argsort(strata[order], kind="stable")]
    count = min(count, len(sizes))
    places = np.empty(len(sizes), np.min_scalar_type(count))
    places[order] = np.arange(len(sizes)) % count
    return places[units]


def _time_folds(
    times: Ints, groups: Ints | None, ends: Any, rng: np.random.Generator
) -> list[Fold]:
    """Cut the rows into periods that end near these shares, and score each on all before it."""
    reached = np.cumsum(np.bincount(times)) / len(times)
    if len(reached) < 2:
        raise InputError("Every row has the same time, so none comes first; drop the time column.")
    last_times = np.unique([np.abs(reached[:-1] - end).argmin() for end in ends[:-1]])
    periods = np.searchsorted(last_times, times)
    folds = [
        Fold(np.flatnonzero(periods < period), np.flatnonzero(periods == period))
        for period in range(1, len(last_times) + 1)
    ]
    if groups is not None:
        folds = [_separate_groups(fold, groups, rng) for fold in folds]
        folds = [fold for fold in folds if len(fold.train) and len(fold.held_out)]
    if not folds:
        raise InputError("No later group can be scored on earlier ones; give more groups.")
    return folds


def _separate_groups(fold: Fold, groups: Ints, rng: np.random.Generator) -> Fold:
    """Of the groups on both sides of the cut, a third are scored and the others train."""
    shared = rng.permutation(np.intersect1d(groups[fold.train], groups[fold.held_out]))
    scored, training = np.split(shared, [(len(shared) + 1) // 3])
    return Fold(
        fold.train[~np.isin(groups[fold.train], scored)],
        fold.held_out[~np.isin(groups[fold.held_out], training)],
    )


def _given_folds(data: Dataset, cv: Any) -> list[Fold]:
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise InputError(f"{cv!r} makes no folds; give a count, a splitter or a list of splits.")
    try:
        splits = (
            cv.split(data.inputs.values, data.labels, data.groups) if hasattr(cv, "split") else cv
        )
        splits = [(train, held_out) for train, held_out in splits]
    except (TypeError, ValueError) as failure:
        reason = str(failure).rstrip(".")
        raise InputError(
            f"The splits could not be made ({reason}); give a count of folds."
        ) from None
    folds = [Fold(_given_rows(a, len(data)), _given_rows(b, len(data))) for a, b in splits]
    if not folds:
        raise InputError("The list of splits is empty; give at least one (train, test) pair.")
    units = units_of(data)
    for train, held_out in folds:
        if np.bincount(units[train], minlength=len(data))[units[held_out]].any():
            what = "row" if data.groups is None else "group"
            raise InputError(f"A split trains on a {what} that it holds out; keep them apart.")
        if data.times is not None and data.times[train].max() >= data.times[held_out].min():
            raise InputError("A split trains on rows as late as it holds out; split by time.")
    return folds


def _given_rows(given: Any, row_count: int) -> Ints:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (row_count,):
        rows = np.flatnonzero(rows)
    if rows.size == 0 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= row_count:
        raise InputError(f"Each side of a split needs row numbers from 0 to {row_count - 1}.")
    chosen = np.zeros(row_count, bool)
    chosen[rows] = True
    return np.flatnonzero(chosen)
