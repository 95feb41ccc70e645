"""From the arguments of a public function to the problem that it works on."""

from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from errscope.errors import InputError, suggest
from errscope.losses import Loss, cost_matrix
from errscope.models.family import Problem
from errscope.selection.splits import is_count
from errscope.tables.copies import group_copies
from errscope.tables.dataset import Dataset

_LOSSES = ("zero-one", "balanced")


def problem_for(data: Dataset, loss: str, costs: Any, seed: int, cv: Any = None) -> Problem:
    """Copies of a row stay on one side of every split, unless the user gives the splits."""
    return Problem(group_copies(data) if is_count(cv) else data, loss_for(data, loss, costs), seed)


def check_goal(goal: object, with_costs: bool) -> None:
    """A mean cost, unlike an error, may be above one."""
    if goal is None:
        return
    if not isinstance(goal, Real):
        raise InputError(f"The goal {goal!r} is not a number; give a fraction, such as 0.1.")
    if not 0 < float(goal) < (np.inf if with_costs else 1):
        raise InputError(
            f"A goal of {float(goal) * 100:g}% is not an error rate between 0% and 100%; give the "
            "highest error that you accept, such as 10% or 0.1."
        )


def loss_for(data: Dataset, loss: str = "zero-one", costs: Any = None) -> Loss:
    """`costs` is a matrix of [true, predicted] by sorted class, a mapping from pairs, or a file."""
    if loss not in _LOSSES:
        raise InputError(f"There is no loss {loss!r}; {suggest(str(loss), _LOSSES)}")
    if costs is not None and loss == "balanced":
        raise InputError("A balanced loss and costs are two different losses; give only one.")
    if isinstance(costs, str | PathLike):
        from errscope.tables.costs import read_costs

        costs = read_costs(costs, data.classes.tolist())
    if costs is not None:
        return Loss("costs", cost_matrix(costs, data.classes.tolist()))
    if loss == "balanced":
        return Loss.balanced(data.labels, len(data.classes))
    return Loss.zero_one(len(data.classes))
