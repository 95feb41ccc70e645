"""Telling copies of a row from honest repeats, which a small domain produces by chance.

Each distinct row, or pattern, gets an estimate of how often chance would draw it again. Repeats are
copies as far up that scale as they far outnumber what chance explains.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import special

from errscope.arrays import Array, Bools, Floats, Ints
from errscope.tables.dataset import Dataset

_CHANCE_SHARE = 0.1  # of the repeats that are called copies, chance may explain this much
_SIGNIFICANCE = 1e-3
_BLOCK_SHARE = 0.1  # a pattern that fills this much of a table is a common case, not a copy
_BLOCK_ROWS = 20
_FEW_LEVELS = 32
_CHUNK_CELLS = 1 << 16


def group_copies(data: Dataset) -> Dataset:
    """The same rows, with groups that keep each row's copies together."""
    copies = find_copies(data)
    return data if copies is None else replace(data, groups=merge_groups(data.groups, copies))


def find_copies(data: Dataset) -> Ints | None:
    """Codes from zero that are equal for copies only, or None if there are none.

    Copies have the same features and time. Their ids and labels may differ.
    """
    values = data.inputs.values
    ends = np.linspace(0, values.shape[1], 5).astype(int)
    quarters = _part_hashes(values, [slice(start, end) for start, end in pairwise(ends)])
    whole = quarters.sum(axis=0)
    if data.times is not None:
        whole += scramble(data.times.astype(np.uint64))
    if np.diff(np.sort(whole)).all():
        return None
    _, first, pattern, sizes = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    labels_vary = (data.labels != data.labels[first][pattern]).any()
    if len(sizes) * _BLOCK_ROWS <= len(data) and (labels_vary or len(sizes) <= _FEW_LEVELS):
        return None

    expected = np.maximum(
        _expected_from_columns(data, first, sizes), _expected_from_halves(quarters[:, first], sizes)
    )
    if data.times is not None:
        expected *= np.bincount(data.times)[data.times[first]] / len(data)
    expected[sizes >= max(_BLOCK_SHARE * len(data), _BLOCK_ROWS)] = np.inf
    copied = _beyond_chance(expected, sizes > 1)
    if copied.sum() <= 2 * _near_misses(quarters[:, first]):
        return None
    interleaved = _part_hashes(values, [slice(start, None, 4) for start in range(4)])
    if copied.sum() <= 2 * _near_misses(interleaved[:, first]):
        return None
    original = np.where(copied[pattern], first[pattern], np.arange(len(data)))
    return np.unique(original, return_inverse=True)[1]


def merge_groups(groups: Ints | None, others: Ints) -> Ints:
    """The finest grouping that splits no group of either."""
    if groups is None:
        return others
    from scipy.sparse import coo_array, csgraph

    offset = groups.max() + 1
    nodes = offset + others.max() + 1
    links = coo_array((np.ones(len(groups), bool), (groups, others + offset)), (nodes, nodes))
    components = csgraph.connected_components(links, directed=False)[1]
    return np.unique(components[groups], return_inverse=True)[1]


def scramble(words: Array) -> Array:
    """SplitMix64's output function. The ledger stores what it gives, so it must never change."""
    mixed: Array = words + np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def _part_hashes(values: Floats, parts: list[slice]) -> Array:
    """A hash of each row for each part of the columns. They sum to a hash of the whole row."""
    rows, columns = values.shape
    salts = scramble(np.arange(columns, dtype=np.uint64))
    hashes = np.zeros((len(parts), rows), np.uint64)
    step = max(_CHUNK_CELLS // max(columns, 1), 1)
    for start in range(0, rows, step):
        chunk = values[start : start + step] + 0.0  # -0.0 becomes 0.0
        chunk[np.isnan(chunk)] = np.nan  # and all NaNs become one
        cells = scramble(chunk.view(np.uint64) ^ salts)
        for position, part in enumerate(parts):
            hashes[position, start : start + step] = cells[:, part].sum(axis=1)
    return hashes


def _expected_from_columns(data: Dataset, first: Ints, sizes: Ints) -> Floats:
    """Chance draws of each pattern if the columns were independent."""
    expected = np.full(len(sizes), float(len(data)))
    for position, feature in enumerate(data.inputs.features):
        values, codes = np.unique(data.inputs.values[first, position], return_inverse=True)
        shares = np.bincount(codes, sizes) / len(data)
        numbers = values[np.isfinite(values)]
        if feature.levels is None and len(numbers) >= _FEW_LEVELS:
            # Measurements could have fallen anywhere on a grid as fine as their closest pair.
            gaps = np.diff(numbers / 2)
            shares[np.bincount(codes) == 1] *= gaps.min() / np.median(gaps)
        expected *= shares[codes]
        if expected.sum() < _SIGNIFICANCE:
            break
    return expected


def _expected_from_halves(quarters: Array, sizes: Ints) -> Floats:
    """Chance draws of each pattern, judged by the other rows that share each half of its columns.

    This allows for columns that go together, as the votes of one party do.
    """

    def others_sharing(half: Array) -> Floats:
        codes = np.unique(half, return_inverse=True)[1]
        return np.asarray(np.bincount(codes, sizes)[codes] - sizes, float)

    whole = quarters.sum(axis=0)
    halves = [quarters[0] + quarter for quarter in quarters[1:]]
    products = [others_sharing(half) * others_sharing(whole - half) for half in halves]
    expected: Floats = np.max(products, axis=0) / sizes.sum()
    return expected


def _near_misses(quarters: Array) -> int:
    """Patterns that equal another but for one quarter of the columns: the second-lowest count.

    Chance makes near misses about as often as repeats, even where columns depend on each other.
    Copying makes none.
    """
    rests = np.sort(quarters.sum(axis=0) - quarters, axis=1)
    return int(np.sort((rests[:, 1:] == rests[:, :-1]).sum(axis=1))[1])


def _beyond_chance(expected: Floats, repeated: Bools) -> Bools:
    """The least likely repeats, as many as keep the share of honest ones among them small."""
    order = np.lexsort((repeated, expected))
    by_chance = np.cumsum(-np.expm1(-expected[order]))[repeated[order]]
    seen = np.arange(1, len(by_chance) + 1)
    clear = (by_chance <= _CHANCE_SHARE * seen) & (
        special.pdtrc(seen - 1, by_chance) <= _SIGNIFICANCE
    )
    levels = expected[order][repeated[order]]
    # A repeat that is likely in itself is honest, however many copies there are elsewhere.
    copied: Bools = repeated & (expected <= levels[clear & (levels < 1)].max(initial=-1))
    return copied
