"""Which rows go to which side, given the sides that they had before."""

from typing import NamedTuple

import numpy as np

from errscope.arrays import Array, Bools, Ints
from errscope.errors import InputError
from errscope.holdout.identity import Side
from errscope.tables.copies import scramble


class Past(NamedTuple):
    """For each row: its id, its remembered side, and whether a final look has used it."""

    row_ids: Array
    sides: Array
    spent: Bools

    @property
    def developed(self) -> Bools:
        developed: Bools = self.sides == Side.DEVELOPMENT
        return developed

    @property
    def sealed(self) -> Bools:
        sealed: Bools = self.sides == Side.SEALED
        return sealed

    @property
    def guarded(self) -> Bools:
        """Sealed rows that can still prove something, and are therefore never trained on."""
        return self.sealed & ~self.spent


class Placement(NamedTuple):
    """A row in neither is set aside."""

    development: Bools
    test: Bools


def place_at_random(past: Past, groups: Ints | None, may_regroup: bool, share: float) -> Placement:
    """A simple random sample of rows, or of whole groups, which a hash of their ids draws."""
    units = np.arange(len(past.row_ids)) if groups is None else groups
    count = int(units.max()) + 1
    if count < 2:
        raise InputError(
            "All rows are in one group, so none can be held out; choose another --group, or give "
            "--independent."
        )
    least_id = np.full(count, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least_id, units, past.row_ids)
    lots = scramble(least_id)

    def draw(among: Bools, wanted: int) -> Ints:
        candidates = np.flatnonzero(among)
        return candidates[np.argsort(lots[candidates])[: max(wanted, 0)]]

    developed = np.bincount(units, past.developed) > 0
    sealed = np.bincount(units, past.sealed) > 0
    new = ~(developed | sealed)
    chosen = sealed & ~developed
    if chosen.all():
        if past.guarded.any():
            raise InputError(
                "Every row of this table is sealed in a test set, so none is left to train on; fit "
                "the training table, and give this one to --test."
            )
        chosen[:], new[:] = False, True
    elif may_regroup and (sealed & developed).sum() > chosen.sum():
        # The earlier seal cut through these groups, so they are drawn again as wholes.
        chosen[:] = False
        chosen[draw(sealed, _share_of(count - int(new.sum()), share))] = True
    chosen[draw(new, _share_of(count, share) - int(chosen.sum()))] = True
    return Placement(~chosen[units] & ~past.guarded, chosen[units] & ~past.developed)


def place_in_time(past: Past, times: Ints, groups: Ints | None, share: float) -> Placement:
    """The last period is the test set, less the rows of groups that training has seen."""
    rows_from = np.cumsum(np.bincount(times)[::-1])[::-1]
    if len(rows_from) < 2:
        raise InputError(
            "All rows have the same time, so none can be tested after the others; choose another "
            "--time, or leave it out."
        )
    start = 1 + int(np.abs(rows_from[1:] - share * len(times)).argmin())
    if past.developed.any():
        still_sealed = past.guarded & (times > times[past.developed].max())
        start = int(times[still_sealed].min(initial=start))
    start = int(times[(times >= start) & ~past.developed].min(initial=len(rows_from)))
    development = (times < start) & ~past.guarded
    test = (times >= start) & ~past.developed
    if groups is not None and test.any():
        test &= ~np.isin(groups, groups[development])
        if not test.any():
            raise InputError(
                "Every group of the last period also has earlier rows, so no row is both later and "
                "of a new group; give --group to prove for new groups, or --time for later rows."
            )
    return Placement(development, test)


def _share_of(count: int, share: float) -> int:
    """At least one, as long as two are left to fit and to score on."""
    return min(max(round(share * count), 1), count - 2)
