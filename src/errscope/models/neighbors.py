"""Nearest neighbors, with every k scored from one search.

Each column adds at most 1 to a squared distance: a number by its difference as a share of the
training range, a category by being different, and a missing cell unless both are missing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from errscope.arrays import Floats, Ints, spread_over
from errscope.execution.jit import kernel
from errscope.execution.threads import check_stopped, map_threads
from errscope.models.family import (
    Family,
    Fold,
    ProbabilityModel,
    Problem,
    Rung,
    SavedModel,
    Scores,
)
from errscope.tables.dataset import Inputs

_BLOCK = 128  # training rows whose distances are summed side by side
_WIDE = 2000  # columns from which a block no longer stays in the cache
_MISSING = -4.0  # further than 1 from every scaled cell
_CELLS_PER_CALL = 200_000_000  # a few hundredths of a second between looks at the stop flag
_TRAINING_ERROR_ROWS = 200


@dataclass(frozen=True, eq=False)
class NeighborsModel(ProbabilityModel):
    kind: ClassVar[str] = "knn"

    k: int
    ranges: Floats  # the low end and the length of each column, halved so that neither overflows
    points: Floats  # the scaled training rows
    labels: Ints

    def predict(self, inputs: Inputs) -> Ints:
        return self.loss.decide(self._votes(inputs))

    def predict_proba(self, inputs: Inputs) -> Floats:
        return self._votes(inputs) / self.k

    def nearest(self, values: Floats, count: int) -> Ints:
        """The `count` nearest training rows to each row. Of equally near ones, the earliest."""
        queries = _scale(values, self.ranges)
        padded = np.pad(self.points, ((0, -len(self.points) % _BLOCK), (0, 0)))
        blocks = padded.reshape(-1, _BLOCK, padded.shape[1]).transpose(0, 2, 1).copy()
        found = np.zeros((len(queries), count), np.int32)
        distances = np.full(found.shape, np.inf, np.float32)
        step = int(np.clip(_CELLS_PER_CALL // blocks.size, 16, 256))

        def search(start: int) -> None:
            check_stopped()
            part, sums = slice(start, start + step), np.empty(_BLOCK, np.float32)
            _search(blocks, len(self.points), queries[part], sums, distances[part], found[part])

        map_threads(search, range(0, len(queries), step))
        return found

    def save(self) -> SavedModel:
        arrays = {"ranges": self.ranges, "points": self.points, "labels": self.labels}
        return self._saved({"k": self.k}, arrays)

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        loss, ranges = cls._loaded_loss(saved), saved.array("ranges", np.float64, 2, None)
        labels = saved.array("labels", np.int32, None)
        points = saved.array("points", np.float32, len(labels), _padded_width(ranges))
        known_labels = np.isin(labels, np.arange(len(loss.costs))).all()
        if saved.fields.get("k") not in range(1, len(labels) + 1) or not known_labels:
            raise ValueError("its neighbors are malformed")
        return cls(loss, int(saved.fields["k"]), ranges, points, labels)

    def _votes(self, inputs: Inputs) -> Floats:
        near_labels = self.labels[self.nearest(inputs.values, self.k)]
        return next(_tally(near_labels, [self.k], len(self.loss.costs)))


@dataclass(frozen=True)
class NeighborsFamily(Family):
    """Many neighbors make the simpler rule, so the ladder counts down."""

    name: ClassVar[str] = "knn"

    max_neighbors: int = 50

    def rungs(self, problem: Problem) -> Sequence[Rung]:
        most = max(min(self.max_neighbors, len(problem.data) // 2), 1)
        return [
            Rung(f"vote of {k} neighbors" if k > 1 else "nearest neighbor", {"k": k})
            for k in range(most, 0, -1)
        ]

    def probability_rungs(self, problem: Problem, rungs: Sequence[Rung]) -> Sequence[Rung]:
        return [rung for rung in rungs if rung.params["k"] in (1, 7, 40)] or rungs[:1]

    def score(self, problem: Problem, fold: Fold, rungs: Sequence[Rung]) -> Scores:
        model = self.fit(problem, rungs[0], fold.train)
        # Searching for every training row would cost several times the rest, so a sample stands in.
        sample = spread_over(fold.train, _TRAINING_ERROR_ROWS)
        values = problem.data.inputs.values[np.concatenate([sample, fold.held_out])]
        return self._scores(problem, model.labels[model.nearest(values, model.k)], sample, rungs)

    def fit(self, problem: Problem, rung: Rung, rows: Ints) -> NeighborsModel:
        values = problem.data.inputs.values[rows]
        ranges = _ranges(values, problem.data.inputs.level_counts)
        labels = problem.data.labels[rows].astype(np.int32)
        k = min(rung.params["k"], len(rows))
        return NeighborsModel(problem.loss, k, ranges, _scale(values, ranges), labels)

    def seconds(self, problem: Problem, training_rows: int) -> float:
        queries = training_rows / 4 + _TRAINING_ERROR_ROWS
        width = len(problem.data.inputs.features)
        per_cell = 1e-10 if width < _WIDE else 2e-10
        return 3e-3 + queries * (training_rows * (width + 6) * per_cell + 1e-5)

    def leave_one_out(self, problem: Problem, rungs: Sequence[Rung]) -> Scores:
        values, rows = problem.data.inputs.values, np.arange(len(problem.data))
        model = self.fit(problem, rungs[0], rows)
        count = min(model.k, len(rows) - 1)
        with_self = model.nearest(values, count + 1)
        self_last = np.argsort(with_self == rows[:, None], axis=1, kind="stable")
        others = np.take_along_axis(with_self, self_last[:, :count], axis=1)
        # Only a row that alone holds an end of a column's range changes the distances by leaving.
        for row in _sole_extremes(values, problem.data.inputs.level_counts):
            rest = np.delete(rows, row)
            others[row] = rest[self.fit(problem, rungs[0], rest).nearest(values[[row]], count)[0]]
        near_labels = model.labels[np.concatenate([with_self[:, :count], others])]
        return self._scores(problem, near_labels, rows, rungs)

    def _scores(
        self, problem: Problem, near_labels: Ints, training: Ints, rungs: Sequence[Rung]
    ) -> Scores:
        """`near_labels` has a row for each of `training`, and then one for each held-out row."""
        loss, labels = problem.loss, problem.data.labels[training]
        stacked = self.probability_rungs(problem, rungs)
        counts = [min(rung.params["k"], near_labels.shape[1]) for rung in reversed(rungs)]
        tallies = _tally(near_labels, counts, len(loss.costs))
        predictions, training_errors, probabilities = [], [], []
        for rung, count, votes in zip(reversed(rungs), counts, tallies, strict=True):
            decided = loss.decide(votes).astype(np.int32)
            training_errors.append(loss.mean(labels, decided[: len(labels)]))
            predictions.append(decided[len(labels) :])
            if rung in stacked:
                probabilities.append((votes[len(labels) :] / count).astype(np.float32))
        return Scores(
            np.stack(predictions[::-1]),
            np.array(training_errors[::-1]),
            np.stack(probabilities[::-1]),
        )


def _tally(near_labels: Ints, counts: Sequence[int], class_count: int) -> Iterator[Floats]:
    """The votes of the nearest `count`, for ascending counts, in one array that is reused."""
    votes = np.zeros((len(near_labels), class_count))
    row_starts = np.arange(len(near_labels)) * class_count
    for counted, count in zip([0, *counts], counts, strict=False):
        for place in range(counted, count):
            votes.ravel()[row_starts + near_labels[:, place]] += 1
        yield votes


def _finite(values: Floats) -> Floats:
    return np.where(np.isinf(values), np.nan, values)


def _ranges(values: Floats, level_counts: Ints) -> Floats:
    values = _finite(values)
    low = np.nan_to_num(np.fmin.reduce(values, axis=0)) / 2
    length = np.nan_to_num(np.fmax.reduce(values, axis=0)) / 2 - low
    is_number = level_counts == 0
    return np.stack([low * is_number, np.where(is_number, length, 0.5)])


def _padded_width(ranges: Floats) -> int:
    """The kernel takes four columns at a time."""
    return int(max(-(-ranges.shape[1] // 4), 1) * 4)


def _scale(values: Floats, ranges: Floats) -> Floats:
    low, length = ranges
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = (values / 2 - low) / np.where(length > 0, length, np.inf)
    scaled.clip(_MISSING + 1, 2.0**24, out=scaled)
    scaled[np.isnan(scaled)] = _MISSING
    points = np.zeros((len(values), _padded_width(ranges)), np.float32)
    points[:, : len(low)] = scaled
    return points


def _sole_extremes(values: Floats, level_counts: Ints) -> Ints:
    values, rows = _finite(values), []
    for extreme in (np.fmin, np.fmax):
        holds = values == extreme.reduce(values, axis=0)
        rows.append(holds.argmax(axis=0)[(holds.sum(axis=0) == 1) & (level_counts == 0)])
    return np.union1d(*rows)


@kernel
def _search(
    blocks: Floats, row_count: int, queries: Floats, sums: Floats, distances: Floats, found: Ints
) -> None:
    """Keep each query's nearest rows in order. A sum never depends on the rows around it."""
    one, last = np.float32(1), distances.shape[1] - 1
    for block in range(len(blocks)):
        cells = blocks[block]
        for query in range(len(queries)):
            point, kept, rows = queries[query], distances[query], found[query]
            for at in range(len(sums)):
                sums[at] = 0
            for first in range(0, len(point), 4):
                p, q, r, s = point[first], point[first + 1], point[first + 2], point[first + 3]
                ps, qs, rs, ss = cells[first], cells[first + 1], cells[first + 2], cells[first + 3]
                for at in range(len(sums)):
                    a, b, c, d = ps[at] - p, qs[at] - q, rs[at] - r, ss[at] - s
                    a, b, c, d = a * a, b * b, c * c, d * d
                    pair = (a if a < one else one) + (b if b < one else one)
                    sums[at] += pair + ((c if c < one else one) + (d if d < one else one))
            furthest, any_nearer = kept[last], False
            for at in range(len(sums)):
                any_nearer |= sums[at] < furthest
            if not any_nearer:
                continue
            for at in range(min(len(sums), row_count - block * len(sums))):
                distance = sums[at]
                if distance < furthest:
                    place = last
                    while place > 0 and kept[place - 1] > distance:
                        kept[place], rows[place] = kept[place - 1], rows[place - 1]
                        place -= 1
                    kept[place], rows[place] = distance, block * len(sums) + at
                    furthest = kept[last]
