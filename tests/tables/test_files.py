"""Each way of saving one small table gives that table."""

import gzip
import io
import json
import sys
from types import SimpleNamespace

import polars as pl
import pytest
import xlsxwriter

from errscope.errors import InputError
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

CLEAN = "size,city,y\n1.5,Zürich,a\n20.25,Köln,b\n3,Köln,a\n"
ROWS = [(1.5, "Zürich", "a"), (20.25, "Köln", "b"), (3.0, "Köln", "a")]
FRAME = pl.DataFrame(ROWS, schema=["size", "city", "y"], orient="row")
RECORDS = FRAME.to_dicts()
ARFF = """% note
@RELATION\tr
@attribute\tsize real
@attribute city string
@attribute y {a,b}
@data
"""


def written(method):
    buffer = io.BytesIO()
    getattr(FRAME, method)(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for position, row in enumerate(rows):
                sheet.write_row(position, 0, row)
    return buffer.getvalue()


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("20.25", '"20,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "runs of spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "delimiter hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "titles": "Sales, by city\nExported 2024-01-05\n\n" + CLEAN,
    "padded titles": "Sales,,\nExported:,today,\n,,\n" + CLEAN,
    "comments": "# made by hand, twice, at least\n" + CLEAN.replace("\n3,", "\n# checked\n3,"),
    "units": CLEAN.replace("y\n", "y\n(m),,(class)\n"),
    "totals": CLEAN + "Total,,3\n",
    "closing remark": CLEAN + "\n(3 rows affected)\n",
    "repeated header": CLEAN.replace("\n3,", "\nsize,city,y\n3,"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing delimiters": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("Köln", '"Köln"'),
    "single quotes": CLEAN.replace("Köln", "'Köln'"),
    "label in another case": CLEAN.replace("3,Köln", "3,KÖLN"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": written("write_parquet"),
    "Arrow file": written("write_ipc"),
    "Arrow stream": written("write_ipc_stream"),
    "JSON Lines": written("write_ndjson"),
    "JSON array": json.dumps(RECORDS, indent=2),
    "ARFF": ARFF + CLEAN.partition("\n")[2],
    "workbook": workbook(About=[["Read me"]], Data=[[], ["Sales"], [], FRAME.columns, *ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(save, form):
    table = read_table(save(FORMS[form]), "Y")
    assert table.canonical().columns == ["size", "city", "y"]
    assert table.canonical().rows() == [(size, city.lower(), y) for size, city, y in ROWS]
    assert table.summary.rows == 3


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(FORMS["gzip"])))
    assert read_table("-", "y").frame.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1.5,x,a\n2,z,b\n", 2),
        ("|junk line\n1.5, x, a\n2, z, b\n", 2),
        ("p,x,a\ne,x,b\np,z,a\n", 3),
        ("1,2,3\n5,1,4\n", 2),
        ("1.5,,\n2,z,b\n4,z,a\n", 3),
    ],
)
def test_without_a_header_no_row_is_lost(save, text, rows):
    table = read_table(save(text))
    assert (table.frame.columns, table.summary.rows) == (["1", "2", "3"], rows)


@pytest.mark.parametrize(
    "text", ["color,y\nred,n\nblue,y\n", "2023,y\n4,n\n6,y\n", "#,y\n4,n\n6,y\n"]
)
def test_a_header_is_found_by_the_target(save, text):
    assert read_table(save(text), "y").frame["y"].to_list() == ["n", "y"]


def test_a_value_given_as_the_target_does_not_move_the_header(save):
    for text in (CLEAN, "city,y\nRome,a\nOslo,b\nRome,a\n"):
        with pytest.raises(InputError, match="no column 'a'"):
            read_table(save(text), "a")


def test_wavelengths_are_names(save):
    table = read_table(save("400,410,420,class\n" + "0.5,0.2,0.3,a\n0.1,0.6,0.4,b\n" * 3), 4)
    assert (table.target, table.summary.rows) == ("class", 6)


def test_row_names_of_r(save):
    table = read_table(save('"x","y"\n"1",0.5,"a"\n"2",0.7,"b"\n'), "y")
    assert table.frame.rows() == [(1, 0.5, "a"), (2, 0.7, "b")]
    assert table.summary.columns[0].role == "id"


def test_quotes_inside_cells(save):
    table = read_table(save('note,y\r\n"one\r\ntwo, ""2""",a\r\n5" disk,b\r\nplain,a\r\n'), "y")
    assert table.frame["note"].to_list() == ['one\ntwo, "2"', '5" disk', "plain"]


def test_a_short_row_is_reported(save):
    table = read_table(save("y,p,q\na,1,2\nb,3\na,4,5\n"), "y")
    assert table.frame["q"].to_list() == [2, None, 5]
    assert "line 3" in table.notes[0]


def test_json_from_python_with_nested_records(save):
    lines = [{"at": {"x": 1.5}, "y": True}, {"at": {"x": float("nan")}, "y": False}]
    table = read_table(save("\n".join(map(json.dumps, lines))), "y")
    assert table.frame["at.x"].to_list() == [1.5, None]
    assert table.schema.classes == (False, True)


def test_arff_declares_its_categories(save):
    text = (
        "@relation r\n@attribute 'post code' {1,2}\n@attribute day date 'yyyy-MM-dd'\n"
        "@attribute y {a,b}\n@data\n1,2024-01-01,a\n?,2024-02-01,b\n2,?,b\n"
    )
    columns = read_table(save(text), "y").summary.columns
    assert [(c.role, c.missing) for c in columns] == [("category", 1), ("time", 1), ("target", 0)]


def test_a_sheet_is_chosen_and_keeps_its_digits(save):
    rows = [["x", "y"], [1.23456789e-11, "a"], ["n/a", "b"], [2, "b"]]
    path = save(workbook(First=[FRAME.columns, *ROWS], Second=rows))
    assert read_table(path, "y").frame.rows() == ROWS
    second = read_table(path, "y", ReadOptions(sheet="second"))
    assert second.frame["x"].to_list() == [1.23456789e-11, None, 2]
    with pytest.raises(InputError, match="did you mean 'Second'"):
        read_table(path, "y", ReadOptions(sheet="Secnd"))


def test_options_override_the_layout(save):
    options = ReadOptions(skip_rows=1, header=True, delimiter="~")
    table = read_table(save("9~9\n7~8\n1~2\n3~4\n"), None, options)
    assert table.frame.to_dict(as_series=False) == {"7": [1, 3], "8": [2, 4]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (",,\n,,\n", "is empty"),
        ("x,y\n", "has no rows"),
        ("x,y\n1,a\n2,b,c\n3,a\n4,b\n", "Line 3 .* has 3 cells"),
        ('x,y\n1,a\n2,"b\n3,a\n', "line 3 .* not closed"),
        (bytes(range(256)), "not text"),
        (FORMS["gzip"][:-9], "damaged"),
        (FORMS["Parquet"][:-9], "damaged"),
        (FORMS["workbook"][:-90], "not a workbook"),
        ('{"x": 1, "y": 2}\n{"x": }\n', "Line 2 .* not valid JSON"),
        (ARFF + "1,x,c\n", "not valid ARFF at line 7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(content), "y")


def test_a_missing_file_names_the_nearest(save, tmp_path):
    save(CLEAN, "churn.csv")
    with pytest.raises(InputError, match=r"did you mean 'churn\.csv'"):
        read_table(tmp_path / "chrun.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_the_first_accent_may_come_late(save, encoding):
    text = "city,y\n" + "Rome,a\nOslo,b\n" * 100_000 + "Köln,a\n"
    assert read_table(save(text.encode(encoding)), "y").frame["city"][-1] == "Köln"


def test_json_fields_of_mixed_types(save):
    text = '{"x": 1, "tags": ["a"], "y": "a"}\n{"x": "n/a", "tags": "b", "y": NaN}\n'
    assert read_table(save(text)).frame.rows() == [(1, "['a']", "a"), (None, "b", None)]
    frame = read_table(save('{"x": {"a": 1}, "z": null}\n{"x": "b", "z": {"c": 2}}\n')).frame
    assert frame.to_dicts() == [
        {"x.a": 1, "x": None, "z.c": None},
        {"x.a": None, "x": "b", "z.c": 2},
    ]


def test_json_keeps_the_order_of_many_fields(save):
    record = {f"x{at}": at for at in range(60)}
    assert read_table(save(json.dumps(record))).frame.columns == list(record)


def test_json_fields_may_change_late(save):
    early = '{"a": 1, "b": null, "c": {"d": 1}, "e": true}\n' * 10_000
    frame = read_table(save(early + '{"a": "NA", "b": 0.5, "c": {"f": 2}, "g": 3}\n')).frame
    assert frame.row(0) == (1, None, 1, "true", None, None)
    assert frame.row(-1) == (None, 0.5, None, None, 2, 3)
