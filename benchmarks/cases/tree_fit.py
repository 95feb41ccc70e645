"""One unlimited tree: fit and predict against scikit-learn's, and peak memory at a million rows."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Bench, show, show_header, show_ratios, timed
from errscope.arrays import Floats, Ints
from errscope.models.tree.classifier import TreeClassifier

MILLION = "million"  # scikit-learn needs minutes for it


def run(bench: Bench) -> None:
    TreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])  # compile off the clock
    # First, since a new process starts out with the peak of the one that made it.
    if bench.wants(MILLION):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            net, whole = fresh_process.submit(peak_over_input).result()
        print(
            f"\nPeak memory at 1,000,000 × 50, the input included: {net:.2f}× the input, or "
            f"{whole:.2f}× with Python and the libraries that this benchmark loads."
        )
    show_header("table", "fit, s", "peer, s", "ratio", "predict, s", "peer, s", "ratio")
    ratios = [compare(bench, *table) for table in tables(bench)]
    if ratios:
        show_ratios("Fit", [fit for fit, _ in ratios])
        show_ratios("Predict", [predict for _, predict in ratios])


def tables(bench: Bench) -> Iterator[tuple[str, Floats, Ints]]:
    yield from bench.tree_tables()
    if bench.wants("mnist_5k"):
        cells = pl.read_csv(bench.data / "tables" / "mnist_5k.csv.gz", has_header=False).to_numpy()
        yield "mnist_5k", np.ascontiguousarray(cells[:, :-1], float), cells[:, -1].astype(int)
    if bench.wants(MILLION):
        yield MILLION, *synthetic(1_000_000, 50)


def synthetic(rows: int, columns: int) -> tuple[Floats, Ints]:
    """Five columns matter, two of them through their product, and the labels are noisy."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    signal = X[:, 0] + X[:, 1] - X[:, 2] + X[:, 3] * X[:, 4]
    return X, (signal + rng.normal(size=rows) > 0).astype(int)


def compare(bench: Bench, name: str, X: Floats, y: Ints) -> tuple[float, float]:
    our_fit, ours = timed(lambda: TreeClassifier().fit(X, y))
    peer_fit, peer = timed(lambda: DecisionTreeClassifier(random_state=0).fit(X, y))
    our_predict, our_classes = timed(lambda: ours.predict(X))
    peer_predict, peer_classes = timed(lambda: peer.predict(X))
    same_size = abs(ours.get_n_leaves() - peer.get_n_leaves()) <= 3 + 0.05 * peer.get_n_leaves()
    bench.check(same_size and np.mean(our_classes != peer_classes) < 1e-3, f"one tree on {name}")
    ratios = peer_fit / our_fit, peer_predict / our_predict
    show(name, our_fit, peer_fit, ratios[0], our_predict, peer_predict, ratios[1])
    return ratios


def peak_over_input() -> tuple[float, float]:
    """Without and with what Python and its libraries take before there is any table."""
    TreeClassifier().fit([[0], [1]], [0, 1]).predict([[0]])
    idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    X, y = synthetic(1_000_000, 50)
    TreeClassifier().fit(X, y).predict(X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (peak - idle) * 1024 / X.nbytes, peak * 1024 / X.nbytes
