"""The one evaluation loop: families' ladders, trained and scored on folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from errscope.arrays import Array, Arrays, Floats, Ints
from errscope.execution.tasks import Executor, Task
from errscope.losses import Loss
from errscope.models.family import Family, Fold, Problem, Rung, Scores, failure_reason
from errscope.selection.dependence import units_of

OUT_OF_TIME = "the time budget ran out"

_LEFT_OUT_PER_TASK = 32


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
    errors: Floats  # pooled held-out loss of each rung; infinite where it failed
    training_errors: Floats  # folds × rungs
    probabilities: Floats | None  # the family's probability rungs × rows × classes
    lower_bounds: Floats | None  # folds × rungs
    failures: dict[int, str] = field(default_factory=dict)  # by the rung's position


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
        known = [self._recall(trial) for trial in trials]
        tasks = [[] if done else self._tasks(t) for t, done in zip(trials, known, strict=True)]
        outcomes = self._execute(tasks, activity)
        return [
            done or self._keep(trial, parts)
            for trial, done, parts in zip(trials, known, outcomes, strict=True)
        ]

    def leave_one_out(
        self, families: Sequence[Family], activity: str
    ) -> list[HeldOut | Unfinished]:
        """Hold out each row, or each group, in turn. Families that can do so skip the refits."""
        units = units_of(self.problem.data)
        tasks = [self._left_out_tasks(family, int(units.max()) + 1) for family in families]
        rows = np.argsort(units, kind="stable")
        return [
            self._pool(Trial(family), rows, parts)
            for family, parts in zip(families, self._execute(tasks, activity), strict=True)
        ]

    def loss_on(self, rows: Ints) -> Loss:
        """The problem's loss. A balanced one is weighted for the class shares of these rows."""
        data, loss = self.problem.data, self.problem.loss
        if loss.kind == "balanced":
            return Loss.balanced(data.labels[rows], len(data.classes))
        return loss

    def _execute(self, tasks: list[list[Task]], activity: str) -> list[list[Arrays | None]]:
        """Longest first leaves no core idle at the end; shortest first beats a deadline."""
        order = sorted(
            range(len(tasks)),
            key=lambda at: sum(task.seconds for task in tasks[at]),
            reverse=math.isinf(self.executor.deadline),
        )
        batch = [task for at in order for task in tasks[at]]
        outcomes = iter(self.executor.run(self.problem, batch, activity) if batch else ())
        by_position = {at: [next(outcomes) for _ in tasks[at]] for at in order}
        return [by_position[at] for at in range(len(tasks))]

    def _recall(self, trial: Trial) -> HeldOut | None:
        if trial.rungs is not None or trial.folds is not None:
            return None
        return next((done for done in self.finished if done.family == trial.family), None)

    def _tasks(self, trial: Trial) -> list[Task]:
        family = trial.family
        rungs = trial.rungs or family.rungs(self.problem)
        share = len(rungs) / len(family.rungs(self.problem))
        return [
            Task(
                _score, (family, fold, rungs), share * family.seconds(self.problem, len(fold.train))
            )
            for fold in trial.folds or self.folds
        ]

    def _left_out_tasks(self, family: Family, unit_count: int) -> list[Task]:
        rungs = family.rungs(self.problem)
        seconds = family.seconds(self.problem, len(self.problem.data))
        if skips_refits(family, self.problem):
            return [Task(_score_left_out, (family, range(unit_count), rungs), seconds)]
        batches = [
            range(start, min(start + _LEFT_OUT_PER_TASK, unit_count))
            for start in range(0, unit_count, _LEFT_OUT_PER_TASK)
        ]
        return [
            Task(_score_left_out, (family, units, rungs), seconds * len(units)) for units in batches
        ]

    def _keep(self, trial: Trial, outcomes: Sequence[Arrays | None]) -> HeldOut | Unfinished:
        rows = np.concatenate([fold.held_out for fold in trial.folds or self.folds])
        pooled = self._pool(trial, rows, outcomes)
        if isinstance(pooled, HeldOut) and trial.rungs is None and trial.folds is None:
            self.finished.append(pooled)
        return pooled

    def _pool(
        self, trial: Trial, rows: Ints, outcomes: Sequence[Arrays | None]
    ) -> HeldOut | Unfinished:
        parts = [outcome for outcome in outcomes if outcome is not None]
        rungs = trial.rungs or trial.family.rungs(self.problem)
        failures = _failures(parts)
        if len(failures) == len(rungs):
            return Unfinished(trial.family, failures[0])
        if len(parts) < len(outcomes):
            return Unfinished(trial.family, OUT_OF_TIME)

        def joined(name: str) -> Array:
            return np.concatenate([part[name] for part in parts], axis=1)

        def stacked(name: str) -> Floats:
            return np.stack([part[name] for part in parts])

        predictions = joined("predictions")
        labels, loss = self.problem.data.labels[rows], self.loss_on(rows)
        errors = np.array([loss.mean(labels, row) for row in predictions])
        errors[list(failures)] = np.inf
        return HeldOut(
            family=trial.family,
            rungs=rungs,
            rows=rows,
            predictions=predictions,
            errors=errors,
            training_errors=stacked("training_errors"),
            probabilities=joined("probabilities") if "probabilities" in parts[0] else None,
            lower_bounds=stacked("lower_bounds") if "lower_bounds" in parts[0] else None,
            failures=failures,
        )


def skips_refits(family: Family, problem: Problem) -> bool:
    """Whether the family has a way to leave-one-out that costs about as much as a few fits."""
    return problem.data.independent and type(family).leave_one_out is not Family.leave_one_out


def _failures(parts: Sequence[Arrays]) -> dict[int, str]:
    return {
        rung: str(text)
        for part in reversed(parts)
        for rung, text in enumerate(part.get("failures", ()))
        if text
    }


def _as_arrays(problem: Problem, scores: Scores) -> Arrays:
    narrowest = np.min_scalar_type(len(problem.data.classes))
    scores = scores._replace(predictions=scores.predictions.astype(narrowest))
    return {name: array for name, array in scores._asdict().items() if array is not None}


def _score(problem: Problem, family: Family, fold: Fold, rungs: Sequence[Rung]) -> Arrays:
    try:
        return _as_arrays(problem, family.score(problem, fold, rungs))
    except Exception as failure:  # a user's estimator may raise anything
        return {"failures": np.array([failure_reason(failure)] * len(rungs))}


def _score_left_out(
    problem: Problem, family: Family, units: range, rungs: Sequence[Rung]
) -> Arrays:
    if skips_refits(family, problem) and (scores := family.leave_one_out(problem, rungs)):
        return _as_arrays(problem, scores)
    unit_of_row = units_of(problem.data)
    predictions, training_errors, failures = [], [], [""] * len(rungs)
    for unit in units:
        fold = Fold(np.flatnonzero(unit_of_row != unit), np.flatnonzero(unit_of_row == unit))
        part = _score(problem, family, fold, rungs)
        if "predictions" not in part:
            return part
        predictions.append(part["predictions"])
        training_errors.append(part["training_errors"])
        failures = list(map(max, failures, part.get("failures", failures)))
    return {
        "predictions": np.concatenate(predictions, axis=1),
        "training_errors": np.mean(training_errors, axis=0),
        "failures": np.array(failures),
    }
