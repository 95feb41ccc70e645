"""Simulated tables of the shapes that people bring. Nothing was tuned on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.harness import Bench, show, show_header
from benchmarks.processes import Finished


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    classes: int = 2
    levels: int = 0  # of one extra category column
    missing: float = 0.0
    positives: float = 0.5

    def table(self, seed: int = 0) -> pl.DataFrame:
        """The label `y` is a noisy, curved function of the first five columns."""
        random = np.random.default_rng(seed)
        values = random.normal(size=(self.columns, self.rows)).round(5)
        a, b, c, d, e = values[:5]
        score = a + b * c + np.sin(2 * d) + (e > 0.5) + random.normal(scale=0.6, size=self.rows)
        extra = {}
        if self.levels:
            codes = random.integers(self.levels, size=self.rows)
            score += random.normal(scale=0.7, size=self.levels)[codes]
            extra["place"] = "p" + pl.Series(codes).cast(pl.String)
        shares = [1 - self.positives]
        if self.classes > 2:
            shares = list(np.arange(1, self.classes) / self.classes)
        labels = np.searchsorted(np.quantile(score, shares), score)
        if self.missing:
            values[random.random(values.shape) < self.missing] = np.nan
        frame = pl.DataFrame(list(values), [f"x{at}" for at in range(self.columns)], orient="col")
        return frame.fill_nan(None).with_columns(**extra, y="c" + pl.Series(labels).cast(pl.String))


SHAPES = {
    "200x5": Shape(200, 5),
    "10000x20": Shape(10_000, 20),
    "100000x50": Shape(100_000, 50),
    "1000000x50": Shape(1_000_000, 50),
    "2000x10000": Shape(2_000, 10_000),
    "100 classes": Shape(10_000, 20, classes=100),
    "10000 levels": Shape(50_000, 20, levels=10_000),
    "half missing": Shape(10_000, 20, missing=0.5),
    "1% positives": Shape(10_000, 20, positives=0.01),
}


def show_by_shape(
    bench: Bench, titles: Iterable[str], measure: Callable[[str], list[Finished]]
) -> None:
    """A row for each shape, and one for what ten times the rows cost."""
    show_header("shape", *titles)
    rows = {}
    for shape in filter(bench.wants, SHAPES):
        rows[shape] = measure(shape)
        show(shape, *rows[shape])
    if (few := rows.get("100000x50")) and (many := rows.get("1000000x50")):
        growth = (
            f"{large.seconds / small.seconds:.1f}×, {large.peak_bytes / small.peak_bytes:.1f}×"
            for small, large in zip(few, many, strict=True)
        )
        show("ten times the rows", *growth)
