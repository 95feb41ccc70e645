"""Finding the rows of a remembered table in the table in hand."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Bools, Ints
from errscope.holdout.fingerprint import Fingerprint, Marks, Scan, Traits, sum_weights
from errscope.holdout.hashing import id_part, numbered, place_weights, seal_keys
from errscope.holdout.joins import count_distinct, intersect, pair_keys, pair_up, stands_alone
from errscope.holdout.kinship import labels_follow, share_rows

_SURE_BITS = 16  # beyond those that all pairs of rows use up
_PROFILE_BITS = 28
_FEWEST_PATTERNS = 16
_VERSION_SHARE = 0.1  # tables that share fewer rows than this only overlap
_SEARCH_CELLS = 3e8


class Match(NamedTuple):
    """`old_rows` is each new row's position in the old table, or -1."""

    old_rows: Ints
    doubtful: bool  # some unmatched rows may be old ones, edited


def pair_columns(old: Marks, new: Marks) -> Ints:
    """Each old column's position among the new ones, or -1: by content, name, then position."""
    paired = np.full(len(old.names), -1)
    clues = [
        (old.names ^ old.bags, new.names ^ new.bags),
        (old.bags, new.bags),
        (old.names, new.names),
    ]
    for old_clues, new_clues in clues:
        free: dict[int, deque[int]] = defaultdict(deque)
        for column in np.setdiff1d(np.arange(len(new.names)), paired).tolist():
            free[int(new_clues[column])].append(column)
        for column in np.flatnonzero(paired < 0).tolist():
            if waiting := free.get(int(old_clues[column])):
                paired[column] = waiting.popleft()
    if len(old.names) == len(new.names):
        in_place = (paired < 0) & ~np.isin(np.arange(len(paired)), paired)
        paired[in_place] = np.flatnonzero(in_place)
    return paired


def may_be_related(old: Marks, new: Scan) -> bool:
    """Whether there is anything to compare."""
    shared = np.count_nonzero(pair_columns(old, new.marks) >= 0)
    return bool(shared > 1 or new.ids or np.isin(old.bags[old.orders != 0], new.marks.bags).any())


def match_rows(old: Fingerprint, new: Scan, developed: Bools, identical: bool) -> Match | None:
    """None if the tables are unrelated. `developed` marks the old development rows."""
    return _Matcher(old, new).run(developed, identical)


class _Matcher:
    """Pairs rows by whatever evidence is left, the surest first."""

    def __init__(self, old: Fingerprint, new: Scan) -> None:
        self.old, self.new = old, new
        self.columns = pair_columns(old.marks, new.marks)
        self.old_rows = np.full(len(new), -1)
        self.taken = np.zeros(len(old.row_ids), bool)
        self.content = np.flatnonzero(old.marks.in_sums)
        self.dropped = self.content[self.columns[self.content] < 0]

    def run(self, developed: Bools, identical: bool) -> Match | None:
        view = self._content_view(identical)
        if view is not None:
            self._accept(*pair_up(*view))
        if (by_position := self._by_position()) is not None:
            return Match(by_position, doubtful=False)

        key_views = []
        for key in range(len(self.old.keys)):
            if found := self._by_key(key):
                ids, is_id = found
                if is_id:
                    return Match(self.old_rows, doubtful=False)
                key_views.append(ids)
        if view is not None and not self._pair_repeats(view, developed):
            return Match(self.old_rows, doubtful=True)

        if not self._has_leftovers() or self._only_inserted():
            return Match(self.old_rows, doubtful=False)
        is_version = self.taken.sum() >= _VERSION_SHARE * min(len(self.taken), len(self.new))
        if is_version and len(key_views) + (view is not None) >= 2:
            return Match(self.old_rows, doubtful=self._still_alike(key_views))
        related, thorough = self._search_edits(is_version)
        if related:
            # As many rows gone as come is the mark of an edit.
            excused = thorough and len(self.taken) != len(self.new)
            return Match(self.old_rows, doubtful=self._has_leftovers() and not excused)
        if self._same_profiles() or self._only_rounded():
            return Match(self.old_rows, doubtful=True)
        return Match(self.old_rows, doubtful=False) if self.taken.any() else None

    def _accept(self, old_rows: Ints, new_rows: Ints) -> None:
        free = ~self.taken[old_rows] & (self.old_rows[new_rows] < 0)
        self.old_rows[new_rows[free]] = old_rows[free]
        self.taken[old_rows[free]] = True

    def _has_leftovers(self) -> bool:
        return not self.taken.all() and bool((self.old_rows < 0).any())

    def _agreement(self, old_rows: Ints, new_rows: Ints) -> float | None:
        """The share of these pairs that were made before, among rows that were paired at all."""
        before = self.old_rows[new_rows]
        return float((before == old_rows)[before >= 0].mean()) if (before >= 0).any() else None

    def _view(self, left_out: Sequence[int]) -> tuple[Array, Array]:
        """Hashes of the old and of the new rows over the content columns that are not left out."""
        polynomial = np.ones(1, np.uint64)
        for column in left_out:
            polynomial = np.convolve(polynomial, np.array([-column, 1]).astype(np.uint64))
        old_weights = polynomial @ sum_weights(self.old.marks, len(polynomial))
        weights = np.zeros(len(self.new.cells), np.uint64)
        weights[self.columns[self.columns >= 0]] = old_weights[self.columns >= 0]
        old_sums = self.old.sums[: len(polynomial)]
        return np.einsum("s,sr->r", polynomial, old_sums), self.new.combine(weights)

    def _content_view(self, identical: bool) -> tuple[Array, Array] | None:
        """The view of the columns that are intact, if it shows shared rows."""
        kept = np.setdiff1d(self.content, self.dropped)
        edited = kept[self.old.marks.bags[kept] != self.new.marks.bags[self.columns[kept]]]
        choices = [self.dropped]
        if len(edited) and len(self.taken) == len(self.new) and 2 * len(edited) <= len(kept):
            choices.insert(0, np.union1d(self.dropped, edited))
        for left_out in choices:
            if len(left_out) < len(self.old.sums):
                view = self._view(left_out.tolist())
                if identical or self._shows_kinship(view, left_out):
                    return view
        return None

    def _shows_kinship(self, view: tuple[Array, Array], left_out: Ints) -> bool:
        kept = np.setdiff1d(self.content, left_out)
        # A few counts agree by design in tables whose classes are balanced.
        if len(kept) < 2 or (len(left_out) and count_distinct(view[0]) < _FEWEST_PATTERNS):
            return False
        bits = sum(self.new.traits.get(c, Traits()).bits for c in self.columns[kept].tolist())
        if bits >= math.log2(len(self.taken) * len(self.new)) + _SURE_BITS:
            return intersect(*view)
        return share_rows(*view)

    def _by_position(self) -> Ints | None:
        """The old rows lead or end the new ones, if an irregular column runs just as it did."""
        count = len(self.taken)
        orders = self.old.marks.orders[self.old.marks.orders != 0]
        if count > len(self.new) or not len(orders):
            return None
        weights = place_weights(count)
        for start in sorted({0, len(self.new) - count}):
            rows = np.arange(start, start + count)
            if np.isin(self.new.cells[:, start : start + count] @ weights, orders).any():
                agreement = self._agreement(rows - start, rows)
                if agreement is None or agreement >= 0.9:
                    old_rows = np.full(len(self.new), -1)
                    old_rows[rows] = rows - start
                    return old_rows
        return None

    def _by_key(self, key: int) -> tuple[tuple[Array, Array], bool] | None:
        """Pairs rows by a key that can be trusted: its hashes, and whether it is a true id."""
        parts = np.flatnonzero(self.old.marks.in_keys & np.uint64(1 << key))
        declared = self.new.keys[0] if self.new.ids else ()
        columns = tuple(self.columns[parts].tolist())
        if -1 in columns and not (columns := declared):
            return None
        is_declared = sorted(columns) == list(declared)
        target = int(self.old.marks.is_target.argmax())
        labels = (
            self.new.labels if self.columns[target] < 0 else self.new.cells[self.columns[target]]
        )
        old_keys, new_keys = self.old.keys[key], seal_keys(self.new.key_hashes(columns), labels)
        old_rows, new_rows, differing = pair_keys(old_keys, new_keys)
        if not len(old_rows):
            return None

        ids = id_part(old_keys), id_part(new_keys)
        traits = self.new.traits.get(columns[0], Traits())
        agreement = self._agreement(old_rows, new_rows)
        if agreement is not None:
            trusted = agreement >= 0.9
        elif is_declared:
            trusted = not differing or labels_follow(differing, labels[new_rows])
        else:
            irregular = bool(self.old.marks.orders[parts[0]])
            telling = irregular or bool(self.old.marks.orders[target])
            trusted = (
                (traits.fine and irregular)
                or (telling and labels_follow(differing, labels[new_rows], 0.02))
            ) and share_rows(*ids)
        if not trusted:
            return None
        is_id = (is_declared or not self.new.in_sums[columns[0]]) and all(
            count_distinct(side) == len(side) for side in ids
        )
        if is_id and is_declared:
            self.old_rows[:], self.taken[:] = -1, False
        self._accept(old_rows, new_rows)
        return ids, is_id

    def _pair_repeats(self, view: tuple[Array, Array], developed: Bools) -> bool:
        """Pairs equal rows in order. False if it matters which is which, and that is unknown."""
        old_left, new_left = np.flatnonzero(~self.taken), np.flatnonzero(self.old_rows < 0)
        old_hashes, new_hashes = view[0][old_left], view[1][new_left]
        both_sides = np.intersect1d(
            old_hashes[developed[old_left]], old_hashes[~developed[old_left]]
        )
        at_stake = np.isin(new_hashes, both_sides)
        clear = True
        if at_stake.any():
            content = self.new.combine(place_weights(len(self.new.cells)) * self.new.marks.in_sums)
            clear = count_distinct(content[new_left[at_stake]]) == count_distinct(
                new_hashes[at_stake]
            )
        old_rows, new_rows = pair_up(numbered(old_hashes), numbered(new_hashes))
        settled = clear | ~at_stake[new_rows]
        self._accept(old_left[old_rows[settled]], new_left[new_rows[settled]])
        return clear

    def _only_inserted(self) -> bool:
        """Whether the rows kept their order, and no leftover stands where an old row has gone."""
        matched = np.flatnonzero(self.old_rows >= 0)
        if len(matched) < _FEWEST_PATTERNS or (np.diff(self.old_rows[matched]) > 0).mean() < 0.95:
            return False
        follows = np.searchsorted(matched, np.flatnonzero(self.old_rows < 0))
        old_places = np.append(-1, self.old_rows[matched])[follows] + 1
        return bool(np.append(self.taken, True)[old_places].all())

    def _still_alike(self, key_views: list[tuple[Array, Array]]) -> bool:
        """Whether some leftover row has the value of an old leftover in every key."""
        alike = [np.isin(new[self.old_rows < 0], old[~self.taken]) for old, new in key_views]
        return bool(np.all(alike, axis=0).any())

    def _search_edits(self, related: bool) -> tuple[bool, bool]:
        """Pairs rows that are equal but for a few columns. Gives whether the tables are related,
        and whether an edit in any one column would have been found."""
        unsearched = set(self.content.tolist()) - set(self.dropped.tolist())
        for block in self._blocks(sorted(unsearched)):
            left_out = np.union1d(self.dropped, block)
            view = self._view(left_out.tolist())
            if not related and not (
                2 * len(block) < len(unsearched)
                and share_rows(*view)
                and count_distinct(view[0]) >= _FEWEST_PATTERNS
            ):
                continue
            related = True
            if stands_alone(np.sort(view[0])).mean() >= 0.99:
                self._accept(*pair_up(*view))
                unsearched -= set(block.tolist())
                if not self._has_leftovers():
                    break
        return related, not unsearched

    def _blocks(self, columns: list[int]) -> Iterator[Ints]:
        """Sets of columns to leave out, small ones first, as far as the work is affordable."""
        largest = min(len(self.old.sums) - 1 - len(self.dropped), len(columns) // 2)
        allowed = _SEARCH_CELLS / (self.new.cells.size + 10 * self.old.sums.size)
        if largest < 1:
            return
        for turn, size in enumerate((1, -(-largest // 2), -(-largest // 2), largest, largest)):
            count = -(-len(columns) // size)
            if count <= allowed:
                allowed -= count
                shuffle = np.argsort(place_weights((turn + 1) * len(columns))[-len(columns) :])
                yield from np.array_split(np.array(columns)[shuffle], count)

    def _only_rounded(self) -> bool:
        same_size = len(self.taken) == len(self.new)
        return same_size and bool(np.isin(self.old.roundings, self.new.roundings).any())

    def _same_profiles(self) -> bool:
        known = set(self.old.marks.profiles.tolist())
        shared = {mark: bits for mark, bits in self.new.profiles.values() if mark in known}
        return sum(shared.values()) >= _PROFILE_BITS
