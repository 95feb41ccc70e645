"""Gradient-boosted trees by LightGBM, with every count of rounds scored from one fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from errscope.arrays import Array, Floats, Ints
from errscope.execution.threads import check_stopped, map_threads, thread_count
from errscope.models.boosted_trees import BoostedTrees
from errscope.models.family import (
    Family,
    Fold,
    ProbabilityModel,
    Problem,
    Rung,
    SavedModel,
    Scores,
)
from errscope.models.logistic import output_count, probabilities_of
from errscope.models.screening import screen
from errscope.tables.dataset import Inputs

if TYPE_CHECKING:
    import lightgbm

_MAX_COLUMNS = 1000
_MANY_CLASSES = 30
# OpenMP's threads meet at every split, and on a busy machine each meeting can take milliseconds.
_THREADED_CELLS = 3_000_000
_CHUNK_CELLS = 200_000
_CHUNK_ROWS = 4096  # they stay in the cache while every tree reads them
_FURTHEST = 1e30  # so that no threshold is infinite


@dataclass(frozen=True, eq=False)
class Intake:
    """The columns that LightGBM gets, as float32 around zero with a spread of about one.

    It reads values under 1e-35 as zero, and float32 would merge neighboring timestamps.
    """

    columns: Ints
    origins: Floats
    units: Floats

    @classmethod
    def learn(cls, problem: Problem, rows: Ints) -> Self:
        inputs = problem.data.inputs
        columns = screen(problem.data, rows, _MAX_COLUMNS)
        ordered = np.sort(inputs.values[np.ix_(rows[:: -(-len(rows) // 500)], columns)], axis=0)
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        low, middle, high = (
            np.nan_to_num(ordered[(share * (known - 1)).astype(int), np.arange(len(columns))])
            for share in (0.1, 0.5, 0.9)
        )
        spread = np.where(high > low, high / 2 - low / 2, np.abs(np.fmax.reduce(ordered, axis=0)))
        is_number = inputs.level_counts[columns] == 0
        units = np.where(is_number & (spread > 0) & (spread < np.inf), spread, 1.0)
        return cls(columns.astype(np.int32), middle * is_number, units)

    def apply(self, values: Floats, rows: Ints) -> Floats:
        matrix = np.empty((len(rows), len(self.columns)), np.float32)
        step = max(_CHUNK_CELLS // values.shape[1], 16)
        with np.errstate(over="ignore"):
            for start in range(0, len(rows), step):
                cells = values[rows[start : start + step]][:, self.columns]
                matrix[start : start + step] = (cells - self.origins) / self.units
        return matrix.clip(-_FURTHEST, _FURTHEST, out=matrix)


@dataclass(frozen=True, eq=False)
class BoostingModel(ProbabilityModel):
    kind: ClassVar[str] = "boosting"

    intake: Intake
    trees: BoostedTrees

    def predict_proba(self, inputs: Inputs) -> Floats:
        class_count = len(self.loss.costs)
        probabilities = np.empty((len(inputs), class_count))

        def predict(rows: Ints) -> None:
            matrix = self.intake.apply(inputs.values, rows)
            probabilities[rows] = probabilities_of(
                self.trees.logits(matrix, output_count(class_count))
            )

        map_threads(predict, np.array_split(np.arange(len(inputs)), len(inputs) // _CHUNK_ROWS + 1))
        return probabilities

    def save(self) -> SavedModel:
        return self._saved({}, {**vars(self.intake), **self.trees.save()})

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        loss, columns = cls._loaded_loss(saved), saved.array("columns", np.int32, None)
        origins, units = (saved.array(n, np.float64, len(columns)) for n in ("origins", "units"))
        trees = BoostedTrees.load(saved, len(columns), output_count(len(loss.costs)))
        return cls(loss, Intake(columns, origins, units), trees)


@dataclass(frozen=True)
class BoostingFamily(Family):
    """`rounds` are the counts to choose among; None takes those that suit the table.

    With `random_cuts` each column offers one threshold drawn at random, not its best. That smooths
    the boundary, which suits small tables, but it is slow to find a sharp step.
    """

    name: ClassVar[str] = "boosting"

    rounds: tuple[int, ...] | None = None
    random_cuts: bool = False

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        kind = "randomized boosting" if self.random_cuts else "boosting"
        variant = {"random_cuts": True} if self.random_cuts else {}
        return [
            Rung(f"{kind} of {count} rounds", {"rounds": count, **variant})
            for count in sorted(self.rounds or _default_rounds(problem))
        ]

    def complexity(self, rung: Rung) -> tuple[Any, ...]:
        return (self.random_cuts,)

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return [rungs[at] for at in sorted({len(rungs) // 4, len(rungs) - 1})]

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        loss, labels = problem.loss, problem.data.labels[fold.train]
        booster, _ = _start(problem, self.settings(problem), *fold)
        stacked = self.probability_rungs(problem, rungs)
        predictions, training_errors, probabilities = [], [], []
        for rung in rungs:
            _boost(booster, rung.params["rounds"])
            fitted, estimated = _current_probabilities(booster)
            training_errors.append(loss.mean(labels, loss.decide(fitted)))
            predictions.append(loss.decide(estimated))
            if rung in stacked:
                probabilities.append(estimated.astype(np.float32))
        return Scores(np.stack(predictions), np.array(training_errors), np.stack(probabilities))

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> BoostingModel:
        return self.fit_each(problem, [rung], rows)[0]

    def fit_each(self, problem: Problem, rungs: Sequence[Rung], rows: Ints) -> list[BoostingModel]:
        booster, intake = _start(problem, self.settings(problem), rows)
        _boost(booster, rungs[-1].params["rounds"])
        dumps = (booster.dump_model(rung.params["rounds"]) for rung in rungs)
        return [BoostingModel(problem.loss, intake, BoostedTrees.from_dump(dump)) for dump in dumps]

    def seconds(self, problem: Problem, training_rows: int) -> float:
        chosen = self.settings(problem)
        trees = self.rungs(problem)[-1].params["rounds"] * chosen["num_class"]
        width = min(len(problem.data.inputs.features), _MAX_COLUMNS) * chosen["feature_fraction"]
        leaves = min(chosen["num_leaves"], training_rows / chosen["min_data_in_leaf"])
        per_tree = training_rows * (3e-9 * width + 4e-8) + leaves * (1e-6 * width + 1e-5)
        return float(5e-3 + trees * per_tree)

    def settings(self, problem: Problem) -> dict[str, Any]:
        """LightGBM's parameters, from the table's shape alone."""
        rows, class_count = len(problem.data), len(problem.data.classes)
        width = min(len(problem.data.inputs.features), _MAX_COLUMNS)
        leaves = 63 if rows >= 100_000 else 31 if rows >= 3000 or self.random_cuts else 15
        if class_count >= _MANY_CLASSES:  # each tree serves one class, whose rows fill few leaves
            leaves = int(np.clip(rows // (10 * class_count), 7, leaves))
        return {
            "objective": "binary" if class_count == 2 else "multiclass",
            "num_class": output_count(class_count),
            "extra_trees": self.random_cuts,
            "learning_rate": 0.1 if class_count == 2 else 0.15,
            "num_leaves": leaves,
            "min_data_in_leaf": int(np.clip(rows // 40, 1, 3 if self.random_cuts else 15)),
            "min_sum_hessian_in_leaf": 0.02,
            "lambda_l2": 0.1,
            "max_delta_step": 5.0,  # a rare class's first steps would overshoot
            "feature_fraction": float(np.clip(2.5 / np.sqrt(width), 0.08, 1.0)),
            "max_bin": 63 if rows < 10_000 else 127 if rows < 100_000 else 255,
            "min_data_in_bin": 1,
            "min_data_per_group": int(np.clip(rows // 40, 1, 100)),
            "bin_construct_sample_cnt": 50_000,
            "feature_pre_filter": False,
            "metric": "None",
            "seed": problem.seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }


def _default_rounds(problem: Problem) -> tuple[int, ...]:
    """A round grows a tree for each class, so more classes need fewer."""
    class_count = len(problem.data.classes)
    step = 10 if class_count == 2 else 5 if class_count < 20 else 3
    return tuple(range(step, 21 * step, step))


def _start(
    problem: Problem, settings: dict[str, Any], rows: Ints, held_out: Ints | None = None
) -> tuple["lightgbm.Booster", Intake]:
    """A booster of no rounds yet, which keeps track of its scores on `held_out`."""
    import lightgbm

    inputs, intake = problem.data.inputs, Intake.learn(problem, rows)
    is_large = len(rows) * len(intake.columns) >= _THREADED_CELLS
    parameters = settings | {"num_threads": thread_count() if is_large else 1}
    training = lightgbm.Dataset(
        intake.apply(inputs.values, rows),
        problem.data.labels[rows],
        categorical_feature=np.flatnonzero(inputs.level_counts[intake.columns]).tolist(),
        params=parameters,
    )
    booster = lightgbm.Booster(parameters, training)
    if held_out is not None:
        matrix = intake.apply(inputs.values, held_out)
        unlabelled = training.create_valid(matrix, np.zeros(len(matrix)), params=parameters)
        booster.add_valid(unlabelled, "held out")
    return booster, intake


def _boost(booster: "lightgbm.Booster", rounds: int) -> None:
    for _ in range(rounds - booster.current_iteration()):
        check_stopped()
        booster.update()


def _current_probabilities(booster: "lightgbm.Booster") -> list[Floats]:
    """On the training rows and the held-out rows. LightGBM shows them only to a metric."""
    seen: list[Floats] = []

    def watch(scores: Array, _: object) -> tuple[str, float, bool]:
        seen.append(np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores.copy())
        return "none", 0.0, False

    booster.eval_train(watch)
    booster.eval_valid(watch)
    return seen
