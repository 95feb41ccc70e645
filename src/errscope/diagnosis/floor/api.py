"""The floor of rows in memory, or of a problem that has no folds yet."""

from typing import TYPE_CHECKING, Any

import numpy as np

from errscope.diagnosis.floor.estimate import estimate_floor
from errscope.diagnosis.floor.results import Floor
from errscope.errors import InputError
from errscope.execution.tasks import Executor
from errscope.execution.threads import limit_threads
from errscope.models.family import Problem
from errscope.selection.evaluation import Evaluator
from errscope.selection.problems import problem_for
from errscope.selection.splits import make_folds
from errscope.tables.encoder import prepare

if TYPE_CHECKING:
    from distributed import Client

_MANY_ROWS = 150_000  # half of them teach a model nearly as much as all


def bayes_floor(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    times: Any = None,
    loss: str = "zero-one",
    costs: Any = None,
    brackets: bool = False,
    suspects: int = 20,
    seed: int = 0,
    n_jobs: int | None = None,
    client: "Client | None" = None,
) -> Floor:
    """Estimate the lowest error that any classifier could reach on these columns.

    `groups`, `times`, `loss` and `costs` are as in `select`. Copies of a row stay in one fold.
    `brackets` adds the Cover-Hart and GHP ranges; `suspects` limits the list of doubtful labels.
    """
    _, data = prepare(X, y, groups, times)
    with limit_threads(n_jobs):
        problem = problem_for(data, loss, costs, seed)
        return floor_of(problem, client, brackets=brackets, suspects=suspects)


def floor_of(
    problem: Problem,
    client: "Client | None" = None,
    *,
    brackets: bool = False,
    suspects: int = 20,
) -> Floor:
    """The problem's groups must already hold any copies."""
    if len(np.unique(problem.data.labels)) < 2:
        raise InputError("Every row has the same class, so there is no error to estimate; check y.")
    folds = make_folds(problem.data, 2 if len(problem.data) >= _MANY_ROWS else None, problem.seed)
    evaluator = Evaluator(problem, folds, Executor(client=client))
    floor = estimate_floor(evaluator, brackets=brackets, suspects=suspects)
    assert floor is not None  # there was no deadline
    return floor
