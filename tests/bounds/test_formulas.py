import math

import numpy as np
import pytest
from scipy import special, stats

from errscope import bounds
from errscope.errors import InputError

LOG_DELTA = math.log(0.05)


@pytest.mark.parametrize(
    ("errors", "rows", "expected"),
    [
        (0, 28, 0.101466),
        (0, 29, 0.098145),
        (9, 100, 0.151795),
        (41, 921, 0.057376),
        (84, 1000, 0.099857),
        (85, 1000, 0.100932),
        (7, 7, 1.0),
    ],
)
def test_reference_values(errors, rows, expected):
    assert bounds.error_bound(errors, rows) == pytest.approx(expected, abs=5e-7)
    assert bounds.error_lower_bound(rows - errors, rows) == pytest.approx(1 - expected, abs=5e-7)


@pytest.mark.parametrize("arguments", [(5, 4), (-1, 4), (0.1, 100), (0, 0), (1, 10, 95)])
def test_arguments_that_mean_nothing(arguments):
    with pytest.raises(InputError):
        bounds.error_bound(*arguments)


@pytest.mark.parametrize("log_delta", [-3, -150, -199, -201, -800, -5000])
@pytest.mark.parametrize(("errors", "rows"), [(0, 9000), (300, 9000), (40_000, 10**6)])
def test_tiny_chances_keep_the_bound_valid_and_tight(errors, rows, log_delta):
    upper = bounds.binomial_upper(errors, rows, log_delta)
    log_tail = special.logsumexp(stats.binom.logpmf(np.arange(errors + 1), rows, upper))
    assert log_delta - 0.01 < log_tail < log_delta + 1e-6


def test_the_bounds_are_ordered_and_cover():
    errors = np.arange(81)
    exact = bounds.binomial_upper(errors, 80, LOG_DELTA)
    chernoff = bounds.kl_upper(errors / 80, 80, LOG_DELTA)
    assert (exact <= chernoff + 1e-12).all()
    assert (chernoff <= errors / 80 + bounds.hoeffding_margin(80)).all()
    for truth in np.linspace(0.01, 0.99, 50):
        assert stats.binom.pmf(errors, 80, truth)[exact < truth].sum() <= 0.05
    assert bounds.kl_lower(0.7, 80, LOG_DELTA) == pytest.approx(1 - chernoff[24])


@pytest.mark.parametrize("spread", [lambda draws: draws < 0.1, lambda draws: draws**9])
def test_a_confidence_sequence_holds_at_every_step(spread):
    totals = spread(np.random.default_rng(0).random((200, 2000))).cumsum(axis=1)[:, 19::20]
    low, high = bounds.running_bounds(totals, np.arange(20, 2001, 20), LOG_DELTA)
    assert ((low > 0.1) | (high < 0.1)).any(axis=1).sum() <= stats.binom.isf(1e-3, 200, 0.05)
    assert (high - low)[:, -1].max() < 0.06


def test_betting_is_fooled_rarely_and_sees_a_real_gain():
    random = np.random.default_rng(0)
    fair = np.where(random.random((1000, 50)) < 0.1, -0.9, 0.1)
    assert sum(bounds.betting_p_value(gains) <= 0.05 for gains in fair) <= 50
    assert bounds.betting_p_value(random.uniform(-0.1, 0.3, 100)) < 0.01


@pytest.mark.parametrize(
    ("goal", "expected", "power"),
    [(0.1, 0.08, 0.8), (0.1, 0.0, 0.8), (0.5, 0.42, 0.95), (0.02, 0.005, 0.3), (0.9, 0.7, 0.8)],
)
def test_rows_needed_equals_trying_every_size(goal, expected, power):
    sizes = np.arange(1, 2500)
    allowed = stats.binom.ppf(0.05, sizes, goal) - 1
    enough = stats.binom.cdf(allowed, sizes, expected) >= power
    assert bounds.rows_needed(goal, expected, power) == (sizes[enough][0], sizes[~enough][-1] + 1)
    assert bounds.allowed_errors(777, goal) == allowed[776]


def test_counts_of_histories():
    assert bounds.log_verdict_transcripts(5) == math.log(5)
    assert bounds.log_verdict_transcripts(5, stop_at_pass=False) == math.log(31)
    ladder = sum(math.comb(t, j) * math.comb(20, j) for t in range(7) for j in range(4))
    assert bounds.log_ladder_transcripts(7, 3, 20) == pytest.approx(math.log(ladder))
    assert math.log(1111) <= bounds.log_count_transcripts(4, 9) < math.log(1112)


def test_learning_guarantees_are_the_stated_formulas():
    def root(events, rows):
        return math.sqrt(math.log(events / 0.05) / (2 * rows))

    size = math.log(64)
    assert [
        bounds.decomposition_bound(0.01, 0.02, 0.2, 500),
        bounds.finite_class_gap(size, 500),
        bounds.erm_excess(size, 500),
        bounds.validation_excess(3, 100),
        bounds.validated_erm_excess(size, 3, 500, 100),
        bounds.srm_excess(size, 3, 500),
        bounds.vc_gap(3, 5000),
        bounds.occam_bound(40, 500, size, named_rows=4),
    ] == pytest.approx(
        [
            0.23 + root(1, 500),
            root(64, 500),
            2 * root(2 * 64, 500),
            2 * root(2 * 3, 100),
            2 * root(4 * 3 * 64, 500) + 2 * root(4 * 3, 100),
            2 * root(2 * 3 * 64, 500),
            math.sqrt(8 * (3 * math.log(math.e * 10_000 / 3) + math.log(2 / 0.05)) / 5000),
            bounds.error_bound(40, 496, 1 - 0.05 / 64),
        ]
    )
    rows = bounds.finite_class_rows(size, 0.05)
    assert bounds.finite_class_gap(size, rows) <= 0.05 < bounds.finite_class_gap(size, rows - 1)
    assert bounds.hoeffding_rows(0.01) == 14_979


def test_learning_guarantees_hold_for_nested_classes_with_known_errors():
    random = np.random.default_rng(0)
    truths, sizes, rows, runs = random.uniform(0.35, 0.5, 512), np.array([4, 32, 512]), 100, 400
    logs, best = np.log(sizes), np.array([truths[:size].min() for size in sizes])
    penalties = np.array([bounds.srm_penalty(log, 3, rows) for log in logs])
    validated = min(best + [bounds.validated_erm_excess(log, 3, rows, rows) for log in logs])
    broken = []
    for training, validation in random.binomial(rows, truths, (runs, 2, 512)) / rows:
        minimizers = np.array([training[:size].argmin() for size in sizes])
        fitted, gaps = minimizers[-1], truths - training
        by_validation = minimizers[validation[minimizers].argmin()]
        by_penalty = minimizers[(training[minimizers] + penalties).argmin()]
        broken.append(
            [
                gaps.max() > bounds.finite_class_gap(logs[-1], rows),
                truths[fitted] > bounds.decomposition_bound(gaps[fitted], 0, best[-1], rows),
                truths[fitted] > best[-1] + bounds.erm_excess(logs[-1], rows),
                truths[by_validation] > validated,
                truths[by_penalty] > min(best + 2 * penalties),
                truths[fitted] > bounds.occam_bound(round(training[fitted] * rows), rows, logs[-1]),
            ]
        )
    assert np.sum(broken, axis=0).max() <= stats.binom.isf(1e-3, runs, 0.05)
