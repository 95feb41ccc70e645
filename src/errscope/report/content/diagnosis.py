"""Where the error comes from, and what to do next."""

from collections.abc import Callable, Sequence

from errscope.diagnosis.results import Advice, ClassLimit, Decomposition, Outlook, TrainingGaps
from errscope.report.blocks import (
    Block,
    Code,
    Facts,
    Folded,
    Gallery,
    Say,
    Section,
    Step,
    Steps,
    Tone,
    View,
    remarks,
    untitled,
)
from errscope.report.charts import Bar, Basis, Reference, Stack, goal_line
from errscope.report.content.curves import curve_chart, ladder_chart, more_rows
from errscope.report.content.experiments import disagreement_blocks
from errscope.report.wording import SHARE, Unit, counted
from errscope.results import Estimate

_MEANINGS = {
    "noise": "what no model can avoid with these columns",
    "bias": "what even the best model of this kind adds",
    "optimization": "what training adds by missing the best fit",
    "generalization": "what having only this many rows adds",
}
_VERDICTS = {
    "noise": "No other part is clearly worth working on.",
    "bias": "This kind of model is too simple.",
    "optimization": "Training misses better models of this kind.",
    "generalization": "The model learns accidents of its rows.",
}
_FITS = {
    "underfits": "underfits: it errs well above the floor even on its training rows",
    "overfits": "overfits: it does much better on its training rows than on new ones",
    "both": "both underfits and overfits",
    "fits": "neither underfits nor overfits by much",
}
_TONES: dict[str, Tone] = {"likely": "good", "unlikely": "bad"}
_MOST_STEPS = 3


def decomposition_view(found: Decomposition) -> View:
    unit = Unit.of(found.loss)
    references = goal_line(found.outlook.goal if found.outlook else None, unit)
    chart = parts_chart(found, unit, references)
    error = f"estimated {unit.name} {unit.ranged(found.ranges.error)}."
    opening = [Say(error, f"{found.label}:", "estimated")]
    if found.outlook:
        opening.insert(0, outlook(found.outlook, unit))
    parts: list[Block] = [verdict(found), chart, *class_limit(found.limit, unit)]
    notes = remarks(found.notes)
    if noise := found.ranges.noise:
        references = [*references, floor_band(noise, unit)]
    ladders = [ladder_chart(one, unit, references) for one in found.ladders if len(one.steps) > 1]
    sections = [
        *untitled([*opening, *parts, *notes]),
        Section("What to do next", all_steps(found.advice, unit)),
        Section("Training and held-out error", details(found, unit)),
        Section("From simple to rich", [Gallery(ladders)] if ladders else []),
        *further_sections(found, unit, references),
    ]
    screen = untitled([*opening, *parts], next_steps(found.advice, unit), notes)
    columns = {
        "part": [part.label for part in chart.parts],
        "estimate": [part.value for part in chart.parts],
        "low": [part.low for part in chart.parts],
        "high": [part.high for part in chart.parts],
    }
    return View("Where the error comes from", sections, chart, columns, screen)


def outlook(found: Outlook, unit: Unit) -> Say:
    tone = _TONES.get(found.prospect, "warning")
    return Say(f"{found.summary}.", f"Goal {unit.given(found.goal)}:", tone=tone)


def verdict(found: Decomposition) -> Say:
    if found.verdict is None:
        return Say("not measured, as time ran out.", "Verdict:", "not measured")
    return Say(_VERDICTS[found.verdict], f"Verdict: {found.verdict}.")


def parts_chart(found: Decomposition, unit: Unit, references: Sequence[Reference]) -> Stack:
    parts = []
    for name, value in found.parts.items():
        ranged: Estimate | None = getattr(found.ranges, name)
        figure = "not measured" if value is None else unit.gap(value)
        low, high = (ranged.low, ranged.high) if ranged else (None, None)
        figure = unit.ranged_gap(ranged) if ranged else figure
        parts.append(Bar(name, value, figure, low, high, _MEANINGS[name], name == found.verdict))
    total = Reference(f"{unit.name} {unit.level(found.error)}", found.error)
    return Stack(f"The parts of the {unit.name}", unit, "estimated", parts, [total, *references])


def floor_band(floor: Estimate, unit: Unit) -> Reference:
    label = f"floor {unit.span(floor.low, floor.high)}{unit.sign}"
    return Reference(label, floor.low, floor.high, "floor")


def class_limit(limit: ClassLimit, unit: Unit) -> list[Say]:
    """Nothing, unless something was proved: a bound of zero says nothing."""
    if not limit.bound:
        return []
    text = f"no {limit.label} on these columns gets below {unit.at_least(limit.bound)}."
    if limit.rules_out_goal:
        text += " No amount of data or tuning will bring one to the goal."
    return [Say(text, f"Proved at {SHARE.given(limit.confidence)}:", "proved")]


def next_steps(
    advice: Sequence[Advice], unit: Unit, how_to: Callable[[Advice], str] = lambda one: one.how
) -> list[Block]:
    """The few steps that help."""
    if helpful := [one for one in advice if one.helps][:_MOST_STEPS]:
        return [Say("", "Next:"), Steps([_step(one, unit, how_to(one)) for one in helpful])]
    return [_nothing_helps(advice, unit)]


def all_steps(
    advice: Sequence[Advice], unit: Unit, how_to: Callable[[Advice], str] = lambda one: one.how
) -> list[Block]:
    helpful = [_step(one, unit, how_to(one)) for one in advice if one.helps]
    others = [_step(one, unit, how_to(one)) for one in advice if not one.helps]
    blocks: list[Block] = [Steps(helpful) if helpful else _nothing_helps(advice, unit)]
    if others:
        blocks.append(Folded(f"{counted(len(others), 'step')} with no clear gain", [Steps(others)]))
    return blocks


def details(found: Decomposition, unit: Unit) -> list[Block]:
    blocks: list[Block] = []
    if found.fit:
        blocks.append(Say(f"Judged against the floor, this model {_FITS[found.fit]}."))
    if found.best_in_class:
        text = f"an estimated {unit.name} of {unit.ranged(found.best_in_class)}."
        blocks.append(Say(text, "The best model of this kind:", "estimated"))
    if found.limit.withheld:
        text = f"not proved, as {found.limit.withheld}."
        blocks.append(Say(text, "A limit for this kind of model:", "not measured"))
    if found.gaps:
        blocks.append(Folded("Seen from the training rows", _gaps(found.gaps, unit)))
    return blocks


def further_sections(
    found: Decomposition, unit: Unit, references: Sequence[Reference]
) -> list[Section]:
    sections = []
    if found.curve:
        blocks = [*more_rows(found.curve, unit), curve_chart(found.curve, unit, references)]
        sections.append(Section("Would more rows help?", blocks))
    disputes = [block for one in found.disagreements for block in disagreement_blocks(one, unit)]
    return [*sections, Section("Where tied models differ", disputes)]


def _step(advice: Advice, unit: Unit, how: str) -> Step:
    basis: Basis = "not measured"
    text = "gain not measured"
    if advice.basis != "not measured":
        gain = unit.ranged_gap(Estimate(advice.gain, advice.low, advice.high))
        basis, text = "estimated", f"estimated gain {gain}, {advice.basis}"
    text += f"; {advice.why}." if advice.why else "."
    if advice.how_is == "sentence":
        return Step(Say(f"{text} {how}", f"{advice.what}:", basis))
    return Step(Say(text, f"{advice.what}:", basis), Code(how, advice.how_is == "options"))


def _nothing_helps(advice: Sequence[Advice], unit: Unit) -> Say:
    text = "nothing that was tried clearly helps."
    if measured := [one for one in advice if one.basis != "not measured" and one.gain > 0]:
        best = max(measured, key=lambda one: one.gain)
        gain = unit.ranged_gap(Estimate(best.gain, best.low, best.high))
        text += f" The nearest is {best.what}, with an estimated gain of {gain}."
    return Say(text, "Next:")


def _gaps(gaps: TrainingGaps, unit: Unit) -> list[Block]:
    def written(value: float | None, write: Callable[[float], str]) -> str:
        return "not measured" if value is None else write(value)

    about = (
        "The true error is at most the generalization gap, plus the optimization gap, plus the "
        "error of the best model of this kind, plus a margin for sampling. That inequality is "
        f"proved at {SHARE.given(gaps.confidence)}, but the figures put into it are estimates."
    )
    facts = {
        "training error": unit.level(gaps.training_error),
        "least training error found": written(gaps.least_training_error, unit.level),
        "optimization gap": written(gaps.optimization, unit.gap),
        "generalization gap": unit.gap(gaps.generalization),
        "margin for sampling": written(gaps.sampling, unit.gap),
        "the sum": written(gaps.bound, unit.level),
    }
    return [Say(about, basis="estimated"), Facts(facts)]
