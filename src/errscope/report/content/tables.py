"""How a table was read."""

from collections.abc import Sequence

from errscope.report.blocks import Block, Say, Table, View, columns_of, remarks, untitled
from errscope.report.charts import Bar, Bars
from errscope.report.wording import SHARE, counted, listed, quoted
from errscope.tables.summary import ColumnReport, TableSummary

_MOST_DRAWN = 30
_MOST_LEVELS = 4


def table_view(table: TableSummary) -> View:
    sections = untitled([overview(table)], [column_table(table.columns)], remarks(table.notes))
    columns = columns_of(table.columns, "name", "role", "used", "missing", "distinct", "reason")
    return View("How the table was read", sections, _missing(table), columns)


def overview(table: TableSummary) -> Say:
    used = sum(column.used for column in table.columns)
    size = f"{counted(table.rows, 'row')} and {counted(len(table.columns), 'column')}"
    return Say(f"{size}, of which models use {used:,}.", f"{table.source}:")


def column_table(columns: Sequence[ColumnReport]) -> Table:
    rows = [
        (column.name, column.role, f"{column.missing:,}" if column.missing else "", _detail(column))
        for column in columns
    ]
    return Table(("column", "role", "missing", "read as"), "<<><", rows)


def set_aside(table: TableSummary) -> list[Block]:
    unused = [
        f"{quoted(column.name)} ({column.role})"
        for column in table.columns
        if not column.used and column.role != "target"
    ]
    found = [listed(unused, 4)] if unused else []
    if table.rows_unlabelled:
        found.append(f"{counted(table.rows_unlabelled, 'row')} without a label")
    return [Say(f"{'; '.join(found)}.", "Set aside:")] if found else []


def _detail(column: ColumnReport) -> str:
    details = [column.reason]
    if not column.used and column.role != "target":
        details = [f"set aside: it {column.reason}"]
    elif column.levels:
        count = column.distinct or len(column.levels)
        more = ", …" if count > _MOST_LEVELS else ""
        details = [f"{counted(count, 'level')}: {', '.join(column.levels[:_MOST_LEVELS])}{more}"]
    if column.markers:
        markers = [f"{quoted(text)} ({count:,})" for text, count in column.markers.items()]
        details.append(f"{listed(markers)} as missing")
    return "; ".join(filter(None, details))


def _missing(table: TableSummary) -> Bars:
    gapped = [column for column in table.columns if column.missing]
    emptiest = sorted(gapped, key=lambda column: -column.missing)[:_MOST_DRAWN]
    bars = [Bar(one.name, one.missing / max(table.rows, 1), f"{one.missing:,}") for one in emptiest]
    return Bars("Missing cells" if bars else "No missing cells", SHARE, "counted", bars)
