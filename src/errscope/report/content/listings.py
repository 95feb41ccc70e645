"""A leaderboard, and the ledger."""

from datetime import datetime
from itertools import zip_longest

from errscope.holdout.results import HoldoutHistory, Leaderboard, LedgerListing, Look
from errscope.report.blocks import Block, Say, Table, View, columns_of, untitled
from errscope.report.charts import Bar, Bars
from errscope.report.wording import ERROR, ROWS, SHARE, Unit, counted


def leaderboard_view(board: Leaderboard) -> View:
    best = board.entries[0]
    standings = {best.name: "best"} | dict.fromkeys(best.tied_with, "tied")
    rows = [
        (
            entry.name,
            ERROR.given(float(f"{entry.error:.4g}")),
            f"{ERROR.at_least(entry.low).removesuffix('%')}–{ERROR.at_most(entry.high)}",
            ERROR.at_most(entry.upper_picked),
            ERROR.at_most(entry.upper_reused),
            standings.get(entry.name, ""),
        )
        for entry in board.entries
    ]
    table = Table(("entry", "error", "alone", "picked", "reused", ""), "<>>>><", rows, marked=0)
    key = Say(
        '"alone" holds for an entry that was tested once, "picked" for all entries at once, and '
        '"reused" even if each was built knowing the others\' scores.',
        f"Proved at {SHARE.given(board.confidence)} on {counted(board.test_size, 'test row')}:",
        "proved",
    )
    bars = [
        Bar(entry.name, entry.error, row[1], entry.low, entry.high, row[-1], entry is best)
        for entry, row in zip(board.entries, rows, strict=True)
    ]
    chart = Bars("Each entry, if it was tested once", ERROR, "proved", bars)
    findings = [Say(finding) for finding in board.findings]
    fields = ("name", "error", "errors", "low", "high", "upper_picked", "upper_reused")
    columns = columns_of(board.entries, *fields) | {"standing": [row[-1] for row in rows]}
    sections = untitled(findings, [chart], [table, key])
    return View("Leaderboard", sections, chart, columns, untitled(findings, [table], [key]))


def ledger_view(ledger: LedgerListing) -> View:
    sets = ledger.test_sets
    opening = Say(f"{counted(len(sets), 'test set')}.", f"{ledger.path}:")
    bars = [Bar(one.name, one.rows, f"{one.rows:,}", note=one.state) for one in sets]
    columns = columns_of(sets, "name", "test_hash", "rows", "recorded", "state") | {
        "looks": [len(one.looks) for one in sets]
    }
    sections = untitled([opening], *map(_history, sets))
    return View("The ledger", sections, Bars("Test sets", ROWS, "counted", bars), columns)


def _history(history: HoldoutHistory) -> list[Block]:
    about = (
        f"{history.state}; {counted(history.rows, 'row')}, recorded {_minute(history.recorded)}."
    )
    rows = [row for look in history.looks for row in _rows_of(look)]
    head = ("look", "model", "goal", "proved at most", "outcome")
    return [Say(about, f"{history.name}:"), *([Table(head, "<<>><", rows)] if rows else [])]


def _rows_of(look: Look) -> list[tuple[str, ...]]:
    unit = Unit.of(look.loss)
    goal = "" if look.goal is None else unit.given(look.goal)
    models = [" beats ".join(look.models)] if look.kind == "comparison" else look.models
    return [
        (
            _minute(look.issued),
            model or "",
            goal,
            "–" if upper is None else unit.at_most(upper),
            outcome or "",
        )
        for model, upper, outcome in zip_longest(models, look.uppers, look.outcomes)
    ]


def _minute(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
