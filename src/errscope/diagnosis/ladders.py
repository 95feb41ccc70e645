"""Under- and overfitting, judged against the floor and not against zero."""

from errscope.diagnosis.pairing import one_point
from errscope.diagnosis.parts import best_member
from errscope.diagnosis.results import Fit, Ladder, LadderStep, Part
from errscope.selection.evaluation import Evaluator, HeldOut
from errscope.selection.scored import Scored, rungs_of


def fit_of(clear: dict[Part, float]) -> Fit:
    """From the parts that are clearly there, so that it agrees with the verdict."""
    over = clear.get("generalization", 0.0)
    return _named(sum(clear.values()) - over, over) if clear else "fits"


def _fit_of_step(training_error: float, error: float, floor: float, point: float) -> Fit:
    """Of the error above the floor, underfitting is what the training rows show as well."""
    if error - floor < point:
        return "fits"
    best = max(best_member(training_error, error, 1).estimate, floor)
    return _named(best - floor, error - best)


def _named(under: float, over: float) -> Fit:
    return "underfits" if under > 2 * over else "overfits" if over > 2 * under else "both"


def ladders_of(
    evaluator: Evaluator, model: Scored, floor: float | None, own_fit: Fit | None
) -> tuple[Ladder, ...]:
    """The longest ladder that was scored of each family; for the model's family, its own."""
    longest: dict[str, HeldOut] = {}
    for held_out in sorted(evaluator.finished, key=lambda h: (h is model.held_out, len(h.rungs))):
        if len(held_out.rungs) > 1:
            longest[held_out.family.title] = held_out
    point = one_point(evaluator.problem.loss)

    def step(scored: Scored) -> LadderStep:
        training, error = scored.training_error, scored.error
        fit = own_fit if scored == model else None
        if fit is None and floor is not None and training is not None:
            fit = _fit_of_step(training, error, floor, point)
        return LadderStep(scored.rung.label, training, error, fit, scored == model)

    ladders = (Ladder(title, tuple(map(step, rungs_of(h)))) for title, h in longest.items())
    return tuple(sorted(ladders, key=lambda ladder: not any(s.chosen for s in ladder.steps)))
