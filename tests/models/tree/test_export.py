import re
import sqlite3
from contextlib import closing

import msgspec
import numpy as np
import pandas as pd
import pytest

from errscope.errors import InputError
from errscope.models.tree.classifier import TreeClassifier
from errscope.models.tree.nodes import Node
from errscope.models.tree.rules import describe
from tests.naive.trees import awkward_frame


def by_sql(tree, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("rows", database, index=False)
        return [label for (label,) in database.execute(f"SELECT {tree.to_sql()} FROM rows")]


def by_python(tree, X):
    namespace = {}
    exec(tree.to_python("classify"), namespace)
    return [namespace["classify"](row) for row in X.to_dict("records")]


def by_reading(tree, X):
    """Follow the printed rules as a person would: take the line that is true, then go deeper."""

    def holds(condition, row):
        name = max((name for name in row if condition.startswith((name, repr(name)))), key=len)
        cell, rest = row[name], condition.removeprefix(name).removeprefix(repr(name)).strip()
        if pd.isna(cell):
            return rest.endswith("missing")
        if rest in ("is present", "is missing"):
            return rest == "is present"
        if rest.startswith("is "):
            return (repr(cell) in rest) != rest.startswith("is not ")
        sign, threshold = rest.split()[:2]
        return (cell <= float(threshold)) == (sign == "<=")

    def follow(row):
        depth = 0
        for line in tree.to_rules().split("\n"):
            indent, condition, label = re.fullmatch(
                r"( *)(.*?)(?::| → (.*) \(n = .*\))", line
            ).groups()
            if len(indent) == 4 * depth and (condition == "always" or holds(condition, row)):
                if label is not None:
                    return {str(label): label for label in tree.classes_.tolist()}[label]
                depth += 1
        raise AssertionError("no rule holds")

    return [follow(row) for row in X.to_dict("records")]


@pytest.mark.parametrize("follow", [by_sql, by_python, by_reading])
@pytest.mark.parametrize("seed", range(20))
def test_exports_agree_with_predict_on_rows_with_new_levels_and_gaps(follow, seed):
    X, y = awkward_frame(seed, rows=90)
    tree = TreeClassifier().fit(X[:25], y[:25])
    X.iloc[-3:] = np.nan
    assert follow(tree, X) == tree.predict(X).tolist()


@pytest.mark.parametrize("follow", [by_sql, by_python, by_reading])
def test_exports_are_exact_at_the_ends_of_floating_point(follow):
    values = [
        -np.inf,
        -1e308,
        0.1,
        np.nextafter(0.1, 1),
        1 / 3,
        np.nextafter(1 / 3, 1),
        1e308,
        np.inf,
    ]
    X, y = pd.DataFrame({"x": [*values, np.nan]}), [0, 1] * 4 + [2]
    assert follow(TreeClassifier().fit(X, y), X) == y


@pytest.mark.parametrize("follow", [by_sql, by_python])
@pytest.mark.parametrize(
    "labels", [["o'clock", '"); DROP TABLE rows; --'], [False, True], [1.5, -2.0]]
)
def test_classes_come_back_as_values(follow, labels):
    X = pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.0]})
    assert follow(TreeClassifier().fit(X, labels * 2), X) == labels * 2


@pytest.mark.parametrize("follow", [by_sql, by_python])
def test_a_very_deep_tree_stays_within_limits_on_nesting(follow):
    X, y = pd.DataFrame({"x": np.arange(300.0)}), [0, 1] * 150
    tree = TreeClassifier().fit(X, y)
    assert tree.get_depth() == 299 and follow(tree, X) == y


def test_levels_that_are_not_text_are_matched_in_python():
    X = pd.DataFrame({"a": pd.Categorical([1, 2, 3, None]), "b": pd.Categorical([True, False] * 2)})
    for y in ([0, 1, 2, 3], [0, 1, 0, 1]):
        assert by_python(TreeClassifier().fit(X, y), X) == y


def test_the_function_name_cannot_carry_code():
    with pytest.raises(InputError, match="cannot name"):
        TreeClassifier().fit([[0], [1]], [0, 1]).to_python("f(): pass\ndef g")


def test_the_description_is_plain_data_and_can_stop_early():
    tree = TreeClassifier().fit(*awkward_frame(1, rows=90))
    nodes = describe(tree.model_, tree.features_, tree.classes_, max_depth=2)
    assert msgspec.json.decode(msgspec.json.encode(nodes), type=tuple[Node, ...]) == nodes
    ends = [node for node in nodes if node.test is None]
    assert max(node.depth for node in nodes) == 2 < tree.get_depth()
    assert sum(node.leaves for node in ends) == tree.get_n_leaves()
    assert sum(sum(node.counts) for node in ends) == 90
