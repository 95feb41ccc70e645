"""Excel workbooks."""

import io
import re
import zipfile

import fastexcel
import polars as pl

from errscope.errors import InputError, suggest
from errscope.tables import limits
from errscope.tables.cells import Cells, Expected, listed, match_name, name_key
from errscope.tables.layout import HEAD_ROWS, Row, find_layout, finish
from errscope.tables.options import ReadOptions


def read_workbook(data: bytes, source: str, options: ReadOptions, expected: Expected) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_size(data, source)
        return _read(fastexcel.read_excel(data), source, options, expected)
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            f"{source} is not a workbook that can be opened; unpack it if it is an archive, or "
            "save it again as .xlsx without a password."
        ) from None


def _check_size(data: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_expansion(len(data), sum(m.file_size for m in archive.infolist()), source)
        for member in archive.namelist():
            # A sheet is loaded as a full rectangle, out to its farthest stray cell.
            if member.startswith("xl/worksheets/sheet"):
                with archive.open(member) as sheet:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner:
                    columns = sum((c - 64) * 26**at for at, c in enumerate(corner[1][::-1]))
                    limits.check_shape(int(corner[2]), columns, source)


def _read(
    book: fastexcel.ExcelReader, source: str, options: ReadOptions, expected: Expected
) -> Cells:
    name, head = _choose_sheet(book, source, options, expected)
    layout = find_layout(head, options, expected, source)
    notes = list(layout.notes)
    if options.sheet is None and len(book.sheet_names) > 1:
        notes.insert(
            0, f"Read sheet {name!r} of {listed(book.sheet_names)}; --sheet picks another."
        )

    def load(dtypes: fastexcel.DType | None) -> pl.DataFrame:
        return book.load_sheet(
            name, header_row=None, skip_rows=layout.body, schema_sample_rows=None, dtypes=dtypes
        ).to_polars()

    body = load(None)
    mixed = [c for c in body if c.dtype == pl.String and c.cast(float, strict=False).count()]
    if mixed:
        # Numbers in a column that also holds text come back rounded, so fetch them again.
        exact = load("float")
        body = body.with_columns(
            exact[text.name]
            .cast(pl.String)
            .zip_with((exact[text.name] != text.cast(float, strict=False)).fill_null(False), text)
            for text in mixed
        )
    return Cells(source, finish(body, layout, expected, notes), notes, layout.names is not None)


def _choose_sheet(
    book: fastexcel.ExcelReader, source: str, options: ReadOptions, expected: Expected
) -> tuple[str, list[Row]]:
    """The sheet that was asked for, or else the first visible one that looks like the table."""
    names = book.sheet_names
    if (asked := options.sheet) is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        if not (name := match_name(asked, names) or by_position.get(asked)):
            raise InputError(f"{source} has no sheet {asked!r}; {suggest(asked, names)}")
        names = [name]

    wanted = set(map(name_key, expected.names))
    heads, merits = {}, {}
    for name in names:
        rows = HEAD_ROWS + (options.skip_rows or 0)
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes="string")
        head = [[(cell or "").strip() for cell in row] for row in sheet.to_polars().iter_rows()]
        is_table = sum(len(row) - row.count("") > 1 for row in head) > 1
        has_names = any(name_key(cell) in wanted for row in head[:20] for cell in row)
        heads[name] = head
        merits[name] = (is_table, sheet.visible == "visible", has_names, min(len(head), 20))
    best = max(names, key=merits.__getitem__)
    return best, heads[best]
