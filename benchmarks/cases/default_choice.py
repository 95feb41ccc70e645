"""The default choice beside the best of three scikit-learn defaults, picked by cross-validation.

Both sides get the same encoded rows, five folds and every core. The times cover choosing and
refitting, with imports done and kernels compiled. Test errors are means over the seeds.
"""

import statistics
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.cases.whole_fit import TARGETS
from benchmarks.harness import Bench, show, show_header, show_ratios, timed
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.selection.choice import choose
from errscope.selection.splits import make_folds, validation_fold
from errscope.tables.copies import group_copies
from errscope.tables.dataset import Dataset
from errscope.tables.table import read_table

_SMALL_CELLS = 25_000  # a few test rows decide each figure: ten seeds, and three for the others
_LARGE_CELLS = 300_000  # the peer takes minutes on these, and their test sets are large: one seed


def labelled_tables(bench: Bench) -> Iterator[tuple[str, Dataset]]:
    for name, target in TARGETS.items():
        if bench.wants(name) and "test" not in name:  # those repeat a table
            yield name, group_copies(read_table(bench.data / "tables" / name, target).dataset())


def split(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    train, test = validation_fold(data, seed, share=0.2)
    return data.take(train), data.take(test)


def peers(data: Dataset, seed: int) -> list[Pipeline]:
    is_category = data.inputs.level_counts > 0
    encoding = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ~is_category),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), is_category),
    )
    boosting = HistGradientBoostingClassifier(categorical_features=is_category, random_state=seed)
    return [
        make_pipeline(encoding, LogisticRegression()),
        make_pipeline(encoding, RandomForestClassifier(random_state=seed)),
        make_pipeline(boosting),
    ]


def _search(train: Dataset, seed: int) -> Any:
    models = peers(train, seed)
    folds = make_folds(train, 5, seed)
    search = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}, cv=folds, n_jobs=-1)
    with warnings.catch_warnings(action="ignore"):
        return search.fit(train.inputs.values, train.labels)


def _choose(train: Dataset, seed: int) -> Any:
    return choose(Problem(train, Loss.zero_one(len(train.classes)), seed))


def run(bench: Bench) -> None:
    show_header(
        "table", "our choice", "our error", "their error", "ours (s)", "theirs (s)", "ratio"
    )
    errors, ratios = [], []
    for name, data in labelled_tables(bench):
        if not errors:  # imports, compilation and the peer's worker processes
            _choose(data, 0), _search(data, 0)
        runs, chosen = [], set()
        cells = data.inputs.values.size
        for seed in range(1 if cells > _LARGE_CELLS else 3 if cells > _SMALL_CELLS else 10):
            train, test = split(data, seed)
            ours, choice = timed(partial(_choose, train, seed), 0)
            theirs, search = timed(partial(_search, train, seed), 0)
            predictions = choice.model.predict(test.inputs), search.predict(test.inputs.values)
            runs.append([*(np.mean(one != test.labels) for one in predictions), ours, theirs])
            chosen.add(choice.family.name)
        our_error, their_error, ours, theirs = np.mean(runs, axis=0).tolist()
        errors.append((our_error, their_error))
        ratios.append(theirs / ours)
        show(name, ", ".join(sorted(chosen)), our_error, their_error, ours, theirs, ratios[-1])
    show_ratios("Faster than the search", ratios)
    our_mean, their_mean = map(statistics.fmean, zip(*errors, strict=True))
    print(f"Mean test error: ours {our_mean:.2%}, theirs {their_mean:.2%}")
