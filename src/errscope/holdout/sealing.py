"""Splitting a table into development rows and a test set that stays the same rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from errscope.arrays import Array, Bools, Ints
from errscope.bounds.checks import check_share
from errscope.errors import InputError
from errscope.holdout.fingerprint import Scan
from errscope.holdout.hashing import digest, seal_keys, sequence_hash, set_digest
from errscope.holdout.identity import Side, raise_side, recognize, remember, sides_of
from errscope.holdout.joins import contains
from errscope.holdout.ledger import Ledger, open_ledger
from errscope.holdout.placement import Past, place_at_random, place_in_time
from errscope.holdout.results import State
from errscope.holdout.terms import Budget, SealRecord
from errscope.holdout.traces import Trace, find_overlaps, looked_at, state_of
from errscope.tables.cells import Cells, count_of, find_column
from errscope.tables.copies import find_copies, merge_groups
from errscope.tables.dataset import Dataset, Inputs
from errscope.tables.labels import time_ranks
from errscope.tables.schema import Rows
from errscope.tables.table import Table
from errscope.tables.typed import seconds_of

DEFAULT_SHARE = 0.2
_TEST_TABLE = "a separate test table"


@dataclass(frozen=True, eq=False)
class FreshTest:
    """A test set. `test_rows` are its positions in the table that it came from."""

    test: Dataset
    test_rows: Ints
    record: SealRecord
    state: State
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sealed(FreshTest):
    """A test set with its development rows, whose groups and times govern the folds."""

    development: Dataset
    development_rows: Ints


class _Source(NamedTuple):
    """The table that a test set is taken from: as read, as encoded, as hashed, and its row ids."""

    table: Table | Rows
    data: Dataset
    scan: Scan
    row_ids: Array


def seal(
    table: Table,
    test: Rows | None = None,
    *,
    share: float | None = None,
    budget: Budget | None = None,
) -> Sealed:
    """Seal a share of the table, or a separate test table. None keeps what was declared before."""
    if share is not None:
        check_share("test share", share)
        if test is not None:
            raise InputError("--test and --test-share both name the test set; give one of them.")
    notes: list[str] = []
    data = _with_copies_grouped(table, table.dataset(), notes)
    scan = _scan(table)
    with open_ledger() as ledger:
        row_ids, earlier = recognize(ledger, scan, strict=test is None)
        budget = budget or (earlier and earlier.budget) or Budget()
        share = share or (earlier and earlier.share) or DEFAULT_SHARE
        remember(ledger, scan, row_ids, table.source, share, budget)
        past = _past(ledger, row_ids)
        if test is None:
            developing, testing = _place(table, data, past, share, notes)
        else:
            developing, testing = np.ones(len(data), bool), np.zeros(len(data), bool)
            if released := np.count_nonzero(past.guarded):
                notes.append(f"With --test, {released:,} rows that were sealed are now trained on.")
        raise_side(ledger, row_ids[developing], Side.DEVELOPMENT)

        record = _blank_record(table, developing, budget)
        groups = None if table.group is None else scan.cells[scan.position(table.group)][developing]
        if test is None:
            aside = len(data) - record.development - int(testing.sum())
            record = replace(record, set_aside=aside, caveats=_caveats(table, data, past, testing))
            source = _Source(table, data, scan, row_ids)
            side = _seal_rows(ledger, source, testing, record, groups, notes)
        else:
            side = _admit(ledger, test, record, groups, _copied(table, data, test), notes)
    rows = np.flatnonzero(developing)
    return Sealed(**vars(side), development=_take(table, data, rows), development_rows=rows)


def seal_fresh(test: Rows, record: SealRecord) -> FreshTest:
    """Seal new labelled rows for a run that exists, less those that its development has seen."""
    with open_ledger() as ledger:
        groups = ledger.array(f"development-groups/{record.order_hash}")
        record = replace(record, caveats=())
        return _admit(ledger, test, record, groups, np.zeros(len(test), bool), [])


def unsealed(table: Table) -> tuple[Dataset, Ints, tuple[str, ...]]:
    """The rows that may be analysed without a seal, their positions, and notes. Records nothing."""
    notes: list[str] = []
    data = _with_copies_grouped(table, table.dataset(), notes)
    with open_ledger(write=False) as ledger:
        row_ids = recognize(ledger, _scan(table)).row_ids if ledger.tables() else None
        guarded = np.zeros(len(data), bool) if row_ids is None else _past(ledger, row_ids).guarded
    if guarded.all():
        raise InputError(
            "Every row of this table is sealed in a test set; give the training table."
        )
    if guarded.any():
        notes.append(f"Left out {count_of(int(guarded.sum()), 'row')} that an earlier fit sealed.")
    rows = np.flatnonzero(~guarded)
    return _take(table, data, rows), rows, tuple(notes)


def _scan(table: Table | Rows) -> Scan:
    schema, frame = table.schema, table.canonical()
    training = Cells("", pl.DataFrame(schema=[column.name for column in schema.columns]))

    def named(names: tuple[str, ...]) -> list[str]:
        found = (find_column(str(name), training, "--id") for name in names)
        return [name for name in found if name in frame]

    dropped = named(schema.options.drop)
    naming = tuple(
        column.name
        for role in ("id", "time", "group")
        for column in schema.columns
        if column.role == role and column.name in frame and column.name not in dropped
    )
    assert schema.target is not None
    return Scan(frame, schema.target, tuple(named(schema.options.ids)), naming)


def _with_copies_grouped(table: Table | Rows, data: Dataset, notes: list[str]) -> Dataset:
    copies = find_copies(data)
    if copies is None:
        return data
    copied = f"{count_of(len(data) - int(copies.max()) - 1, 'row')} look like copies of others"
    if table.schema.options.independent:
        notes.append(f"{copied}, but --independent counts each as a separate draw.")
        return data
    notes.append(
        f"{copied}; copies stay on one side of every split and count once in a bound (give "
        "--independent if they are separate draws)."
    )
    return replace(data, groups=merge_groups(data.groups, copies))


def _past(ledger: Ledger, row_ids: Array) -> Past:
    spent = np.zeros(len(row_ids), bool)
    for overlap in find_overlaps(looked_at(ledger), "", Trace(row_ids)):
        if overlap.rows is not None and state_of([overlap]) == "used up":
            spent |= overlap.rows
    return Past(row_ids, sides_of(ledger, row_ids), spent)


def _place(
    table: Table, data: Dataset, past: Past, share: float, notes: list[str]
) -> tuple[Bools, Bools]:
    if data.times is None:
        developing, testing = place_at_random(past, data.groups, table.group is not None, share)
    else:
        developing, testing = place_in_time(past, data.times, data.groups, share)
    if not developing.any():
        raise InputError(
            "Every row before the test period is sealed; add earlier rows to train on."
        )

    known = past.sides != Side.NONE
    aside = ~(developing | testing)
    if not testing.any():
        why = (
            "these rows were all used for development before"
            if known.any()
            else "there are too few"
        )
        notes.append(
            f"No row can be sealed, because {why}; to prove anything, add rows or give --test."
        )
    elif (aside & known).any():
        notes.append(
            f"This table was split differently before, and no row changes sides: "
            f"{count_of(int(testing.sum()), 'row')} can still be tested, and {aside.sum():,} are "
            "left out of both sides."
        )
    elif aside.any():
        notes.append(f"Left out {count_of(int(aside.sum()), 'late row')} of groups seen earlier.")
    elif known.any() and data.independent and abs(testing.mean() - share) > 0.01 + 1 / len(data):
        notes.append(
            f"The test set is {testing.mean():.0%} of the rows, not {share:.0%}, because rows keep "
            "the side that they were first given."
        )
    elif known.any() and not known.all():
        notes.append(
            f"{known.sum():,} rows are known from an earlier fit and keep their side; of the "
            f"{(~known).sum():,} new ones, {(testing & ~known).sum():,} are sealed."
        )
    return developing, testing


def _caveats(table: Table, data: Dataset, past: Past, testing: Bools) -> tuple[str, ...]:
    if data.times is not None and testing.any():
        if (data.times[past.developed] >= data.times[testing].min()).any():
            return ("An earlier fit, on other rows of the test period, did not shape this model.",)
    elif (
        data.groups is not None and np.isin(data.groups[testing], data.groups[past.developed]).any()
    ):
        return ("An earlier fit, on other rows of the test groups, did not shape this model.",)
    return ()


def _blank_record(table: Table, developing: Bools, budget: Budget) -> SealRecord:
    until = None if table.time is None else seconds_of(table.frame[table.time])[developing].max()
    return SealRecord(
        test_hash="",
        order_hash="",
        development=int(developing.sum()),
        test=0,
        set_aside=0,
        units=0,
        group=table.group,
        time=table.time,
        developed_until=None if until is None else float(until),
        budget=budget,
    )


def _copied(table: Table, training: Dataset, test: Rows) -> Bools:
    """Which test rows are copies of training rows."""
    data = test.dataset()
    times = None
    if table.time is not None:
        times = time_ranks(np.concatenate([seconds_of(t.frame[table.time]) for t in (table, test)]))
    values = np.concatenate([training.inputs.values, data.inputs.values])
    labels = np.concatenate([training.labels, data.labels])
    copies = find_copies(
        Dataset(Inputs(values, data.inputs.features), labels, data.classes, None, times)
    )
    if copies is None or table.schema.options.independent:
        return np.zeros(len(data), bool)
    return np.isin(copies[len(training) :], copies[: len(training)])


def _admit(
    ledger: Ledger,
    test: Rows,
    record: SealRecord,
    seen_groups: Array | None,
    copied: Bools,
    notes: list[str],
) -> FreshTest:
    """Seal a separate test table, without the rows that overlap development."""
    data, scan = _with_copies_grouped(test, test.dataset(), notes), _scan(test)
    row_ids = recognize(ledger, scan).row_ids
    flaws = {"were used for development": copied | (sides_of(ledger, row_ids) == Side.DEVELOPMENT)}
    if record.group is not None and seen_groups is not None:
        seen = contains(np.sort(seen_groups), scan.cells[scan.position(record.group)])
        named = test.frame[record.group].is_not_null().to_numpy()
        flaws[f"share their {record.group!r} with training rows"] = seen & named
    if record.time is not None and record.developed_until is not None:
        early = seconds_of(test.frame[record.time]) <= record.developed_until
        flaws["are no later than the last training row"] = early

    testing = np.ones(len(data), bool)
    for flaw, rows in flaws.items():
        if count := np.count_nonzero(rows & testing):
            testing &= ~rows
            problem = f"{count:,} of the test table's {len(data):,} rows {flaw}"
            if 2 * testing.sum() <= len(data):
                raise InputError(f"{problem}; give --test rows that training has never seen.")
            notes.append(f"{problem}, and are left out of the test set.")
    remember(ledger, scan, row_ids, _TEST_TABLE)
    record = replace(record, set_aside=int((~testing).sum()))
    source = _Source(test, data, scan, row_ids)
    return _seal_rows(ledger, source, testing, record, seen_groups, notes)


def _seal_rows(
    ledger: Ledger,
    source: _Source,
    testing: Bools,
    record: SealRecord,
    seen_groups: Array | None,
    notes: list[str],
) -> FreshTest:
    """Enter these rows in the ledger as a test set, and complete its record."""
    table, data, scan, row_ids = source
    rows = np.flatnonzero(testing)
    test, test_ids = _take(table, data, rows), row_ids[rows]
    trace = Trace(test_ids)
    if scan.keys and not scan.in_sums[scan.keys[0][0]]:
        trace = Trace(test_ids, seal_keys(scan.key_hashes(scan.keys[0]), scan.labels)[rows])
    record = replace(
        record,
        test_hash=set_digest(test_ids),
        order_hash=digest(sequence_hash(test_ids), record.group, record.development),
        test=len(rows),
        units=len(rows) if test.groups is None else len(np.unique(test.groups)),
    )
    if seen_groups is not None:
        ledger.put_array(f"development-groups/{record.order_hash}", np.unique(seen_groups))
    if not len(rows):
        return FreshTest(test, rows, record, "used up", tuple(notes))
    raise_side(ledger, test_ids, Side.SEALED)
    trace.save(ledger, record.order_hash)
    name = table.source if isinstance(table, Table) else _TEST_TABLE
    ledger.add_test_set(record.test_hash, record.order_hash, name, len(rows))
    state = state_of(find_overlaps(looked_at(ledger), record.test_hash, trace, test.labels))
    return FreshTest(test, rows, record, state, tuple(notes))


def _take(table: Table | Rows, data: Dataset, rows: Ints) -> Dataset:
    """These rows, without groups if all their copies lie elsewhere."""
    part = data if len(rows) == len(data) else data.take(rows)
    has_copies = part.groups is not None and part.groups.max(initial=-1) + 1 < len(part)
    return part if has_copies or table.schema.group is not None else replace(part, groups=None)
