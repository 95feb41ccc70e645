"""Certificates, and what can be said before one."""

from dataclasses import fields, replace
from typing import Any

from errscope.holdout.results import Certificate, Comparison, Outcome, Plan, Prospect
from errscope.holdout.terms import POWER
from errscope.report.blocks import (
    Block,
    Columns,
    Facts,
    Folded,
    Say,
    Table,
    Tone,
    View,
    remarks,
    untitled,
)
from errscope.report.charts import Bar, Bars, goal_line
from errscope.report.wording import ERROR, ROWS, SHARE, Unit, chance, counted, quoted

_TONES: dict[Outcome | None, Tone] = {"proved": "good", "inconclusive": "warning", "refuted": "bad"}
_MOST_CLASSES_NAMED = 5
_MOST_CLASSES_LISTED = 200
_HASH_SHOWN = 12


def certificate_view(certificate: Certificate) -> View:
    terms = _terms(certificate)
    screen = untitled(_findings(certificate), [Facts(terms)], remarks(certificate.notes))
    sections = untitled(certificate_blocks(certificate))
    return View("Certificate", sections, _bounds_chart(certificate), _row(certificate), screen)


def certificate_blocks(certificate: Certificate) -> list[Block]:
    blocks: list[Block] = [*_findings(certificate)]
    if certificate.upper is not None:
        blocks.append(_bounds_chart(certificate))
    hashes = {"test set": certificate.test_hash, "model hash": certificate.model_hash}
    blocks += [Facts(_terms(certificate) | hashes), *remarks(certificate.notes)]
    rows = [
        (one.label, f"{one.rows:,}", f"{one.errors:,}", ERROR.level(one.errors / one.rows))
        for one in certificate.classes[:_MOST_CLASSES_LISTED]
        if one.rows
    ]
    if rows:
        table = Table(("class", "test rows", "missed", "share"), "<>>>", rows)
        blocks.append(Folded("Each class, as counted", [table]))
    return blocks


def outcome(certificate: Certificate) -> Say:
    unit, confidence = Unit.of(certificate.loss), SHARE.given(certificate.confidence)
    subject, tone = f"the true {unit.name}", _TONES.get(certificate.outcome)
    if certificate.goal is None:
        text = f"{subject} is at most {_upper(certificate)}."
        return Say(text, f"Proved at {confidence}:", "proved", "good")
    goal = unit.given(certificate.goal)
    if certificate.outcome == "proved":
        text = f"{subject} meets the goal of {goal}."
        return Say(text, f"Proved at {confidence}:", "proved", tone)
    if certificate.outcome == "refuted":
        text = f"{subject} is above the goal of {goal}."
        return Say(text, f"Refuted at {confidence}:", "proved", tone)
    if certificate.upper is None:
        return Say(
            f"this attempt does not show {subject} to meet {goal}.", "Not proved:", tone=tone
        )
    return Say(
        f"the test set cannot say whether {subject} meets {goal}.", "Inconclusive:", tone=tone
    )


def comparison_view(found: Comparison) -> View:
    unit, confidence = Unit.of(found.loss), SHARE.given(found.confidence)
    tone = _TONES[found.outcome]
    if found.outcome == "inconclusive":
        text = f"the test set cannot say whether {found.model} beats {found.rival}."
        headline = Say(text, "Inconclusive:", tone=tone)
    else:
        better, worse = (found.model, found.rival)[:: 1 if found.outcome == "proved" else -1]
        text = f"{better} has a lower true {unit.name} than {worse}."
        headline = Say(text, f"{found.outcome.capitalize()} at {confidence}:", "proved", tone)
    wins = (
        f"Of {counted(found.rows, 'test row')}, {found.model} does better on {found.wins:,} and "
        f"worse on {found.losses:,} (p = {found.p_value:.2g})."
    )
    errors = ((found.model, found.error), (found.rival, found.rival_error))
    bars = [Bar(name, error, unit.level(error)) for name, error in errors]
    chart = Bars("On the test rows", unit, "counted", bars)
    facts = Facts(_scope(found) | {"test set": found.test_hash[:_HASH_SHOWN]})
    sections = untitled([headline, Say(wins)], [chart], [facts], remarks(found.notes))
    return View("Comparison", sections, chart, _row(found))


def plan_view(plan: Plan) -> View:
    shared = f", shared among {plan.looks:,} looks" if plan.looks > 1 else ""
    says = [
        Say(
            f"give a chance of {SHARE.given(plan.power)} to prove an error of at most "
            f"{ERROR.given(plan.goal)}, if the true error is {ERROR.given(plan.expected)}.",
            counted(plan.rows, "test row"),
            "exact",
        ),
        Say(
            f"The proof then passes with at most {counted(plan.allowed_errors, 'error')}, at "
            f"{SHARE.given(plan.confidence)} confidence{shared}. These figures are exact."
        ),
    ]
    if plan.rows_always > plan.rows:
        text = "Errors come in whole numbers, so some larger sizes fall just short."
        says.append(Say(f"{text} Every size from {plan.rows_always:,} is enough."))
    sizes = {"first enough": plan.rows, "always enough": plan.rows_always}
    bars = [Bar(name, rows, f"{rows:,}") for name, rows in sizes.items()]
    chart = Bars(f"Test rows to prove {ERROR.given(plan.goal)}", ROWS, "exact", bars)
    return View("Test rows needed", untitled(says), chart, _row(plan))


def prospect_view(prospect: Prospect) -> View:
    bars = [Bar(counted(prospect.rows, "test row"), prospect.chance, chance(prospect.chance))]
    chart = Bars("The chance that the proof passes", Unit("chance"), "estimated", bars)
    sections = untitled([replace(prospect_of(prospect, Unit.of(prospect.loss)), lead="The proof:")])
    return View("The chance of a proof", sections, chart, _row(prospect))


def prospect_of(prospect: Prospect, unit: Unit) -> Say:
    rows, goal = counted(prospect.rows, "test row"), unit.given(prospect.goal)
    text = f"the estimated chance to pass is {chance(prospect.chance)}."
    if prospect.passing_error is None:
        text = f"{rows} are too few to prove {goal}, even without a mistake."
    elif prospect.chance < POWER:
        needs = "a perfect score"
        if prospect.passing_error:
            needs = f"{unit.at_least(prospect.passing_error)} or less"
        text += f" It needs {needs} on {rows}, and spends them."
    if prospect.rows_needed and prospect.rows_needed > prospect.rows:
        text += f" About {prospect.rows_needed:,} rows would give {POWER:.0%}."
    return Say(text, "the proof:", "estimated")


def _upper(certificate: Certificate) -> str:
    upper = certificate.upper
    return "withheld" if upper is None else Unit.of(certificate.loss).at_most(upper)


def _findings(certificate: Certificate) -> list[Say]:
    unit, says = Unit.of(certificate.loss), [outcome(certificate)]
    if certificate.upper is not None:
        proved = f"proved at {SHARE.given(certificate.confidence)}"
        text = f"at most {_upper(certificate)}, {proved}."
        if certificate.lower is not None:
            least = unit.at_least(certificate.lower)
            text = f"at most {_upper(certificate)} and at least {least}, each {proved}."
        bounds = Say(text, f"True {unit.name}:", "proved")
        says = [bounds] if certificate.goal is None else [*says, bounds]
    if certificate.error is not None:
        rows = counted(certificate.rows, "row")
        if certificate.groups is not None:
            rows += f" in {counted(certificate.groups, 'group')}"
        errors = "" if certificate.errors is None else f"{counted(certificate.errors, 'error')} on "
        text = f"{errors}{rows}; {unit.name} {unit.level(certificate.error)}."
        says.append(Say(text, "Counted:"))
    if classes := [one for one in certificate.classes if one.rows]:
        worst = sorted(classes, key=lambda one: -one.errors / one.rows)[:_MOST_CLASSES_NAMED]
        each = ", ".join(f"{quoted(one.label)} {one.errors:,} of {one.rows:,}" for one in worst)
        says.append(Say(f"{each}.", "Missed:" if len(worst) == len(classes) else "Missed most:"))
    if certificate.rows_to_settle is not None:
        text = (
            f"an estimated {counted(certificate.rows_to_settle, 'fresh test row')}, "
            f"if the true {unit.name} is as counted."
        )
        says.append(Say(text, "To settle it:", "estimated"))
    return says


def _scope(found: Certificate | Comparison) -> dict[str, str]:
    assumed = " ".join(found.assumptions)
    return {"covers": found.covers, "assumes": assumed, "method": found.method}


def _terms(certificate: Certificate) -> dict[str, str]:
    left = certificate.looks_left
    looks = {None: "more may follow as rows arrive", 0: "the test set is used up"}.get(left)
    return {
        "model": certificate.model,
        **_scope(certificate),
        "look": f"number {certificate.attempt}; {looks or f'{left} left'}",
        "issued": certificate.issued,
        "test set": certificate.test_hash[:_HASH_SHOWN],
    }


def _bounds_chart(certificate: Certificate) -> Bars:
    unit, lower, upper = Unit.of(certificate.loss), certificate.lower, certificate.upper
    figure = "withheld" if upper is None else f"at most {_upper(certificate)}"
    value = upper if certificate.error is None else certificate.error
    bar = Bar(certificate.model, value, figure, lower, upper, marked=True)
    title = f"The test {unit.name}, and the bounds on the true one"
    return Bars(title, unit, "proved", [bar], goal_line(certificate.goal, unit))


def _row(result: Any) -> Columns:
    """The fields that hold a single value, as one row."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    single = str | int | float | None
    return {name: [value] for name, value in values.items() if isinstance(value, single)}
