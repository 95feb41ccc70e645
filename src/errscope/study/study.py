"""A table whose test rows are sealed: fit as often as you like, and prove once."""

import hashlib
import math
import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from errscope.arrays import Array, Floats, Ints
from errscope.errors import InputError
from errscope.execution.checkpoints import Checkpoints
from errscope.execution.tasks import Executor
from errscope.execution.threads import limit_threads, map_threads
from errscope.holdout.answers import Answers
from errscope.holdout.planning import prospect
from errscope.holdout.proving import compare, prove
from errscope.holdout.results import Certificate, Comparison
from errscope.holdout.sealing import seal
from errscope.holdout.terms import Budget, Claim, Drift
from errscope.models.classifier import Classifier
from errscope.models.family import Problem
from errscope.selection.choice import choose
from errscope.selection.problems import check_goal, loss_for
from errscope.study import fitting, folders, runs
from errscope.study.answers import answers_of
from errscope.study.findings import Findings, Provenance, state_after
from errscope.tables.columns import as_text
from errscope.tables.dataset import Dataset
from errscope.tables.leaks import restating_columns
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

if TYPE_CHECKING:
    from distributed import Client

_LIBRARIES = ("errscope", "numpy", "numba", "polars", "scipy", "scikit-learn", "lightgbm")


@dataclass(frozen=True, repr=False)
class FitResult(Findings):
    """The findings, with the chosen model ready to predict."""

    model: Classifier = field(kw_only=True, compare=False)


class Study:
    """Seals a test set of `table`: a path, or a pandas, polars or Arrow table.

    `goal` is the error to prove, as a fraction. The test rows are a `test_share` of the table (a
    fifth, or as it was sealed before), or the separate table `test`. `attempts` and `ladder` allow
    more than one look at them. `costs` is a matrix, a mapping from (true, predicted) or a file.
    `group`, `time`, `id` and `drop` name columns; `options` holds all other ways to read the table.
    """

    def __init__(
        self,
        table: Any,
        target: str | int,
        goal: float | None = None,
        *,
        test: Any = None,
        test_share: float | None = None,
        attempts: int | None = None,
        ladder: int | None = None,
        step: float = Budget.step,
        loss: str = "zero-one",
        costs: Any = None,
        group: str | None = None,
        time: str | None = None,
        independent: bool = False,
        id: str | Sequence[str] = (),
        drop: str | Sequence[str] = (),
        options: ReadOptions | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        check_goal(goal, with_costs=costs is not None)
        budget = Budget.declared(attempts, ladder, step)
        options = options or ReadOptions()
        options = replace(
            options,
            group=group or options.group,
            time=time or options.time,
            independent=independent or options.independent,
            ids=options.ids + _names(id),
            drop=options.drop + _names(drop),
        )
        self.goal, self.seed, self.n_jobs = goal, seed, n_jobs
        self._independent = options.independent
        with limit_threads(n_jobs):
            self._table = read_table(table, target, options)
            schema = self._table.schema
            hints = ReadOptions(decimal=options.decimal, day_first=options.day_first)
            self._test_file = None if test is None else schema.read(test, hints, labelled=True)
            self._sealed = seal(self._table, self._test_file, share=test_share, budget=budget)
        self._loss = loss_for(self._sealed.development, loss, costs)
        self._test_state = self._sealed.state
        self._was_fitted = False
        self._drift: Drift | None = None

    def __repr__(self) -> str:
        record = self._sealed.record
        return (
            f"Study(target={self._table.target!r}, goal={self.goal}, "
            f"development rows={record.development}, test rows={record.test})"
        )

    @property
    def development(self) -> tuple[Any, Array]:
        """`X` and `y` of the rows that are free to use, for training a model of your own."""
        data = self._sealed.development
        return data.inputs.original, data.classes[data.labels]

    @property
    def development_rows(self) -> Ints:
        """The places of those rows in the table, from zero."""
        return self._table.positions[self._sealed.development_rows]

    def fit(
        self,
        candidates: Any = None,
        *,
        method: str = "cv",
        cv: Any = None,
        max_depth: int | None = None,
        quick: bool = False,
        time_budget: float | None = None,
        client: "Client | None" = None,
        out: str | PathLike[str] | None = None,
        command: str | None = None,
    ) -> FitResult:
        """Choose a model, explain its error and advise. It never looks at the test rows.

        `candidates`, `method`, `cv` and `max_depth` are as in `select`. `quick` only selects. After
        `time_budget` seconds no more is tried. With `out` the run is saved to that folder, and an
        interrupted fit resumes. `command` is the command line to show beside advice.
        """
        if time_budget is not None and not time_budget > 0:
            raise InputError(f"A time budget of {time_budget:g} leaves no time; give seconds.")
        folder = None if out is None else folders.writable(Path(out))
        checkpoints = None if folder is None else Checkpoints(folders.for_checkpoints(folder))
        deadline = time.monotonic() + (time_budget or math.inf)
        executor = Executor(deadline, client, checkpoints)
        settings = {"method": method, "folds": cv, "max_depth": max_depth}

        def work(_: None) -> FitResult:
            return self._fit(candidates, settings, quick, executor, command)

        try:
            with limit_threads(self.n_jobs):
                (result,) = map_threads(work, [None])  # leaves this thread free to hear Ctrl-C
            if folder is not None:
                result = self._save(result, folder)
        except InputError:
            executor.discard_checkpoints()
            raise
        executor.discard_checkpoints()
        return result

    @overload
    def prove(
        self,
        model: Mapping[str, Any] | list[Any],
        goal: float | None = None,
        confidence: float = 0.95,
        *,
        independent: bool = False,
        unused_only: bool = False,
    ) -> tuple[Certificate, ...]: ...

    @overload
    def prove(
        self,
        model: Any,
        goal: float | None = None,
        confidence: float = 0.95,
        *,
        independent: bool = False,
        unused_only: bool = False,
    ) -> Certificate: ...

    def prove(
        self,
        model: Any,
        goal: float | None = None,
        confidence: float = 0.95,
        *,
        independent: bool = False,
        unused_only: bool = False,
    ) -> Certificate | tuple[Certificate, ...]:
        """Spend the test set on a model, or on a list or a mapping of models named at once.

        A model is anything with `predict` that was trained on no test row.
        """
        goal = self.goal if goal is None else goal
        claim = Claim(goal, confidence, independent, unused_only=unused_only)
        certificates = prove(self._sealed.record, self._answers(model), claim, self._known_drift())
        self._test_state = state_after(certificates[0])
        return certificates if isinstance(model, Mapping | list) else certificates[0]

    def compare(
        self, model: Any, rival: Any, confidence: float = 0.95, *, independent: bool = False
    ) -> Comparison:
        """Spend the test set on whether `model` has a lower true error than `rival`."""
        claim = Claim(None, confidence, independent)
        answers = self._answers([model, rival])
        comparison = compare(self._sealed.record, answers, claim, self._known_drift())
        self._test_state = "used up"
        return comparison

    def _fit(
        self,
        candidates: Any,
        settings: dict[str, Any],
        quick: bool,
        executor: Executor,
        command: str | None,
    ) -> FitResult:
        table, sealed, data = self._table, self._sealed, self._sealed.development
        choice = choose(
            Problem(data, self._loss, self.seed), candidates, executor=executor, **settings
        )
        explanation = fitting.Explanation()
        if not quick:
            explanation = fitting.explain(choice, self.goal, self.development_rows, bool(command))
        self._was_fitted = True
        if moments := self._moments():
            self._drift = fitting.drift_of(choice, moments, sealed.development_rows)
        chosen, schema = choice.selection.chosen, table.schema
        model = Classifier(
            schema.encoder, data.classes, choice.model, chosen.family, chosen.params, schema
        )
        chance = None
        if self.goal is not None and len(sealed.test) and self._drift is None:
            error = choice.selection.estimate
            chance = prospect(sealed.record, error, self.goal, self._loss, labels=data.labels)
        versions = {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES}
        test_notes = () if self._test_file is None else self._test_file.notes
        return FitResult(
            table=table.summary,
            target=str(table.target),
            classes=tuple(map(as_text, data.classes.tolist())),
            goal=self.goal,
            costs=tuple(map(tuple, self._loss.costs.tolist())),
            seal=sealed.record,
            test_state=self._test_state,
            selection=choice.selection,
            floor=explanation.floor,
            diagnosis=explanation.diagnosis,
            prospect=chance,
            drift=self._drift,
            restating=restating_columns(data),
            tree=fitting.top_of_tree(choice),
            notes=(*test_notes, *sealed.notes),
            provenance=Provenance(self.seed, _hash(data), model.fingerprint(), versions, command),
            model=model,
        )

    def _save(self, result: FitResult, folder: Path) -> FitResult:
        frame = None
        if result.model.estimator is not None:
            frame = (self._test_file or self._table).frame[self._sealed.test_rows]
        return runs.save(result, result.model, self._sealed.test, frame, folder)

    def _answers(self, models: Any) -> Answers:
        all_rows = len(self._table) + len(self._test_file or ())
        return answers_of(models, self._sealed.test, self._loss, all_rows)

    def _known_drift(self) -> Drift | None:
        """If nothing was fitted here, a quick tree stands in for the user's model."""
        if not self._was_fitted and self._moments():
            self.fit(["tree"], quick=True)
        return self._drift

    def _moments(self) -> dict[str, Floats]:
        """The time columns along which the error may drift unnoticed."""
        is_declared = self._independent or self._sealed.development.times is not None
        return {} if is_declared else self._table.moments()


def _names(columns: str | Sequence[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)


def _hash(data: Dataset) -> str:
    hasher = hashlib.sha256(data.labels.tobytes())
    for start in range(0, len(data), 10_000):
        hasher.update(data.inputs.values[start : start + 10_000].tobytes())
    return hasher.hexdigest()
