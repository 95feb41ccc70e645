"""Past a limit, the refusal comes in a process whose memory and time are capped."""

import gzip
import io
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter

from errscope.errors import InputError
from errscope.tables import limits
from errscope.tables.table import read_table

CAPPED_READ = """
import resource, sys, psutil, polars
from errscope.errors import InputError
from errscope.tables.table import read_table
polars.read_csv(b"threads,start\\n1,2")
cap = psutil.Process().memory_info().vms + 1_000_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
try:
    read_table(sys.argv[1], "y").dataset()
except InputError as error:
    print(error)
"""


def long_parquet():
    buffer = io.BytesIO()
    pl.select(pl.repeat(True, 10_000_000).alias(name) for name in "abcdefy").write_parquet(buffer)
    return buffer.getvalue()


def far_cell():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD200000", 1)
    return buffer.getvalue()


OVERSIZED = {
    "expands to over": lambda: gzip.compress(b"0,0\n" * 5_000_000) * 20,
    "GB of memory": lambda: b"x,y" + b",z" * 98 + b"\n" + (b"," * 99 + b"1\n") * 600_000,
    "10,000,000 rows × 7 columns": long_parquet,
    "16,384 columns": far_cell,
    "limit is 100,000": lambda: (b"1," * 200_000 + b"1\n") * 3,
    "cell of over": lambda: b"x,y\n" + b"1,a\n" * 300 + b"z" * 2_000_000 + b",b\n",
    "limit is 1,000": lambda: b"x,y\n" + b"".join(b"%d.5,c%d\n" % (n, n // 2) for n in range(4000)),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("cause", OVERSIZED)
def test_an_oversized_file_is_refused(save, cause):
    command = [sys.executable, "-c", CAPPED_READ, save(OVERSIZED[cause]())]
    finished = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert cause in finished.stdout, finished.stderr


def test_too_many_levels(monkeypatch):
    monkeypatch.setattr(limits, "MOST_LEVELS", 2)
    with pytest.raises(InputError, match="'x' has 3 levels"):
        read_table(pl.DataFrame({"x": list("abc")}))
