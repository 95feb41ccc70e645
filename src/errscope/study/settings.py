"""A goal and a loss, from the forms in which users give them."""

from numbers import Real
from os import PathLike
from typing import Any

from errscope.errors import InputError
from errscope.losses import Loss
from errscope.selection.problems import loss_for
from errscope.tables.dataset import Dataset
from errscope.tables.plain import read_costs


def check_goal(goal: object, with_costs: bool) -> None:
    """A mean cost, unlike an error, may be above one."""
    if goal is None:
        return
    if not isinstance(goal, Real):
        raise InputError(f"The goal {goal!r} is not a number; give a fraction, such as 0.1.")
    if not 0 < float(goal) < (float("inf") if with_costs else 1):
        raise InputError(
            f"A goal of {float(goal) * 100:g}% is not an error rate between 0% and 100%; give the "
            "highest error that you accept, such as 10% or 0.1."
        )


def loss_of(data: Dataset, loss: str, costs: Any) -> Loss:
    if isinstance(costs, str | PathLike):
        costs = read_costs(costs, data.classes.tolist())
    return loss_for(data, loss, costs)
