"""What every benchmark case shares: the data folder, a stopwatch and a table of ratios."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from errscope.arrays import Floats, Ints

Answer = TypeVar("Answer")


@dataclass
class Bench:
    """`data` holds `trees/` and `tables/`. `only` keeps inputs by a part of their name."""

    data: Path
    only: Sequence[str] = ()
    disagreements: list[str] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        return not self.only or any(part in name for part in self.only)

    def tree_tables(self) -> Iterator[tuple[str, Floats, Ints]]:
        """The numeric tables of the optimal-tree literature, whose label is last."""
        for file in sorted((self.data / "trees").glob("*.csv.gz")):
            name = file.name.removesuffix(".csv.gz")
            if self.wants(name):
                cells = pl.read_csv(file, infer_schema_length=None).to_numpy()
                yield name, np.ascontiguousarray(cells[:, :-1], float), cells[:, -1].astype(int)

    def check(self, agrees: bool, what: str) -> None:
        """A ratio means nothing unless both sides gave the same answer."""
        if not agrees:
            self.disagreements.append(what)
            print(f"DISAGREE: {what}", flush=True)


def timed(call: Callable[[], Answer], repeat_seconds: float = 0.3) -> tuple[float, Answer]:
    """The median wall time and the answer. Quick calls repeat, by the same rule for every side."""
    gc.collect()
    times: list[float] = []
    while not times or sum(times) < repeat_seconds:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def show(*cells: object) -> None:
    """Print one row of a Markdown table."""
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def show_header(*names: str) -> None:
    print()
    show(*names)
    show(*["---"] * len(names))


def show_ratios(what: str, ratios: Sequence[float]) -> None:
    mean = statistics.geometric_mean(ratios)
    print(f"\n{what}: {mean:.1f}× in geometric mean ({min(ratios):.1f}–{max(ratios):.1f}×)")
