import msgspec
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from errscope.errors import InputError
from errscope.tables.schema import Schema
from errscope.tables.table import read_table

TRAINING = "id,Size,region,y\n001,1.5,NA,lo\n002,?,EU,hi\n003,3,07,lo\n"


@pytest.fixture
def schema(save):
    """As a saved run has it."""
    learned = read_table(save(TRAINING, "training.csv"), "y").schema
    return msgspec.json.decode(msgspec.json.encode(learned), type=Schema)


@pytest.mark.parametrize(
    "text",
    [
        "Size,region\n2.5,NA\n?,EU\n",
        "extra;REGION;size;y\n0;NA;2,5;\n0;eu;;other\n",
        "Sales\n\nregion\tSize\nNA\t2.5\n\nEU\t\n\n",
        "8,2.5,NA\n9,,EU\n",
    ],
)
def test_new_rows_are_read_as_training_was(schema, save, text):
    assert_array_equal(schema.read(save(text)).inputs.values, [[2.5, 0], [np.nan, 1]])


@pytest.mark.parametrize(("cell", "code"), [("NA", 0), ("7", 2)])
def test_one_row_is_enough(schema, save, cell, code):
    assert schema.read(save(f"Size,region\n2,{cell}\n")).inputs.values.tolist() == [[2, code]]


def test_every_row_gets_its_place_and_its_id(schema, save):
    rows = schema.read(save("id,Size,region\n010,1,EU\n,,\n011,2,Mars\n012,,\n"))
    assert rows.ids["id"].to_list() == ["010", "", "011", "012"]
    assert_array_equal(rows.inputs.values[:, 0], [1, np.nan, 2, np.nan])
    assert rows.inputs.unseen_rows == 1
    assert "'Mars'" in rows.notes[-1]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('x\n1\n\n""\n3\n\n', [1, np.nan, np.nan, 3]),
        ("x\n1,5\n2,5\n", [1.5, 2.5]),
        ("note,x\nold,1\nbrand new,\n,\n", [1, np.nan, np.nan]),
    ],
)
def test_sparse_rows_are_neither_lost_nor_split(save, text, values):
    schema = read_table(save("x,y\n1.5,a\n2,b\n"), "y").schema
    assert_array_equal(schema.read(save(text)).inputs.values[:, 0], values)


def test_a_missing_or_spoiled_column_is_named(schema, save):
    with pytest.raises(InputError, match=r"'region'.*missing"):
        schema.read(save("id,Size\n1,2\n"))
    with pytest.raises(InputError, match=r"'Size'.*'big'"):
        schema.read(save("Size,region\nbig,EU\n"))


def test_an_unambiguous_spelling_of_a_label_is_matched_and_reported(schema, save):
    rows = schema.read(save("Size,region,y\n1,EU,lo.\n2,EU,hi.\n3,EU,LO\n4,EU,\n"), labelled=True)
    data = rows.dataset()
    assert data.classes[data.labels].tolist() == ["lo", "hi", "lo"]
    assert "Left out 1 row without a label." in rows.notes
    assert any("'lo.' as 'lo'" in note for note in rows.notes)


def test_any_other_label_stops_the_reading(schema, save):
    with pytest.raises(InputError, match="'low'"):
        schema.read(save("Size,region,y\n1,EU,low\n"), labelled=True)
    letters = read_table(save("x,y\n1.5,a\n2,A\n"), "y").schema
    with pytest.raises(InputError, match=r"'a\.'"):
        letters.read(save("x,y\n1,a.\n"), labelled=True)


@pytest.mark.parametrize("text", ["p,,2\n", "q,p,,2\n", ",p,,2\n"])
def test_without_headers_columns_go_by_position(save, text):
    schema = read_table(save("a,p,1,5\nb,r,3,9\nb,p,2,7\n"), 1).schema
    assert_array_equal(schema.read(save(text)).inputs.values, [[0, np.nan, 2]])


def test_training_settles_the_order_of_day_and_month(save):
    schema = read_table(save("day,y\n31/01/2024,a\n01/06/2024,b\n"), "y").schema
    assert schema.read(save("day\n01/02/2024\n")).inputs.values.tolist() == [[4]]  # a Thursday


def test_own_models_get_the_columns_in_trainings_order():
    training = pd.DataFrame({"a": [1.5, 2], "b": ["p", "q"], "y": [0, 1]})
    new = training[["y", "b", "a"]].assign(extra=0)
    original = read_table(training, "y").schema.read(new).inputs.original
    pd.testing.assert_frame_equal(original, training[["a", "b"]])
