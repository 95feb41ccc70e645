"""What groups of columns are worth, by refitting with and without them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from errscope.arrays import Floats
from errscope.diagnosis.blindfold import Blindfolded
from errscope.diagnosis.pairing import Pairing
from errscope.diagnosis.results import ColumnExperiment, OracleGain
from errscope.errors import InputError, suggest
from errscope.execution.tasks import Executor
from errscope.execution.threads import limit_threads
from errscope.models.majority import MajorityFamily
from errscope.selection.candidates import as_family
from errscope.selection.evaluation import Evaluator, Trial, Unfinished
from errscope.selection.problems import problem_for
from errscope.selection.scored import losses_of, rungs_of
from errscope.selection.splits import make_folds
from errscope.tables.dataset import Inputs
from errscope.tables.encoder import prepare

if TYPE_CHECKING:
    from distributed import Client


def column_experiment(
    estimator: Any,
    X: Any,
    y: Any,
    columns: Mapping[str, Any],
    *,
    cv: Any = None,
    groups: Any = None,
    times: Any = None,
    loss: str = "zero-one",
    costs: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    client: "Client | None" = None,
) -> ColumnExperiment:
    """Refit with and without groups of columns, on the same folds, to see what each is worth.

    `columns` maps each group's name to its columns, by name or by position from zero. Columns in no
    group are always used. `estimator` and the other arguments are as in `decompose`.
    """
    _, data = prepare(X, y, groups, times)
    if not isinstance(columns, Mapping) or not columns:
        raise InputError("No groups of columns were given; give a dict of name: list of columns.")
    members = {str(name): _positions(data.inputs, of) for name, of in columns.items()}
    family, names = as_family(estimator), list(members)
    if family.name == "ensemble":
        raise InputError("The ensemble is too slow to refit for every group; name 'boosting'.")
    grouped = frozenset[int]().union(*members.values())

    def hidden(shown: Sequence[str]) -> frozenset[int]:
        return grouped.difference(*(members[name] for name in shown))

    alone = [hidden([name]) for name in names]
    growing = [hidden(names[:count]) for count in range(len(names) + 1)]
    without = [hidden([other for other in names if other != name]) for name in names]
    distinct = list(dict.fromkeys([*growing, *alone, *without]))
    problem = problem_for(data, loss, costs, seed, cv)
    if reason := family.obstacle(problem):
        raise InputError(f"The model cannot be used ({reason}); name another.")
    evaluator = Evaluator(problem, make_folds(problem.data, cv, seed), Executor(client=client))
    trials = [
        Trial(Blindfolded(family, tuple(sorted(unseen))))
        if len(unseen) < len(data.inputs.features)
        else Trial(MajorityFamily())
        for unseen in distinct
    ]
    with limit_threads(n_jobs):
        outcomes = evaluator.evaluate(trials, "Refitting without columns")
    losses: dict[frozenset[int], Floats] = {}
    for unseen, outcome in zip(distinct, outcomes, strict=True):
        if isinstance(outcome, Unfinished):
            raise InputError(f"With some columns held constant {outcome.reason}; try 'boosting'.")
        losses[unseen] = losses_of(evaluator, min(rungs_of(outcome), key=lambda s: s.error))

    rows = np.concatenate([fold.held_out for fold in evaluator.folds])
    pairing, bare, whole = Pairing(problem.data, rows), losses[growing[0]], losses[growing[-1]]
    singly, steps, last = [], [], []
    for at, name in enumerate(names):
        singly.append(pairing.gain(name, bare, losses[alone[at]]))
        steps.append(pairing.gain(name, losses[growing[at]], losses[growing[at + 1]]))
        lacking = losses[without[at]]
        last.append(OracleGain(name, float(lacking.mean()), pairing.mean(lacking - whole)))
    errors = float(bare.mean()), float(whole.mean())
    return ColumnExperiment(
        *errors, len(rows), tuple(singly), tuple(steps), tuple(last), problem.loss.kind
    )


def _positions(inputs: Inputs, columns: Any) -> frozenset[int]:
    """Of one column or several, each given by its name or its position from zero."""
    names = [feature.name for feature in inputs.features]

    def position(column: Any) -> int:
        if isinstance(column, Integral) and 0 <= int(column) < len(names):
            return int(column)
        if column not in names:
            raise InputError(f"There is no column {column!r}; {suggest(str(column), names)}")
        return names.index(column)

    return frozenset(map(position, [columns] if isinstance(columns, str | Integral) else columns))
