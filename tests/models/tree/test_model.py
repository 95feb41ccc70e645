import numpy as np
import pytest

from errscope.losses import Loss
from errscope.models.family import SavedModel
from errscope.models.tree.model import TreeModel
from errscope.models.tree.structure import Split, Tree, find_leaves, flatten, threshold_between
from errscope.tables.dataset import Feature, Inputs

INPUTS = Inputs(
    np.array([[0, 0], [0, 1], [np.nan, 2], [0, np.nan], [5, 0]], float),
    (Feature("number"), Feature("category", tuple("abc"))),
)


def small_model():
    tree = flatten(Split(0, 1.5, missing_left=True, left=Split(1, levels=[2, 0])))
    labels = np.array([0, 1, 0, 1, 2])
    return TreeModel.from_leaves(tree, find_leaves(tree, INPUTS.values), labels, Loss.zero_one(3))


def test_a_saved_tree_reloads_to_the_same_predictions():
    model = TreeModel.load(small_model().save())
    assert model.predict(INPUTS).tolist() == [0, 1, 0, 1, 2]
    np.testing.assert_array_equal(model.predict_proba(INPUTS), np.eye(3)[[0, 1, 0, 1, 2]])


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("children", (1, 0), 0),
        ("children", (1, 0), 99),
        ("children", (1, 0), 4),
        ("children", (2, 0), 3),
        ("feature", 2, 0),
        ("feature", 0, -7),
        ("threshold", 0, np.nan),
        ("level_starts", 2, 9),
        ("levels", 0, 2),
        ("decisions", 0, 3),
        ("counts", (0, 0), np.nan),
    ],
)
def test_a_damaged_tree_is_refused(name, place, value):
    saved = small_model().save()
    saved.arrays[name][place] = value
    with pytest.raises(ValueError, match="tree"):
        TreeModel.load(saved)


@pytest.mark.parametrize("name", [*Tree._fields, "counts", "decisions"])
def test_an_array_that_is_absent_short_or_mistyped_is_refused(name):
    others = small_model().save().arrays
    array = others.pop(name)
    for changed in ({}, {name: array[1:]}, {name: array.astype(np.float32)}):
        with pytest.raises(ValueError, match="tree"):
            TreeModel.load(SavedModel({}, others | changed))


def test_a_threshold_always_parts_its_two_values():
    bits = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 3_000).view(float)
    values = np.r_[bits[np.isfinite(bits)], np.arange(-300, 300) / 100, 10.0 ** np.arange(-12, 16)]
    values = np.unique(np.r_[values, np.nextafter(values, np.inf), -np.inf, np.inf])
    for step in (1, 2, 50):
        for low, high in zip(values, values[step:], strict=False):
            assert low <= threshold_between(low, high) < high
