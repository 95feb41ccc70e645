"""Reading a CSV into a typed table, beside `polars.read_csv`, which does no more than parse.

Each run is a fresh process, so that its peak memory is its own.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Bench, show, show_header

_BLOCK_ROWS = 50_000
_SIZES = {"100 MB": 100_000_000, "1 GB": 1_000_000_000}
_READS = {
    "polars": "frame = pl.read_csv(path)",
    "table": "frame = read_table(path, 'y').frame",
    "dataset": "table = read_table(path, 'y'); table.dataset(); frame = table.frame",
}
_SCRIPT = """
import resource, sys, time
import polars as pl
from errscope.tables.table import read_table
path = sys.argv[1]
start = time.perf_counter()
{read}
seconds = time.perf_counter() - start
unit = 1 if sys.platform == "darwin" else 1024
peak = unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(seconds, peak, frame.height, frame["x0"].sum())
"""


def write_table(path: Path, kind: str, size: int) -> None:
    """50 columns of numbers, of which "mixed" and "messy" replace 15."""
    generator = np.random.default_rng(0)
    columns = {f"x{at}": generator.normal(size=_BLOCK_ROWS).round(6) for at in range(50)}
    if kind == "mixed":
        words = ["north", "south-east", "overseas territory", "west", "central district"]
        columns |= {f"x{at}": generator.integers(100_000, size=_BLOCK_ROWS) for at in range(35, 45)}
        columns |= {f"x{at}": generator.choice(words, _BLOCK_ROWS) for at in range(45, 50)}
    if kind == "messy":
        for at in range(35, 45):
            is_missing = generator.random(_BLOCK_ROWS) < 0.1
            columns[f"x{at}"] = np.where(is_missing, "NA", columns[f"x{at}"].astype(str))
        for at in range(45, 48):
            days = np.datetime64("2015-01-01") + generator.integers(3000, size=_BLOCK_ROWS)
            columns[f"x{at}"] = days.astype(str)
        for at in range(48, 50):
            orders = generator.integers(10**9, size=_BLOCK_ROWS)
            columns[f"x{at}"] = np.array([f"called again about order {n}" for n in orders])
    frame = pl.DataFrame(columns | {"y": generator.choice(["yes", "no"], _BLOCK_ROWS)})
    header, _, rows = frame.write_csv().encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        for _ in range(size // len(rows)):
            file.write(rows)
        file.write(rows[: rows.rfind(b"\n", 0, size % len(rows)) + 1])


def measure(read: str, path: Path) -> list[float]:
    """Seconds, peak bytes, rows and a checksum: the quicker of two runs."""
    command = [sys.executable, "-c", _SCRIPT.format(read=_READS[read]), str(path)]
    return min(list(map(float, subprocess.check_output(command).split())) for _ in range(2))


def run(bench: Bench) -> None:
    show_header(
        "file", "polars s", "typed table s", "× polars", "with the matrix s", "peak ÷ file size"
    )
    for kind in ("numbers", "mixed", "messy"):
        for label, size in _SIZES.items():
            if not bench.wants(name := f"{kind}, {label}"):
                continue
            with tempfile.TemporaryDirectory() as folder:
                write_table(path := Path(folder) / "table.csv", kind, size)
                peer, table, dataset = (measure(read, path) for read in _READS)
            bench.check(np.allclose(peer[2:], table[2:]), f"{name}: rows or values differ")
            show(name, peer[0], table[0], table[0] / peer[0], dataset[0], dataset[1] / size)
