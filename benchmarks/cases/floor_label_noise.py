"""the noise floor of real two-class tables as their labels are flipped, in points"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import Bench, show, show_header
from errscope.diagnosis.floor.api import floor_of
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.tables.copies import group_copies
from errscope.tables.dataset import Dataset
from errscope.tables.table import read_table

TARGETS = {
    "agaricus-lepiota.data": "1",
    "bank.csv": "y",
    "mammography.csv": "7",
    "Raisin_Dataset.xlsx": "Class",
    "spambase.data": "58",
    "Telco-Customer-Churn.csv": "Churn",
}
RATES = (0.1, 0.25)


def run(bench: Bench) -> None:
    """A real table's Bayes error is unknown, so the estimate for its own labels stands in."""
    show_header("table", "own labels", "flipped", "expected", "estimate", "miss")
    misses = []
    for name in filter(bench.wants, TARGETS):
        data = read_table(bench.data / "tables" / name, TARGETS[name]).dataset()
        clean = _estimate(data, 0)
        for rate in RATES:
            expected, estimate = rate + (1 - 2 * rate) * clean, _estimate(data, rate)
            misses.append(abs(estimate - expected))
            show(name, *np.round(100 * np.array([clean, rate, expected, estimate, misses[-1]]), 2))
    if misses:
        print(f"\nMiss: {100 * np.mean(misses):.2f} on average, {100 * max(misses):.2f} at worst")


def _estimate(data: Dataset, rate: float) -> float:
    flipped = np.random.default_rng(0).permutation(len(data)) < rate * len(data)
    noisy = group_copies(replace(data, labels=data.labels ^ flipped))
    return floor_of(Problem(noisy, Loss.zero_one(2))).estimate
