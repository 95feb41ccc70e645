"""Start-up and compilation. A first run has an empty kernel cache."""

from benchmarks.harness import Bench, show, show_header
from benchmarks.processes import new_desk

_FIT = (
    "import errscope as es, numpy as np; X = np.random.default_rng(0).random((99, 3)); "
    "es.{}.fit(X, (X[:, 0] > X[:, 1]) + 1 * (X[:, 2] > 0.8)).predict(X)"
)
_RUNS = {
    "errscope --help": ("-m", "errscope", "--help"),
    "errscope plan": ("-m", "errscope", "plan", "--goal", "10%", "--expect", "8%"),
    "TreeClassifierCV": ("-c", _FIT.format("TreeClassifierCV()")),
    "OptimalTreeClassifier": ("-c", _FIT.format("OptimalTreeClassifier()")),
    "with a time limit": ("-c", _FIT.format("OptimalTreeClassifier(time_limit=60)")),
    "errscope demo": ("-m", "errscope", "demo"),
}


def run(bench: Bench) -> None:
    show_header("what", "first run (s)", "later runs (s)")
    for name, arguments in _RUNS.items():
        if bench.wants(name):
            with new_desk() as desk:
                cache = str(desk.folder / "kernels")
                runs = [desk.python(*arguments, NUMBA_CACHE_DIR=cache).seconds for _ in range(3)]
            show(name, runs[0], min(runs[1:]))
