"""What a change would gain, and where two models differ."""

from collections.abc import Mapping, Sequence

from errscope.diagnosis.results import ColumnExperiment, Disagreement, OracleExperiment, OracleGain
from errscope.report.blocks import Block, Columns, Folded, Say, Table, View, columns_of, untitled
from errscope.report.charts import Bar, Bars
from errscope.report.wording import SHARE, Unit, counted, quoted


def oracle_view(found: OracleExperiment) -> View:
    unit = Unit.of(found.loss)
    error = (
        f"an estimated {unit.name} of {unit.level(found.error)} on {counted(found.rows, 'row')}."
    )
    bottleneck = f"{found.bottleneck}." if found.bottleneck else "no stage clearly stands out."
    opening = [Say(error, "As it is:", "estimated"), Say(bottleneck, "Bottleneck:")]
    singly = _gains("Made perfect alone", found.singly, unit)
    in_turn = _gains("Made perfect in turn", found.cumulatively, unit)
    columns = _gain_columns({"singly": found.singly, "cumulatively": found.cumulatively})
    return View("Oracle experiment", untitled(opening, [singly], [in_turn]), in_turn, columns)


def column_view(found: ColumnExperiment) -> View:
    unit = Unit.of(found.loss)
    text = (
        f"{unit.level(found.error)} without these groups of columns and "
        f"{unit.level(found.error_with_all)} with them all, on {counted(found.rows, 'row')}."
    )
    singly = _gains("Added alone", found.singly, unit)
    in_turn = _gains("Added in turn", found.cumulatively, unit)
    last = _gains("Added last", found.last, unit, "from")
    opening = [Say(text, f"Estimated {unit.name}:", "estimated")]
    ways = {"singly": found.singly, "cumulatively": found.cumulatively, "last": found.last}
    sections = untitled(opening, [singly], [in_turn], [last])
    return View("What each group of columns is worth", sections, singly, _gain_columns(ways))


def disagreement_view(found: Disagreement) -> View:
    share = found.share
    bars = [Bar("all rows", share.estimate, SHARE.ranged(share), share.low, share.high)]
    bars += [Bar(r.rule, r.disagreement, SHARE.level(r.disagreement)) for r in found.regions]
    chart = Bars("Rows on which the two differ", SHARE, "estimated", bars)
    columns: Columns = {
        "rule": [bar.label for bar in bars],
        "share_of_rows": [1.0, *(region.share_of_rows for region in found.regions)],
        "disagreement": [bar.value for bar in bars],
    }
    blocks = disagreement_blocks(found, Unit.of(found.loss))
    return View("Where two models differ", untitled(blocks), chart, columns)


def disagreement_blocks(found: Disagreement, unit: Unit) -> list[Block]:
    scores = f"{unit.level(found.first_error)} and {unit.level(found.second_error)}"
    blocks: list[Block] = [
        Say(
            f"score {scores}, and differ on an estimated {SHARE.ranged(found.share)} of rows.",
            f"{found.first} and {found.second}",
            "estimated",
        ),
        Say(f"{found.first_assumes}.{_leaning(found.first_answers)}", "The first:"),
        Say(f"{found.second_assumes}.{_leaning(found.second_answers)}", "The second:"),
    ]
    if found.regions:
        regions = [
            (
                one.rule,
                SHARE.level(one.share_of_rows),
                SHARE.level(one.disagreement),
                one.first_prefers,
                one.second_prefers,
            )
            for one in found.regions
        ]
        blocks.append(Table(("where", "rows", "differ", "first", "second"), "<>><<", regions))
    if found.examples:
        rows = [
            (f"{one.row + 1:,}", _cells(one.cells), one.label, one.first, one.second)
            for one in found.examples
        ]
        table = Table(("row", "cells", "label", "first", "second"), "><<<<", rows)
        blocks.append(Folded("Example rows, counted from 1", [table]))
    return blocks


def _leaning(answers: Mapping[str, float]) -> str:
    if not answers:
        return ""
    label = max(answers, key=lambda name: answers[name])
    return f" It answers {quoted(label)} in {answers[label]:.0%} of the disputes."


def _cells(cells: Mapping[str, float | str | None]) -> str:
    def written(cell: float | str | None) -> str:
        return "missing" if cell is None else cell if isinstance(cell, str) else f"{cell:.6g}"

    return ", ".join(f"{name} = {written(cell)}" for name, cell in cells.items())


def _gains(title: str, gains: Sequence[OracleGain], unit: Unit, word: str = "to") -> Bars:
    bars = [
        Bar(
            one.name,
            one.gain.estimate,
            unit.ranged_gap(one.gain),
            one.gain.low,
            one.gain.high,
            f"{word} {unit.level(one.error)}",
        )
        for one in gains
    ]
    return Bars(title, Unit("gain", unit.percent), "estimated", bars)


def _gain_columns(ways: Mapping[str, Sequence[OracleGain]]) -> Columns:
    gains = [one for way in ways.values() for one in way]
    return (
        {"way": [name for name, way in ways.items() for _ in way]}
        | columns_of(gains, "name", "error")
        | {"gain": [one.gain.estimate for one in gains]}
        | columns_of([one.gain for one in gains], "low", "high")
    )
