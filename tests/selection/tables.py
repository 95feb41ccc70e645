"""Small tables and problems for the tests of selection and of the families."""

import numpy as np
import polars as pl

from errscope.models.family import Problem
from errscope.selection.problems import loss_for
from errscope.tables.encoder import prepare


def mixed_table(rows=200, classes=2, seed=0):
    """Numbers with ties and gaps, a category with gaps, and noisy labels that depend on all."""
    rng = np.random.default_rng(seed)
    size, count = rng.normal(size=rows), rng.integers(0, 5, rows).astype(float)
    colour = rng.choice(["red", "green", "blue", None], rows).tolist()
    signal = size + 0.4 * count + (np.array(colour) == "red") + rng.normal(0, 0.5, rows)
    labels = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
    count[rng.random(rows) < 0.1] = np.nan
    table = pl.DataFrame({"size": size, "count": count, "colour": colour})
    return table, np.array(list("abcdefgh"))[labels]


def problem_of(X, y, *, groups=None, times=None, loss="zero-one", costs=None, seed=0):
    data = prepare(X, y, groups, times)[1]
    return Problem(data, loss_for(data, loss, costs), seed)
