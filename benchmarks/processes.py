"""Whole processes, timed from start to exit, each with a ledger and a folder of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import pathlib, resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
pathlib.Path(sys.argv[1]).write_text(f"{seconds} {peak}")
sys.exit(code)
"""
_OUTCOMES = (0, 3, 4)


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.peak_bytes / 1e9:.2f} GB"


@dataclass(frozen=True)
class Desk:
    """A scratch folder to run things in."""

    folder: Path

    def errscope(self, *arguments: object, **environment: str) -> Finished:
        return self.python("-m", "errscope", *arguments, **environment)

    def python(self, *arguments: object, **environment: str) -> Finished:
        figures = self.folder / "measured"
        settings = os.environ | {"ERRSCOPE_LEDGER": str(self.folder / "ledger.sqlite")}
        settings |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(Path(__file__).parents[1])}
        command = [sys.executable, "-c", _MEASURE, figures, sys.executable, *arguments]
        process = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=settings | environment,
            capture_output=True,
            text=True,
        )
        if process.returncode not in _OUTCOMES:
            raise RuntimeError(f"{arguments} failed:\n{process.stderr}")
        seconds, peak = map(float, figures.read_text().split())
        return Finished(seconds, peak, process.stdout)


@contextmanager
def new_desk() -> Iterator[Desk]:
    with TemporaryDirectory() as folder:
        yield Desk(Path(folder))
