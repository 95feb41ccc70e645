"""The one evaluation loop: families' ladders, trained and scored on folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.execution.tasks import Arrays, Executor, Task
from errscope.models.family import Family, Fold, Problem, Rung


@dataclass(frozen=True, eq=False)
class Trial:
    """Rungs of a family (default: all) on folds (default: the evaluator's)."""

    family: Family
    rungs: Sequence[Rung] | None = None
    folds: Sequence[Fold] | None = None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A trial's outcome. Columns follow `rows`: the held-out rows of each fold in turn."""

    family: Family
    rungs: Sequence[Rung]
    rows: Ints
    predictions: Ints  # rungs × rows
    errors: Floats  # pooled held-out loss of each rung
    training_errors: Floats  # folds × rungs
    probabilities: Floats | None  # the family's probability rungs × rows × classes
    lower_bounds: Floats | None  # folds × rungs


@dataclass(frozen=True)
class Unfinished:
    """A trial without an outcome: it failed, or time ran out. It is reported and never wins."""

    family: Family
    reason: str


@dataclass
class Evaluator:
    """Holds the folds that selection and diagnosis share, and what was already scored on them."""

    problem: Problem
    folds: Sequence[Fold]
    executor: Executor = field(default_factory=Executor)
    finished: list[HeldOut] = field(default_factory=list)  # whole ladders on `folds`

    def evaluate(self, trials: Sequence[Trial], activity: str) -> list[HeldOut | Unfinished]:
        """Run all the trials as one batch of tasks. Nothing in `finished` is run again."""
        known = {trial: self._recall(trial) for trial in trials}
        tasks = {trial: self._tasks(trial) for trial in trials if known[trial] is None}
        batch = [task for of_trial in tasks.values() for task in of_trial]
        outcomes = iter(self.executor.run(self.problem, batch, activity))
        return [
            known[trial] or self._pool(trial, [next(outcomes) for _ in tasks[trial]])
            for trial in trials
        ]

    def losses(self, held_out: HeldOut, rung: int) -> Floats:
        """The loss of one rung, by position, on each of `held_out.rows`."""
        labels = self.problem.data.labels[held_out.rows]
        return self.problem.loss.per_row(labels, held_out.predictions[rung])

    def _recall(self, trial: Trial) -> HeldOut | None:
        if trial.rungs is not None or trial.folds is not None:
            return None
        return next((done for done in self.finished if done.family == trial.family), None)

    def _tasks(self, trial: Trial) -> list[Task]:
        family = trial.family
        rungs = trial.rungs or family.rungs(self.problem)
        return [
            Task(_score, (family, fold, rungs), family.seconds(self.problem, len(fold.train)))
            for fold in trial.folds or self.folds
        ]

    def _pool(self, trial: Trial, outcomes: Sequence[Arrays | None]) -> HeldOut | Unfinished:
        parts = [outcome for outcome in outcomes if outcome is not None]
        if failures := [str(part["failure"]) for part in parts if "failure" in part]:
            return Unfinished(trial.family, f"it failed to fit ({failures[0]})")
        if len(parts) < len(outcomes):
            return Unfinished(trial.family, "the time budget ran out")

        def joined(name: str) -> Floats:
            return np.concatenate([part[name] for part in parts], axis=1)

        def stacked(name: str) -> Floats:
            return np.stack([part[name] for part in parts])

        rows = np.concatenate([fold.held_out for fold in trial.folds or self.folds])
        predictions = np.concatenate([part["predictions"] for part in parts], axis=1)
        labels = self.problem.data.labels[rows]
        held_out = HeldOut(
            family=trial.family,
            rungs=trial.rungs or trial.family.rungs(self.problem),
            rows=rows,
            predictions=predictions,
            errors=np.array([self.problem.loss.mean(labels, row) for row in predictions]),
            training_errors=stacked("training_errors"),
            probabilities=joined("probabilities") if "probabilities" in parts[0] else None,
            lower_bounds=stacked("lower_bounds") if "lower_bounds" in parts[0] else None,
        )
        if trial.rungs is None and trial.folds is None:
            self.finished.append(held_out)
        return held_out


def _score(problem: Problem, family: Family, fold: Fold, rungs: Sequence[Rung]) -> Arrays:
    try:
        scores = family.score(problem, fold, rungs)
    except Exception as failure:  # a user's estimator may raise anything
        return {"failure": np.array(f"{type(failure).__name__}: {failure}")}
    narrowest = np.min_scalar_type(len(problem.data.classes))
    scores = scores._replace(predictions=scores.predictions.astype(narrowest))
    return {name: array for name, array in scores._asdict().items() if array is not None}
