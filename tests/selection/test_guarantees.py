"""Each promise of a selection, by simulation against a known truth."""

import math

import numpy as np
import pytest
from scipy import special, stats

import errscope as es
from errscope.models.linear import LinearFamily
from errscope.selection.comparison import compare
from tests.selection.tables import mixed_table, problem_of


def assert_rarely_wrong(misses, rate):
    assert stats.binom.sf(sum(misses) - 1, len(misses), rate) > 0.001


def noisy_step(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 1))
    return X, (X[:, 0] > 0.375) ^ (rng.random(rows) < 0.2)


def steps(count):
    cuts = np.arange(count) / count
    return es.FiniteClassifier([lambda X, cut=cut: X[:, 0] > cut for cut in cuts])


def true_step_error(model):
    grid = (np.arange(4000)[:, None] + 0.5) / 4000
    return 0.2 + 0.6 * np.mean(model.predict(grid) != (grid[:, 0] > 0.375))


def test_finite_classes_pay_the_stated_penalty():
    result = es.select([steps(2), steps(8), steps(512)], *noisy_step(2000, 0), method="srm")
    for candidate, size in zip(result.candidates, (2, 8, 512), strict=True):
        assert candidate.penalty == pytest.approx(math.sqrt(math.log(6 * size / 0.05) / 4000))
        assert candidate.bound == pytest.approx(candidate.training_error + candidate.penalty)
    assert len(result.model.estimator.hypotheses) == 8
    assert result.low < 0.2 < result.high


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("srm", {"structural bound", "structural excess"}),
        ("cv", {"finite-class gap", "finite-class excess"}),
        ("validation", {"validation bound", "validation excess", "validated excess"}),
    ],
)
def test_guarantees_for_finite_classes_hold(method, names):
    misses = []
    for seed in range(25):
        result = es.select([steps(2), steps(8)], *noisy_step(300, seed), method, cv=2, seed=seed)
        truth = true_step_error(result.model)
        promised = {guarantee.name: guarantee.value for guarantee in result.guarantees}
        assert names <= promised.keys()
        bases = {"bound": 0, "gap": result.chosen.training_error, "excess": 0.2}
        misses.append(any(truth > bases[name.split()[-1]] + promised[name] for name in names))
    assert_rarely_wrong(misses, 0.05)


def test_nothing_is_promised_for_related_rows():
    X, y = noisy_step(200, 0)
    assert not es.select("tree", X, y, "validation", groups=np.arange(200) // 2).guarantees


def test_a_group_counts_once_in_a_structural_bound():
    X, y = noisy_step(300, 0)
    alone = es.select("intervals", X, y, "srm")
    tripled = es.select("intervals", X.repeat(3, 0), y.repeat(3), "srm", groups=np.arange(900) // 3)
    assert tripled.chosen.bound == pytest.approx(alone.chosen.bound)


def test_the_bound_for_linear_rules_holds_and_says_something():
    misses, slack = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = rng.integers(0, 2, 21_000)
        X = (rng.normal(size=(21_000, 8)) + np.outer(y, [2, 1, 0, 0, 0, 0, 0, 0])) * 100 + 5000
        problem = problem_of(X, y)
        training = problem_of(X[:1000], y[:1000])
        found = LinearFamily((0.01, 1.0)).bounded(training, 0.05)
        truths = [
            np.mean(one.model.predict(problem.data.inputs)[1000:] != y[1000:]) for one in found
        ]
        misses.append(any(t > one.bound for t, one in zip(truths, found, strict=True)))
        slack.append(min(one.bound for one in found) - special.ndtr(-math.sqrt(5) / 2))
    assert_rarely_wrong(misses, 0.05)
    assert np.mean(slack) < 0.16


def test_no_linear_rule_is_certified_on_noise():
    rng = np.random.default_rng(0)
    problem = problem_of(rng.normal(size=(60, 100)), np.arange(60) % 2)
    assert min(one.bound for one in LinearFamily().bounded(problem, 0.05)) > 0.5


def test_a_bounded_rule_has_the_training_error_that_it_claims():
    problem = problem_of(*mixed_table(1000, classes=3))
    for one in LinearFamily().bounded(problem, 0.05):
        errors = one.model.predict(problem.data.inputs) != problem.data.labels
        assert errors.mean() == one.training_error < one.bound


@pytest.mark.parametrize(("rows", "group_size"), [(100, 1), (1000, 1), (400, 10)])
def test_the_corrected_error_is_unbiased_and_its_range_covers(rows, group_size):
    truths = np.linspace(0.25, 0.35, 30)
    groups = np.arange(rows) // group_size
    data = problem_of(np.zeros((rows, 1)), np.arange(rows) % 2, groups=groups).data
    misses, biases, flattery = [], [], []
    for seed in range(60):
        draws = np.random.default_rng(seed).random((30, rows // group_size))[:, groups]
        losses = (draws < truths[:, None]).astype(float)
        winner, error, _ = compare(losses, data, np.arange(rows), 1.0, seed)
        misses.append(not error.low <= truths[winner] <= error.high)
        biases.append(error.estimate - truths[winner])
        flattery.append(truths[winner] - losses[winner].mean())
    assert_rarely_wrong(misses, 0.05)
    assert abs(np.mean(biases)) < np.mean(flattery) / 3


def test_a_flawless_record_still_has_a_range():
    data = problem_of(np.zeros((50, 1)), np.arange(50) % 2).data
    error = compare([np.zeros(50)], data, np.arange(50), 1.0, 0).error
    assert error.low == error.estimate == 0
    assert error.high > 0.05
