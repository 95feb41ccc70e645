"""Hashes of cells that are the same on every platform and in every file format.

The ledger stores these hashes, so a change to any of them needs a new ledger version.
"""

from hashlib import sha256

import msgspec
import numpy as np
import polars as pl

from errscope.arrays import Array, Floats
from errscope.execution.threads import map_threads
from errscope.tables.copies import scramble

_WHOLE_NUMBER_LIMIT = 2.0**53
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_BLOCK_CELLS = 1 << 15  # hashed at once: enough to outweigh the calls, and few enough for the cache
_CHECK_BITS = np.uint64(8)
_CHECK_MASK = np.uint64(0xFF)


def numbers_of(column: pl.Series) -> Floats:
    """A column that is not text. Missing cells become NaN."""
    # A cast is a whole query to polars, even where it changes nothing.
    plain = column if column.dtype == pl.Float64 else column.to_physical().cast(pl.Float64)
    return plain.to_numpy()


def hash_columns(frame: pl.DataFrame) -> Array:
    """`hash_cells` of every column, columns by rows."""
    hashes = np.empty((frame.width, frame.height), np.uint64)
    columns = frame.get_columns()
    numeric = [at for at, dtype in enumerate(frame.dtypes) if dtype != pl.String]
    together = max(_BLOCK_CELLS // max(frame.height, 1), 1)
    blocks = [numeric[start : start + together] for start in range(0, len(numeric), together)]

    def hash_block(block: list[int]) -> None:
        numbers = [numbers_of(columns[at]) for at in block]
        for start in range(0, frame.height, _BLOCK_CELLS):
            rows = slice(start, start + _BLOCK_CELLS)
            hashes[block, rows] = _hash_numbers(np.array([each[rows] for each in numbers]))

    map_threads(hash_block, blocks)
    for at in set(range(frame.width)).difference(numeric):
        hashes[at] = hash_cells(columns[at])
    return hashes


def hash_cells(column: pl.Series) -> Array:
    """A 64-bit hash of each cell. The text "7" and the numbers 7 and 7.0 hash alike."""
    if column.dtype != pl.String:
        return _hash_numbers(numbers_of(column))
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    is_text = column.is_not_null().to_numpy() & ~(np.abs(numbers) < _WHOLE_NUMBER_LIMIT)
    if is_text.all():
        return _hash_texts(column)
    hashes = _hash_numbers(numbers)
    if is_text.any():
        hashes[is_text] = _hash_texts(column.filter(is_text))
    return hashes


def hash_names(names: list[str]) -> Array:
    return hash_cells(pl.Series([name.strip().casefold() for name in names], dtype=pl.String))


def place_weights(count: int) -> Array:
    """Odd multipliers: a sum of hashes weighted by these depends on their order."""
    return scramble(np.arange(count, dtype=np.uint64)) | np.uint64(1)


def sequence_hash(hashes: Array) -> int:
    return int(hashes @ place_weights(len(hashes)))


def digest(*parts: object) -> str:
    """The SHA-256 of some plain values."""
    return sha256(msgspec.json.encode(parts)).hexdigest()


def set_digest(hashes: Array) -> str:
    """The SHA-256 of some hashes, in whatever order they come."""
    return sha256(np.sort(hashes).astype("<u8", copy=False).data).hexdigest()


def numbered(hashes: Array) -> Array:
    """Distinct hashes: the first, second and third of equal ones each get their own."""
    if np.diff(np.sort(hashes)).all():
        return scramble(hashes)
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    occurrence = np.empty(len(hashes), np.uint64)
    occurrence[order] = np.arange(len(hashes)) - np.searchsorted(ordered, ordered)
    return scramble(hashes + occurrence)


def seal_keys(ids: Array, labels: Array) -> Array:
    """Hashes of ids that end in a byte which tells whether two rows with one id share a label."""
    keys: Array = (ids & ~_CHECK_MASK) | (scramble(ids + labels) & _CHECK_MASK)
    return keys


def id_part(keys: Array) -> Array:
    ids: Array = keys >> _CHECK_BITS
    return ids


def _hash_numbers(numbers: Floats) -> Array:
    # Formats differ in the digits that they keep of a fraction, but all keep a float32's.
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == np.rint(numbers), numbers, numbers.astype(np.float32)) + 0.0
    words = rounded.view(np.uint64)
    words[np.isnan(rounded)] = 1
    return scramble(words)


def _hash_texts(texts: pl.Series) -> Array:
    """Folds in eight bytes of every text at a time."""
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64)
    joined = texts.str.join("").cast(pl.Binary).item() + bytes(8)
    words_at = np.ndarray(len(joined) - 7, "<u8", joined, strides=(1,))
    starts = np.cumsum(lengths) - lengths
    hashes = scramble(~lengths.astype(np.uint64))
    shortest = int(lengths.min())
    for offset in range(0, int(lengths.max()), 8):
        rows = slice(None) if offset < shortest else np.flatnonzero(lengths > offset)
        words = words_at[starts[rows] + offset] & _LOW_BYTES[np.minimum(lengths[rows] - offset, 8)]
        hashes[rows] = scramble(hashes[rows] ^ words)
    return hashes
