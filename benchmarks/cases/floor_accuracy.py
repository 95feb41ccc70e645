"""the noise floor against known Bayes errors, beside 1-NN and GHP, in points"""

import numpy as np
import polars as pl

from benchmarks.harness import Bench, show, show_header
from benchmarks.known_families import FROZEN, KnownFamily
from errscope.diagnosis.floor.api import bayes_floor

DRAWS = {2_000: 3, 10_000: 2}


def run(bench: Bench) -> None:
    """On the frozen families. The textbook estimators are read at the low end of their bracket."""
    families = [family for family in FROZEN if bench.wants(family.name)]
    for rows, draws in DRAWS.items() if families else ():
        show_header(
            f"{rows:,} rows, {draws} draws", "truth", "miss", "1-NN miss", "GHP miss",
            "Bayes rule's miss", "covered", "1-NN covered", "GHP covered", "width",
        )  # fmt: skip
        means = []
        for family in families:
            means.append(np.mean([_draw(family, rows, seed) for seed in range(draws)], axis=0))
            show(family.name, *(100 * means[-1]).round(2))
        show("**mean**", *(100 * np.mean(means, axis=0)).round(2))


def _draw(family: KnownFamily, rows: int, seed: int) -> list[float]:
    distribution, truth = family.distribution, family.bayes_error
    X, y = distribution.sample(rows, np.random.default_rng([seed, rows, FROZEN.index(family)]))
    as_text = [pl.format("level {}", pl.nth(column)) for column in family.categories]
    floor = bayes_floor(pl.DataFrame(X).with_columns(as_text), y, brackets=True)
    # Even the Bayes rule's error on the sample misses the truth, by the luck of the draw.
    luck = np.mean(distribution.bayes_classifier().predict(X) != y)
    estimates = floor.estimate, *(bracket.low for bracket in floor.brackets), luck
    covered = [within.low <= truth <= within.high for within in (floor, *floor.brackets)]
    return [truth, *(abs(value - truth) for value in estimates), *covered, floor.high - floor.low]
