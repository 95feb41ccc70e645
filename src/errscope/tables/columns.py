"""One view of a column, whichever library holds it. Imports none that the user has not."""

import math
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Array, Floats, Ints
from errscope.errors import InputError


class Distinct(NamedTuple):
    """A column as its distinct values, in order of first appearance. Code -1 is missing."""

    values: list[Any]
    codes: Ints
    declared: bool = False  # its type says "category", whatever the values look like

    def spread(self, per_value: Sequence[float]) -> Floats:
        """Give each row the number of its value, and NaN where it is missing."""
        return np.array([*per_value, np.nan], np.float64)[self.codes]


def is_instance(thing: Any, library: str, name: str) -> bool:
    return isinstance(thing, getattr(sys.modules.get(library), name, ()))


def as_table(X: Any) -> Any:
    """A pandas frame, a polars frame or a NumPy array."""
    if isinstance(X, np.ndarray):
        return np.ma.filled(X.astype(float), np.nan) if hasattr(X, "mask") else np.asarray(X)
    if is_instance(X, "pandas", "DataFrame") or is_instance(X, "polars", "DataFrame"):
        return X
    if is_instance(X, "polars", "LazyFrame"):
        return X.collect()
    if hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", ())) == 2:
        import polars as pl

        return pl.DataFrame(X)
    if hasattr(X, "toarray"):
        raise InputError("A sparse matrix is not supported; pass X.toarray().")
    return _as_array(X)


def _as_array(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows differ in length; give each the same columns.") from None
    # NumPy would turn the numbers and NaNs of a mixed list into text.
    is_mixed = array.dtype.kind == "U" and isinstance(values, list | tuple)
    return np.array(values, object) if is_mixed else array


def column_at(table: Any, position: int) -> Any:
    return table.iloc[:, position] if hasattr(table, "iloc") else table[:, position]


def columns_of(table: Any) -> list[Any]:
    if isinstance(table, np.ndarray):
        return list(table.T)
    return [column for _, column in table.items()] if hasattr(table, "iloc") else list(table)


def as_matrix(table: Any, width: int, columns: Iterable[ArrayLike]) -> Floats:
    """Columns of `table`, or arrays that stand for them, as floats side by side."""
    if is_instance(table, "polars", "DataFrame"):
        import polars as pl

        # polars copies on all cores, straight from its chunks.
        frame = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
        return frame.to_numpy(order="fortran", writable=True)
    values = np.empty((len(table), width), order="F")
    for position, column in enumerate(columns):
        values[:, position] = column
    return values


def as_column(values: Any) -> Any:
    """A pandas series, a polars series or a NumPy array."""
    if is_instance(values, "pandas", "Series") or is_instance(values, "polars", "Series"):
        return values
    if is_instance(values, "pyarrow", "Array") or is_instance(values, "pyarrow", "ChunkedArray"):
        import polars as pl

        return pl.Series(values)
    table = as_table(values)
    return column_at(table, 0) if table.shape[1:] == (1,) else table


def numbers_of(column: Any) -> ArrayLike | None:
    """The column as floats if its type is a number, a boolean or a time (seconds since 1970)."""
    if is_instance(column, "polars", "Series"):
        if column.dtype.is_numeric() or column.dtype.to_python() is bool:
            return cast(ArrayLike, column.cast(float))
        if column.dtype.to_python() is date or column.dtype.to_python() is datetime:
            return np.asarray(column.dt.epoch("us").to_numpy() / 1e6)
        return numbers_of(column.to_numpy()) if column.dtype.is_temporal() else None
    kind, in_numpy = column.dtype.kind, isinstance(column, np.ndarray)
    if kind == "c":
        raise InputError("Complex data not supported; split it into real and imaginary columns.")
    if kind in "biuf":
        return np.asarray(column if in_numpy else column.to_numpy(float, na_value=np.nan), float)
    if kind in "Mm":
        stamps = stamps_of(column)
        return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64) / 1e6)
    return None


def stamps_of(column: Any) -> Array:
    """A NumPy or pandas column of times or durations in microseconds, with zones taken to UTC."""
    is_arrow = hasattr(column.dtype, "pyarrow_dtype")
    stamps = column.array.__arrow_array__().to_numpy() if is_arrow else column
    return np.asarray(stamps, f"{column.dtype.kind}8[us]")


def distinct_of(column: Any, likely: Sequence[str] = ()) -> Distinct:
    """If the `likely` values cover a polars column, they stand for its distinct ones."""
    try:
        if is_instance(column, "pandas", "Series"):
            codes, values = column.factorize()
            return Distinct(values.tolist(), codes, column.dtype.name == "category")
        if is_instance(column, "polars", "Series"):
            return _distinct_in_polars(column, likely)
        return _distinct_in_list(column.tolist())
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string, a number or missing ({error})."
        ) from None


def _distinct_in_polars(column: Any, likely: Sequence[str]) -> Distinct:
    import polars as pl

    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return _distinct_in_list(column.to_list())
    text = column.cast(pl.String)
    values = list(likely)
    coded = text.cast(pl.Enum(values), strict=False) if values else None
    if coded is None or coded.null_count() > text.null_count():
        values = text.unique(maintain_order=True).drop_nulls().to_list()
        coded = text.cast(pl.Enum(values))
    codes = coded.to_physical().cast(pl.Int32).fill_null(-1)
    return Distinct(values, codes.to_numpy(), column.dtype != pl.String)


def _distinct_in_list(cells: list[Any]) -> Distinct:
    seen = dict.fromkeys(cells, -1)
    values = [value for value in seen if not _is_missing(value)]
    seen.update(zip(values, range(len(values)), strict=True))
    return Distinct(values, np.fromiter(map(seen.__getitem__, cells), np.int32, len(cells)))


def _is_missing(value: Any) -> bool:
    # pandas' NA compares as NA, which is neither True nor False.
    same = value == value
    return value is None or not (same is True or same is np.True_)


def as_number(value: Any) -> float | None:
    """The number that a cell holds or spells, NaN for a blank, and None for anything else."""
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(value, str):
        if not value.strip():
            return math.nan
        if "_" in value:  # float() reads "1_2" as twelve
            return None
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def as_text(value: Any) -> str:
    """A level's name: the same for 1 and 1.0, since a missing cell turns one into the other."""
    if isinstance(value, str):
        return str.__str__(value)  # the bare text, also of a NumPy string or an enum's member
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Real) and float(value).is_integer():
        return str(math.floor(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
