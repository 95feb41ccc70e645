"""Each row's lasting id, and the side that the ledger remembers for it.

An id is the origin of a row, a hash of the table in which it was first seen, and its rank there.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Bools
from errscope.errors import InputError
from errscope.holdout.fingerprint import Fingerprint, Marks, Scan
from errscope.holdout.hashing import numbered
from errscope.holdout.joins import contains, pair_keys
from errscope.holdout.kinship import labels_follow
from errscope.holdout.ledger import KnownTable, Ledger
from errscope.holdout.matching import match_rows, may_be_related
from errscope.holdout.terms import Budget

_RANK_BITS = np.uint64(28)
_RANK_MASK = (np.uint64(1) << _RANK_BITS) - np.uint64(1)


class Side(IntEnum):
    """Sides only ever rise: a development row is one for good."""

    NONE = 0
    SEALED = 1
    DEVELOPMENT = 2


class Recognized(NamedTuple):
    row_ids: Array
    earlier: KnownTable | None  # the latest version with rows in common


def recognize(ledger: Ledger, scan: Scan, strict: bool = True) -> Recognized:
    """Rows keep the ids that they had in earlier versions, and the others get new ones.

    If `strict`, it is an error that a row may be an old one that cannot be matched.
    """
    row_ids = np.zeros(len(scan), np.uint64)
    earlier, doubted = None, None
    accounted_for: set[int] = set()
    for known in sorted(ledger.tables(), key=lambda table: table.digest != scan.version_digest):
        if known.digest == scan.version_digest:
            return Recognized(ledger.array(f"table/{known.digest}/row_ids"), known)
        old = _fingerprint(ledger, known, scan, taken=row_ids[row_ids != 0])
        if old is None:
            continue
        developed = sides_of(ledger, old.row_ids) == Side.DEVELOPMENT
        match = match_rows(old, scan, developed, known.content_digest == scan.content_digest)
        if match is None:
            continue
        earlier = earlier or known
        rows = np.flatnonzero((match.old_rows >= 0) & (row_ids == 0))
        found = old.row_ids[match.old_rows[rows]]
        free = ~contains(np.sort(row_ids), found)
        row_ids[rows[free]] = found[free]
        if row_ids.all():
            return Recognized(row_ids, earlier)
        # Rows that a later version had already lost cannot have been edited since.
        origins = {origin for origin, _ in _by_origin(old.row_ids)}
        if not match.doubtful:
            accounted_for |= origins
        elif not origins <= accounted_for:
            doubted = doubted or known
    if strict and doubted:
        raise InputError(_cannot_match(doubted, scan))
    ranks = np.empty(len(scan), np.uint64)
    ranks[np.argsort(numbered(scan.row_hashes))] = np.arange(len(scan))
    origin = np.uint64(int(scan.content_digest[:9], 16) or 1)
    return Recognized(np.where(row_ids, row_ids, origin << _RANK_BITS | ranks), earlier)


def remember(
    ledger: Ledger,
    scan: Scan,
    row_ids: Array,
    name: str,
    share: float | None = None,
    budget: Budget | None = None,
) -> None:
    if all(known.digest != scan.version_digest for known in ledger.tables()):
        for field, array in vars(scan.fingerprint(row_ids)).items():
            ledger.put_array(f"table/{scan.version_digest}/{field}", np.asarray(array))
    ledger.put_table(KnownTable(scan.version_digest, scan.content_digest, name, share, budget))


def recognize_keys(ledger: Ledger, keys: Array, labels: Array) -> Array:
    """The ids of rows that are known only by the user's id and a label; 0 for unknown rows."""
    row_ids = np.zeros(len(keys), np.uint64)
    for known in ledger.tables():
        old_ids = ledger.array(f"table/{known.digest}/row_ids")
        for old_keys in ledger.array(f"table/{known.digest}/keys").reshape(-1, len(old_ids)):
            old_rows, rows, differing = pair_keys(old_keys, keys)
            if labels_follow(differing, labels[rows]):
                row_ids[rows] = np.where(row_ids[rows], row_ids[rows], old_ids[old_rows])
    return row_ids


def sides_of(ledger: Ledger, row_ids: Array) -> Array:
    sides = np.zeros(len(row_ids), np.uint8)
    for origin, rows in _by_origin(row_ids):
        ranks = row_ids[rows] & _RANK_MASK
        sides[rows] = _stored_sides(ledger, origin, ranks)[ranks]
    return sides


def raise_side(ledger: Ledger, row_ids: Array, side: Side) -> None:
    for origin, rows in _by_origin(row_ids):
        ranks = row_ids[rows] & _RANK_MASK
        stored = _stored_sides(ledger, origin, ranks)
        if (stored[ranks] < side).any():
            stored[ranks] = np.maximum(stored[ranks], side)
            ledger.put_array(f"sides/{origin:09x}", stored, "u1")


def _by_origin(row_ids: Array) -> Iterator[tuple[int, Bools]]:
    origins = row_ids >> _RANK_BITS
    for origin in np.unique(origins).tolist():
        yield origin, origins == origin


def _stored_sides(ledger: Ledger, origin: int, ranks: Array) -> Array:
    stored = ledger.array(f"sides/{origin:09x}", "u1")
    return np.pad(stored, (0, max(int(ranks.max()) + 1 - len(stored), 0)))


def _fingerprint(ledger: Ledger, known: KnownTable, scan: Scan, taken: Array) -> Fingerprint | None:
    """None where comparing could tell nothing new."""

    def load(field: str) -> Array:
        return ledger.array(f"table/{known.digest}/{field}")

    marks = Marks(*load("marks").reshape(len(Marks._fields), -1))
    if not may_be_related(marks, scan):
        return None
    row_ids = load("row_ids")
    if contains(np.sort(taken), row_ids).all():
        return None
    sums, keys = (load(field).reshape(-1, len(row_ids)) for field in ("sums", "keys"))
    return Fingerprint(marks, sums, keys, load("roundings"), row_ids)


def _cannot_match(known: KnownTable, scan: Scan) -> str:
    problem = f"This looks like a changed version of {known.name}, but its rows cannot be matched"
    if scan.ids:
        return (
            f"{problem} by {', '.join(map(repr, scan.ids))}; fit the earlier version once with the "
            "same --id, which must be unique, or give fresh rows with --test."
        )
    return (
        f"{problem} to those that were sealed; give --id with a column that identifies a row in "
        "both (if there is none, add one to the earlier version and fit that first), or give fresh "
        "rows with --test."
    )
