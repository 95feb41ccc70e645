"""Proved optimal trees of depths 2 and 3, beside the faster of pycontree's two settings."""

from benchmarks.harness import Bench, show, show_header, show_ratios
from benchmarks.tree_solvers import Fit, ours, proved_optima


def run(bench: Bench) -> None:
    for depth in (2, 3):
        optima, ratios = proved_optima(bench, depth), []
        show_header(f"depth {depth}", "errors", "errscope s", "pycontree s", "sort_gini", "×", "MB")
        for name, X, y in bench.tree_tables():
            own = ours(X, y, max_depth=depth)
            settings = {"max_depth": depth, "time_limit": 3600}
            peer = Fit("pycontree", X, y, sort_gini=True, **settings).outcome()
            assert peer is not None
            # The second setting counts only if it is faster, so it stops at the first one's time.
            other = Fit("pycontree", X, y, sort_gini=False, **settings).outcome(peer.seconds + 1)
            faster = other if other and other.seconds < peer.seconds else peer
            counts = {own.errors, own.lower_bound, faster.errors, optima[name]}
            bench.check(len(counts) == 1, f"{name} at depth {depth}: {sorted(counts)} errors")
            ratios.append(faster.seconds / own.seconds)
            setting = "on" if faster is peer else "off"
            show(name, own.errors, own.seconds, faster.seconds, setting, ratios[-1], own.megabytes)
        show_ratios(f"Depth {depth}", ratios)
