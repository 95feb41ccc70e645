import numpy as np
import pytest

from errscope.report.charts import Bar, Stack, round_ticks
from errscope.report.content.curves import ladder_axis
from errscope.report.wording import ERROR, Unit, chance, listed, visible
from errscope.results import Estimate


def test_figures_keep_the_digits_that_matter():
    assert ERROR.ranged(Estimate(0.21, 0.199, 0.221)) == "21.0% (19.9–22.1)"
    assert ERROR.level(0.0004) == "0.04%"
    assert ERROR.ranged_gap(Estimate(-1e-7, -0.007, 0.006)) == "0.0 points (-0.7 to 0.6)"
    assert ERROR.given(0.07) == "7%"
    assert Unit.of("costs").level(1234.5678) == "1,235"
    assert (chance(0.9999), chance(1e-9)) == ("over 99%", "under 1%")


@pytest.mark.parametrize("loss", ["zero-one", "costs"])
def test_a_bound_as_written_is_still_proved(loss):
    unit = Unit.of(loss)
    for bound in 10 ** np.random.default_rng(0).uniform(-7, 0, 300):
        low, high = (
            float(text.rstrip("%")) for text in (unit.at_least(bound), unit.at_most(bound))
        )
        assert low <= bound * (100 if unit.percent else 1) <= high
    assert ERROR.at_most(0.07) == ERROR.at_least(0.07) == "7.00%"


def test_parts_as_written_sum_to_the_error_as_written():
    for parts in np.random.default_rng(0).uniform([0.03, 0, -0.02, 0], 0.1, (300, 4)).tolist():
        rounded = ERROR.rounded_to_sum(parts, sum(parts))
        assert 100 * sum(rounded) == pytest.approx(float(ERROR.number(sum(parts))))
        assert rounded == pytest.approx(parts, abs=0.001)


def test_ticks_are_few_and_enclose_the_values():
    random = np.random.default_rng(0)
    cases = [(random.normal(size=3) * 10 ** random.uniform(-5, 5)).tolist() for _ in range(300)]
    for values in [*cases, [0.0], [0.2, 0.2]]:
        places = [place for place, _ in round_ticks(values, ERROR)]
        assert 2 <= len(places) <= 6
        assert places[0] <= min(values) + 1e-12
        assert places[-1] >= max(values) - 1e-12


def test_a_negative_part_runs_back_to_the_total():
    parts = [Bar("noise", 4, ""), Bar("bias", None, ""), Bar("opt", -1, ""), Bar("gen", 2, "")]
    spans = Stack("", ERROR, "estimated", parts).spans
    assert spans == {"noise": (0, 4), "gen": (4, 6), "opt": (6, 5)}


def test_a_ladder_is_labelled_by_the_number_that_changes():
    labels = ["vote of 12 neighbors", "vote of 3 neighbors", "nearest neighbor"]
    assert ladder_axis(labels) == ("vote of n neighbors", [(0, "12"), (1, "3")])
    assert ladder_axis(["SVC(kernel=rbf)", "SVC(kernel=poly)"])[1] == [(0, "1"), (1, "2")]


def test_lists_and_control_characters():
    assert [listed([*"abc"][:count], 2) for count in (1, 2, 3)] == ["a", "a and b", "a, b and c"]
    assert listed(list("abcd"), most=2) == "a, b and 2 more"
    assert visible("é\x1b[2J\n\u202e漢") == "é\\x1b[2J\\n\\u202e漢"
