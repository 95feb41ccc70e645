"""The search for the member of a model's class that has the least training loss."""

import numpy as np

from errscope.arrays import spread_over
from errscope.diagnosis.classes import HypothesisClass
from errscope.models.family import Model, Problem
from errscope.selection.evaluation import Evaluator, Unfinished
from errscope.selection.scored import Scored, all_scored, score

_SAMPLED_ROWS = 5000
_WIDE = 1000


def search_seconds(problem: Problem, effort: float) -> float:
    """About what one fold's search may cost. It depends on the shape, never on the clock."""
    rows, columns = problem.data.inputs.values.shape
    # On a large table no affordable search proves anything, least of all among very many columns.
    return min(effort * max(3e-6 * rows * columns, 0.04), 4.0 if columns <= _WIDE else 1.0)


def search_class(
    evaluator: Evaluator, model: Scored, known: HypothesisClass
) -> Scored | Unfinished | None:
    """The class's minimizer on the folds. A search as good as it would be is not repeated."""
    if known.minimizer is None:
        return None
    family, rung = known.minimizer
    for earlier in (model, *all_scored(evaluator)):
        if type(earlier.family) is type(family) and earlier.rung == rung:
            budgets = [getattr(one, "work", np.nan) for one in (earlier.family, family)]
            if _is_proved(earlier) or budgets[0] >= budgets[1]:
                return earlier
    return score(evaluator, family, rung, f"Searching for the best {known.label}")


def training_error_of(problem: Problem, scored: Scored, model: Model) -> float:
    """From the folds where the family reports it, and otherwise from the final model."""
    if scored.training_error is not None:
        return scored.training_error
    sample = problem.data.take(spread_over(np.arange(len(problem.data)), _SAMPLED_ROWS))
    return problem.loss.mean(sample.labels, model.predict(sample.inputs))


def minimizer_of(
    model: Scored,
    training_error: float,
    known: HypothesisClass,
    searched: Scored | Unfinished | None,
) -> tuple[Scored | None, list[str]]:
    """The best minimizer of training loss that is known, or a note on why there is none."""
    if known.is_minimizer or training_error == 0:
        return model, []
    if searched is None:
        reason = "no stronger optimizer of this class is known"
    elif isinstance(searched, Unfinished):
        reason = f"in the search for a better member {searched.reason}"
    else:
        found = searched.training_error or 0.0
        if _is_proved(searched):
            return (model if abs(found - training_error) < 1e-12 else searched), []
        # The training error of a user's estimator comes from a sample of the rows.
        doubt = 0.005 if model.family.name == "user" else -1e-12
        if found < training_error + doubt:
            return searched, []
        reason = "a search neither improved on the model's training error nor proved it the least"
    return None, [f"Optimization was not measured, and bias includes it: {reason}."]


def _is_proved(searched: Scored) -> bool:
    """Whether it has the least training loss, to within a hundredth of a point or two."""
    bounds, reached = searched.lower_bounds, searched.training_error
    return bounds is not None and reached is not None and reached - bounds.mean() < 2.5e-4
