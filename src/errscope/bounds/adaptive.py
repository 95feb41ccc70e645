"""The price of reusing a test set.

Whoever sees earlier answers submits one model for each history of answers. Dividing δ by the number
of such histories keeps every bound valid. Each function gives that number's natural logarithm.
"""

import math


def log_verdict_transcripts(attempts: int, stop_at_pass: bool = True) -> float:
    """Only pass or fail is revealed: T histories if a pass ends it, otherwise 2^T − 1."""
    return math.log(attempts if stop_at_pass else 2**attempts - 1)


def log_ladder_transcripts(attempts: int, improvements: int, grid_size: int) -> float:
    """Only improvements are revealed, on a grid: Σ_{t<T} Σ_{j≤B} C(t, j) · C(G, j)."""
    return math.log(
        sum(math.comb(attempts, j + 1) * math.comb(grid_size, j) for j in range(improvements + 1))
    )


def log_count_transcripts(attempts: int, rows: int) -> float:
    """Exact counts of errors are revealed: Σ_{t<T} (n + 1)^t, rounded up."""
    return (attempts - 1) * math.log(rows + 1) + (math.log1p(1 / rows) if attempts > 1 else 0)
