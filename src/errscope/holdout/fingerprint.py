"""What the ledger keeps of a table, so that it can recognize the rows in a later version."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from errscope.arrays import Array, Bools, Floats, Ints
from errscope.execution.threads import map_threads
from errscope.holdout.hashing import (
    digest,
    hash_cells,
    hash_columns,
    hash_names,
    numbered,
    numbers_of,
    place_weights,
    seal_keys,
    sequence_hash,
    set_digest,
)
from errscope.holdout.kinship import is_irregular
from errscope.tables.copies import scramble

_SAMPLE_ROWS = 4096
_EXAMINED_COLUMNS = 64
_PROFILED_COLUMNS = 12
_PROFILE_BINS = 16
_ROUNDED_COLUMNS = 2
_MOST_DECIMALS = 4
_FINE_BITS = 20.0
_MOST_KEYS = 3


class Marks(NamedTuple):
    """One word for each column."""

    names: Array
    bags: Array  # a hash of its cells in any order
    orders: Array  # a hash of its cells in order, or 0 if another table might have the same
    profiles: Array  # see `Scan.profiles`, or 0
    in_sums: Array  # 1 if `Fingerprint.sums` cover it
    in_keys: Array  # bit i is set if it is a part of key i
    is_target: Array


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Hashes of whole rows, and of the few columns that could identify a row alone.

    `sums[j]` is Σ weight · position**j · hash over a row's cells. A polynomial that is zero at some
    positions combines k such sums into a hash of the other columns, for any k − 1 left out.
    """

    marks: Marks
    sums: Array
    keys: Array  # keys × rows, made by `seal_keys`; an id comes first
    roundings: Array  # see `Scan.roundings`
    row_ids: Array  # stay with a row through all versions of its table


class Traits(NamedTuple):
    """What a sample shows of a column."""

    irregular: bool = False
    distinct: int = 0
    nearly_unique: bool = False
    fine: bool = False  # measured to so many digits that chance does not repeat a value
    bits: float = 0.0  # that it surely adds to telling rows apart


@dataclass(frozen=True, eq=False)
class Scan:
    """A table in hand. `ids` are the user's; `naming` columns look like ids, times or groups."""

    frame: pl.DataFrame
    target: str
    ids: tuple[str, ...] = ()
    naming: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def cells(self) -> Array:
        """Hashes, columns by rows."""
        return hash_columns(self.frame)

    def position(self, name: str) -> int:
        return self.frame.get_column_index(name)

    @property
    def labels(self) -> Array:
        labels: Array = self.cells[self.position(self.target)]
        return labels

    @cached_property
    def traits(self) -> dict[int, Traits]:
        """Of a wide table, only some columns are examined."""
        spread = np.linspace(0, self.frame.width - 1, _EXAMINED_COLUMNS).astype(int).tolist()
        named = [self.position(name) for name in (self.target, *self.ids, *self.naming)]
        return {column: self._examine(column) for column in sorted({*spread, *named})}

    @cached_property
    def in_sums(self) -> Bools:
        """Ids, counters and grids are left out: unrelated tables have them in common."""
        content = np.ones(self.frame.width, bool)
        for column, traits in self.traits.items():
            counts_rows = traits.distinct == min(len(self), _SAMPLE_ROWS) and not traits.fine
            content[column] = traits.distinct < 16 or (traits.irregular and not counts_rows)
        content[[self.position(name) for name in (*self.ids, *self.naming)]] = False
        content[self.position(self.target)] = True
        return content

    @cached_property
    def keys(self) -> list[tuple[int, ...]]:
        """The columns, or the user's set of them, that best identify a row."""
        naming = [self.position(name) for name in self.naming]
        ranked = sorted(
            (column for column, traits in self.traits.items() if traits.nearly_unique),
            key=lambda c: (naming.index(c) if c in naming else len(naming), -self.traits[c].bits),
        )
        declared = [tuple(sorted(map(self.position, self.ids)))] if self.ids else []
        return list(dict.fromkeys([*declared, *((column,) for column in ranked)]))[:_MOST_KEYS]

    def key_hashes(self, columns: tuple[int, ...]) -> Array:
        return reduce(lambda left, right: scramble(left) + right, (self.cells[c] for c in columns))

    @cached_property
    def profiles(self) -> dict[int, tuple[int, float]]:
        """How the labels fall along a column: a hash, and the bits of chance in it.

        It survives reordering the rows together with rescaling or lightly rounding the column.
        """
        usable = [c for c, traits in self.traits.items() if traits.irregular and self.in_sums[c]]
        usable = [column for column in usable if column != self.position(self.target)]
        classes, codes = np.unique(self.labels, return_inverse=True)

        def profile(column: int) -> tuple[int, float]:
            cells = self._bins(column) * len(classes) + codes
            counts = np.bincount(cells, minlength=_PROFILE_BINS * len(classes))
            counts = counts.reshape(_PROFILE_BINS, -1)
            cell_hashes = scramble(classes + np.arange(_PROFILE_BINS, dtype=np.uint64)[:, None])
            mark = int((cell_hashes * counts.astype(np.uint64)).sum())
            # A bin's largest count follows from its others.
            free = np.sort(counts, axis=1)[:, :-1]
            variances = free * (1 - free / np.maximum(counts.sum(axis=1, keepdims=True), 1))
            return mark, float(np.log2(1 + 2 * np.pi * variances).sum() / 2)

        profiled = usable[:_PROFILED_COLUMNS]
        return dict(zip(profiled, map_threads(profile, profiled), strict=True))

    @cached_property
    def roundings(self) -> Array:
        """Hashes of a measurement with the labels, in any order, as it is and with fewer digits."""
        measured = [column for column in self.profiles if self.frame.dtypes[column] == pl.Float64]
        marks = []
        for column in measured[:_ROUNDED_COLUMNS]:
            numbers = self.frame.to_series(column)
            sample = numbers.head(_SAMPLE_ROWS)
            for decimals in range(_MOST_DECIMALS + 1):
                rounded = sample.round(decimals)
                if rounded.n_unique() >= _PROFILE_BINS:
                    marks.append(scramble(hash_cells(numbers.round(decimals)) + self.labels).sum())
                if rounded.equals(sample):
                    break
        return np.array(marks, np.uint64)

    @cached_property
    def marks(self) -> Marks:
        marks = Marks(*np.zeros((len(Marks._fields), self.frame.width), np.uint64))
        marks.names[:] = hash_names(self.frame.columns)
        marks.bags[:] = self.cells.sum(axis=1)
        marks.in_sums[:] = self.in_sums
        marks.is_target[self.position(self.target)] = 1
        weights = place_weights(len(self))
        for column, traits in self.traits.items():
            if traits.irregular:
                marks.orders[column] = self.cells[column] @ weights
        for column, (mark, _) in self.profiles.items():
            marks.profiles[column] = mark
        for bit, columns in enumerate(self.keys):
            marks.in_keys[list(columns)] |= np.uint64(1 << bit)
        return marks

    @cached_property
    def row_hashes(self) -> Array:
        """Blind to the names and the order of the columns, and different for every table."""
        return self.combine(numbered(self.marks.bags) | np.uint64(1))

    @cached_property
    def content_digest(self) -> str:
        return set_digest(self.row_hashes)

    @cached_property
    def version_digest(self) -> str:
        """Equal only where the fingerprint would be."""
        return digest(sequence_hash(self.row_hashes), np.array(self.marks).tolist())

    def combine(self, weights: Array) -> Array:
        """Each row's weighted sum of cell hashes, for one or several rows of weights."""
        sums: Array = np.einsum("...c,cr->...r", weights, self.cells)
        return sums

    def fingerprint(self, row_ids: Array) -> Fingerprint:
        affordable = min(2**21 // len(self), 2**27 // self.cells.size)
        # Fewer sums than columns, so that they cannot be solved for single cells.
        count = max(min(np.clip(affordable, 4, 16), self.in_sums.sum() - 1), 1)
        keys = [seal_keys(self.key_hashes(columns), self.labels) for columns in self.keys]
        return Fingerprint(
            self.marks,
            self.combine(sum_weights(self.marks, count)),
            np.array(keys, np.uint64).reshape(len(keys), len(self)),
            self.roundings,
            row_ids,
        )

    def _numbers(self, column: int, rows: int | None = None) -> Floats | None:
        cells = self.frame.to_series(column).slice(0, rows)
        return None if cells.dtype == pl.String else numbers_of(cells)

    def _examine(self, column: int) -> Traits:
        sample = self.cells[column, :_SAMPLE_ROWS]
        _, first, codes, counts = np.unique(
            sample, return_index=True, return_inverse=True, return_counts=True
        )
        numbers = self._numbers(column, _SAMPLE_ROWS)
        nearly_unique = len(counts) >= max(0.9 * len(sample), 8)
        fine = nearly_unique and numbers is not None and _has_many_digits(numbers)
        entropy = -np.log2(((counts / len(sample)) ** 2).sum())
        return Traits(
            irregular=is_irregular(first[codes].astype(float) if numbers is None else numbers),
            distinct=len(counts),
            nearly_unique=nearly_unique,
            fine=fine,
            # Columns of few levels often restate each other, so their bits cannot be added up.
            bits=_FINE_BITS if fine else float(entropy) if entropy >= 4 else 0.0,
        )

    def _bins(self, column: int) -> Ints:
        numbers, hashes = self._numbers(column), self.cells[column]
        if numbers is None:
            return np.asarray(hashes % np.uint64(_PROFILE_BINS), np.intp)
        cuts = np.sort(numbers)[np.arange(1, _PROFILE_BINS) * len(self) // _PROFILE_BINS]
        # Quicker than `searchsorted` for so few cuts. Missing cells lie above every number.
        bins = np.zeros(len(self), np.uint8)
        for cut in cuts[~np.isnan(cuts)]:
            bins += ~(numbers <= cut)
        return bins.astype(np.intp)


def sum_weights(marks: Marks, count: int) -> Array:
    """The weight of each column in each of the first `count` sums."""
    columns = len(marks.names)
    powers = np.arange(columns, dtype=np.uint64) ** np.arange(count, dtype=np.uint64)[:, None]
    weights: Array = powers * place_weights(columns) * marks.in_sums
    return weights


def _has_many_digits(numbers: Floats) -> bool:
    """Whether most numbers are fractions with five significant digits or more."""
    fractions = np.abs(numbers[numbers % 1 > 0])
    with np.errstate(all="ignore"):
        shifted = fractions * 10 ** (3 - np.floor(np.log10(fractions)))
        return bool(2 * np.count_nonzero(np.abs(shifted - np.rint(shifted)) > 0.01) > len(numbers))
