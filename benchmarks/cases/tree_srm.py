"""True error of the tree pruned to its bound, against the cross-validated one, at 2,000 rows."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from benchmarks.harness import Bench, show, show_header
from benchmarks.known_families import FAMILIES, FROZEN, KnownFamily
from errscope.arrays import Floats, Ints
from errscope.losses import Loss
from errscope.models.family import Model, Problem
from errscope.models.tree.family import TreeFamily
from errscope.selection.evaluation import Evaluator, HeldOut, Trial
from errscope.selection.splits import make_folds
from errscope.tables.dataset import Dataset, Feature, Inputs

ROWS, SEEDS, DELTA = 2_000, 2, 0.05


def run(bench: Bench, families: Sequence[KnownFamily] = FAMILIES) -> None:
    show_header("distribution", "cross-validation", "pruned to the bound", "bound")
    results = {}
    for known in families:
        if bench.wants(known.name):
            results[known] = np.array([compare(known, seed) for seed in range(SEEDS)])
            show(known.name, *(f"{mean:.1%}" for mean in results[known].mean(axis=0)[:3]))
    for title, chosen in (("All", families), ("Those that nothing was tuned on", FROZEN)):
        if tables := [results[known] for known in chosen if known in results]:
            by_cv, by_bound, bound, missed = np.concatenate(tables).mean(axis=0)
            count = len(tables) * SEEDS
            print(
                f"\n{title}, {count} tables: {by_bound:.1%} against {by_cv:.1%}, a gap of "
                f"{100 * (by_bound - by_cv):.1f} points. The mean bound was {bound:.1%}, and some "
                f"depth's bound failed on {round(missed * count)}."
            )
            bench.check(missed * count <= stats.binom.ppf(0.999, count, DELTA), "the trees' bound")


def compare(known: KnownFamily, seed: int) -> tuple[float, float, float, bool]:
    X, y = known.distribution.sample(ROWS, seed)
    fresh = known.distribution.sample(20_000, seed + 1_000)[0]
    posterior, classes = known.distribution.posterior(fresh), np.asarray(known.distribution.classes)
    features = features_of(known, np.vstack([X, fresh]))
    labels: Ints = np.searchsorted(classes, y).astype(np.int32)
    data = Dataset(Inputs(X.astype(float), features), labels, classes)
    problem, family = Problem(data, Loss.zero_one(len(classes)), seed), TreeFamily()

    def true_error(model: Model) -> float:
        predictions = model.predict(Inputs(fresh.astype(float), features))
        return 1 - float(posterior[np.arange(len(fresh)), predictions].mean())

    (scored,) = Evaluator(problem, make_folds(data, 10, seed)).evaluate([Trial(family)], "depths")
    assert isinstance(scored, HeldOut)
    by_cv = family.fit(problem, scored.rungs[scored.errors.argmin()], np.arange(ROWS))
    ladder = family.bounded(problem, DELTA) or ()
    best = min(ladder, key=lambda bounded: bounded.bound)
    missed = any(true_error(bounded.model) > bounded.bound for bounded in ladder)
    return true_error(by_cv), true_error(best.model), best.bound, missed


def features_of(known: KnownFamily, X: Floats) -> tuple[Feature, ...]:
    def levels(column: int) -> tuple[str, ...] | None:
        is_category = column in known.categories
        return tuple(map(str, range(int(np.nanmax(X[:, column])) + 1))) if is_category else None

    return tuple(Feature(f"x{column}", levels(column)) for column in range(X.shape[1]))
