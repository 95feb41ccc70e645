import random
from datetime import datetime

import polars as pl
import pytest

from errscope.errors import InputError
from errscope.tables import column_types
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table


def read(cells, **options):
    frame = pl.DataFrame({"x": cells})
    return read_table(frame, None, ReadOptions(**options)).frame["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "-1,000"], [1234.5, 12, -1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1 234,5", "1\xa0000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["12.3%", "7 %", "0"], [0.123, 0.07, 0]),
        (["$1,200.50", "-$3", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["1.200,50 €", "3 EUR", "−4 €"], [1200.5, 3, -4]),
        (["12 kg", "7.5 kg"], [12, 7.5]),
        (["1e-9", "+2E3", ".5"], [1e-9, 2000, 0.5]),
        (["08:30", "0:00:05"], [30_600, 5]),
        (["1", "?", "NA", "None", "-", "#DIV/0!", "inf", " ", "2"], [1, *[None] * 7, 2]),
    ],
)
def test_numbers(cells, values):
    assert read(cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"],
        ["1.2.10", "1.3.11"],
        ["10-19", "20-29"],
        ["1 kg", "2 g"],
        ["jan", "may"],
        ["90071992547409930", "90071992547409931"],
    ],
)
def test_text_that_only_resembles_numbers_or_dates_stays(cells):
    assert read(cells) == cells


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25 14:05",
        "2024-03-25T14:05:00",
        "2024-03-25T15:05:00.000+01:00",
        "2024-03-25 10:35:00 -0330",
        "2024/3/25 14:05",
        "25/03/2024 14:05",
        "25.03.24 14:05",
        "3/25/24 2:05 PM",
        "25-Mar-2024 14:05",
        "March 25th, 2024 at 2:05pm",
        "Mon, 25 Mar 2024 14:05:00 GMT",
    ],
)
def test_dates(spelling):
    assert read([spelling, "n/a"]) == [datetime(2024, 3, 25, 14, 5), None]


@pytest.mark.parametrize("number", [20240325, 45376])
def test_numbers_in_a_column_named_date(number):
    table = read_table(pl.DataFrame({"due date": [number], "count": [number]}))
    assert table.frame.row(0) == (datetime(2024, 3, 25), number)


def test_what_is_ambiguous_names_the_option_that_settles_it(save):
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        read(["1,234", "12"])
    assert read(["1,234", "12"], decimal=",") == [1.234, 12]
    assert read(["1,234", "12"], decimal=".") == [1234, 12]
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read_table(save("x;y\n1.234;a\n987;b\n"))
    with pytest.raises(InputError, match=r"'01/02/2024'.*--day-first"):
        read(["01/02/2024", "03/03/2024"])
    assert read(["01/02/2024"], day_first=True) == [datetime(2024, 2, 1)]
    assert read(["01/02/2024"], day_first=False) == [datetime(2024, 1, 2)]
    assert read(["01/02/2024"], drop=("x",)) == ["01/02/2024"]


def test_other_columns_settle_what_is_ambiguous(save):
    table = read_table(save("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n987;2;02/02/2024;\n"))
    assert table.frame.row(0)[:3] == (1234, 0.5, datetime(2024, 2, 1))


def test_a_column_is_typed_from_all_of_its_rows(save):
    rows = [f"{number}.5,{number % 3}" for number in range(500)]
    table = read_table(save("\n".join(["x,kind", *rows, "refused,other"])))
    assert [(c.role, c.markers) for c in table.summary.columns] == [
        ("number", {"refused": 1}),
        ("category", {}),
    ]
    assert "'refused'" in table.notes[0]


def test_a_garbled_number_is_refused_not_lost():
    cells = [*map(str, range(0, 90, 3)), "1O.5"]
    with pytest.raises(InputError, match=r"'1O\.5'.*--missing"):
        read(cells)
    assert read(cells, missing=("1O.5",))[-2:] == [87, None]


def test_markers_can_be_added_and_withdrawn():
    assert read([3.5, -999.0], missing=("-999",)) == [3.5, None]
    assert read(["male", "NA", "?"]) == ["male", None, None]
    assert read(["male", "NA", "?"], not_missing=("?",)) == ["male", None, "?"]


def test_case_is_merged_unless_it_is_all_that_differs():
    assert read(["YES", "Yes", "Yes", "no"]) == ["Yes", "Yes", "Yes", "no"]
    assert read(["YES", "Yes"], keep_case=True) == ["YES", "Yes"]
    assert read(["a", "A", "Bb", "bb"]) == ["a", "A", "Bb", "bb"]


CELL_KINDS = [
    ["1.5", "-20", "0.25", "1e3", ".5", "7"],
    ["1,5", "20", "0,125"],
    ["1.234", "987"],
    ["red", "dark blue", "EU", "A1"],
    ["2024-03-25", "2023-01-02"],
    ["2024-03-25 14:05", "2023-01-02 0:00"],
    ["2024-03-25T14:05:06.5Z", "2023-01-02T00:00:00Z"],
    ["25/03/2024 14:05:06", "1/2/2023 09:00:00"],
    ["03-25-2024", "01-02-2023"],
    ["25.03.2024", "01.02.2023"],
]
ODD_CELLS = [
    "",
    " ",
    None,
    "NA",
    " NA",
    "?",
    "None",
    "-",
    "NaN",
    "RED",
    "x",
    "1/2/23",
    "13/13/2024",
]


def test_quick_readings_agree_with_the_full_one(monkeypatch):
    def outcome(cells, options):
        try:
            table = read_table(pl.DataFrame({"x": pl.Series(cells, dtype=str)}), None, options)
        except InputError as error:
            return str(error)
        return table.frame.rows(), table.summary

    for seed in range(300):
        dice = random.Random(seed)
        pool = dice.choice(CELL_KINDS) * 3 + dice.sample(ODD_CELLS, dice.randrange(4))
        cells = dice.choices(pool, k=dice.choice([3, 30, 300]))
        options = ReadOptions(
            day_first=dice.choice([None, None, True, False]),
            missing=dice.choice([(), (), ("x",)]),
            not_missing=dice.choice([(), (), ("?", "NA")]),
        )
        quick = outcome(cells, options)
        with monkeypatch.context() as patch:
            for name in ("bare_words", "bare_values"):
                patch.setattr(column_types, name, lambda *_: None)
            assert quick == outcome(cells, options), seed


def test_a_long_table_is_typed_like_a_short_one():
    short = pl.DataFrame({"a": ["1.234", "987"], "b": ["0,5", "NA"], "c": ["x", "?"]})
    rows = read_table(pl.concat([short] * 15_000)).frame.rows()
    assert rows == [(1234, 0.5, "x"), (987, None, None)] * 15_000
