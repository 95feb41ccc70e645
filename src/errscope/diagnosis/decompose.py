"""`decompose` and `learning_curve`: the diagnosis of a model on rows that are already in memory."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from errscope.bounds.checks import check_share
from errscope.diagnosis.diagnose import diagnose
from errscope.diagnosis.floor.estimate import estimate_floor
from errscope.diagnosis.known import true_parts
from errscope.diagnosis.results import Decomposition, LearningCurve
from errscope.distributions import Distribution
from errscope.errors import InputError
from errscope.execution.tasks import Executor
from errscope.execution.threads import limit_threads
from errscope.models.family import Problem
from errscope.models.tree.family import TreeFamily
from errscope.selection.candidates import as_family
from errscope.selection.choice import Choice, choose
from errscope.selection.problems import check_goal, loss_for, problem_for
from errscope.tables.dataset import Dataset, Inputs
from errscope.tables.encoder import prepare

if TYPE_CHECKING:
    from distributed import Client

_EFFORT = 4.0  # whoever asks for the parts alone will wait for a longer search than in a whole fit


def decompose(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    goal: float | None = None,
    cv: Any = None,
    groups: Any = None,
    times: Any = None,
    loss: str = "zero-one",
    costs: Any = None,
    confidence: float = 0.95,
    rows: int = 1000,
    repeats: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    client: "Client | None" = None,
) -> Decomposition:
    """Split a model's error into noise, bias, optimization and generalization, and try remedies.

    `estimator` is a scikit-learn classifier or pipeline, which is cloned and never changed. A
    family's name or an estimator with a grid stands for its best setting. `cv`, `groups`, `times`,
    `loss` and `costs` are as in `select`. `confidence` is that of the proved limit.

    If `X` is one of `errscope.distributions`, the parts are the true ones, as a mean over `repeats`
    training sets of `rows` rows.
    """
    check_goal(goal, with_costs=costs is not None)
    check_share("confidence", confidence)
    executor = Executor(client=client)
    with limit_threads(n_jobs):
        if isinstance(X, Distribution):
            if y is not None or loss != "zero-one":
                raise InputError("A distribution takes no y and no loss; give rows= and costs=.")
            if not all(isinstance(count, Integral) and count > 0 for count in (rows, repeats)):
                raise InputError("rows and repeats are counts; give whole numbers from 1 up.")
            no_rows = Dataset(Inputs(np.empty((0, 0)), ()), np.empty(0, np.int32), X.classes)
            known_loss = loss_for(no_rows, costs=costs)
            return true_parts(as_family(estimator), X, known_loss, rows, repeats, seed, executor)
        problem = problem_for(prepare(X, y, groups, times)[1], loss, costs, seed, cv)
        choice = _choose(problem, estimator, cv, executor)
        selection, evaluator = choice.selection, choice.evaluator
        return diagnose(
            evaluator,
            choice.family,
            choice.rung,
            choice.model,
            selection.estimate,
            estimate_floor(evaluator),
            goal,
            confidence=confidence,
            how="code",
            picked=len(selection.candidates) > 1,
            effort=_EFFORT,
        )


def learning_curve(estimator: Any, X: Any, y: Any, **settings: Any) -> LearningCurve:
    """The error with fewer rows, extrapolated to more, and the rows that `goal` would need.

    It takes the `settings` of `decompose`, whose floor and parts guide the extrapolation.
    """
    curve = decompose(estimator, X, y, **settings).curve
    if curve is None:
        raise InputError("The model cannot be fitted on half of these rows; give more rows.")
    return curve


def _choose(problem: Problem, estimator: Any, cv: Any, executor: Executor) -> Choice:
    from errscope.selection.tree_cv import TreeClassifierCV

    # Its class is the depth that it picks, which the family of trees picks too.
    if type(estimator) is TreeClassifierCV and estimator.max_depth and not estimator.class_weight:
        estimator = TreeFamily(estimator.max_depth)
    return choose(problem, [estimator], folds=cv, executor=executor)
