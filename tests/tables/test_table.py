import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from errscope.errors import InputError
from errscope.tables.leaks import restating_columns
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

ROWS = 200
NOISE = np.random.default_rng(0).normal(size=ROWS)
SORTED_LABELS = np.repeat(["no", "yes"], ROWS // 2)


def with_columns(options=None, **columns):
    return read_table(pl.DataFrame({"x": NOISE, **columns, "y": SORTED_LABELS}), "y", options)


def roles(table):
    return {column.name: column.role for column in table.summary.columns}


def test_na_and_none_can_be_levels(save):
    table = read_table(save("region,y\nNA,None\nEU,Mild\n"), "y")
    assert table.frame.rows() == [("NA", "None"), ("EU", "Mild")]
    assert table.dataset().classes.tolist() == ["Mild", "None"]


def test_a_blank_among_numbers_and_an_id(save):
    table = read_table(save("id,total,y\nA,10.5,n\nB, ,y\nC,7,n\n"), "y")
    assert [(c.role, c.missing) for c in table.summary.columns] == [
        ("id", 0),
        ("number", 1),
        ("target", 0),
    ]
    assert table.schema.encoder.names == ("total",)


def test_rows_without_a_label_are_counted(save):
    table = read_table(save("x,y\n1.5,0\n2,\n3,NA\n4,1.0\n"), "y")
    assert (table.summary.rows, table.summary.rows_unlabelled, table.positions.tolist()) == (
        4,
        2,
        [0, 3],
    )
    assert table.schema.classes == (0, 1)
    assert "2 rows without a label" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("n", np.arange(ROWS) + 1001, "id"),
        ("n", np.delete(np.arange(ROWS + 2), [5, 9]), "id"),
        ("Unnamed: 0", np.arange(ROWS) % 150, "id"),
        ("orderID", np.arange(ROWS) ** 2, "id"),
        ("paid", np.arange(ROWS) ** 2, "number"),
        ("code", [f"A{row}" for row in range(ROWS)], "id"),
        ("remark", [f"the customer called {row % 150} times" for row in range(ROWS)], "text"),
        ("site", ["here"] * ROWS, "constant"),
        ("flag", [5, None] * (ROWS // 2), "number"),
        ("subject_id", np.arange(ROWS) // 5, "group"),
        ("patient", [f"p{row // 5}" for row in range(ROWS)], "group"),
        ("store_id", np.arange(ROWS) % 3, "category"),
        ("admission_type_id", np.arange(ROWS) % 12, "category"),
    ],
)
def test_roles(name, values, role):
    table = with_columns(**{name: values})
    assert roles(table)[name] == role
    assert (name in table.schema.encoder.names) == (role in ("number", "category"))


def test_a_lone_column_that_counts_up_is_a_measurement():
    table = read_table(pl.DataFrame({"x": range(11), "y": list("aaaaabbbbbc")}), "y")
    assert roles(table)["x"] == "number"


def test_a_repeating_id_groups_the_rows_unless_they_are_independent():
    subjects = np.arange(ROWS) // 5
    assert with_columns(subject_id=subjects).dataset().groups.tolist() == subjects.tolist()
    assert with_columns(ReadOptions(independent=True), subject_id=subjects).dataset().groups is None


def test_every_guess_can_be_overridden():
    options = ReadOptions(numbers=("n",), categories=("ZIP",), drop=("x",), group="4")
    cycle = np.arange(ROWS) % 4
    table = with_columns(options, n=np.arange(ROWS), zip=cycle, batch=cycle)
    assert list(roles(table).values()) == ["id", "number", "category", "group", "target"]
    with pytest.raises(InputError, match="both --target and --drop"):
        with_columns(ReadOptions(drop=("y",)))


@pytest.mark.parametrize(
    ("step", "parts"),
    [
        (timedelta(minutes=1), []),
        (timedelta(hours=1), ["hour"]),
        (timedelta(days=1), ["weekday"]),
        (timedelta(days=10), ["weekday", "month", "year"]),
    ],
)
def test_a_time_gives_only_parts_whose_cycle_repeats(step, parts):
    table = with_columns(when=[datetime(2020, 1, 1) + row * step for row in range(ROWS)])
    assert table.schema.encoder.names[1:] == tuple(f"when ({part})" for part in parts)
    assert table.dataset().times is None
    assert np.diff(table.moments()["when"]) == pytest.approx(step.total_seconds())


def test_times_are_ranked_as_parsed(save):
    text = "day,x,y\n10 Jan 2024,1.5,a\n9 Jan 2024,2,b\n10 Jan 2024,3,b\n"
    data = read_table(save(text), "y", ReadOptions(time="day")).dataset()
    assert data.times.tolist() == [1, 0, 1]


def test_a_column_that_restates_the_label_is_named():
    is_yes = SORTED_LABELS == "yes"
    table = with_columns(
        row=np.arange(ROWS),
        outcome=np.where(is_yes, "left", "stayed"),
        score=np.abs(NOISE) * np.where(is_yes, 1, -1),
        refund=pl.Series(np.where(is_yes, NOISE, np.nan)),
        strong=NOISE + 3 * is_yes,
        pairs=[f"p{row // 2}" for row in range(ROWS)],
    )
    assert roles(table)["row"] == "id"
    assert restating_columns(table.dataset()) == ("outcome", "score", "refund")


def test_a_rare_class_does_not_make_every_column_a_restatement():
    labels = np.arange(20_000) < 40
    frame = pl.DataFrame({"x": np.resize(NOISE, 20_000), "copy": labels, "y": labels})
    assert restating_columns(read_table(frame, "y").dataset()) == ("copy",)


@pytest.mark.parametrize(
    ("labels", "target", "cause"),
    [
        (SORTED_LABELS, "chrun", "did you mean 'Churn'"),
        (["yes"] * ROWS, "Churn", "only one class"),
        ([None] * ROWS, "Churn", "no label"),
        (NOISE, "Churn", "looks continuous"),
        ((NOISE * 100).astype(int), "Churn", "looks continuous"),
        ([f"n{row}" for row in range(ROWS)], "Churn", "like an id"),
    ],
)
def test_unusable_targets_are_refused(labels, target, cause):
    with pytest.raises(InputError, match=cause):
        read_table(pl.DataFrame({"x": NOISE, "Churn": labels}), target).dataset()


def test_a_hundred_numbered_classes_are_not_continuous():
    table = read_table(pl.DataFrame({"x": NOISE, "y": np.arange(ROWS) % 100}), "y")
    assert len(table.dataset().classes) == 100


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (pd.Series([1, 0, None], dtype=object), [0, 1]),
        (pd.Series([True, False, None], dtype="boolean"), [False, True]),
        (pd.Series(["10", "9", None]), ["10", "9"]),
        (pd.Series([10, 9, None], dtype="category"), [9, 10]),
    ],
)
def test_labels_of_a_frame_keep_their_type(labels, classes):
    data = read_table(pd.DataFrame({"x": [0.5, 0.1, 0.2], "y": labels}), "y").dataset()
    assert [(type(c), c) for c in data.classes.tolist()] == [(type(c), c) for c in classes]
    assert data.classes[data.labels].tolist() == labels[:2].tolist()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_own_models_get_the_users_own_frame_without_the_target(frame):
    given = frame({"id": [7, 8, 9], "city": ["a", "b", " c"], "y": ["n", None, "y"]})
    original = read_table(given, "y").dataset().inputs.original
    assert type(original) is type(given)
    assert pl.DataFrame(original).rows() == [(7, "a"), (9, " c")]


def test_values_are_the_same_from_a_file_and_a_frame(save):
    text = "n;day;ok;code;y\n1,5;31.01.2024;TRUE;1;Yes\n2;01.02.2024;FALSE;2;No\n"
    frame = pd.DataFrame(
        {
            "n": [1.5, 2],
            "day": pd.to_datetime(["2024-01-31", "2024-02-01"]),
            "ok": [True, False],
            "code": pd.Categorical([1, 2]),
            "y": ["yes", "no"],
        }
    )
    assert read_table(save(text), "y").canonical().equals(read_table(frame, "y").canonical())


def test_reading_imports_nothing_heavy(save):
    script = (
        "import sys; from errscope.tables.table import read_table\n"
        "read_table(sys.argv[1], 'y').dataset()\n"
        "assert not {'numba', 'sklearn', 'pandas', 'scipy', 'pyarrow'} & set(sys.modules)"
    )
    path = save("x,c,y\n1.5,p,a\n2,q,b\n")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 0


@pytest.mark.parametrize("written", [("-1", "+1"), ("0.0", "1.0"), ("1.50", "2"), ("0", "1")])
@pytest.mark.parametrize(("header", "target"), [("x,y\n", "Y"), ("", "2")])
def test_numeric_labels_keep_their_spelling(save, written, header, target):
    rows = "".join(f"{x},{written[at % 2]}\n" for at, x in enumerate(NOISE))
    labels = read_table(save(header + rows), target).schema.labels
    assert labels.written == written
    assert labels.classes == tuple(map(float, written))


def test_numbers_that_tell_the_time_are_watched_for_drift():
    steps, order = np.arange(ROWS) // 4, np.random.default_rng(0).permutation(ROWS)
    timely = {"day": steps[order], "unix_timestamp": steps[order], "event_time": steps}
    others = {"wait_time": steps[order], "hours-per-week": steps[order], "size": steps}
    table = read_table(pl.DataFrame({**timely, **others, "y": SORTED_LABELS}), "y")
    assert set(table.moments()) == set(timely)
    assert "day" not in read_table(table.frame.with_columns(month=pl.lit("may")), "y").moments()


def test_a_row_of_dashes_below_the_header_is_no_row(save):
    assert len(read_table(save("x,y\n-,-\n1,a\n2,b\n3,a\n4,b\n"), "y")) == 4
    assert len(read_table(save("x,y\n-,-\n1,+\n2,-\n3,+\n4,-\n"), "y")) == 5


def test_full_width_digits_are_digits(save):
    assert read_table(save("x,y\n１２．５,a\n3,b\n"), "y").frame["x"].to_list() == [12.5, 3]


def test_new_rows_of_one_column_say_that_closing_blank_lines_are_no_rows(save):
    schema = read_table(save("x,y\n5,a\n6,a\n,b\n"), "y").schema
    rows = schema.read(save("x\n5\n\n\n"))
    assert len(rows) == 1 and "Blank lines" in rows.notes[0]
