"""Linear rules: logistic regression on prepared columns, from a strong penalty to a weak one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.models.family import (
    Bounded,
    Family,
    Fold,
    ProbabilityModel,
    Problem,
    Rung,
    SavedModel,
    Scores,
)
from errscope.models.logistic import logistic_path, logits_of, output_count, probabilities_of
from errscope.models.preparation import Preparation
from errscope.tables.dataset import Inputs


@dataclass(frozen=True, eq=False)
class LinearModel(ProbabilityModel):
    kind: ClassVar[str] = "linear"

    preparation: Preparation
    weights: Floats  # outputs × (prepared columns + 1), the intercept last

    def predict(self, inputs: Inputs) -> Ints:
        if self.loss.kind != "zero-one":
            return super().predict(inputs)
        logits = self._logits(inputs)  # exact where probabilities would round to a tie
        return np.asarray(logits[0] > 0 if len(logits) == 1 else logits.argmax(axis=0), np.intp)

    def predict_proba(self, inputs: Inputs) -> Floats:
        return probabilities_of(self._logits(inputs))

    def _logits(self, inputs: Inputs) -> Floats:
        return logits_of(self.weights, self.preparation.apply(inputs.values).astype(np.float64))

    def save(self) -> SavedModel:
        return self._saved({}, {"weights": self.weights, **self.preparation.save()})

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        loss, preparation = cls._loaded_loss(saved), Preparation.load(saved)
        outputs = output_count(len(loss.costs))
        return cls(
            loss, preparation, saved.array("weights", np.float64, outputs, preparation.width + 1)
        )


@dataclass(frozen=True)
class LinearFamily(Family):
    """`strengths` are scikit-learn's C: the inverse of the ridge penalty."""

    name: ClassVar[str] = "linear"

    strengths: tuple[float, ...] = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0, 100.0)

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        return [Rung(f"linear rule with C = {c:g}", {"C": c}) for c in sorted(self.strengths)]

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return [rung for rung in rungs if rung.params["C"] in (0.01, 10.0)] or rungs[-1:]

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        data, loss = problem.data, problem.loss
        preparation = Preparation.learn(data, fold.train)
        train, held_out = (preparation.apply(data.inputs.values, rows) for rows in fold)
        labels = data.labels[fold.train]
        predictions, training_errors, probabilities = [], [], []
        stacked = self.probability_rungs(problem, rungs)
        for rung, weights in zip(rungs, self._path(problem, train, labels, rungs), strict=True):
            fitted = loss.decide(probabilities_of(logits_of(weights, train)))
            training_errors.append(loss.mean(labels, fitted))
            estimated = probabilities_of(logits_of(weights, held_out))
            predictions.append(loss.decide(estimated))
            if rung in stacked:
                probabilities.append(estimated)
        return Scores(np.stack(predictions), np.array(training_errors), np.stack(probabilities))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> LinearModel:
        preparation = Preparation.learn(problem.data, rows)
        matrix = preparation.apply(problem.data.inputs.values, rows)
        (weights,) = self._path(problem, matrix, problem.data.labels[rows], [rung])
        return LinearModel(problem.loss, preparation, weights)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        width = min(int(np.clip(problem.data.inputs.level_counts, 1, 100).sum()), 1000)
        class_count = len(problem.data.classes)
        per_row = 5e-9 * (width + 10) * (1 if class_count == 2 else 2 + class_count / 2)
        return len(self.strengths) * (1e-3 + training_rows * per_row + 1e-10 * width**3)

    def bounded(self, problem: Problem, delta: float) -> Sequence[Bounded] | None:
        """At each penalty, the rounding of the fitted rule whose bound is least."""
        from errscope.models import linear_code

        data, rungs = problem.data, self.rungs(problem)
        if problem.loss.kind != "zero-one" or not data.independent:
            return None
        preparation = linear_code.coarsened(Preparation.learn(data, np.arange(len(data))))
        matrix = preparation.apply(data.inputs.values)
        means = matrix.mean(axis=0, dtype=np.float64)

        def with_bound(rung: Rung, whole: Floats, unit: float) -> Bounded:
            kept, weights = linear_code.used_part(preparation, whole)
            model = LinearModel(problem.loss, kept, weights * unit)
            errors = int(np.count_nonzero(model.predict(data.inputs) != data.labels))
            bound = linear_code.bound(data, kept, weights, errors, delta)
            return Bounded(rung, model, errors / len(data), bound)

        return [
            min(
                (with_bound(rung, *rounded) for rounded in linear_code.roundings(weights, means)),
                key=lambda bounded: bounded.bound,
            )
            for rung, weights in zip(
                rungs, self._path(problem, matrix, data.labels, rungs), strict=True
            )
        ]

    def _path(
        self, problem: Problem, matrix: Floats, labels: Ints, rungs: Sequence[Rung]
    ) -> Iterator[Floats]:
        """The weights at `rungs`. The way there is always the same, so a fit matches its score."""
        wanted = [rung.params["C"] for rung in rungs]
        way = sorted({*wanted, *(c for c in self.strengths if c < max(wanted))})
        path = logistic_path(matrix, labels, len(problem.data.classes), way)
        return (weights for c, weights in zip(way, path, strict=True) if c in wanted)
