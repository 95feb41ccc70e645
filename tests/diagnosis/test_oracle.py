import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import errscope as es
from errscope.distributions import diagonal, xor


def two_readings(seed, rows=1000):
    """The label is the XOR of two bits, which are misread 20% and 5% of the time."""
    random = np.random.default_rng(seed)
    bits = random.random((rows, 2)) < 0.5
    seen = bits ^ (random.random((rows, 2)) < [0.2, 0.05])
    stages = {
        "raw": lambda X: X,
        "first": lambda raw: raw[:, 0],
        "second": lambda raw: raw[:, 1],
        "answer": lambda first, second: first ^ second,
    }
    truths = {"first": bits[:, 0], "second": bits[:, 1]}
    return es.oracle_experiment(stages, seen, bits[:, 0] ^ bits[:, 1], truths)


def test_stages_are_replaced_singly_and_cumulatively():
    found = two_readings(0, 20_000)
    assert found.error == pytest.approx(0.23, abs=0.01)
    assert [step.error for step in found.singly] == pytest.approx([0.05, 0.2], abs=0.01)
    assert found.cumulatively[-1].error == 0
    assert sum(step.gain.estimate for step in found.cumulatively) == pytest.approx(found.error)
    assert found.bottleneck == "first"


def test_paired_ranges_hold_at_their_rate():
    gains = [two_readings(seed).singly[1].gain for seed in range(200)]
    misses = sum(not gain.low <= 0.03 <= gain.high for gain in gains)
    assert misses <= stats.binom.ppf(0.999, 200, 0.05)


def test_a_fitted_pipeline_gives_its_stages():
    X, y = diagonal(0).sample(2000)
    damaged = np.where(np.random.default_rng(1).random(X.shape) < 0.3, np.nan, X)
    steps = [("fill", SimpleImputer()), ("model", LogisticRegression())]
    pipeline = Pipeline(steps).fit(damaged[:1000], y[:1000])
    found = es.oracle_experiment(pipeline, damaged[1000:], y[1000:], {"fill": X[1000:]})
    assert found.error == pytest.approx(1 - pipeline.score(damaged[1000:], y[1000:]))
    assert found.singly[0].error < 0.04 < 0.1 < found.singly[0].gain.low


@pytest.mark.parametrize(
    ("truths", "cause"),
    [({"frist": [0, 1]}, "did you mean 'first'"), ({"first": [0]}, "1 rows"), ({}, "No truth")],
)
def test_bad_truths_are_named(truths, cause):
    with pytest.raises(es.InputError, match=cause):
        es.oracle_experiment({"first": lambda X: X}, [0, 1], [0, 1], truths)


def test_columns_that_work_only_together_gain_only_together():
    X, y = xor(0.1, idle=1).sample(1000)
    found = es.column_experiment("optimal-tree", X, y, {"a": [0], "b": 1, "idle": ["x2"]})
    assert max(step.gain.estimate for step in found.singly) < 0.08
    assert [step.gain.low > 0.25 for step in found.cumulatively] == [False, True, False]
    assert [step.gain.low > 0.25 for step in found.last] == [True, True, False]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_pipeline_that_names_its_columns_still_runs(library):
    X, y = diagonal(0.05).sample(600)
    frame = library.DataFrame({"u": X[:, 0], "v": X[:, 1]})
    picked = make_column_transformer(("passthrough", ["u", "v"]))
    found = es.column_experiment(make_pipeline(picked, LogisticRegression()), frame, y, {"v": "v"})
    assert (found.error, found.error_with_all) == pytest.approx((0.275, 0.06), abs=0.04)
