from enum import Enum

import numpy as np
import pytest

from errscope.errors import InputError
from errscope.tables.costs import read_costs
from errscope.tables.plain import read_columns
from errscope.tables.writing import write_csv


def test_named_columns_in_any_spelling(save):
    path = save("Results\nP;Name;year\n8,5%;NA;1\n1/8;?;2\n")
    frame = read_columns(path, text=["name"], numbers=["p"])
    assert frame.rows() == [("NA", 0.085), ("?", 0.125)]
    with pytest.raises(InputError, match="no column 'error'"):
        read_columns(path, numbers=["error"])


@pytest.mark.parametrize(
    "text",
    [
        "true,predicted,cost\nbad,good,5\ngood,bad,0.5\n",
        "Cost;Prediction;Label\n5 €;GOOD;bad\n0,5 €;bad;good\n0 €;bad;bad\n",
        ",good,bad\ngood,0,0.5\nbad,5,0\n",
        "true,bad,good\ngood,0.5,\nbad,,5\n",
        "good,bad\n0,0.5\n5,0\n",
    ],
)
def test_costs_long_or_square(save, text):
    assert read_costs(save(text), ["bad", "good"]).tolist() == [[0, 5], [0.5, 0]]


def test_costs_name_the_members_of_an_enum_by_their_text(save):
    classes = list(Enum("Credit", {"BAD": "bad", "GOOD": "good"}, type=str))
    assert read_costs(save(",bad,good\nbad,0,5\ngood,1,0\n"), classes).tolist() == [[0, 5], [1, 0]]


def test_costs_of_numbered_classes(save):
    assert read_costs(save(",1,0\n0,1,0\n1,0,5\n"), np.array([0, 1])).tolist() == [[0, 1], [5, 0]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("bad,good,5\n", "no cost for calling a true 'good' 'bad'"),
        ("bad,godo,5\n", "did you mean 'good'"),
        ("bad,good,-1\n", "zero or more"),
        ("bad,good,1\nbad,good,2\n", "two costs"),
        ("bad,good,0\ngood,bad,0\n", "is zero"),
        ('bad,good,"1,000"\ngood,bad,50\n', "'1,000' may hold .*; write such numbers as 1234"),
    ],
)
def test_bad_costs_are_refused(save, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_costs(save("true,predicted,cost\n" + rows), np.array(["bad", "good"]))


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path, capsys):
    cells = np.array(["=1+1", "+cmd", "-2+3", "@x", " =1", "-1", "-1.5e3", "<=50K"], object)
    columns = {"=name": cells, "n": np.full(8, -1)}
    write_csv(columns, tmp_path / "out.csv")
    write_csv(columns)
    text = (tmp_path / "out.csv").read_text()
    assert text == capsys.readouterr().out
    expected = ["'=1+1", "'+cmd", "'-2+3", "'@x", "' =1", "-1", "-1.5e3", "<=50K"]
    assert text.splitlines() == ["'=name,n", *(f"{cell},-1" for cell in expected)]


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        write_csv({"a": [1]}, tmp_path / "folder")
    assert [path.name for path in tmp_path.rglob("*")] == ["folder"]
