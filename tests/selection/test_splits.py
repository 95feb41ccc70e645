import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from errscope import InputError
from errscope.selection.splits import make_folds, unseen_rows, validation_fold
from errscope.tables.encoder import prepare


def dataset(labels, groups=None, times=None):
    return prepare(np.arange(len(labels), dtype=float)[:, None], labels, groups, times)[1]


@pytest.mark.parametrize("stratify", [True, False])
def test_every_row_is_held_out_once(stratify):
    folds = make_folds(dataset(np.arange(103) % 3), 5, stratify=stratify)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(103))
    assert {len(fold.held_out) for fold in folds} == {20, 21}
    assert all(sorted([*fold.train, *fold.held_out]) == list(range(103)) for fold in folds)


def test_each_class_is_spread_evenly():
    data = dataset(np.repeat([0, 1, 2], [90, 12, 1]))
    counts = [np.bincount(data.labels[f.held_out], minlength=3) for f in make_folds(data, 5)]
    assert (np.ptp(counts, axis=0) <= 1).all()


def test_the_seed_alone_decides():
    data = dataset(np.arange(50) % 2)
    first, again, other = (make_folds(data, 5, seed)[0].held_out.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_more_folds_than_rows_become_one_for_each():
    assert len(make_folds(dataset([0, 1, 0]), 10)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_whole(seed):
    rng = np.random.default_rng(seed)
    data = dataset(rng.integers(0, 3, 200), groups=rng.geometric(0.1, 200))
    for train, held_out in [*make_folds(data, 4, seed), validation_fold(data, seed)]:
        assert len(held_out)
        assert not set(data.groups[train]) & set(data.groups[held_out])


def test_days_are_sorted_and_never_cut():
    days = np.array([3, 1, 2, 3, 1, 2])
    folds = make_folds(dataset([0, 1, 0, 1, 0, 1], times=days), 5)
    assert [(days[a].tolist(), days[b].tolist()) for a, b in folds] == [
        ([1, 1], [2, 2]),
        ([1, 2, 1, 2], [3, 3]),
    ]


def test_times_are_ordered_as_dates_not_as_text():
    days = ["2024-10-01", "2024-9-30", "2024-10-01", "2024-9-30"]
    fold = validation_fold(dataset([0, 1, 1, 0], times=days))
    assert (fold.train.tolist(), fold.held_out.tolist()) == ([1, 3], [0, 2])


@pytest.mark.parametrize("panel", [True, False])
def test_groups_and_times_are_both_respected(panel):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    times = np.tile(np.arange(10), 40) + (0 if panel else groups)
    data = dataset(rng.integers(0, 2, 400), groups, times)
    folds = make_folds(data, 4)
    assert len(folds) == 4
    for train, held_out in folds:
        assert data.times[train].max() < data.times[held_out].min()
        assert not set(groups[train]) & set(groups[held_out])


@pytest.mark.parametrize("splitter", [KFold(3), StratifiedKFold(4), TimeSeriesSplit(3)])
def test_a_splitter_or_its_splits_are_followed(splitter):
    data = dataset(np.arange(40) % 2)
    splits = list(splitter.split(data.inputs.values, data.labels))
    for given in (splitter, splits, iter(splits)):
        for fold, (train, held_out) in zip(make_folds(data, given), splits, strict=True):
            assert (fold.train.tolist(), fold.held_out.tolist()) == (list(train), list(held_out))


def test_a_splitter_gets_the_groups():
    assert len(make_folds(dataset(np.arange(40) % 2, np.arange(40) // 4), GroupKFold(5))) == 5


@pytest.mark.parametrize(
    ("cv", "extra", "cause"),
    [
        (1, {}, "2 or more"),
        ("five", {}, "makes no folds"),
        (2.5, {}, "makes no folds"),
        ([], {}, "empty"),
        ([([0, 1], [1, 2])], {}, "row that it holds out"),
        ([([0], [9])], {}, "from 0 to 3"),
        (GroupKFold(2), {}, "could not be made"),
        ([([0, 2], [1, 3])], {"groups": [0, 0, 1, 1]}, "group that it holds out"),
        ([([2, 3], [0, 1])], {"times": [1, 2, 3, 4]}, "split by time"),
        (2, {"groups": [7, 7, 7, 7]}, "One group"),
        (2, {"times": [7, 7, 7, 7]}, "same time"),
    ],
)
def test_unusable_splits_are_refused(cv, extra, cause):
    with pytest.raises(InputError, match=cause):
        make_folds(dataset([0, 1, 0, 1], **extra), cv)


def test_rows_with_a_level_that_training_lacks_are_counted():
    data = prepare(np.array([["a"], ["a"], ["b"], ["b"], ["c"], [None]]), [0, 1] * 3)[1]
    assert unseen_rows(data, make_folds(data, [([0, 1], [2, 3, 4, 5])])) == 3
    assert unseen_rows(data, None) == 1
