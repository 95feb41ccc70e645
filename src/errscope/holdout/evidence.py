"""From the losses on test rows to bounds, by the method that is valid for how the rows depend."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from errscope.arrays import Floats, Ints
from errscope.bounds import binomial_lower, binomial_upper, kl_lower, kl_upper, running_bounds
from errscope.losses import Loss

Method = Literal["binomial", "kl", "azuma", "sequence"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """The error is `scale` times the average of some means of values between 0 and 1.

    There is one mean, or one for each class under the balanced loss. Each rests on `counts` rows or
    groups.
    """

    method: Method
    means: Floats
    counts: Floats
    scale: float = 1.0

    @property
    def error(self) -> float:
        return self.scale * float(self.means[self.counts > 0].mean())

    @property
    def is_exact(self) -> bool:
        return self.method == "binomial" and len(self.means) == 1

    def bounds(self, log_delta: float) -> tuple[float, float]:
        """Lower and upper bounds. Each is wrong with chance exp(log_delta) at most."""
        level = log_delta - np.log(len(self.means))
        counts = np.maximum(self.counts, 1)
        totals = np.round(self.means * counts, 6)
        match self.method:
            case "binomial":
                low, high = (f(totals, counts, level) for f in (binomial_lower, binomial_upper))
            case "kl":
                low, high = (f(self.means, counts, level) for f in (kl_lower, kl_upper))
            case "sequence":
                low, high = running_bounds(totals, counts, level)
            case "azuma":
                margin = np.sqrt(-level / (2 * counts))
                low, high = np.maximum(self.means - margin, 0), np.minimum(self.means + margin, 1)
        # A class without test rows could have any error.
        low, high = np.where(self.counts, low, 0), np.where(self.counts, high, 1)
        return self.scale * float(low.mean()), self.scale * float(high.mean())

    def supposing(self, error: float) -> "Evidence":
        """The same rows, had they shown this error."""
        return replace(self, means=np.full(len(self.counts), min(error / self.scale, 1.0)))


def choose_method(loss: Loss, grouped: bool, timed: bool, sequential: bool = False) -> Method:
    if sequential:
        return "sequence"
    if timed:
        return "azuma"
    return "kl" if grouped or loss.kind == "costs" else "binomial"


def scale_of(loss: Loss) -> float:
    """The highest error that a model can have."""
    return float(loss.costs.max()) if loss.kind == "costs" else 1.0


def counted_classes(loss: Loss) -> Ints:
    """The classes that the balanced error averages over."""
    return np.flatnonzero(loss.class_weights)


def weigh(
    method: Method, loss: Loss, labels: Ints, predictions: Ints, groups: Ints | None
) -> Evidence:
    values, strata, _ = unit_losses(loss, labels, predictions, groups)
    kept = counted_classes(loss) if loss.kind == "balanced" else [0]
    totals = np.bincount(strata, values, len(loss.costs))[kept]
    counts = np.bincount(strata, minlength=len(loss.costs))[kept].astype(float)
    return Evidence(method, np.minimum(totals / np.maximum(counts, 1), 1), counts, scale_of(loss))


def unit_losses(
    loss: Loss, labels: Ints, predictions: Ints, groups: Ints | None
) -> tuple[Floats, Ints, Ints | None]:
    """Losses between 0 and 1, the mean that each belongs to, and its group.

    There is one for each row or, with groups, one for each group and mean.
    """
    if loss.kind == "costs":
        values = loss.per_row(labels, predictions) / scale_of(loss)
    else:
        values = (labels != predictions).astype(float)
    strata = labels if loss.kind == "balanced" else np.zeros(len(labels), np.intp)
    if groups is None:
        return values, strata, None
    classes = len(loss.costs)
    cells, cell = np.unique(groups.astype(np.int64) * classes + strata, return_inverse=True)
    return np.bincount(cell, values) / np.bincount(cell), cells % classes, cells // classes
