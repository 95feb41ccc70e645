import subprocess
import sys
from datetime import date

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from errscope.errors import InputError
from errscope.tables.encoder import Encoder, prepare
from errscope.tables.labels import encode_labels

FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]
CELLS = {
    "size": [1.5, None, 3.0],
    "color": ["red", None, "blue"],
    "sold": [True, False, None],
    "day": [date(1970, 1, 2), None, date(1970, 1, 1)],
}
ENCODED = [[1.5, 0, 1, 86_400], [np.nan, np.nan, 0, np.nan], [3, 1, np.nan, 0]]


@pytest.mark.parametrize("learned_from", FRAMES)
@pytest.mark.parametrize("applied_to", FRAMES)
def test_every_library_gives_the_same_matrix(learned_from, applied_to):
    encoder, inputs = Encoder.learn(learned_from(CELLS))
    assert_array_equal(inputs.values, ENCODED)
    assert [feature.levels for feature in encoder.features] == [None, ("red", "blue"), None, None]
    shuffled = {"extra": [0, 0, 0], **dict(reversed(CELLS.items()))}
    assert_array_equal(encoder.encode(applied_to(shuffled)).values, ENCODED)
    assert msgspec.json.decode(msgspec.json.encode(encoder), type=Encoder) == encoder


@pytest.mark.parametrize("make", [list, np.array, lambda rows: np.array(rows, object)])
def test_mixed_rows_keep_their_numbers(make):
    _, inputs = Encoder.learn(make([[7, "a"], [2, "b"], [np.nan, "a"]]))
    assert_array_equal(inputs.values, [[7, 0], [2, 1], [np.nan, 0]])


@pytest.mark.parametrize("dtype", ["M8[s]", "M8[s, UTC]", "date32[pyarrow]"])
def test_pandas_times_of_any_backing(dtype):
    frame = pd.DataFrame({"day": pd.Series([date(1970, 1, 2), None], dtype=dtype)})
    assert_array_equal(Encoder.learn(frame)[1].values[:, 0], [86_400, np.nan])


def test_text_that_spells_measurements_is_a_number_and_codes_are_levels():
    frame = pd.DataFrame({"total": ["10.5", " ", "7"], "zone": ["10", "2", "10"]})
    assert_array_equal(Encoder.learn(frame)[1].values, [[10.5, 0], [np.nan, 1], [7, 0]])


def test_a_float_array_is_not_copied_and_no_frame_library_is_imported():
    script = (
        "import sys, numpy as np; from errscope.tables.encoder import prepare\n"
        "X = np.eye(3); encoder, data = prepare(X, [0, 1, 1])\n"
        "assert data.inputs.values is X and encoder.encode(X).values is X\n"
        "assert not {'polars', 'pandas', 'narwhals'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("frame", FRAMES)
def test_an_unseen_level_is_missing_and_counted(frame):
    encoder, _ = Encoder.learn(frame({"color": ["red", "blue"]}))
    inputs = encoder.encode(frame({"color": ["blue", "green", None, "green"]}))
    assert_array_equal(inputs.values[:, 0], [1, np.nan, np.nan, np.nan])
    assert inputs.unseen_rows == 2


def test_faults_at_predict_time_name_the_column():
    encoder, _ = Encoder.learn(pd.DataFrame({"height": [1.0], "age": [2]}))
    with pytest.raises(InputError, match=r"'height'.*did you mean 'heigth'"):
        encoder.encode(pd.DataFrame({"heigth": [1.0], "age": [2]}))
    with pytest.raises(InputError, match=r"'age'.*'old'"):
        encoder.encode(pd.DataFrame({"height": [1.0], "age": ["old"]}))
    with pytest.raises(InputError, match="X has 3 features"):
        encoder.encode(np.eye(3))


@pytest.mark.parametrize(
    ("y", "given"),
    [
        (pd.Series([1, 0, 1], dtype=object), [1, 0, 1]),
        (pd.Series([True, False, True], dtype="boolean"), [True, False, True]),
        (pd.Series([5, -2, 5], dtype="Int64"), [5, -2, 5]),
        (pd.Series(["Yes", "No", "Yes"], dtype="category"), ["Yes", "No", "Yes"]),
        (pl.Series([True, False, True]), [True, False, True]),
        (pa.array(["Yes", "No", "Yes"]), ["Yes", "No", "Yes"]),
        (np.array([[7], [3], [7]]), [7, 3, 7]),
        (["a", 1, "a"], ["a", 1, "a"]),
    ],
)
def test_labels_come_back_as_given(y, given):
    classes, labels = encode_labels(y)
    assert labels.tolist() == [1, 0, 1]
    assert [(type(label), label) for label in classes[labels].tolist()] == [
        (type(label), label) for label in given
    ]


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1, None, 0], "position 1"),
        (np.array([1, 0, np.nan]), "position 2"),
        (pd.Series([True, None], dtype="boolean"), "position 1"),
        (np.linspace(0, 1, 50), "continuous"),
        (np.eye(2), "1d array"),
    ],
)
def test_unusable_labels_are_refused(y, cause):
    with pytest.raises(InputError, match=cause):
        encode_labels(y)


def test_groups_and_times_become_codes():
    times = ["10 Jan 2024", "9 Jan 2024", "10 Jan 2024", "1 Feb 2024"]
    _, data = prepare(np.eye(4), [0, 1, 0, 1], groups=["b", None, "b", None], times=times)
    assert data.groups.tolist() == [0, 1, 0, 2]
    assert data.times.tolist() == [1, 0, 1, 2]
    with pytest.raises(InputError, match="inconsistent"):
        prepare(np.eye(4), [0, 1, 0, 1], groups=[1, 2])
