"""seconds for `bayes_floor`, on an easy table and on one that keeps every member busy"""

from functools import partial

import numpy as np

from benchmarks.harness import Bench, show, show_header, timed
from errscope.diagnosis.floor.api import bayes_floor
from errscope.distributions import Distribution, GaussianMixture, xor

SHAPES = ((200, 5), (2_000, 20), (10_000, 20), (200_000, 50))


def run(bench: Bench) -> None:
    bayes_floor(*xor().sample(200))  # imports and compilation are timed with the commands
    show_header("table", "seconds", "estimate", "truth")
    for rows, columns in SHAPES:
        for kind, known in (("xor", xor(idle=columns - 2)), ("mixture", _mixture(columns))):
            if bench.wants(name := f"{kind} {rows} × {columns}"):
                seconds, floor = timed(partial(bayes_floor, *known.sample(rows)))
                show(name, seconds, floor.estimate, known.bayes_error().value)


def _mixture(columns: int) -> Distribution:
    """Three classes of two components each, in which every column matters."""
    means = np.random.default_rng(0).normal(0, 2.5 / columns**0.5, (6, columns))
    return GaussianMixture(means, labels=[0, 1, 2] * 2)
