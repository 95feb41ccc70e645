"""One against two one-thread Dask workers on loopback, and what a task costs to hand out."""

from typing import Any

import numpy as np
from distributed import Client, LocalCluster

import errscope as es
from benchmarks.harness import Bench, show, show_header, timed
from benchmarks.shapes import Shape
from errscope.arrays import Arrays
from errscope.execution.tasks import Executor, Task

_FAMILIES, _FOLDS, _EMPTY_TASKS = ["tree", "linear", "boosting"], 30, 500
_PAIRS = 5  # two workers share two cores with the client and the scheduler, so one pair is noisy


def _nothing(_: Any) -> Arrays:
    return {"nothing": np.zeros(1)}


def run(bench: Bench) -> None:
    table = Shape(95_000, 30).table()
    X, y = table.drop("y"), table["y"]
    show_header("one worker (s)", "two workers (s)", "speed-up", "cost of a task (ms)")
    for _ in range(_PAIRS):
        alone, first_choice, _ = _on_cluster(1, X, y)
        together, second_choice, per_task = _on_cluster(2, X, y)
        bench.check(first_choice == second_choice, "one and two workers chose differently")
        show(alone, together, alone / together, 1000 * per_task)


def _on_cluster(workers: int, X: Any, y: Any) -> tuple[float, Any, float]:
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **settings) as cluster, Client(cluster) as client:
        es.select(_FAMILIES, X[:500], y[:500], client=client)  # workers load the libraries
        seconds, chosen = timed(lambda: es.select(_FAMILIES, X, y, cv=_FOLDS, client=client))
        tasks = [Task(_nothing, ())] * _EMPTY_TASKS
        idle, _ = timed(lambda: Executor(client=client).run(None, tasks, "Nothing"))
    return seconds, chosen.candidates, idle / _EMPTY_TASKS
