import numpy as np
import pytest

from errscope.bounds import error_bound, paired_p_value, pass_chance
from errscope.errors import InputError
from errscope.holdout.drift import find_drift
from errscope.holdout.leaderboard import leaderboard
from errscope.holdout.planning import plan, prospect
from errscope.holdout.terms import Budget, SealRecord
from errscope.losses import Loss
from errscope.results import Estimate

LABELS = np.arange(4000) % 10 // 9


def chance(error=0.08, spread=0.0, loss=None, units=1290, **sealing):
    record = SealRecord("", "", 4000, 1290, 0, units, **sealing)
    estimate = Estimate(error, error - spread, error + spread)
    return prospect(record, estimate, 0.1, loss or Loss.zero_one(2), LABELS)


def test_the_rows_that_a_claim_needs():
    result = plan(0.1, 0.08)
    assert (result.rows, result.rows_always) == (1290, 1365)
    allowed = result.allowed_errors
    assert error_bound(allowed, 1290) <= 0.1 < error_bound(allowed + 1, 1290)
    assert plan(0.1, 0.08, attempts=5).rows == plan(0.1, 0.08, confidence=0.99).rows
    with pytest.raises(InputError, match="below the goal"):
        plan(0.1, 0.1)


def test_the_chance_of_passing_is_exact_for_a_known_error():
    result = chance()
    assert result.chance == pytest.approx(pass_chance(1290, 0.1, 0.08))
    assert result.rows_needed == 1290
    assert chance(0.12).rows_needed is None
    assert chance(0.0, units=28).passing_error is None


@pytest.mark.parametrize(
    "harder",
    [
        {"spread": 0.02},
        {"budget": Budget(10)},
        {"group": "subject", "units": 100},
        {"time": "day"},
        {"loss": Loss.balanced(LABELS, 2)},
    ],
)
def test_the_chance_allows_for_the_design(harder):
    assert chance(**harder).chance < chance().chance - 0.05


def test_drift_is_found_and_not_imagined():
    random = np.random.default_rng(0)
    rows = np.arange(2000)
    moments = {"day": np.where(rows % 50, rows // 20, np.nan), "born": random.random(2000)}

    def drift(rates, groups=None):
        return find_drift(moments, rows, (random.random(2000) < rates) * 1.0, groups)

    assert drift(np.linspace(0.02, 0.25, 2000)).column == "day"
    assert drift(0.0) is None
    assert sum(drift(0.1) is not None for _ in range(200)) <= 2
    by_group = (random.beta(0.3, 2, 100)[rows // 20] for _ in range(100))
    assert sum(drift(rates, rows // 20) is not None for rates in by_group) <= 2


def test_drift_between_two_days():
    rows = np.arange(1000)
    losses = (rows % np.where(rows < 900, 50, 2) == 0) * 1.0
    for days in (rows // 900, -(rows // 900)):
        assert find_drift({"day": days * 1.0}, rows, losses).high == 0.5


def test_the_best_on_mnist_is_not_shown_to_be_the_best():
    board = leaderboard()
    best = board.entries[0]
    assert (best.errors, len(best.tied_with)) == (9, 2)
    assert best.high == pytest.approx(error_bound(9, 10_000, 0.975))
    assert best.upper_picked == pytest.approx(error_bound(9, 10_000, 1 - 0.05 / 19))
    assert best.upper_reused > 0.02 and not board.entries[-1].tied_with


@pytest.mark.parametrize("rows", [1, 12, 60, 5000])
def test_ties_are_those_of_the_sign_test_on_each_pair(rows):
    counts = dict(enumerate(np.random.default_rng(rows).integers(rows + 1, size=40).tolist()))

    def is_tied(fewer, more):
        shared = max(fewer + more - rows, 0)
        return paired_p_value(more - shared, fewer - shared) > 0.025

    for entry in leaderboard({name: count / rows for name, count in counts.items()}, rows).entries:
        tied = {str(name) for name, n in counts.items() if is_tied(*sorted((n, entry.errors)))}
        assert set(entry.tied_with) == tied - {entry.name}


def test_flattery_is_what_picking_among_equals_gives():
    simulated = np.random.default_rng(0).binomial(1000, 0.1, (4000, 12)).min(axis=1).mean() / 1000
    board = leaderboard(dict.fromkeys("abcdefghijkl", 0.1), 1000)
    assert board.flattery == pytest.approx(0.1 - simulated, abs=3e-4)


@pytest.mark.parametrize("errors", [("0.076", "0.0017"), ("7.6%", "0.17%"), ("7.6", "0.17")])
def test_errors_as_people_write_them(tmp_path, errors):
    (tmp_path / "board.csv").write_text("Name,Error\nlinear,{}\ncommittee,{}\n".format(*errors))
    assert [entry.errors for entry in leaderboard(tmp_path / "board.csv", 10_000).entries] == [
        17,
        760,
    ]
