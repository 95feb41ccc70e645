"""Read a joint table from a file: one line for each pair of x and y, or laid out as a grid."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from errscope.distributions.joint import JointTable
from errscope.errors import InputError
from errscope.tables.cells import Cells, Expected, match_name
from errscope.tables.files import read_cells
from errscope.tables.options import ReadOptions
from errscope.tables.plain import read_columns
from errscope.tables.spelling import case_variants

_SHARES = ("p", "probability", "prob", "P(x,y)", "count", "counts", "n", "frequency")
_NAMED = re.compile(r"\s*([xy])\s*=\s*", re.IGNORECASE)
_X_DOWN_THE_SIDE = re.compile(r"x\s*([\\/]\s*y)?", re.IGNORECASE)

_Entry = tuple[tuple[str, ...], str, float]


def read_joint(source: Any, options: ReadOptions | None = None) -> JointTable:
    """Values and classes are kept as text.

    A long table has the columns `y` and `p` (or `count`); x is `x`, or all the others. A grid has a
    row for each class and a column for each x, unless its labels or its corner say otherwise.
    """
    options = replace(options or ReadOptions(), header=True)
    cells = read_cells(source, options, Expected(("x", "y", *_SHARES)))
    names = cells.frame.columns
    label = match_name("y", names)
    share = next(filter(None, (match_name(name, names) for name in _SHARES)), None)
    if label and share and len(names) > 2:
        entries = _listed(cells, label, share, options)
    elif len(names) < 2 or share in names[1:] or label in names[1:]:
        raise InputError(
            f"{cells.source} is not a joint table; give the columns x, y and p, or a grid with a "
            "row for each class and a column for each x."
        )
    else:
        entries = _gridded(cells, options)
    as_written = entries
    entries = entries if options.keep_case else _in_one_case(entries)

    values = {x: at for at, x in enumerate(dict.fromkeys(x for x, _, _ in entries))}
    classes = {y: at for at, y in enumerate(dict.fromkeys(y for _, y, _ in entries))}
    table, given = np.zeros((len(classes), len(values))), set()
    for x, y, amount in entries:
        if (x, y) in given:
            remedy = "keep one" if entries == as_written else "keep one, or give --keep-case"
            raise InputError(
                f"{cells.source} has two entries for x = {', '.join(x)}, y = {y}; {remedy}."
            )
        given.add((x, y))
        table[classes[y], values[x]] = amount
    return JointTable(table, list(values), list(classes))


def _listed(cells: Cells, label: str, share: str, options: ReadOptions) -> list[_Entry]:
    others = [name for name in cells.frame.columns if name not in (label, share)]
    if (x := match_name("x", others)) and cells.frame.select(x, label).is_unique().all():
        others = [x]  # it tells the rows apart, so any other column is a remark
    frame = read_columns(cells, (*others, label), (share,), options)
    return [(tuple(x), y, amount) for *x, y, amount in frame.rows()]


def _gridded(cells: Cells, options: ReadOptions) -> list[_Entry]:
    corner, *tops = cells.frame.columns
    if "(" in corner and ")" not in corner:  # the comma of an unquoted P(x,y) shifted the header
        frame = cells.frame[:, :-1]
        tops = tops[1:]
        cells = replace(cells, frame=frame.rename(dict(zip(frame.columns[1:], tops, strict=True))))
    rows = read_columns(cells, (corner,), tops, options).rows()
    across, down = _NAMED.match(tops[0]), _NAMED.match(rows[0][0])
    x_is_down = (
        (across and across[1].lower() == "y")
        or (down and down[1].lower() == "x")
        or (not across and not down and _X_DOWN_THE_SIDE.fullmatch(corner))
    )
    entries: list[_Entry] = []
    for side, *amounts in rows:
        for top, amount in zip(tops, amounts, strict=True):
            x, y = (side, top) if x_is_down else (top, side)
            entries.append(((_bare(x),), _bare(y), amount))
    return entries


def _in_one_case(entries: list[_Entry]) -> list[_Entry]:
    """`Rain` on one line and `rain` on the next would pass for two values, each free of noise."""
    values = case_variants([part for x, _, _ in entries for part in x])
    classes = case_variants([y for _, y, _ in entries])
    return [
        (tuple(values.get(part, part) for part in x), classes.get(y, y), amount)
        for x, y, amount in entries
    ]


def _bare(text: str) -> str:
    named = _NAMED.match(text)
    return text[named.end() if named else 0 :].replace("−", "-")
