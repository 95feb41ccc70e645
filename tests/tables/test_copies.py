import numpy as np
import pytest

from errscope.tables.copies import find_copies, group_copies
from errscope.tables.encoder import prepare


def dataset(values, **dependence):
    labels = (np.nan_to_num(values).sum(axis=1) * 1000).astype(int) % 2
    return prepare(values, labels, **dependence)[1]


@pytest.mark.parametrize("columns", [1, 2, 5, 300])
def test_repeated_measurements_are_copies(columns):
    rows = np.random.default_rng(1).permutation(600) % 200
    copies = find_copies(dataset(np.random.default_rng(0).random((200, columns))[rows]))
    assert len(set(copies)) == len(set(zip(copies, rows, strict=True))) == 200


def test_one_copy_with_missing_cells_is_found():
    values = np.random.default_rng(0).random((500, 4))
    values[7, :2] = np.nan, 0.0
    values[99] = values[7] * [-1, -1, 1, 1]
    copies = find_copies(dataset(values))
    assert copies[7] == copies[99] and copies.max() == 498


@pytest.mark.parametrize(
    ("rows", "columns", "levels"),
    [(6, 1, 3), (5000, 1, 3), (2000, 1, 1000), (2000, 10, 2), (5000, 20, 2), (3000, 3, 30)],
)
def test_draws_from_a_small_domain_are_honest(rows, columns, levels):
    data = dataset(np.random.default_rng(0).integers(0, levels, (rows, columns)) / 7)
    assert group_copies(data) is data


def test_votes_along_party_lines_are_honest_in_any_coding():
    random = np.random.default_rng(0)
    votes = (random.random((435, 1)) < 0.5) ^ (random.random((435, 16)) < 0.12)
    assert len(np.unique(votes, axis=0)) < 350
    one_hot = np.stack([votes, ~votes], axis=2).reshape(435, -1)
    assert find_copies(dataset(votes * 1.0)) is None and find_copies(dataset(one_hot * 1.0)) is None


def test_one_large_block_is_honest_beside_copies():
    values = np.random.default_rng(0).random((1000, 6))
    values[:300] = 0
    assert find_copies(dataset(values)) is None
    values[900:] = values[800:900]
    assert find_copies(dataset(values)).max() + 1 == 900


def test_equal_readings_at_different_times_are_not_copies():
    values = np.repeat(np.random.default_rng(0).random((100, 3)), 2, axis=0)
    assert find_copies(dataset(values, times=np.arange(200))) is None
    assert find_copies(dataset(values, times=np.arange(200) // 2)).max() == 99


def test_a_copy_joins_two_groups():
    values = np.random.default_rng(0).random((100, 3))
    values[0] = values[99]
    groups = group_copies(dataset(values, groups=np.arange(100) // 10)).groups
    assert groups[5] == groups[95] and len(set(groups)) == 9
