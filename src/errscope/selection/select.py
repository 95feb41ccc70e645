"""`select`: the choice of a model for rows that are already in memory."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from errscope.execution.tasks import Executor
from errscope.execution.threads import limit_threads
from errscope.models.classifier import Classifier
from errscope.selection.choice import choose
from errscope.selection.problems import problem_for
from errscope.selection.results import Selection
from errscope.tables.encoder import prepare

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, repr=False)
class Selected(Selection):
    """A selection, with the chosen model ready to predict."""

    model: Classifier = field(kw_only=True, compare=False)


def select(
    candidates: Any,
    X: Any,
    y: Any,
    method: str = "cv",
    *,
    cv: Any = None,
    groups: Any = None,
    times: Any = None,
    loss: str = "zero-one",
    costs: Any = None,
    max_depth: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    client: "Client | None" = None,
) -> Selected:
    """Choose a classifier, and estimate its error without the flattery of having picked it.

    `candidates` lists family names, estimators, `(estimator, grid)` pairs or grid searches; None
    tries the families that suit the table. `method` is "cv", "validation", "loo" or "srm". `cv` is
    a count of folds, a splitter or a list of splits. Rows with equal `groups` stay on one side of
    every split, and with `times` training precedes testing. `loss` is "zero-one" or "balanced".
    `costs` is a matrix of [true, predicted] by sorted class, or a mapping from such pairs.
    """
    encoder, data = prepare(X, y, groups, times)
    problem = problem_for(data, loss, costs, seed, cv)
    with limit_threads(n_jobs):
        executor = Executor(client=client)
        choice = choose(
            problem, candidates, method=method, folds=cv, max_depth=max_depth, executor=executor
        )
    chosen = choice.selection.chosen
    model = Classifier(encoder, data.classes, choice.model, chosen.family, chosen.params)
    return Selected(**vars(choice.selection), model=model)
