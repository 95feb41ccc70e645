"""An oracle experiment: the gain if a stage of a pipeline were perfect."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from errscope.arrays import Floats
from errscope.diagnosis.pairing import Pairing
from errscope.diagnosis.results import OracleExperiment
from errscope.errors import InputError, suggest
from errscope.tables.encoder import prepare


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
    singly = [pairing.gain(name, growing[0], losses([name])) for name in order]
    steps = [pairing.gain(name, *pair) for name, pair in zip(order, pairwise(growing), strict=True)]
    largest = max(steps, key=lambda step: step.gain.estimate)
    bottleneck = largest.name if largest.gain.low > 0 else None
    return OracleExperiment(
        float(growing[0].mean()), len(data), tuple(singly), tuple(steps), bottleneck
    )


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
