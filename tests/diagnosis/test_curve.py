import numpy as np
import pytest

import errscope as es
from errscope.distributions import diagonal, noisy_step


def true_error(truth, rows):
    fits = (es.TreeClassifier().fit(*truth.sample(rows, seed)) for seed in range(100, 105))
    return np.mean([float(truth.true_error(tree, points=20_000)) for tree in fits])


def test_the_range_for_twice_the_rows_holds_the_truth():
    truth = diagonal(0, columns=4)
    doubled = true_error(truth, 2000)
    curves = [es.learning_curve(es.TreeClassifier(), *truth.sample(1000, s)) for s in range(12)]
    assert sum(curve.doubled.low <= doubled <= curve.doubled.high for curve in curves) >= 9
    assert np.mean([curve.gain.estimate for curve in curves]) > 0.007
    assert [point.rows for point in curves[0].measured] == [100, 200, 400, 800]


def test_the_rows_needed_reach_the_goal():
    truth = diagonal(0, columns=3)
    curve = es.learning_curve(es.TreeClassifier(), *truth.sample(3000), goal=0.04)
    assert 2400 < curve.rows_needed_low < curve.rows_needed
    assert true_error(truth, curve.rows_needed_low) > 0.04 > true_error(truth, curve.rows_needed)
    assert true_error(truth, curve.rows_needed) > 0.02


def test_a_flat_curve_promises_nothing():
    curve = es.learning_curve(es.TreeClassifier(), *noisy_step().sample(4000), goal=0.22)
    assert curve.gain.estimate < 0.004
    assert curve.rows_needed is None


def test_too_few_rows_are_refused():
    with pytest.raises(es.InputError, match="more rows"):
        es.learning_curve("tree", *noisy_step().sample(15))
