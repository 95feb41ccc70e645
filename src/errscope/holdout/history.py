"""Listing the ledger."""

from errscope.holdout.ledger import ledger_path, open_ledger
from errscope.holdout.results import HoldoutHistory, LedgerListing, State
from errscope.holdout.traces import Trace, find_overlaps, looked_at, state_of


def list_ledger() -> LedgerListing:
    """Every test set and each look at it. One that shares rows with a used one is used up too."""
    histories = []
    with open_ledger(write=False) as ledger:
        others = list(looked_at(ledger))
        looks = {other.test_hash: other.looks for other in others}
        for test_hash, trace_name, name, rows, recorded in ledger.test_sets():
            own = tuple(looks.get(test_hash, ()))
            if any(look.final for look in own):
                state: State = "used up"
            else:
                state = state_of(find_overlaps(others, test_hash, Trace.load(ledger, trace_name)))
            histories.append(HoldoutHistory(name, test_hash, rows, recorded, state, own))
    return LedgerListing(str(ledger_path()), tuple(histories))
