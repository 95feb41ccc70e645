"""What the ledger keeps of a test set, so that it notices another that shares its rows."""

from dataclasses import dataclass, field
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

    @property
    def is_sealed(self) -> bool:
        return bool(len(self.row_ids) and self.row_ids.all())

    def save(self, ledger: Ledger, name: str) -> None:
        for part, array in vars(self).items():
            ledger.put_array(f"trace/{name}/{part}", array)

    @classmethod
    def load(cls, ledger: Ledger, name: str) -> "Trace":
        return cls(**{part: ledger.array(f"trace/{name}/{part}") for part in vars(cls())})


class Overlap(NamedTuple):
    """The looks at a test set, and which of our rows it holds: None if only labels suggest it."""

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


def find_overlaps(
    ledger: Ledger, test_hash: str, trace: Trace, labels: Array | None = None
) -> list[Overlap]:
    """Every test set that was looked at and shares rows with this one, itself included.

    `labels`, in any coding, let the user's ids be compared.
    """
    looks: dict[str, list[Look]] = {}
    for look in ledger.looks():
        looks.setdefault(look.test_hash, []).append(look)
    overlaps = []
    for other_hash, its_looks in looks.items():
        other = Trace.load(ledger, other_hash)
        rows = _shared_rows(trace, other, labels)
        if rows is not None and rows.any():
            overlaps.append(Overlap(its_looks, rows))
        elif other_hash == test_hash or _look_alike(trace, other, rows is not None):
            overlaps.append(Overlap(its_looks, None))
    return overlaps


def state_of(overlaps: list[Overlap]) -> State:
    if any(look.final for overlap in overlaps for look in overlap.looks):
        return "used up"
    return "open" if overlaps else "sealed"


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
