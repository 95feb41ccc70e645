"""Linear rules rounded until they are short to write down, which bounds their true error.

A rule is written as the columns that it uses, a power of two and a whole centre for each number,
and whole weights. The weights' common unit is not written: it cannot change a prediction.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Floats
from errscope.bounds import occam_bound
from errscope.models.preparation import Preparation
from errscope.tables.dataset import Dataset

_PRECISIONS = 7  # the largest weight becomes about 1, 2, 4, … 64
_INTERCEPT_PARTS = 4


def coarsened(preparation: Preparation) -> Preparation:
    """The same columns, with scales that are powers of two and centres that are their multiples."""
    scales = 2.0 ** np.round(np.log2(preparation.scales)).clip(-1000, 1000)
    return replace(
        preparation, scales=scales, centres=np.round(preparation.centres / scales) * scales
    )


def roundings(weights: Floats, column_means: Floats) -> Iterator[tuple[Floats, float]]:
    """Whole weights and their unit, coarse to fine. The intercept makes up for the rounding."""
    slopes = weights[:, :-1]
    coarsest = 2.0 ** np.round(np.log2(np.abs(slopes).max(initial=1e-9)))
    for unit in coarsest / 2.0 ** np.arange(_PRECISIONS):
        whole = np.round(slopes / unit)
        intercepts = weights[:, -1] / unit + (slopes / unit - whole) @ column_means
        yield (
            np.column_stack([whole, np.round(intercepts * _INTERCEPT_PARTS) / _INTERCEPT_PARTS]),
            unit,
        )


def used_part(preparation: Preparation, whole: Floats) -> tuple[Preparation, Floats]:
    """Without the columns whose weights are all zero."""
    used = np.count_nonzero(whole[:, :-1], axis=0) > 0
    numbers = used[: len(preparation.scales)]
    kept = Preparation(
        preparation.sources[used],
        preparation.roles[used],
        preparation.centres[numbers],
        preparation.scales[numbers],
    )
    return kept, whole[:, np.append(used, True)]


def bound(
    data: Dataset, preparation: Preparation, whole: Floats, errors: int, delta: float
) -> float:
    """Holds for all rounded rules at once, with probability 1 − delta over independent rows."""
    # A level's position depends on the sample, so the code names a row that has the level.
    of_category = int(np.count_nonzero(data.inputs.level_counts[preparation.sources]))
    count = preparation.width
    nats = (
        math.log((count + 1) * (count + 2))
        + count * math.log(len(data.inputs.features))
        - math.lgamma(count + 1)  # the columns are a set
        + (count - of_category) * math.log(2)  # a number, or whether it is missing
        + of_category * math.log(len(data) + 1)
        + _integer_nats(np.log2(preparation.scales))
        + _integer_nats(preparation.centres / preparation.scales)
        + _integer_nats(whole[:, :-1])
        + _integer_nats(whole[:, -1] * _INTERCEPT_PARTS)
    )
    return float(occam_bound(errors, len(data), nats, 1 - delta, named_rows=of_category))


def _integer_nats(integers: ArrayLike) -> float:
    """Under the prior 1/((|n| + 1)(|n| + 2)), halved for a sign, which sums to one."""
    sizes = np.abs(integers)
    return float(np.log((sizes + 1) * (sizes + 2) * np.where(sizes > 0, 2, 1)).sum())
