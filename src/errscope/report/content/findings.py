"""A whole fit: its first screen, and the report."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from errscope.report.blocks import (
    Block,
    Code,
    Facts,
    Folded,
    Say,
    Section,
    Tile,
    Tiles,
    Tone,
    TreeDrawing,
    View,
    remarks,
    untitled,
)
from errscope.report.charts import Reference, goal_line
from errscope.report.content import diagnosis, floor, proofs, selection, tables
from errscope.report.wording import SHARE, Unit, counted, listed, quoted
from errscope.study.findings import Findings

_MOST_NOTES = 3
_MOST_COLUMNS = 300
_COLUMNS_IN_VIEW = 25
_TEST_STATES = {"sealed": "unused", "open": "used, with looks left", "used up": "used up"}


def findings_view(found: Findings) -> View:
    unit = Unit.of(found.selection.loss)
    goal = goal_line(found.goal, unit)
    chart = selection.main_chart(found.selection, goal)
    return View(
        f"Predicting {found.target}",
        _report(found, unit),
        diagnosis.parts_chart(found.diagnosis, unit, goal) if found.diagnosis else chart,
        selection.candidate_columns(found.selection),
        _first_screen(found, unit),
        f"{found.table.source} · {counted(found.table.rows, 'row')} · "
        f"{counted(len(found.classes), 'class', 'classes')}",
    )


def _first_screen(found: Findings, unit: Unit) -> list[Section]:
    choice, explained = found.selection, found.diagnosis
    headline, test_set = _headline(found, unit), _test_set(found)
    opening: list[Block] = [
        replace(headline, text=f"{headline.text} {test_set}"),
        selection.chosen(choice),
        selection.baselines(choice),
        selection.class_line(choice),
        *_warnings(found, unit),
    ]
    causes: list[Block] = []
    steps: list[Block] = []
    if explained:
        verdict = diagnosis.verdict(explained)
        causes = [
            replace(verdict, text=f"{verdict.text} Estimated parts:"),
            diagnosis.parts_chart(explained, unit, ()),
            *diagnosis.class_limit(explained.limit, unit),
        ]
        steps = diagnosis.next_steps(explained.advice, unit, found.how_to)
    causes += selection.guarantees(choice)
    closing = [*steps, *_proving(found, unit)]
    notes = _notes(found)
    shown = len(found.notes) + _MOST_NOTES if found.run else len(notes)
    if found.run:
        more = f" (with {counted(len(notes) - shown, 'more note')})" if len(notes) > shown else ""
        closing.append(Say(f"{Path(found.run) / 'report.html'}{more}", "Report:"))
    context = [*selection.ranking(choice), *tables.set_aside(found.table), *notes[:shown]]
    return untitled(opening, causes, context, closing)


def _report(found: Findings, unit: Unit) -> list[Section]:
    choice, explained = found.selection, found.diagnosis
    goal = goal_line(found.goal, unit)
    references = goal
    if found.floor:
        references = [*goal, diagnosis.floor_band(floor.floor_range(found.floor), unit)]
    opening: list[Block] = [
        _headline(found, unit),
        diagnosis.verdict(explained) if explained else _NOT_DIAGNOSED,
        _tiles(found, unit),
        *_warnings(found, unit),
        *(diagnosis.class_limit(explained.limit, unit) if explained else []),
        *selection.guarantees(choice),
    ]
    steps = diagnosis.all_steps(explained.advice, unit, found.how_to) if explained else []
    ladders = explained.ladders if explained else ()
    fits = {step.label: step.fit for ladder in ladders for step in ladder.steps if step.fit}
    fits = {label: fit for label, fit in fits.items() if fit in ("underfits", "overfits")}
    certificates = [b for one in found.certificates for b in proofs.certificate_blocks(one)]
    return [
        Section("", opening),
        Section("What to do next", [*steps, *_proving(found, unit)]),
        Section("Where the error comes from", _causes(found, unit, goal)),
        selection.curves_section(choice, references),
        *(diagnosis.further_sections(explained, unit, references)[:-1] if explained else []),
        selection.candidates_section(choice, references, fits),
        *(diagnosis.further_sections(explained, unit, references)[-1:] if explained else []),
        Section("The tree", _tree(found)),
        selection.classes_section(choice),
        Section("The noise floor", floor.floor_blocks(found.floor) if found.floor else []),
        Section("How the table was read", _reading(found)),
        Section("Certificate", certificates),
        Section("Assumptions and origin", [*_assumptions(found), *_notes(found), _origin(found)]),
    ]


_NOT_DIAGNOSED = Say("not measured, as a quick fit only chooses.", "Verdict:", "not measured")


def _headline(found: Findings, unit: Unit) -> Say:
    if found.certificates:
        return proofs.outcome(found.certificates[-1])
    if found.goal is None:
        return Say("none was set.", "Goal:")
    if found.diagnosis and found.diagnosis.outlook:
        return diagnosis.outlook(found.diagnosis.outlook, unit)
    choice = found.selection
    tone: Tone
    if choice.baseline.error is not None and choice.baseline.error <= found.goal:
        text, tone = "always guessing one class meets it, so check each class.", "warning"
    elif choice.high <= found.goal:
        text, tone = "likely to be met.", "good"
    elif choice.low <= found.goal:
        text, tone = "borderline.", "warning"
    else:
        text, tone = "unlikely with this model.", "bad"
    return Say(text, f"Goal {unit.given(found.goal)}:", tone=tone)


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


def _proving(found: Findings, unit: Unit) -> list[Block]:
    if found.test_state == "used up" or not found.rows.test or found.certificates:
        return []
    say = Say(f"spend the test set once, to bound the true {unit.name}.", "Proof:")
    if found.prospect:
        say = proofs.prospect_of(found.prospect, unit)
    if not (found.run and found.provenance.command):
        return [say]
    return [say, Code(shlex.join(["errscope", "prove", found.run]))]


def _notes(found: Findings) -> list[Say]:
    """Those that bear on the test set first, then those that bear on the figures."""
    sources = (found, found.selection, found.table, found.diagnosis, found.floor)
    return remarks(note for source in sources if source for note in source.notes)


def _tiles(found: Findings, unit: Unit) -> Tiles:
    choice = found.selection
    span = f"{unit.span(choice.low, choice.high)}{unit.sign}"
    tiles = [
        Tile(
            f"Chosen: {choice.chosen.label}",
            unit.level(choice.error),
            f"{unit.name}, {span}",
            "estimated",
        ),
        Tile(
            selection.guess(choice),
            unit.level(choice.baseline.error),
            f"a single split: {unit.level(choice.stump.error)}",
            "estimated",
        ),
    ]
    if found.floor:
        span = f"{unit.span(found.floor.low, found.floor.high)}{unit.sign}"
        note = f"for any model, {span}"
        tiles.append(Tile("Noise floor", unit.level(found.floor.estimate), note, "estimated"))
    else:
        tiles.append(Tile("Noise floor", "–", "for any model", "not measured"))
    last = found.certificates[-1] if found.certificates else None
    if last and last.upper is not None:
        note = f"at {SHARE.given(last.confidence)}, on {counted(last.rows, 'test row')}"
        tiles.append(Tile(f"True {unit.name}, at most", unit.at_most(last.upper), note, "proved"))
    else:
        tiles.append(Tile(f"Test {unit.name}", "–", _test_set(found), "not measured"))
    return Tiles(tiles)


def _causes(found: Findings, unit: Unit, goal: Sequence[Reference]) -> list[Block]:
    if not found.diagnosis:
        return []
    chart = diagnosis.parts_chart(found.diagnosis, unit, goal)
    return [chart, *diagnosis.details(found.diagnosis, unit)]


def _tree(found: Findings) -> list[Block]:
    if not found.tree:
        return []
    leaves = found.tree[0].leaves
    about = f"The chosen tree has {counted(leaves, 'leaf', 'leaves')}."
    if any(node.test is None and node.leaves > 1 for node in found.tree):
        about += f" Its top {max(node.depth for node in found.tree)} levels are drawn."
    about += " Each box shows its training rows, and the share of them in the class that it names."
    return [Say(about), TreeDrawing(found.tree, found.classes)]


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
        table,
    ]


def _assumptions(found: Findings) -> list[Say]:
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
    return [Say(" ".join([drawn, *seal.caveats, unseen]), "Assumed:")]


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
