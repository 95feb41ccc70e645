"""Inductive bias: where models that the data cannot tell apart still give different answers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from errscope.arrays import Bools, Floats, Ints, spread_over
from errscope.diagnosis.pairing import Pairing
from errscope.diagnosis.results import Disagreement, DisputedRow, Region
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.models.tree.export import condition_text
from errscope.models.tree.growth import grow
from errscope.models.tree.nodes import Test
from errscope.models.tree.rules import describe
from errscope.models.tree.structure import LEAF, find_leaves
from errscope.selection.evaluation import Evaluator
from errscope.selection.scored import Scored, losses_of, rungs_of
from errscope.tables.columns import as_text
from errscope.tables.dataset import Dataset, Feature

_ASSUMES = {
    "majority": "no column matters",
    "intervals": "one column decides, in a few stretches",
    "tree": "a few columns decide, through thresholds that each help on their own",
    "optimal-tree": "a few columns decide, through thresholds that may help only together",
    "linear": "each column pushes steadily one way, whatever the others hold",
    "optimal-linear": "one flat boundary divides the classes, however far its mistakes lie",
    "knn": "rows that are near in all columns share a class, and every column counts equally",
    "boosting": "many small threshold effects and their interactions add up",
    "ensemble": "models with unlike assumptions err in unlike places",
}
_MOST_RIVALS = 2
_MOST_CELLS = 2_000_000
_EXAMPLES = 4
_SHOWN_COLUMNS = 6


def disagreements_of(
    evaluator: Evaluator, pairing: Pairing, model: Scored
) -> tuple[Disagreement, ...]:
    """The model against the best rung of each other family that ties with it."""
    rivals: dict[str, Scored] = {}
    own = losses_of(evaluator, model)
    bests = [min(rungs_of(ladder), key=lambda s: s.error) for ladder in evaluator.finished]
    # An ensemble holds the others, so it has no bias of its own to show.
    for other in sorted(bests, key=lambda s: (s.family.name == "ensemble", s.error)):
        gain = pairing.mean(own - losses_of(evaluator, other))
        if other.family.title != model.family.title and gain.low <= 0 <= gain.high != 0:
            rivals.setdefault(other.family.title, other)
    chosen = list(rivals.values())[:_MOST_RIVALS]
    return tuple(_between(evaluator.problem, pairing, model, other) for other in chosen)


def _between(problem: Problem, pairing: Pairing, first: Scored, second: Scored) -> Disagreement:
    data = problem.data
    differ, rows = first.predictions != second.predictions, first.held_out.rows
    names = [as_text(name) for name in data.classes.tolist()]
    features = data.inputs.features

    def answers(scored: Scored, places: Ints) -> dict[str, float]:
        shares = np.bincount(scored.predictions[places]) / len(places)
        return {names[code]: float(shares[code]) for code in np.argsort(-shares) if shares[code]}

    regions, telling, disputed = [], [], np.flatnonzero(differ)
    shown = disputed
    for rule, columns, extent, places in _regions(data, rows, differ):
        inside = places[differ[places]]
        preferred = (next(iter(answers(scored, inside))) for scored in (first, second))
        regions.append(Region(rule, extent, len(inside) / len(places), *preferred))
        telling += columns
        shown = inside if len(regions) == 1 else shown

    columns = list(dict.fromkeys([*telling, *range(len(features))]))[:_SHOWN_COLUMNS]
    examples = [
        DisputedRow(
            int(rows[at]),
            {
                features[c].name: _cell(features[c], data.inputs.values[rows[at], c])
                for c in columns
            },
            names[data.labels[rows[at]]],
            names[first.predictions[at]],
            names[second.predictions[at]],
        )
        for at in spread_over(shown, _EXAMPLES)
    ]
    share = pairing.mean(differ.astype(float))
    return Disagreement(
        first.rung.label,
        second.rung.label,
        first.error,
        second.error,
        replace(share, low=max(share.low, 0.0), high=min(share.high, 1.0)),
        _assumes(first),
        _assumes(second),
        answers(first, disputed),
        answers(second, disputed),
        tuple(regions),
        tuple(examples),
        problem.loss.kind,
    )


def _assumes(scored: Scored) -> str:
    return _ASSUMES.get(scored.family.name, f"the rule is one that {scored.family.title} favors")


def _regions(
    data: Dataset, rows: Ints, differ: Bools
) -> Iterator[tuple[str, list[int], float, Ints]]:
    """The leaves of a small tree in which disputes are much commoner than elsewhere.

    Each comes with the columns that its rule names, its share of the rows, and their places.
    """
    features = data.inputs.features
    places = spread_over(np.arange(len(rows)), max(_MOST_CELLS // len(features), 500))
    inputs = replace(data.inputs, original=None).take(rows[places])
    disputes = Dataset(inputs, differ[places].astype(np.int32), np.array([False, True]))
    # Weighing the rare disputes up keeps the tree from chasing single rows.
    model = grow(Problem(disputes, Loss.balanced(disputes.labels, 2)), max_depth=2)
    tree, nodes = model.tree, describe(model, features, disputes.classes)
    leaves = find_leaves(tree, inputs.values)
    found: list[tuple[float, str, list[int], Ints]] = []
    waiting: list[tuple[int, int, dict[tuple[int, int], str]]] = [(0, 0, {})]
    for at, position, conditions in waiting:
        node = nodes[at]
        if tree.feature[position] != LEAF and node.test and node.left and node.right:
            column = int(tree.feature[position])
            for side, child in enumerate((node.left, node.right)):
                text = _condition(node.test, side == 0, inputs.values[:, column])
                # A second threshold in the same direction makes the first one idle.
                key = column, side if node.test.kind == "at most" else -at - 1
                waiting.append((child, tree.children[position, side], conditions | {key: text}))
        elif conditions:
            inside = places[leaves == position]
            count, expected = differ[inside].sum(), len(inside) * differ.mean()
            if count >= max(1.5 * expected, expected + 3 * expected**0.5, 5):
                rule, columns = " and ".join(conditions.values()), [c for c, _ in conditions]
                found.append((count - expected, rule, columns, inside))
    for _, rule, columns, inside in sorted(found, key=lambda region: -region[0]):
        yield rule, columns, len(inside) / len(places), inside


def _condition(test: Test, holds: bool, column: Floats) -> str:
    """With the fewest digits that move hardly any row, and no word of missing cells if none is."""
    if (exact := test.threshold) is not None:
        rounded = (float(f"{exact:.{digits}g}") for digits in range(2, 18))
        short = next(t for t in rounded if ((column <= t) != (column <= exact)).mean() <= 0.002)
        test = replace(test, threshold=short)
    text = condition_text(test, holds)
    if np.isnan(column).any():
        return text
    return text.removesuffix(" or missing").removesuffix(", or is missing")


def _cell(feature: Feature, value: float) -> float | str | None:
    if np.isnan(value):
        return None
    if feature.levels:
        return feature.levels[int(value)]
    return float(value) if np.isfinite(value) else str(value)
