"""Training errors at depths 4 and 5 after ten seconds, beside pycontree and pytrees-rs."""

from benchmarks.harness import Bench, show, show_header
from benchmarks.tree_solvers import Fit, ours

SECONDS = 10
_PATIENCE = 15  # a peer that overruns its limit has this long before it is cut off


def run(bench: Bench) -> None:
    for depth in (4, 5):
        held = []
        show_header(
            f"depth {depth}", "errscope", "bound", "seconds", "MB", "pycontree", "pytrees-rs"
        )
        for name, X, y in bench.tree_tables():
            own = ours(X, y, max_depth=depth, time_limit=SECONDS)
            # Each peer has one thread, so they run side by side on a core each.
            fits = [
                Fit("pycontree", X, y, max_depth=depth, time_limit=SECONDS),
                Fit("pytrees-rs", X, y, max_depth=depth, max_time=SECONDS, use_lds=True),
            ]
            peers = [fit.outcome(_PATIENCE) for fit in fits]
            counts = [peer.errors for peer in peers if peer]
            bench.check(all(own.lower_bound <= count for count in counts), f"{name}: the bound")
            held.append(all(own.errors <= count for count in counts))
            answers = (peer.errors if peer else "no answer" for peer in peers)
            show(name, own.errors, own.lower_bound, own.seconds, own.megabytes, *answers)
        print(f"\nDepth {depth}: no more errors than either peer on {sum(held)} of {len(held)}")
