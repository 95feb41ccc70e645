"""The labels of a test set beside the predictions of the models that were named for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from errscope.arrays import Array, Bools, Ints
from errscope.holdout.hashing import digest, hash_names, sequence_hash, set_digest
from errscope.losses import Loss
from errscope.tables.columns import as_text
from errscope.tables.copies import scramble


@dataclass(frozen=True, eq=False)
class Answers:
    """Labels and predictions are positions in `classes`. A model without a hash of its own is known
    by its predictions. `groups` are codes from zero, and `ids` are hashes of the user's ids."""

    labels: Ints
    classes: Sequence[Any] | Array
    predictions: Mapping[str, Ints]
    model_hashes: Mapping[str, str]
    loss: Loss
    groups: Ints | None = None
    ids: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        return tuple(as_text(label) for label in self.classes)

    @cached_property
    def class_hashes(self) -> Array:
        return hash_names(list(self.class_names))

    @cached_property
    def hashes(self) -> tuple[str, ...]:
        """One for each model."""
        return tuple(
            self.model_hashes.get(name) or self.digest_of(codes)
            for name, codes in self.predictions.items()
        )

    def digest_of(self, codes: Ints) -> str:
        """A hash of labels or predictions. With ids, the order of the rows does not matter."""
        classes = self.class_hashes[codes]
        if self.ids is None:
            return digest(len(codes), sequence_hash(classes))
        return set_digest(scramble(self.ids + classes))

    def prefix_digest(self, rows: int) -> str:
        """A hash of the first rows' labels and predictions, and of the loss."""
        columns = (self.labels, *self.predictions.values())
        return digest([sequence_hash(self.class_hashes[c[:rows]]) for c in columns], self.loss.kind)

    def only(self, kept: Bools) -> "Answers":
        groups = self.groups
        return replace(
            self,
            labels=self.labels[kept],
            predictions={name: codes[kept] for name, codes in self.predictions.items()},
            groups=None if groups is None else np.unique(groups[kept], return_inverse=True)[1],
            ids=None if self.ids is None else self.ids[kept],
        )

    def one_of_each_group(self) -> "Answers":
        """Copies count once. Where they differ in label, a hash of their position chooses."""
        if self.groups is None:
            return self
        lots = scramble(np.arange(len(self), dtype=np.uint64))
        highest = np.zeros(len(self), np.uint64)
        np.maximum.at(highest, self.groups, lots)
        return replace(self.only(lots == highest[self.groups]), groups=None)
