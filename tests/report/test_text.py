from rich.cells import cell_len

from errscope.report.blocks import Table, View, untitled
from errscope.report.text import render


def lines_of(rows, width):
    table = Table(("name", "rows", "note"), "<><", rows)
    return render(View("", untitled([table]), None, {}), width).splitlines()


def test_columns_line_up_on_the_screen():
    assert lines_of([("年齢層", "7", "a"), ("x", "12,000", "b")], 40) == [
        "  name      rows  note",
        "  年齢層       7  a",
        "  x       12,000  b",
    ]


def test_long_cells_are_folded_and_nothing_is_lost():
    lines = lines_of([("字" * 50, "12,000", "word " * 20)], 40)
    assert max(map(cell_len, lines)) <= 40
    assert ["".join(lines).count(part) for part in ("字", "12,000", "word")] == [50, 1, 20]
