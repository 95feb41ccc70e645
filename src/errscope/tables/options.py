"""What a user may say about a table. None, or nothing, leaves a matter to be worked out."""

from dataclasses import dataclass
from typing import Literal

from errscope.errors import InputError

Role = Literal["number", "category", "time", "id", "text", "constant", "group", "target"]


@dataclass(frozen=True)
class ReadOptions:
    """Columns are named in any letter case, or by their position from 1."""

    group: str | None = None
    time: str | None = None
    independent: bool = False
    ids: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    sheet: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{self.decimal!r} is not a decimal mark; give --decimal . or ,")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError("--skip-rows cannot be negative; give the rows above the table.")
