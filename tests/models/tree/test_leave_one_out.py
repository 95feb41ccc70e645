import numpy as np
import pytest

from errscope.execution.threads import limit_threads
from errscope.models.family import Fold
from errscope.models.tree.family import TreeFamily
from tests.naive.trees import awkward_problem


def assert_equals_refits(problem, threads):
    family, rows = TreeFamily(12), np.arange(len(problem.data))
    rungs = family.rungs(problem)
    with limit_threads(threads):
        fast = family.leave_one_out(problem, rungs).predictions
    folds = [Fold(np.delete(rows, row), rows[[row]]) for row in rows]
    refits = [family.score(problem, fold, rungs).predictions for fold in folds]
    np.testing.assert_array_equal(fast, np.hstack(refits))


@pytest.mark.parametrize("seed", range(300))
def test_each_prediction_equals_that_of_a_refit(seed):
    assert_equals_refits(awkward_problem(seed), threads=1 + seed % 3)


@pytest.mark.parametrize("seed", range(300, 316))
def test_so_it_does_where_most_cuts_are_ruled_out(seed):
    assert_equals_refits(awkward_problem(seed, rows=300), threads=1 + seed % 3)
