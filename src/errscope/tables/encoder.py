"""Turns a user's array or frame into one float matrix, the same way at fit and at predict time."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Floats
from errscope.errors import InputError, suggest
from errscope.tables.columns import (
    Distinct,
    as_matrix,
    as_number,
    as_table,
    as_text,
    columns_of,
    distinct_of,
    numbers_of,
)
from errscope.tables.dataset import Dataset, Feature, Inputs
from errscope.tables.labels import encode_labels, group_codes, time_ranks

# Up to this many whole numbers that a frame holds as text are taken for codes.
_MOST_CODES = 32


@dataclass(frozen=True)
class Encoder:
    """One feature for each column. `by_name` says that it was learned from named columns."""

    features: tuple[Feature, ...]
    by_name: bool

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @classmethod
    def learn(cls, X: Any) -> tuple["Encoder", Inputs]:
        table = _checked(X)
        names = _names(table)
        if _is_numeric(table):
            features = tuple(map(Feature, names)) if names else _unnamed(table.shape[1])
            values: Floats = np.asarray(table, np.float64)
        else:
            learned = []

            def learn(name: str, column: Any) -> ArrayLike:
                numbers, levels = _learn(column)
                learned.append(Feature(name, levels))
                return numbers

            titles = names or [feature.name for feature in _unnamed(table.shape[1])]
            values = as_matrix(table, len(titles), map(learn, titles, columns_of(table)))
            features = tuple(learned)
        return cls(features, bool(names)), Inputs(values, features, _original(X, table))

    def encode(self, X: Any, owner: str = "the model") -> Inputs:
        """Named columns may come in any order, and extra ones are ignored."""
        table = _checked(X)
        positions = self._positions(table, owner)
        in_order = positions == range(table.shape[1])
        if in_order and _is_numeric(table) and all(f.levels is None for f in self.features):
            return Inputs(np.asarray(table, np.float64), self.features, _original(X, table))

        columns, unseen = columns_of(table), np.zeros(len(table), bool)

        def encode(position: int, feature: Feature) -> ArrayLike:
            if feature.levels is None:
                return _encode_numbers(columns[position], feature.name)
            distinct = distinct_of(columns[position], feature.levels)
            codes = _encode_levels(distinct, feature.levels)
            unseen[np.isnan(codes) & (distinct.codes >= 0)] = True
            return codes

        values = as_matrix(table, len(positions), map(encode, positions, self.features))
        if unseen_rows := int(unseen.sum()):
            logging.getLogger("errscope").warning(
                f"{unseen_rows:,} of {len(values):,} rows hold a category that training never "
                "saw, which is treated as a missing cell."
            )
        original = _original(X, table) if in_order else table[list(self.names)]
        return Inputs(values, self.features, original, unseen_rows)

    def _positions(self, table: Any, owner: str) -> range | list[int]:
        names = _names(table) if self.by_name else None
        if names is None or names == self.names:
            if table.shape[1] != len(self.features):
                raise InputError(
                    f"X has {table.shape[1]} features, but {owner} is expecting "
                    f"{len(self.features)} features as input; pass the columns it was fitted on."
                )
            return range(len(self.features))
        found = {name: position for position, name in enumerate(names)}
        for name in self.names:
            if name not in found:
                raise missing_column(name, sorted(found.keys() - self.names))
        return [found[name] for name in self.names]


def missing_column(name: str, spare: list[str]) -> InputError:
    hint = suggest(name, spare)
    remedy = f"add it, or rename one: {hint}" if hint.endswith("?") else "add it."
    return InputError(f"The column {name!r}, which training used, is missing; {remedy}")


def prepare(X: Any, y: Any, groups: Any = None, times: Any = None) -> tuple[Encoder, Dataset]:
    """Encode rows, labels, and optionally a group and a time for each row."""
    encoder, inputs = Encoder.learn(X)
    classes, labels = encode_labels(y)
    codes = None if groups is None else group_codes(groups)
    ranks = None if times is None else time_ranks(times)
    for name, column in (("y", labels), ("groups", codes), ("times", ranks)):
        if column is not None and len(column) != len(inputs):
            raise InputError(
                f"X and {name} have inconsistent numbers of samples ({len(inputs):,} and "
                f"{len(column):,}); give one value for each row."
            )
    return encoder, Dataset(inputs, labels, classes, codes, ranks)


def _checked(X: Any) -> Any:
    table = as_table(X)
    if len(table.shape) != 2:
        raise InputError(
            f"X must be rows by columns, but its shape is {table.shape}. Reshape your data with "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if 0 in table.shape:
        what = "feature(s)" if table.shape[0] else "sample(s)"
        raise InputError(
            f"X is empty: it has 0 {what} (shape={table.shape}) while a minimum of 1 is required."
        )
    return table


def _names(table: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(table, "columns", ()))
    if not names or not all(isinstance(name, str) for name in names):
        return None
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f"Two columns are named {repeated!r}; rename or drop one.")
    return names


@lru_cache(maxsize=16)
def _unnamed(count: int) -> tuple[Feature, ...]:
    return tuple(Feature(f"x{position}") for position in range(count))


def _is_numeric(table: Any) -> bool:
    if isinstance(table, np.ndarray):
        return table.dtype.kind in "biuf"
    return all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in table.dtypes)


def _original(X: Any, table: Any) -> Any:
    return X if hasattr(X, "column_names") else table


def _learn(column: Any) -> tuple[ArrayLike, tuple[str, ...] | None]:
    if (numbers := numbers_of(column)) is not None:
        return numbers, None
    distinct = distinct_of(column)
    if not distinct.declared:
        spelled = takewhile(lambda number: number is not None, map(as_number, distinct.values))
        known = cast(list[float], list(spelled))
        are_codes = (
            0 < len(known) <= _MOST_CODES
            and not (isinstance(column, np.ndarray) and column.dtype.kind in "US")
            and all(isinstance(value, str) for value in distinct.values)
            and all(number.is_integer() for number in known)
        )
        if len(known) == len(distinct.values) and not are_codes:
            return distinct.spread(known), None
    levels = tuple(dict.fromkeys(map(as_text, distinct.values)))
    return _encode_levels(distinct, levels), levels


def _encode_levels(distinct: Distinct, levels: tuple[str, ...]) -> Floats:
    if tuple(distinct.values) == levels:
        return np.where(distinct.codes < 0, np.nan, distinct.codes)
    codes = {level: code for code, level in enumerate(levels)}
    return distinct.spread([codes.get(as_text(value), np.nan) for value in distinct.values])


def _encode_numbers(column: Any, name: str) -> ArrayLike:
    if (numbers := numbers_of(column)) is not None:
        return numbers
    distinct = distinct_of(column)
    spelled = []
    for value in distinct.values:
        if (number := as_number(value)) is None:
            raise InputError(
                f"The column {name!r} held numbers in training but now holds {value!r}; "
                "correct that cell or leave it empty."
            )
        spelled.append(number)
    return distinct.spread(spelled)
