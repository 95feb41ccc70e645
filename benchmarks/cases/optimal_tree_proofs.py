"""Which tables have their best tree of depth 4 proved within a minute."""

from benchmarks.harness import Bench, show, show_header
from benchmarks.tree_solvers import ours, proved_optima

SECONDS = 60


def run(bench: Bench) -> None:
    optima, proved = proved_optima(bench, 4), []
    show_header("depth 4", "errors", "lower bound", "seconds", "MB")
    for name, X, y in bench.tree_tables():
        own = ours(X, y, max_depth=4, time_limit=SECONDS)
        if name in optima:
            bench.check(own.lower_bound <= optima[name] <= own.errors, f"{name} at depth 4")
        proved.append(own.lower_bound == own.errors)
        show(name, own.errors, own.lower_bound, own.seconds, own.megabytes)
    print(f"\nProved within {SECONDS} s: {sum(proved)} of {len(proved)}")
