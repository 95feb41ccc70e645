"""What the ledger keeps of a test set, so that it notices another that shares its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Bools, Ints
from errscope.holdout.hashing import place_weights, sequence_hash
from errscope.holdout.joins import contains, pair_keys, stands_alone
from errscope.holdout.kinship import labels_follow
from errscope.holdout.ledger import Ledger
from errscope.holdout.results import Look, State
from errscope.tables.copies import scramble

_KEPT_STRETCHES = 1 << 16
_SHARED_STRETCHES = 8


def _nothing() -> Array:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Trace:
    """Hashes that tell a test set's rows, the surest first. Each is empty where it is unknown."""

    row_ids: Array = field(default_factory=_nothing)  # 0 for a row that no sealed table has
    keys: Array = field(default_factory=_nothing)  # the user's ids, made by `seal_keys`
    stretches: Array = field(default_factory=_nothing)  # of the sequence of labels
    tally: Array = field(default_factory=_nothing)  # one hash of the sizes of the classes

    @cached_property
    def id_range(self) -> tuple[int, int]:
        """The ids of one table lie close together."""
        return int(self.row_ids.min()), int(self.row_ids.max())

    @cached_property
    def is_sealed(self) -> bool:
        return bool(len(self.row_ids) and self.row_ids.all())

    def save(self, ledger: Ledger, name: str) -> None:
        for part in fields(self):
            ledger.put_array(f"trace/{name}/{part.name}", getattr(self, part.name))

    @classmethod
    def load(cls, ledger: Ledger, name: str) -> "Trace":
        return cls(*(ledger.array(f"trace/{name}/{part.name}") for part in fields(cls)))


class LookedAt(NamedTuple):
    test_hash: str
    looks: list[Look]
    trace: Trace


class Overlap(NamedTuple):
    """The looks at a test set, and which of our rows it holds: None if only labels suggest it."""

    test_hash: str
    looks: list[Look]
    rows: Bools | None


def label_traces(labels: Ints, class_hashes: Array) -> dict[str, Array]:
    """The `stretches` and `tally` of a trace. A stretch is 32 runs of equal labels in a row."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    lengths = np.diff(starts, append=len(labels)).astype(np.uint64)
    stretches = scramble(class_hashes[labels[starts]] + lengths)
    for doubling, weight in enumerate(place_weights(5)):
        stretches = stretches[: -(1 << doubling)] * weight + stretches[1 << doubling :]
    stretches.sort()
    sizes = np.sort(np.bincount(labels)).astype(np.uint64)
    return {
        "stretches": stretches[stands_alone(stretches)][:_KEPT_STRETCHES],
        "tally": np.array([sequence_hash(scramble(sizes[sizes > 0]))], np.uint64),
    }


def looked_at(ledger: Ledger) -> Iterator[LookedAt]:
    looks: dict[str, list[Look]] = {}
    for look in ledger.looks():
        looks.setdefault(look.test_hash, []).append(look)
    for test_hash, its_looks in looks.items():
        yield LookedAt(test_hash, its_looks, Trace.load(ledger, test_hash))


def find_overlaps(
    others: Iterable[LookedAt], test_hash: str, trace: Trace, labels: Array | None = None
) -> list[Overlap]:
    """Those of the others that share rows with this test set, itself included.

    `labels`, in any coding, let the user's ids be compared.
    """
    overlaps = []
    for other_hash, its_looks, other in others:
        if other_hash != test_hash and _from_other_tables(trace, other):
            continue
        rows = _shared_rows(trace, other, labels)
        if rows is not None and rows.any():
            overlaps.append(Overlap(other_hash, its_looks, rows))
        elif other_hash == test_hash or _look_alike(trace, other, rows is not None):
            overlaps.append(Overlap(other_hash, its_looks, None))
    return overlaps


def state_of(overlaps: list[Overlap]) -> State:
    if any(look.final for overlap in overlaps for look in overlap.looks):
        return "used up"
    return "open" if overlaps else "sealed"


def _from_other_tables(ours: Trace, other: Trace) -> bool:
    """A quick way to tell that most pairs share nothing."""
    if not (ours.is_sealed and other.is_sealed):
        return False
    return ours.id_range[1] < other.id_range[0] or other.id_range[1] < ours.id_range[0]


def _shared_rows(ours: Trace, other: Trace, labels: Array | None) -> Bools | None:
    """None if the ids do not settle it."""
    shared: Bools = np.zeros(max(len(ours.row_ids), len(ours.keys)), bool)
    if len(ours.row_ids) and len(other.row_ids):
        shared |= contains(np.sort(other.row_ids), ours.row_ids) & (ours.row_ids != 0)
        if ours.is_sealed and other.is_sealed:
            return shared
    if labels is not None and len(ours.keys) and len(other.keys):
        _, rows, differing = pair_keys(other.keys, ours.keys)
        if not differing or labels_follow(differing, labels[rows]):
            shared[rows] = True
            return shared
    return shared if shared.any() else None


def _look_alike(ours: Trace, other: Trace, ids_differ: bool) -> bool:
    if ours.is_sealed and other.is_sealed:
        return False
    # Ids can have been renumbered, but equal class sizes alone do not outweigh them.
    if np.count_nonzero(contains(other.stretches, ours.stretches)) >= _SHARED_STRETCHES:
        return True
    return not ids_differ and bool(contains(other.tally, ours.tally).any())
