"""The lowest error that any model could reach: estimated from rows, or exact from a joint table."""

from typing import TYPE_CHECKING

from errscope.diagnosis.floor.results import Floor
from errscope.report.blocks import Block, Folded, Say, Table, View, columns_of, remarks, untitled
from errscope.report.charts import Bar, Bars
from errscope.report.wording import SHARE, Unit, counted, listed, quoted
from errscope.results import Estimate

if TYPE_CHECKING:
    from errscope.distributions.joint import BayesAnswer

_MOST_SUSPECTS_SHOWN = 5
_MOST_VALUES_DRAWN = 30


def floor_view(floor: Floor) -> View:
    chart = _levels(floor)
    suspects = _suspects(floor, _MOST_SUSPECTS_SHOWN)
    screen = untitled([_opening(floor), *remarks(floor.notes)], [chart], _brackets(floor), suspects)
    sections = untitled(floor_blocks(floor))
    columns = columns_of(chart.bars, "label", "value", "low", "high")
    return View("The noise floor", sections, chart, columns, screen)


def floor_range(floor: Floor) -> Estimate:
    return Estimate(floor.estimate, floor.low, floor.high)


def floor_line(floor: Floor) -> Say:
    figure = Unit.of(floor.loss).ranged(floor_range(floor))
    return Say(
        f"{figure}, estimated; an unseen pattern would lower it.", "Noise floor:", "estimated"
    )


def floor_blocks(floor: Floor) -> list[Block]:
    blocks: list[Block] = [_opening(floor), *remarks(floor.notes)]
    blocks.append(Folded("The models behind it", [_levels(floor), *_brackets(floor)]))
    if suspects := _suspects(floor, len(floor.suspects)):
        blocks.append(Folded(f"{counted(len(floor.suspects), 'label')} worth checking", suspects))
    return blocks


def bayes_view(answer: "BayesAnswer") -> View:
    unit = Unit.of(answer.loss)
    opening = [
        Say(f"{_exact(answer.error, unit)}, exactly.", f"Bayes {unit.name}:", "exact"),
        Say(
            f"No classifier does better. The best constant guess: {_exact(answer.baseline, unit)}."
        ),
    ]
    values = list(answer.classifier)
    rows = [(x, *(f"{p:.4g}" for p in answer.joint[x]), answer.classifier[x]) for x in values]
    head = ("x", *(f"P(x, {label})" for label in answer.classes), "predict")
    table = Table(head, f"<{'>' * len(answer.classes)}<", rows)
    if len(answer.classes) > 4:
        table = Table(("x", "predict"), "<<", list(answer.classifier.items()))
    ties = listed([quoted(x) for x in answer.ties])
    notes = remarks([f"At {ties}, another class would do as well."] if answer.ties else [])
    missed = {
        x: sum(joint) - joint[answer.classes.index(answer.classifier[x])]
        for x, joint in answer.joint.items()
    }
    worst = sorted(missed, key=lambda x: -missed[x])[:_MOST_VALUES_DRAWN]
    bars = [Bar(x, missed[x], SHARE.level(missed[x])) for x in worst]
    chart = Bars("Rows that even the Bayes classifier misses, by x", SHARE, "exact", bars)
    columns = {"x": values, "prediction": list(answer.classifier.values())} | {
        f"p({label})": [answer.joint[x][at] for x in values]
        for at, label in enumerate(answer.classes)
    }
    return View("The Bayes classifier", untitled(opening, [table], notes), chart, columns)


def _exact(value: float, unit: Unit) -> str:
    return unit.given(float(f"{value:.6g}"))


def _opening(floor: Floor) -> Say:
    unit = Unit.of(floor.loss)
    text = (
        f"{unit.name} {unit.ranged(floor_range(floor))}, estimated from "
        f"{counted(floor.rows, 'row')}. No model is likely to do better with these columns."
    )
    return Say(text, "Noise floor:", "estimated")


def _levels(floor: Floor) -> Bars:
    unit = Unit.of(floor.loss)

    def bar(label: str, value: float, note: str = "") -> Bar:
        return Bar(label, value, unit.level(value), note=note)

    figure = unit.ranged(floor_range(floor))
    behind = "all models, pooled" if floor.method == "stack" else "the best answer for each value"
    bars = [
        Bar("the floor", floor.estimate, figure, floor.low, floor.high, marked=True),
        bar(behind, floor.reached, "still falling" if floor.still_falling else ""),
    ]
    if floor.reached_with_half is not None:
        bars.append(bar("the same, with half the rows", floor.reached_with_half))
    members = sorted(floor.members, key=lambda member: member.error)
    bars += [
        bar(one.label, one.error, f"weight {one.weight:.0%}")
        for one in members
        if one.weight >= 0.005
    ]
    bars.append(bar("one constant guess", floor.baseline))
    return Bars("Behind the floor", unit, "estimated", bars)


def _brackets(floor: Floor) -> list[Block]:
    unit = Unit.of(floor.loss)
    rows = [(one.name, unit.span(one.low, one.high) + unit.sign) for one in floor.brackets]
    return (
        [Table(("Textbook bracket, for unlimited rows", "estimated"), "<>", rows)] if rows else []
    )


def _suspects(floor: Floor, most: int) -> list[Block]:
    rows = [
        (
            f"{one.row + 1:,}",
            one.label,
            SHARE.level(one.label_probability),
            one.predicted,
            SHARE.level(one.predicted_probability),
        )
        for one in floor.suspects[:most]
    ]
    about = Say("Labels that models which never saw them find unlikely. Rows count from 1.")
    head = ("row", "label", "estimated chance", "likelier", "estimated chance")
    return [about, Table(head, "><><>", rows)] if rows else []
