import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from errscope.errors import InputError, UsedUpError
from errscope.holdout.certificate_file import load_certificates, save_certificates
from errscope.holdout.hashing import hash_cells, hash_columns
from errscope.holdout.history import list_ledger
from errscope.holdout.predictions import compare_predictions, prove_predictions
from errscope.holdout.sealing import seal
from errscope.tables.table import read_table
from tests.naive import hashes

FIXTURES = Path(__file__).parents[1] / "fixtures"
LABELS = [at * at % 7 % 2 for at in range(100)]
FIRST = [1 - label if at < 3 else label for at, label in enumerate(LABELS)]

# Children are forked from a bare interpreter before polars has started any threads.
PRELUDE = f"""
import os, signal, sqlite3, sys
from errscope.errors import InputError, UsedUpError
from errscope.holdout.answers import Answers
from errscope.holdout.proving import prove
from errscope.holdout.terms import Claim, SealRecord
from errscope.losses import Loss
import numpy as np

def look(model):
    labels = np.array({LABELS})
    answers = Answers(labels, "ab", {{model: labels}}, {{model: model}}, Loss.zero_one(2))
    try:
        prove(SealRecord("rows", "", 0, 100, 0, 100), answers, Claim(0.1))
    except UsedUpError:
        return 5
    except InputError as error:
        print(error, flush=True)
        return 2
    return 0

def start(work):
    child = os.fork()
    if not child:
        os._exit(work())
    return child

def status(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks")


def run(script):
    done = subprocess.run([sys.executable, "-c", PRELUDE + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_fork
def test_of_eight_racing_models_one_gets_the_look():
    printed = run("""
gate, opener = os.pipe()
racers = [start(lambda: os.read(gate, 1) and look(str(model))) for model in range(8)]
os.write(opener, bytes(8))
print(sorted(map(status, racers)))
""")
    assert printed.strip() == str([0] + [5] * 7)
    assert len(list_ledger().test_sets[0].looks) == 1


@needs_fork
def test_killed_at_any_statement_it_has_recorded_and_shown_nothing():
    printed = run("""
def killed_at(count):
    connect, statements = sqlite3.connect, iter(range(count))
    def doomed(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA cache_size = 1")  # so that pages reach the file before COMMIT
        connection.set_trace_callback(
            lambda _: next(statements, None) is None and os.kill(os.getpid(), signal.SIGKILL)
        )
        return connection
    sqlite3.connect = doomed
    return look(str(count))

count = 0
while (ended := status(start(lambda: killed_at(count)))) == -signal.SIGKILL:
    count += 1
print(count, ended)
""")
    kills, ended = map(int, printed.split())
    assert kills > 10 and ended == 0
    (history,) = list_ledger().test_sets
    assert [look.models for look in history.looks] == [(str(kills),)]


@needs_fork
def test_a_full_disk_gives_no_certificate_and_spends_nothing():
    printed = run("""
import resource
def cramped():
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))
    return look("first")
print(status(start(cramped)), look("second"))
""")
    assert "disk is full" in printed and printed.split()[-2:] == ["2", "0"]


def test_a_read_only_ledger_gives_no_certificate(private_ledger, monkeypatch):
    prove_predictions([0, 1, 1], [0, 1, 1])
    connect = sqlite3.connect

    # File modes do not stop the root user.
    def read_only(path, *arguments, **options):
        return connect(f"{path.as_uri()}?mode=ro", *arguments, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    with pytest.raises(InputError, match="read-only"):
        prove_predictions(LABELS, FIRST)
    assert len(list_ledger().test_sets) == 1


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "damaged"),
        (lambda path: execute(path, "UPDATE arrays SET bytes = zeroblob(8)"), "damaged"),
        (lambda path: execute(path, "UPDATE looks SET entry = '{'"), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "newer errscope"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "another program"),
    ],
)
def test_a_ledger_that_cannot_be_trusted_is_left_alone(private_ledger, spoil, message):
    prove_predictions(LABELS, FIRST)
    spoil(private_ledger)
    before = private_ledger.read_bytes()
    with pytest.raises(InputError, match=message):
        prove_predictions(LABELS, LABELS)
    assert private_ledger.read_bytes() == before


def test_listing_makes_no_ledger(private_ledger):
    assert list_ledger().test_sets == () and not private_ledger.exists()


def frozen_table():
    rows = range(60)
    return pl.DataFrame(
        {
            "x": [at**3 % 101 / 7 for at in rows],
            "z": [at**3 % 89 / 13 for at in rows],
            "kind": [f"kind {at * at % 11}" for at in rows],
            "y": ["ab"[at**3 % 23 % 2] for at in rows],
        }
    )


def test_the_frozen_ledger_is_understood(private_ledger):
    shutil.copy(FIXTURES / "ledger-1.sqlite", private_ledger)
    table, predictions = list_ledger().test_sets
    changed = read_table(frozen_table().drop("kind").reverse(), "y")
    assert seal(changed).record.test_hash == table.test_hash
    (frozen,) = load_certificates(FIXTURES / "certificate-1.json")
    again = prove_predictions(LABELS, FIRST, 0.1)
    assert (again.issued, again.model_hash) == (frozen.issued, frozen.model_hash)
    assert (again.test_hash, again.upper) == (predictions.test_hash, pytest.approx(frozen.upper))
    with pytest.raises(UsedUpError):
        prove_predictions(LABELS, LABELS, 0.1)


def test_hashes_equal_their_plain_definition():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abé字 "), size)) for size in random.integers(0, 30, 200)]
    cells = [*texts, "7", "0.1", "-0", "9007199254740993", None]
    assert hash_cells(pl.Series(cells)).tolist() == [hashes.hash_cell(cell) for cell in cells]
    numbers = [7.0, 0.1, 0.0, 1700000001.0, 1e300, None]
    assert hash_cells(pl.Series(numbers)).tolist() == [hashes.hash_cell(it) for it in numbers]


@pytest.mark.parametrize("block_cells", [7, 100, 10_000])
def test_a_table_hashes_as_its_cells_do(monkeypatch, customers, block_cells):
    monkeypatch.setattr("errscope.holdout.hashing._BLOCK_CELLS", block_cells)
    table = customers(40).with_columns(third=pl.col("bill") / 3)
    expected = [[hashes.hash_cell(cell) for cell in column] for column in table]
    assert hash_columns(table).tolist() == expected


def test_certificates_survive_a_file(tmp_path):
    results = prove_predictions(LABELS, FIRST, 0.1), compare_predictions(*[[0, 1, 1]] * 3)
    file = tmp_path / "certificate.json"
    save_certificates(results, file)
    assert load_certificates(file) == results
    file.write_text(file.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="newer errscope"):
        load_certificates(file)
    file.write_text("{")
    with pytest.raises(InputError, match="not a whole certificate"):
        load_certificates(file)
    with pytest.raises(InputError, match="cannot be written"):
        save_certificates(results, tmp_path / "absent" / "certificate.json")
