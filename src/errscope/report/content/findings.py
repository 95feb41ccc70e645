"""A whole fit: its first screen, and the report."""

import shlex
from dataclasses import replace
from pathlib import Path

from errscope.holdout.terms import POWER
from errscope.report.blocks import (
    Block,
    Code,
    Facts,
    Folded,
    Say,
    Section,
    Step,
    Steps,
    Tile,
    Tiles,
    Tone,
    View,
    remarks,
    untitled,
)
from errscope.report.charts import goal_line
from errscope.report.content import diagnosis, floor, proofs, selection, tables, tree
from errscope.report.wording import SHARE, Unit, counted, listed, quoted
from errscope.results import Estimate
from errscope.study.findings import Findings

_MOST_NOTES = 2
_MOST_COLUMNS = 300
_COLUMNS_IN_VIEW = 12
_FITS = {"underfits": "underfits", "overfits": "overfits", "both": "underfits and overfits"}
_TEST_STATES = {"sealed": "unused", "open": "used, with looks left", "used up": "used up"}


def findings_view(found: Findings) -> View:
    unit = Unit.of(found.selection.loss)
    goal = goal_line(found.goal, unit)
    chart = selection.main_chart(found.selection, goal)
    return View(
        f"Predicting {'column ' * found.target.isdigit()}{found.target}",
        _report(found, unit),
        diagnosis.parts_chart(found.diagnosis, unit, goal) if found.diagnosis else chart,
        selection.candidate_columns(found.selection),
        _first_screen(found, unit),
        f"{found.table.source} · {counted(found.table.rows, 'row')} · "
        f"{counted(len(found.classes), 'class', 'classes')}",
    )


def _first_screen(found: Findings, unit: Unit) -> list[Section]:
    choice, explained = found.selection, found.diagnosis
    headline = _headline(found, unit)
    opening = [
        replace(headline, text=f"{headline.text} {_test_set(found)}"),
        *_warnings(found, unit),
        selection.chosen(choice),
        selection.baselines(choice),
        selection.class_line(choice, _guessing_will_do(found)),
        *([floor.floor_line(found.floor)] if found.floor else []),
        *(diagnosis.causes_in_brief(explained, unit) if explained else []),
        *selection.guarantees(choice),
    ]
    closing: list[Block] = [Steps(_steps(found, unit, brief=True))]
    lesser = [*choice.notes, *found.table.notes, *(explained.notes if explained else ())]
    shown = [*found.notes, *(lesser[:_MOST_NOTES] if found.run else lesser)]
    if found.run:
        left_out = len(lesser[_MOST_NOTES:])
        more = f" (with {counted(left_out, 'more note')})" if left_out else ""
        closing.append(Say(f"{Path(found.run) / 'report.html'}{more}", "Report:"))
    context = [*selection.ranking(choice), *tables.set_aside(found.table), *remarks(shown)]
    return untitled(opening, context, closing)


def _report(found: Findings, unit: Unit) -> list[Section]:
    choice, explained = found.selection, found.diagnosis
    references = goal = goal_line(found.goal, unit)
    if found.floor:
        references = [*goal, diagnosis.floor_band(floor.floor_range(found.floor), unit)]
    causes: list[Block] = []
    idle: list[Step] = []
    more_rows, disputes, fits = [], [], {}
    if explained:
        causes = [diagnosis.parts_chart(explained, unit, goal), *diagnosis.details(explained, unit)]
        causes += remarks(explained.notes)
        idle = diagnosis.steps_of(explained, unit, found.how_to, helping=False)
        more_rows = [diagnosis.rows_section(explained, unit, references)]
        disputes = [diagnosis.disputes_section(explained, unit)]
        rungs = [step for ladder in explained.ladders for step in ladder.steps]
        fits = {rung.label: _FITS.get(rung.fit or "", "") for rung in rungs}
    steps = _steps(found, unit)
    certificates = [block for one in found.certificates for block in proofs.certificate_blocks(one)]
    return [
        Section("", _opening(found, unit)),
        Section("What to do next", [Steps(steps), *diagnosis.idle_steps(idle)] if steps else []),
        Section("Where the error comes from", causes),
        selection.curves_section(choice, references),
        *more_rows,
        selection.candidates_section(choice, references, fits),
        *disputes,
        Section("The tree", tree.tree_blocks(found)),
        selection.classes_section(choice),
        Section("The noise floor", floor.floor_blocks(found.floor) if found.floor else []),
        Section("How the table was read", _reading(found)),
        Section("Certificate", certificates),
        Section("Assumptions and origin", [_assumptions(found), _origin(found)]),
    ]


def _opening(found: Findings, unit: Unit) -> list[Block]:
    choice, explained = found.selection, found.diagnosis
    quick = Say("not measured, as a quick fit only chooses.", "Verdict:")
    return [
        _headline(found, unit),
        diagnosis.verdict(explained) if explained else quick,
        *_warnings(found, unit),
        _tiles(found, unit),
        *(diagnosis.telling_limit(explained, unit) if explained else []),
        *selection.guarantees(choice),
        selection.class_line(choice, _guessing_will_do(found)),
        *remarks([*found.notes, *choice.notes]),
    ]


def _headline(found: Findings, unit: Unit) -> Say:
    if found.certificates:
        return proofs.outcome(found.certificates[-1])
    if found.goal is None:
        return Say("none was set.", "Goal:")
    if found.diagnosis and found.diagnosis.outlook:
        return diagnosis.outlook(found.diagnosis.outlook, unit)
    choice = found.selection
    tone: Tone
    if _guessing_will_do(found):
        text, tone = "always guessing one class meets it, so check each class.", "warning"
    elif choice.high <= found.goal:
        text, tone = "likely to be met.", "good"
    elif choice.low <= found.goal:
        text, tone = "borderline.", "warning"
    else:
        text, tone = "unlikely with this model.", "bad"
    return Say(text, f"Goal {unit.given(found.goal)}:", tone=tone)


def _guessing_will_do(found: Findings) -> bool:
    error = found.baseline.error
    return error is not None and found.goal is not None and error <= found.goal


def _test_set(found: Findings) -> str:
    if not found.rows.test:
        return "No test rows are left."
    return f"The test set ({counted(found.rows.test, 'row')}) is {_TEST_STATES[found.test_state]}."


def _warnings(found: Findings, unit: Unit) -> list[Say]:
    texts = []
    if names := [quoted(name) for name in found.restating]:
        verb, them = ("restates", "it") if len(names) == 1 else ("restate", "them")
        texts.append(
            f"{listed(names)} {verb} the label. If you will not have {them} when you predict, "
            f"leave {them} out with --drop."
        )
    if drift := found.drift:
        texts.append(
            f"the estimated {unit.name} drifts along {quoted(drift.column)}, between "
            f"{unit.level(drift.low)} and {unit.level(drift.high)}, so a shuffled test set may "
            "flatter. Fit with --time to test on later rows, or declare the rows --independent."
        )
    return [Say(text, "Warning:", tone="warning") for text in texts]


def _steps(found: Findings, unit: Unit, brief: bool = False) -> list[Step]:
    """The proof comes first if it is likely to pass, or has even odds and nothing else to try."""
    explained, prospect = found.diagnosis, found.prospect
    steps = diagnosis.steps_of(explained, unit, found.how_to, brief=brief) if explained else []
    if found.certificates and found.certificates[-1].outcome == "proved":
        code = _call(found, "result.model.predict(new_rows)", "predict", "new.csv")
        return [Step(Say("the goal is proved.", "use the model:"), code), *steps]
    if found.test_state == "used up" or not found.rows.test:
        return steps
    say = Say(f"it spends the test set, and bounds the true {unit.name}.", "the proof:")
    if prospect:
        say = proofs.prospect_of(prospect, unit)
    proof = Step(say, _call(found, "study.prove(result.model)", "prove"))
    enough = POWER if any(step.code for step in steps) else 0.5
    return [proof, *steps] if prospect and prospect.chance >= enough else [*steps, proof]


def _call(found: Findings, python: str, command: str, *arguments: str) -> Code:
    """In the language that the fit was asked for in."""
    if found.run and found.provenance.command:
        return Code(shlex.join(["errscope", command, found.run, *arguments]))
    return Code(python, shell=False)


def _tiles(found: Findings, unit: Unit) -> Tiles:
    def estimated(label: str, figure: Estimate) -> Tile:
        span = f"range {unit.span(figure.low, figure.high)}{unit.sign}"
        return Tile(label, unit.level(figure.estimate), span, "estimated")

    choice = found.selection
    stump = f"a single split: {unit.level(choice.stump.error)}"
    noise = Tile("Noise floor, for any model", None, "", "not measured")
    if found.floor:
        noise = estimated(noise.label, floor.floor_range(found.floor))
    tested = Tile("On the test set", None, _test_set(found), "not measured")
    if found.certificates and (last := found.certificates[-1]).upper is not None:
        note = f"at {SHARE.given(last.confidence)}, on {counted(last.rows, 'test row')}"
        tested = Tile(f"True {unit.name}, at most", unit.at_most(last.upper), note, "proved")
    tiles = [
        estimated(f"Chosen: {choice.chosen.label}", choice.estimate),
        Tile(selection.guess(choice), unit.level(choice.baseline.error), stump, "estimated"),
        noise,
        tested,
    ]
    return Tiles(unit.name, tiles)


def _reading(found: Findings) -> list[Block]:
    columns, seal = found.table.columns, found.seal
    split = f"{seal.development:,} rows for choosing and explaining, {seal.test:,} for the test"
    split += f", {seal.set_aside:,} on neither side." if seal.set_aside else "."
    shown = columns
    if len(columns) > _MOST_COLUMNS:
        shown = tuple(sorted(columns, key=lambda column: column.used))[:_MOST_COLUMNS]
    table: Block = tables.column_table(shown)
    if len(columns) > _COLUMNS_IN_VIEW:
        title = "Every column" if shown is columns else f"{len(shown)} of {len(columns):,} columns"
        table = Folded(title, [table])
    return [
        tables.overview(found.table),
        Say(split, "Split:"),
        *tables.set_aside(found.table),
        *remarks(found.table.notes),
        table,
    ]


def _assumptions(found: Findings) -> Say:
    seal = found.seal
    drawn = "Rows are independent draws, and new rows will be drawn in the same way."
    if seal.time:
        drawn = (
            f"Rows are in the order of {quoted(seal.time)}, and models are scored on later rows. "
            "No figure covers a future that differs from the test period."
        )
    elif seal.group:
        drawn = (
            f"Rows with the same {quoted(seal.group)} belong together. The groups are independent "
            "draws, and new ones will be drawn in the same way."
        )
    unseen = "Only a certificate uses the test rows."
    return Say(" ".join([drawn, *seal.caveats, unseen]), "Assumed:")


def _origin(found: Findings) -> Facts:
    origin, loss = found.provenance, found.selection.loss
    facts = {"command": origin.command, "loss": loss, "seed": str(origin.seed)}
    if loss == "costs":
        wrong = [
            f"{quoted(true)} taken for {quoted(predicted)}: {cost:g}"
            for true, row in zip(found.classes, found.costs, strict=True)
            for predicted, cost in zip(found.classes, row, strict=True)
            if cost
        ]
        facts["loss"] = listed(wrong, 20)
    facts |= {
        "data hash": origin.data_hash,
        "test set": found.seal.test_hash,
        "model hash": origin.model_hash,
        "versions": ", ".join(f"{name} {number}" for name, number in origin.versions.items()),
    }
    return Facts({name: value for name, value in facts.items() if value})
