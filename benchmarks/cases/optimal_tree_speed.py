"""Proved optimal trees of depths 2 and 3, beside the faster of pycontree's two settings."""

from functools import partial

from benchmarks.harness import Bench, show, show_header, show_ratios
from benchmarks.tree_solvers import Fit, fastest, ours, proved_optima


def run(bench: Bench) -> None:
    for depth in (2, 3):
        optima, ratios = proved_optima(bench, depth), []
        show_header(f"depth {depth}", "errors", "errscope s", "pycontree s", "sort_gini", "×", "MB")
        for name, X, y in bench.tree_tables():
            own = ours(X, y, max_depth=depth)
            start = partial(Fit, "pycontree", X, y, max_depth=depth, time_limit=3600)
            if depth == 2:
                peers = [start(sort_gini=sort).outcome() for sort in (True, False)]
            else:  # minutes each, so the two settings race on a core each; the peer has one thread
                peers = fastest([start(sort_gini=sort) for sort in (True, False)])
            faster = min(filter(None, peers))
            counts = {own.errors, own.lower_bound, faster.errors, optima[name]}
            bench.check(len(counts) == 1, f"{name} at depth {depth}: {sorted(counts)} errors")
            ratios.append(faster.seconds / own.seconds)
            setting = "on" if faster is peers[0] else "off"
            show(name, own.errors, own.seconds, faster.seconds, setting, ratios[-1], own.megabytes)
        show_ratios(f"Depth {depth}", ratios)
