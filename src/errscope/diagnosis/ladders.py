"""Under- and overfitting, judged against the floor and not against zero."""

from errscope.diagnosis.parts import best_member
from errscope.diagnosis.results import Fit, Ladder, LadderStep
from errscope.diagnosis.scored import Scored, one_point, rungs_of
from errscope.selection.evaluation import Evaluator, HeldOut


def fit_of(training_error: float, error: float, floor: float, point: float) -> Fit:
    """Of the error above the floor, underfitting is what the training rows show as well."""
    excess = error - floor
    if excess < point:
        return "fits"
    under = (best_member(training_error, error, 1).estimate - floor) / excess
    return "underfits" if under > 2 / 3 else "overfits" if under < 1 / 3 else "both"


def ladders_of(evaluator: Evaluator, model: Scored, floor: float | None) -> tuple[Ladder, ...]:
    """The longest ladder that was scored of each family; for the model's family, its own."""
    longest: dict[str, HeldOut] = {}
    for held_out in sorted(evaluator.finished, key=lambda h: (h is model.held_out, len(h.rungs))):
        if len(held_out.rungs) > 1:
            longest[held_out.family.title] = held_out
    point = one_point(evaluator.problem.loss)

    def step(scored: Scored) -> LadderStep:
        training, error = scored.training_error, scored.error
        fit = None if floor is None or training is None else fit_of(training, error, floor, point)
        return LadderStep(scored.rung.label, training, error, fit, scored == model)

    ladders = (Ladder(title, tuple(map(step, rungs_of(h)))) for title, h in longest.items())
    return tuple(sorted(ladders, key=lambda ladder: not any(s.chosen for s in ladder.steps)))
