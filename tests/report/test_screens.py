"""What the terminal says."""

import shlex
from dataclasses import replace

import pytest

from errscope.diagnosis.results import Advice, ClassLimit
from errscope.holdout.terms import Drift
from errscope.results import Estimate
from errscope.selection.results import ClassError, Skipped


def said(result):
    return " ".join(str(result).split())


def with_diagnosis(fit, **changes):
    return replace(fit, diagnosis=replace(fit.diagnosis, **changes))


def with_selection(fit, **changes):
    return replace(fit, selection=replace(fit.selection, **changes))


def test_the_first_screen_answers_each_question_briefly(fit):
    screen = said(fit)
    assert screen.startswith("Goal 20%: ")
    assert f"The test set ({fit.rows.test} rows) is unused." in screen
    assert f"Chosen: {fit.chosen.label}, estimated error {fit.error:.1%} (" in screen
    assert f"{fit.baseline.error:.1%}. A single split: {fit.selection.stump.error:.1%}" in screen
    assert f"Noise floor: {fit.floor.estimate:.1%} (" in screen
    assert f"Verdict: {fit.verdict}." in screen
    assert 'Set aside: "id" (id); 2 rows without a label.' in screen
    assert "errscope prove run" in screen
    assert len(str(fit).splitlines()) <= 27


def test_a_quick_fit_without_a_goal_claims_nothing_more(fit):
    screen = said(replace(fit, goal=None, prospect=None, floor=None, diagnosis=None))
    assert screen.startswith("Goal: none was set.")
    assert not any(word in screen for word in ("Verdict", "Noise", "chance"))


@pytest.mark.parametrize(
    ("goal", "outlook"),
    [(0.01, "unlikely"), (0.11, "borderline"), (0.2, "likely"), (0.6, "always guessing")],
)
def test_a_quick_fit_judges_the_goal_by_its_range(fit, goal, outlook):
    quick = with_selection(replace(fit, goal=goal, diagnosis=None), low=0.09, high=0.13)
    assert said(quick).startswith(f"Goal {goal:.0%}: {outlook}")


def test_costs_are_not_percentages(fit):
    fit = replace(fit, floor=replace(fit.floor, loss="costs"))
    costly = with_selection(
        replace(fit, goal=1.5, diagnosis=None), loss="costs", error=1.234, high=1.4
    )
    percentages = [line for line in str(costly).splitlines() if "%" in line]
    assert "Goal 1.5:" in said(costly)
    assert "estimated mean cost 1.23 " in said(costly)
    assert all("class" in line or "chance" in line or "give" in line for line in percentages)


def test_balanced_error_is_named(fit):
    assert "estimated balanced error" in said(with_selection(fit, loss="balanced"))


def test_what_is_not_measured_is_not_zero(fit):
    assert "optimization not measured" in said(with_diagnosis(fit, optimization=None))


def test_a_proved_limit_is_rounded_down(fit):
    limit = ClassLimit("tree of depth 3", 0.95, 0.19279, rules_out_goal=True)
    assert (
        "Proved at 95%: no tree of depth 3 on these columns gets below 19.27%. No amount of data"
        in said(with_diagnosis(fit, limit=limit))
    )


def test_warnings_skips_and_notes_are_on_the_first_screen(fit):
    troubled = replace(
        fit, restating=("outcome",), drift=Drift("day", 0.1, 0.3, 1e-6), notes=("Mind this.",)
    )
    screen = said(with_selection(troubled, skipped=(Skipped("intervals", "it needs two"),)))
    assert '"outcome" restates the label' in screen
    assert 'drifts along "day", between 10.0% and 30.0%' in screen
    assert "Skipped: intervals (it needs two)." in screen
    assert "Note: Mind this." in screen


def test_many_classes_take_one_line(fit):
    classes = tuple(ClassError(chr(ord("A") + at), 9, Estimate(at / 100, 0, 1)) for at in range(26))
    many = with_selection(fit, class_errors=classes)
    assert '\nWorst of 26 classes, estimated: "Z" 25.0%, "Y" 24.0%, "X" 23.0%, "W" 22.0%.\n' in str(
        many
    )
    assert '"O" 14.0%' in said(replace(many, goal=0.9))  # guessing meets it, so the classes matter


def test_a_long_command_still_runs_when_pasted(fit):
    words = ["errscope", "fit", "my  table's name.csv", "--target", "did it work?", "--drop"]
    words += ["a column with a long name", "--out", "the run", "--family", "boosting"]
    advice = Advice(
        "richer_model", 0.02, 0.01, 0.03, "--family boosting", "boosting", "tried", True
    )
    advised = with_diagnosis(fit, advice=(replace(advice, how_is="options"),))
    advised = replace(advised, provenance=replace(fit.provenance, command=shlex.join(words[:-2])))
    screen = str(advised)
    assert "boosting: estimated gain 2.0 points (1.0–3.0), tried." in screen
    assert " \\\n" in screen
    [command] = [line for line in screen.replace("\\\n", "").splitlines() if "errscope fit" in line]
    assert shlex.split(command) == words


def test_it_says_when_nothing_helps(fit):
    advice = tuple(replace(one, helps=False) for one in fit.advice)
    assert "nothing that was tried clearly helps" in said(with_diagnosis(fit, advice=advice))


def test_the_proof_comes_first_only_when_it_is_likely_to_pass(fit):
    def screen(chance):
        return said(replace(fit, prospect=replace(fit.prospect, chance=chance)))

    assert "1. the proof: the estimated chance to pass is 90%." in screen(0.9)
    assert "1. the proof" not in screen(0.2)


def test_a_used_test_set_is_not_offered_again(results):
    screen = said(results["proved"])
    assert "is used up" in screen
    assert "errscope prove" not in screen


def test_a_proved_model_is_put_to_use(results, fit):
    proved = replace(fit, certificates=(replace(results["certificate"], outcome="proved"),))
    assert "1. use the model: the goal is proved. errscope predict run new.csv" in said(proved)


def test_structural_risk_minimization_shows_its_table(results):
    assert "training penalty proved bound" in said(results["srm"])


def test_a_withheld_certificate_reveals_no_figure(results):
    screen = said(results["withheld"])
    assert screen.startswith("Not proved:")
    assert not any(word in screen for word in ("at most", "Counted", "Missed"))


def test_names_are_printed_as_typed(results):
    assert "[red]size\\x1b[2J" in str(results["table"])
