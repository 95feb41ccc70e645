"""Oracle experiments: the gain if a stage were perfect, or if some columns were known."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from errscope.arrays import Floats
from errscope.diagnosis.blindfold import Blindfolded, column_positions
from errscope.diagnosis.results import ColumnExperiment, OracleExperiment, OracleGain
from errscope.diagnosis.scored import Pairing, losses_of, rungs_of
from errscope.errors import InputError, suggest
from errscope.execution.tasks import Executor
from errscope.execution.threads import limit_threads
from errscope.models.majority import MajorityFamily
from errscope.selection.candidates import as_family
from errscope.selection.evaluation import Evaluator, Trial, Unfinished
from errscope.selection.problems import problem_for
from errscope.selection.splits import make_folds
from errscope.tables.encoder import prepare

if TYPE_CHECKING:
    from distributed import Client


def oracle_experiment(
    stages: Any,
    X: Any,
    y: Any,
    truths: Mapping[str, Any],
    *,
    groups: Any = None,
    times: Any = None,
) -> OracleExperiment:
    """Replace stages of a working pipeline by their truth, and see how far the error falls.

    `stages` maps names to stages in order, or is a fitted scikit-learn pipeline. A stage is a
    function or a fitted transformer or classifier. It gets the previous stage's output, unless
    its parameters are named after `X` or earlier stages. The last stage gives the labels.

    `truths` maps some names to the right output on these rows, or to a function that is a perfect
    version of the stage. Nothing is refitted, so use rows that the stages were not trained on.
    """
    named = _named(stages)
    if not truths:
        raise InputError("No truth was given; give the right output of at least one stage.")
    _, data = prepare(np.zeros((len(y), 1)), y, groups, times)
    for name, truth in truths.items():
        if name not in named:
            raise InputError(f"There is no stage {name!r}; {suggest(str(name), named)}")
        if not _is_stage(truth):
            _check_length(f"The truth of {name!r}", truth, len(data))
    labels, pairing = data.classes[data.labels], Pairing(data, np.arange(len(data)))

    def losses(perfect: Sequence[str]) -> Floats:
        answers = np.ravel(_run(named | {name: truths[name] for name in perfect}, X))
        _check_length("The output of the last stage", answers, len(data))
        if not set(answers.tolist()) & set(labels.tolist()):
            raise InputError(
                "The last stage gives none of the classes in y; end with a classifier."
            )
        return np.asarray(answers != labels, float)

    order = [name for name in named if name in truths]
    growing = [losses(order[:count]) for count in range(len(order) + 1)]
    singly = [_gain(pairing, name, growing[0], losses([name])) for name in order]
    steps = [
        _gain(pairing, name, *pair) for name, pair in zip(order, pairwise(growing), strict=True)
    ]
    largest = max(steps, key=lambda step: step.gain.estimate)
    bottleneck = largest.name if largest.gain.low > 0 else None
    return OracleExperiment(
        float(growing[0].mean()), len(data), tuple(singly), tuple(steps), bottleneck
    )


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
    members = {str(name): column_positions(data.inputs, of) for name, of in columns.items()}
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
        singly.append(_gain(pairing, name, bare, losses[alone[at]]))
        steps.append(_gain(pairing, name, losses[growing[at]], losses[growing[at + 1]]))
        lacking = losses[without[at]]
        last.append(OracleGain(name, float(lacking.mean()), pairing.mean(lacking - whole)))
    errors = float(bare.mean()), float(whole.mean())
    return ColumnExperiment(
        *errors, len(rows), tuple(singly), tuple(steps), tuple(last), problem.loss.kind
    )


def _gain(pairing: Pairing, name: str, before: Floats, after: Floats) -> OracleGain:
    return OracleGain(name, float(after.mean()), pairing.mean(before - after))


def _named(stages: Any) -> dict[str, Any]:
    try:
        named = dict(getattr(stages, "steps", stages))
    except (TypeError, ValueError):
        named = {}
    named = {name: stage for name, stage in named.items() if stage not in (None, "passthrough")}
    if not named or not all(map(_is_stage, named.values())):
        raise InputError("The stages cannot be run; give a dict of name: function, or a pipeline.")
    return named


def _is_stage(stage: Any) -> bool:
    # A pandas column has a `transform` too.
    is_estimator = hasattr(stage, "predict") or hasattr(stage, "transform")
    return callable(stage) or (is_estimator and not hasattr(stage, "shape"))


def _run(stages: Mapping[str, Any], X: Any) -> Any:
    outputs, latest = {"X": X}, X
    for at, (name, stage) in enumerate(stages.items(), start=1):
        if not _is_stage(stage):
            latest = stage
        elif not callable(stage):
            transforms = hasattr(stage, "transform") and (
                at < len(stages) or not hasattr(stage, "predict")
            )
            latest = (stage.transform if transforms else stage.predict)(latest)
        else:
            wanted = _required(stage)
            # `X` alone is the usual name for any input, so it means the output before.
            by_name = wanted not in ([], ["X"]) and all(one in outputs for one in wanted)
            latest = stage(*(outputs[one] for one in wanted)) if by_name else stage(latest)
        outputs[name] = latest
    return latest


def _required(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions have none
        return []
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return [p.name for p in parameters if p.default is p.empty and p.kind in positional]


def _check_length(what: str, values: Any, rows: int) -> None:
    length = values.shape[0] if getattr(values, "shape", ()) else np.size(values, 0)
    if length != rows:
        raise InputError(f"{what} has {length:,} rows and y has {rows:,}; give one for each row.")
