"""The choice of a model: the winner, its rivals, and the error on each class."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from errscope.diagnosis.results import Ladder, LadderStep
from errscope.report.blocks import (
    Block,
    Columns,
    Folded,
    Gallery,
    Say,
    Section,
    Table,
    View,
    columns_of,
    remarks,
    untitled,
)
from errscope.report.charts import Bar, Bars, Chart, Lines, Point, Reference, Series
from errscope.report.content.curves import ladder_axis, ladder_chart
from errscope.report.wording import ERROR, SHARE, Unit, counted, listed, quoted
from errscope.selection.results import Candidate, ClassError, Selection

_MOST_CLASSES_NAMED = 12
_ROOM_FOR_CLASSES = 46  # characters
_MOST_CLASSES_DRAWN = 100
_MOST_CANDIDATES = 500
_MOST_BOUNDS = 5


def selection_view(selection: Selection) -> View:
    opening = [chosen(selection), baselines(selection), *guarantees(selection)]
    notes = remarks(selection.notes)
    sections = [
        *untitled([*opening, *notes]),
        candidates_section(selection),
        curves_section(selection),
        classes_section(selection),
    ]
    screen = untitled(opening, ranking(selection), [class_line(selection), *notes])
    chart = main_chart(selection)
    return View("The choice of a model", sections, chart, candidate_columns(selection), screen)


def chosen(selection: Selection) -> Say:
    unit = Unit.of(selection.loss)
    figure = f"estimated {unit.name} {unit.ranged(selection.estimate)}"
    return Say(f"{selection.chosen.label}, {figure}.", "Chosen:", "estimated")


def guess(selection: Selection) -> str:
    if selection.loss != "zero-one" or not selection.class_errors:
        return "Always guessing one class"
    return f"Always guessing {quoted(max(selection.class_errors, key=lambda c: c.rows).label)}"


def baselines(selection: Selection) -> Say:
    unit = Unit.of(selection.loss)
    return Say(
        f"{guess(selection)}: {unit.level(selection.baseline.error)}. "
        f"A single split: {unit.level(selection.stump.error)}. Both estimated.",
        basis="estimated",
    )


def guarantees(selection: Selection) -> list[Say]:
    unit = Unit.of(selection.loss)
    return [
        Say(
            one.statement.format(unit.at_most(one.value)),
            f"Proved at {SHARE.given(one.confidence)}.",
            "proved",
        )
        for one in selection.guarantees
    ]


def ranking(selection: Selection) -> list[Block]:
    """A table that is small enough for a terminal, and what it leaves out."""
    table = _bound_table(selection) if selection.method == "srm" else _family_table(selection)
    return [table, *_ties(selection, 2), *_skipped(selection)]


def class_line(selection: Selection, in_full: bool = False) -> Say:
    """The worst classes that fit on one line. `in_full` names as many as a reader can take."""
    classes = _worst_first(selection.class_errors)
    shown = classes[:_MOST_CLASSES_NAMED]
    while not in_full and len(shown) > 2 and len(_named_errors(shown)) > _ROOM_FOR_CLASSES:
        shown.pop()
    lead = "Error by class" if len(shown) == len(classes) else f"Worst of {len(classes):,} classes"
    return Say(f"{_named_errors(shown)}.", f"{lead}, estimated:", "estimated")


def candidates_section(
    selection: Selection, references: Sequence[Reference] = (), fits: Mapping[str, str] = {}
) -> Section:
    """`fits` says, by a candidate's label, whether it underfits or overfits."""
    unit, count = Unit.of(selection.loss), len(selection.candidates)
    compared = f"{counted(count, 'candidate')} on {counted(selection.rows, 'row')}"
    method = f"{compared}, scored by {selection.splitting}."
    if selection.method == "srm":
        method = (
            f"{compared}, ranked by a proved bound: the training error plus a penalty for size."
        )
    elif count > 1:
        method += (
            f" The winner scored {unit.level(selection.best_score)}. The best of many scores "
            f"flatters, so its {unit.name} is estimated with a correction for the choice: "
            f"{unit.ranged(selection.estimate)}."
        )
    shown = selection.candidates[:_MOST_CANDIDATES]
    title = f"All {count:,} candidates" if len(shown) == count else f"The first {len(shown)}"
    blocks: list[Block] = [
        Say(method),
        _family_chart(selection, references),
        *_ties(selection, 6),
        *_skipped(selection),
        Folded(title, [_candidate_table(selection, shown, fits=fits)]),
    ]
    return Section("Candidates", blocks)


def curves_section(selection: Selection, references: Sequence[Reference] = ()) -> Section:
    winner = _winning_ladder(selection)
    ladders = sorted(_ladders(selection), key=lambda ladder: ladder != winner)
    charts = [_curve(selection, ladder, references) for ladder in ladders if len(ladder) > 1]
    if selection.method == "srm":
        title = "Structural risk minimization"
        about = (
            "A richer class lowers the training error and raises the penalty. Their sum bounds the "
            "true error of every candidate at once, and the lowest bound wins."
        )
    else:
        title = "From simple to rich"
        about = (
            "Each family is a ladder of ever richer models. One that errs above the floor "
            "even on its training rows underfits. One whose two curves are far apart overfits."
        )
    return Section(title, [Say(about), Gallery(charts)] if charts else [])


def classes_section(selection: Selection) -> Section:
    classes = _worst_first(selection.class_errors)
    bars = []
    for one in classes[:_MOST_CLASSES_DRAWN]:
        error, rows = one.error, counted(one.rows, "row")
        bars.append(
            Bar(one.label, error.estimate, ERROR.ranged(error), error.low, error.high, rows)
            if error
            else Bar(one.label, None, "not measured", note=rows)
        )
    title = "Rows of each class that are missed"
    if len(bars) < len(classes):
        title += f": the worst {len(bars)} of {len(classes):,}"
    return Section("Each class", [Bars(title, ERROR, "estimated", bars)])


def main_chart(selection: Selection, references: Sequence[Reference] = ()) -> Chart:
    """The ladder of a lone family; otherwise the best of each."""
    ladder = _winning_ladder(selection)
    if len(ladder) > 1 and (len(_best_of_each(selection)) == 1 or selection.method == "srm"):
        return _curve(selection, ladder, references)
    return _family_chart(selection, references)


def candidate_columns(selection: Selection) -> Columns:
    fields = ["family", "label", "error", "training_error", "tied", "failure"]
    fields += ["penalty", "bound"] if selection.method == "srm" else []
    winners = [_is_chosen(selection, candidate) for candidate in selection.candidates]
    return columns_of(selection.candidates, *fields) | {"chosen": winners}


def _worst_first(classes: Sequence[ClassError]) -> list[ClassError]:
    return sorted(classes, key=lambda one: -one.error.estimate if one.error else 1)


def _named_errors(classes: Sequence[ClassError]) -> str:
    return ", ".join(
        f"{quoted(one.label)} {ERROR.level(one.error.estimate) if one.error else 'not measured'}"
        for one in classes
    )


def _is_chosen(selection: Selection, candidate: Candidate) -> bool:
    winner = selection.chosen
    same_ladder = (candidate.family, candidate.ladder) == (winner.family, winner.ladder)
    return same_ladder and candidate.label == winner.label


def _standing(selection: Selection, candidate: Candidate) -> str:
    if _is_chosen(selection, candidate):
        corrected = Unit.of(selection.loss).level(selection.error)
        is_same = selection.method == "srm" or corrected == _score(selection, candidate)
        return "chosen" if is_same else f"chosen; corrected {corrected}"
    return f"failed: {candidate.failure}" if candidate.failure else "tied" * candidate.tied


def _ladders(selection: Selection) -> list[list[Candidate]]:
    """The candidates that could be scored."""
    ladders: dict[tuple[str, int], list[Candidate]] = {}
    for candidate in selection.candidates:
        if candidate.error is not None:
            ladders.setdefault((candidate.family, candidate.ladder), []).append(candidate)
    return list(ladders.values())


def _winning_ladder(selection: Selection) -> list[Candidate]:
    ladders = _ladders(selection)
    return next((one for one in ladders if any(_is_chosen(selection, c) for c in one)), [])


def _best_of_each(selection: Selection) -> list[Candidate]:
    def rank(candidate: Candidate) -> tuple[bool, float]:
        return not _is_chosen(selection, candidate), candidate.error or 0.0

    best: dict[str, Candidate] = {}
    for candidate in sorted((one for ladder in _ladders(selection) for one in ladder), key=rank):
        if candidate.family != "majority" or not best:
            best.setdefault(candidate.family, candidate)
    return list(best.values())


def _family_table(selection: Selection) -> Table:
    return _candidate_table(selection, _best_of_each(selection), "best of each family (estimated)")


def _bound_table(selection: Selection) -> Table:
    """The winner among its neighbors on the ladder, and the best of each other family."""
    repeats = groupby(_winning_ladder(selection), lambda one: (one.training_error, one.bound))
    ladder = [next(same) for _, same in repeats]  # a deeper class often keeps the same tree
    winner = next((at for at, one in enumerate(ladder) if _is_chosen(selection, one)), 0)
    start = max(0, min(winner - _MOST_BOUNDS // 2, len(ladder) - _MOST_BOUNDS))
    shown = ladder[start : start + _MOST_BOUNDS] + _best_of_each(selection)[1:]
    return _candidate_table(selection, shown)


def _candidate_table(
    selection: Selection,
    shown: Sequence[Candidate],
    title: str = "candidate",
    fits: Mapping[str, str] = {},
) -> Table:
    unit, by_bound = Unit.of(selection.loss), selection.method == "srm"
    rows = []
    for one in shown:
        figures = [unit.level(one.penalty)] * by_bound + [_score(selection, one)]
        standing = ", ".join(filter(None, [_standing(selection, one), fits.get(one.label)]))
        rows.append((one.label, unit.level(one.training_error), *figures, standing))
    heads = ("penalty", "proved bound") if by_bound else ("held out",)
    marked = next((at for at, one in enumerate(shown) if _is_chosen(selection, one)), None)
    return Table((title, "training", *heads, ""), f"<>{'>' * len(heads)}<", rows, marked)


def _score(selection: Selection, candidate: Candidate) -> str:
    unit = Unit.of(selection.loss)
    return unit.level(candidate.error) if candidate.bound is None else unit.at_most(candidate.bound)


def _family_chart(selection: Selection, references: Sequence[Reference]) -> Bars:
    unit, by_bound = Unit.of(selection.loss), selection.method == "srm"
    shown = _best_of_each(selection)
    if not by_bound:
        labels = {one.label for one in shown}
        shown += [one for one in (selection.stump, selection.baseline) if one.label not in labels]
    bars = [
        Bar(
            one.label,
            one.error,
            _score(selection, one),
            note=_standing(selection, one),
            marked=_is_chosen(selection, one),
        )
        for one in shown
    ]
    title = "The lowest bound in each family" if by_bound else "The best of each family, held out"
    return Bars(title, unit, "proved" if by_bound else "estimated", bars, references)


def _ties(selection: Selection, most: int) -> list[Say]:
    """Candidates that a paired comparison cannot tell from the winner, simplest first."""
    labels = [candidate.label for candidate in selection.tied]
    return [Say(f"{listed(labels, most)}.", "Tied with it:")] if labels else []


def _skipped(selection: Selection) -> list[Say]:
    by_reason: dict[str, list[str]] = {}
    for one in selection.skipped:
        by_reason.setdefault(one.reason, []).append(one.family)
    each = [
        f"{listed([*dict.fromkeys(names)], len(names))} ({reason})"
        for reason, names in by_reason.items()
    ]
    return [Say(f"{'; '.join(each)}.", "Skipped:")] if each else []


def _curve(
    selection: Selection, ladder: Sequence[Candidate], references: Sequence[Reference]
) -> Lines:
    ladder = ladder[:_MOST_CANDIDATES]
    if selection.method == "srm":
        return _bound_curve(selection, ladder, references)
    steps = tuple(
        LadderStep(c.label, c.training_error, c.error or 0.0, None, _is_chosen(selection, c))
        for c in ladder
    )
    return ladder_chart(Ladder(ladder[0].family, steps), Unit.of(selection.loss), references)


def _bound_curve(
    selection: Selection, ladder: Sequence[Candidate], references: Sequence[Reference]
) -> Lines:
    steps = list(enumerate(ladder))
    bounds = [Point(at, c.bound or 0.0, marked=_is_chosen(selection, c)) for at, c in steps]
    series = [
        Series("proved bound", "bound", bounds),
        Series("training", "training", [Point(at, c.training_error or 0.0) for at, c in steps]),
        Series("penalty", "penalty", [Point(at, c.penalty or 0.0) for at, c in steps]),
    ]
    axis, ticks = ladder_axis([candidate.label for candidate in ladder])
    unit = Unit.of(selection.loss)
    return Lines(ladder[0].family, unit, "proved", axis, ticks, series, references)
