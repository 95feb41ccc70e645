"""Where the error comes from, and what to do next."""

from collections.abc import Callable, Sequence
from dataclasses import replace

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
from errscope.report.charts import Bar, Reference, Stack, goal_line
from errscope.report.content.curves import curve_chart, ladder_chart, more_rows
from errscope.report.content.experiments import disagreement_blocks
from errscope.report.wording import SHARE, Unit, counted
from errscope.results import Estimate

_MEANINGS = {
    "noise": "what no model can avoid with these columns",
    "bias": "what even the best model of this kind adds",
    "optimization": "what training adds by missing the best fit",
    "generalization": "what fitting the accidents of these rows adds",
}
_SAVED = "what training saves, since the closest fit would overfit"
_VERDICTS = {
    "noise": "No other part is clearly worth working on.",
    "bias": "This kind of model is too simple.",
    "optimization": "Training misses better fits.",
    "generalization": "The model fits noise in its rows.",
}
_FITS = {
    "underfits": "underfits: it errs above the floor even on its training rows",
    "overfits": "overfits: it does better on its training rows than on new ones",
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
    notes = remarks(found.notes)
    if noise := found.ranges.noise:
        references = [*references, floor_band(noise, unit)]
    ladders = [ladder_chart(one, unit, references) for one in found.ladders if len(one.steps) > 1]
    advice = [Steps(steps_of(found, unit)), *idle_steps(steps_of(found, unit, helping=False))]
    sections = [
        *untitled([*opening, verdict(found), chart, *telling_limit(found, unit), *notes]),
        Section("What to do next", advice if found.advice else []),
        Section("Training and held-out error", details(found, unit)),
        Section("From simple to rich", [Gallery(ladders)] if ladders else []),
        rows_section(found, unit, references),
        disputes_section(found, unit),
    ]
    steps = Steps(steps_of(found, unit, brief=True))
    screen = untitled([*opening, *causes_in_brief(found, unit), *notes], [steps])
    ranges = [getattr(found.ranges, name) for name in found.parts]
    columns = {"part": list(found.parts)} | {
        end: [ranged and getattr(ranged, end) for ranged in ranges]
        for end in ("estimate", "low", "high")
    }
    return View("Where the error comes from", sections, chart, columns, screen)


def outlook(found: Outlook, unit: Unit) -> Say:
    tone = _TONES.get(found.prospect, "warning")
    return Say(f"{found.summary}.", f"Goal {unit.given(found.goal)}:", tone=tone)


def verdict(found: Decomposition) -> Say:
    if found.verdict is None:
        return Say("not measured.", "Verdict:", "not measured")
    return Say(_VERDICTS[found.verdict], f"Verdict: {found.verdict}.")


def causes_in_brief(found: Decomposition, unit: Unit) -> list[Block]:
    say = verdict(found)
    if found.verdict is None:
        return [say, *telling_limit(found, unit)]
    say = replace(say, text=f"{say.text} Estimated parts:")
    return [say, parts_chart(found, unit, ()), *telling_limit(found, unit)]


def parts_chart(found: Decomposition, unit: Unit, references: Sequence[Reference]) -> Stack:
    measured = {name: value for name, value in found.parts.items() if value is not None}
    rounded = unit.rounded_to_sum(list(measured.values()), found.error)
    shown = dict(zip(measured, rounded, strict=True))
    parts = []
    for name in found.parts:
        figure, ranged = "not measured", getattr(found.ranges, name)
        if name in shown:
            figure = unit.ranged_gap(replace(ranged, estimate=shown[name]), found.error)
        note = _SAVED if name == "optimization" and shown.get(name, 0) < 0 else _MEANINGS[name]
        parts.append(Bar(name, shown.get(name), figure, note=note, marked=name == found.verdict))
    total = Reference(f"{unit.name} {unit.level(found.error)}", found.error)
    return Stack(f"The parts of the {unit.name}", unit, "estimated", parts, [total, *references])


def floor_band(floor: Estimate, unit: Unit) -> Reference:
    label = f"floor {unit.span(floor.low, floor.high)}{unit.sign}"
    return Reference(label, floor.low, floor.high, "floor")


def telling_limit(found: Decomposition, unit: Unit) -> list[Say]:
    """The proved limit of the class, unless it is too far below the error to mean much."""
    limit = found.limit
    is_telling = limit.bound and (limit.rules_out_goal or limit.bound >= found.error / 10)
    return [_limit(limit, unit)] if is_telling else []


def steps_of(
    found: Decomposition,
    unit: Unit,
    how_to: Callable[[Advice], str] = lambda advice: advice.how,
    *,
    helping: bool = True,
    brief: bool = False,
) -> list[Step]:
    """The advice that helps, or the rest. `brief` keeps what fits on a first screen."""
    steps = []
    for advice in found.advice:
        if advice.helps == helping:
            say = _reason(advice, unit)
            if advice.how_is != "sentence":
                steps.append(Step(say, Code(how_to(advice), advice.how_is == "options")))
            else:
                steps.append(Step(say if brief else replace(say, text=f"{say.text} {advice.how}")))
    if helping and not steps and found.advice:
        steps.append(Step(Say("nothing that was tried clearly helps.", "keep this model:")))
    return steps[:_MOST_STEPS] if brief else steps


def idle_steps(steps: Sequence[Step]) -> list[Block]:
    title = f"{counted(len(steps), 'step')} with no clear gain"
    return [Folded(title, [Steps(steps)])] if steps else []


def details(found: Decomposition, unit: Unit) -> list[Block]:
    blocks: list[Block] = []
    if found.fit:
        blocks.append(Say(f"Judged against the floor, this model {_FITS[found.fit]}."))
    if found.best_in_class:
        text = f"an estimated {unit.name} of {unit.ranged(found.best_in_class)}."
        blocks.append(Say(text, "The best model of this kind:", "estimated"))
    if not telling_limit(found, unit):
        blocks.append(_limit(found.limit, unit))
    if found.gaps:
        blocks.append(Folded("Seen from the training rows", _gaps(found.gaps, unit)))
    return blocks


def rows_section(found: Decomposition, unit: Unit, references: Sequence[Reference]) -> Section:
    curve = found.curve
    blocks = [*more_rows(curve, unit), curve_chart(curve, unit, references)] if curve else []
    return Section("Would more rows help?", blocks)


def disputes_section(found: Decomposition, unit: Unit) -> Section:
    blocks: list[Block] = []
    for disagreement in found.disagreements:
        summary, *rest = disagreement_blocks(disagreement, unit)
        blocks += [summary, Folded("Where they part, and what each prefers", rest)]
    return Section("Where tied models differ", blocks)


def _limit(limit: ClassLimit, unit: Unit) -> Say:
    if not limit.bound:
        text = f"not proved, as {limit.withheld}." if limit.withheld else "none above zero."
        return Say(text, "A limit for this kind of model:", "not measured")
    text = f"no {limit.label} on these columns gets below {unit.at_least(limit.bound)}."
    if limit.rules_out_goal:
        text += " No amount of data or tuning will bring one to the goal."
    return Say(text, f"Proved at {SHARE.given(limit.confidence)}:", "proved")


def _reason(advice: Advice, unit: Unit) -> Say:
    lead, why = f"{advice.what}:", f"; {advice.why}" if advice.why else ""
    if advice.basis != "not measured":
        gain = unit.ranged_gap(Estimate(advice.gain, advice.low, advice.high))
        return Say(f"estimated gain {gain}, {advice.basis}{why}.", lead, "estimated")
    return Say(f"gain not measured{why}.", lead, "not measured")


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
