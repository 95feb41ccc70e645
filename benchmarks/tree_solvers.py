"""Optimal-tree solvers, each in a process of its own: to cut it off, and to weigh its memory."""

import multiprocessing
import resource
import warnings
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import polars as pl

from benchmarks.harness import Bench, timed
from errscope.arrays import Floats, Ints

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["sklearn.base", "numba"])


class Outcome(NamedTuple):
    seconds: float
    errors: int  # counted from its predictions
    megabytes: int  # the peak of the whole process
    lower_bound: int  # zero from the peers


class Fit:
    """Starts at once. Imports and compilation are over before the constructor returns."""

    def __init__(self, solver: str, X: Floats, y: Ints, **settings: Any) -> None:
        self._pipe, end = _PROCESSES.Pipe(duplex=False)
        self._process = _PROCESSES.Process(target=_fit, args=(end, solver, X, y, settings))
        self._process.start()
        end.close()
        self._pipe.recv()

    def outcome(self, patience: float | None = None) -> Outcome | None:
        """None if there is no answer after so many more seconds, or the process has died."""
        try:
            return self._pipe.recv() if self._pipe.poll(patience) else None
        except EOFError:
            return None
        finally:
            self._process.kill()
            self._process.join()


def fastest(fits: list[Fit]) -> list[Outcome | None]:
    """Waits for the first answer, and then only a second for each of the others."""
    wait([fit._pipe for fit in fits])
    return [fit.outcome(1) for fit in fits]


def ours(X: Floats, y: Ints, **settings: Any) -> Outcome:
    outcome = Fit("errscope", X, y, **settings).outcome()
    if outcome is None:
        raise RuntimeError("the search died")
    return outcome


def proved_optima(bench: Bench, depth: int) -> dict[str, int]:
    listed = pl.read_csv(bench.data / "trees" / "optima.csv")
    if depth == 4:
        listed = listed.filter("depth4_is_proved")
    return dict(listed.select("dataset", f"depth{depth}").iter_rows())


def _fit(pipe: Connection, solver: str, X: Floats, y: Ints, settings: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")  # the peers warn at their time limits
    if solver == "pycontree":
        from pycontree import ConTree as Solver
    elif solver == "pytrees-rs":
        from pytrees import ConTreeClassifier as Solver
    else:
        from errscope import OptimalTreeClassifier as Solver
    Solver(max_depth=2).fit([[0.0], [1.0], [2.0], [3.0]], [0, 1, 0, 1])
    pipe.send("ready")
    seconds, model = timed(lambda: Solver(**settings).fit(X, y))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    bound = getattr(model, "lower_bound_", 0)
    pipe.send(Outcome(seconds, int((model.predict(X) != y).sum()), megabytes, bound))
