"""The ledger: one SQLite file that remembers tables, the side of each row, and every look."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import platformdirs

from errscope.arrays import Array
from errscope.errors import InputError
from errscope.holdout.results import Look
from errscope.holdout.terms import Budget

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"errs")
_WAIT_SECONDS = 300
_PART_BYTES = 1 << 26  # SQLite limits the size of one value

_SCHEMA = (
    "CREATE TABLE tables (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, entry BLOB)",
    "CREATE TABLE test_sets (hash TEXT UNIQUE, trace TEXT, name TEXT, rows INTEGER, date TEXT)",
    "CREATE TABLE looks (id INTEGER PRIMARY KEY, entry BLOB)",
    "CREATE TABLE arrays (name TEXT, part INTEGER, crc INTEGER, bytes BLOB, UNIQUE (name, part))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


@dataclass(frozen=True)
class KnownTable:
    """One version of a table, and how it was last sealed. Its hashes are arrays under `digest`."""

    digest: str
    content_digest: str
    name: str
    share: float | None
    budget: Budget | None


class _Damaged(sqlite3.DatabaseError):
    """Damage that SQLite itself does not look for."""


def ledger_path() -> Path:
    if chosen := os.environ.get("ERRSCOPE_LEDGER"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("errscope", appauthor=False) / "ledger.sqlite"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def open_ledger(write: bool = True) -> Iterator["Ledger"]:
    """One transaction, which writers take in turns. It is on disk when the block has ended, and
    leaves no trace if the block raises or the process dies."""
    path = ledger_path()
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        address = path if write or path.exists() else ":memory:"
        with closing(sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(connection, path)
            yield Ledger(connection)
            connection.execute("COMMIT" if write else "ROLLBACK")
    except (sqlite3.Error, msgspec.DecodeError, OSError) as error:
        raise InputError(f"The ledger {path} {_trouble(error)}") from error


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    def ask(question: str) -> Any:
        return connection.execute(question).fetchone()[0]

    if ask("PRAGMA user_version") > VERSION:
        raise InputError(f"The ledger {path} was written by a newer errscope; upgrade errscope.")
    if not ask("SELECT count(*) FROM sqlite_master"):
        for statement in _SCHEMA:
            connection.execute(statement)
    elif ask("PRAGMA application_id") != _APPLICATION_ID:
        raise InputError(
            f"{path} is another program's database; set ERRSCOPE_LEDGER to a new file."
        )
    elif ask("PRAGMA quick_check(1)") != "ok":
        raise _Damaged


def _trouble(error: Exception) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith("SQLITE_BUSY"):
        return "is locked by another process; wait for that to end, and run this again."
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "cannot be written, as its disk is full or failing; free some space and try again."
    if isinstance(error, OSError) or code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return (
            "is read-only or cannot be opened; make it and its folder writable, or set "
            "ERRSCOPE_LEDGER to a file that is."
        )
    return (
        "is damaged; restore it from a backup, or move it away and treat every test set that you "
        "have looked at as used."
    )


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def tables(self) -> list[KnownTable]:
        """The most recently sealed first."""
        entries = self._run("SELECT entry FROM tables ORDER BY id DESC")
        return [msgspec.json.decode(entry, type=KnownTable) for (entry,) in entries]

    def put_table(self, table: KnownTable) -> None:
        entry = msgspec.json.encode(table)
        self._run("REPLACE INTO tables (digest, entry) VALUES (?, ?)", (table.digest, entry))

    def test_sets(self) -> list[tuple[str, str, str, int, str]]:
        """The hash, trace, name, size and date of each, oldest first."""
        return self._run("SELECT * FROM test_sets ORDER BY rowid").fetchall()

    def add_test_set(self, test_hash: str, trace: str, name: str, rows: int) -> None:
        entry = (test_hash, trace, name, rows, now())
        self._run("INSERT OR IGNORE INTO test_sets VALUES (?, ?, ?, ?, ?)", entry)

    def looks(self) -> list[Look]:
        """Oldest first."""
        entries = self._run("SELECT entry FROM looks ORDER BY id")
        return [msgspec.json.decode(entry, type=Look) for (entry,) in entries]

    def add_look(self, look: Look) -> None:
        self._run("INSERT INTO looks (entry) VALUES (?)", (msgspec.json.encode(look),))

    def array(self, name: str, dtype: str = "<u8") -> Array:
        """A flat, writable array, which is empty if none has this name."""
        content = bytearray()
        query = "SELECT crc, bytes FROM arrays WHERE name = ? ORDER BY part"
        for crc, part in self._run(query, (name,)):
            if zlib.crc32(part) != crc:
                raise _Damaged
            content += part
        return np.frombuffer(content, dtype)

    def put_array(self, name: str, array: Array, dtype: str = "<u8") -> None:
        content = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8).data
        self._run("DELETE FROM arrays WHERE name = ?", (name,))
        for number, start in enumerate(range(0, len(content), _PART_BYTES)):
            part = content[start : start + _PART_BYTES]
            entry = (name, number, zlib.crc32(part), part)
            self._run("INSERT INTO arrays VALUES (?, ?, ?, ?)", entry)
