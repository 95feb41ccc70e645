"""How a table was read: every guess, so that it can be checked and overridden."""

from dataclasses import dataclass

from errscope.results import Result
from errscope.tables.options import Role


@dataclass(frozen=True)
class ColumnReport:
    """`markers` counts the texts that were read as missing, apart from empty cells.

    Text has its first `levels` and their number, `distinct`. Models see the `used` columns.
    """

    name: str
    role: Role
    missing: int
    markers: dict[str, int]
    reason: str
    levels: tuple[str, ...] = ()
    distinct: int | None = None
    used: bool = False


@dataclass(frozen=True, repr=False)
class TableSummary(Result):
    """`rows` were read, of which `rows_unlabelled` have no label and take no further part."""

    source: str
    rows: int
    rows_unlabelled: int
    columns: tuple[ColumnReport, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"TableSummary({self.source!r}, rows={self.rows}, columns={len(self.columns)})"
