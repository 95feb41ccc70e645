"""How much a table may hold. Each limit is checked before the memory or time is spent."""

from pathlib import Path

import psutil

from errscope.errors import InputError

MOST_COLUMNS = 100_000
MOST_CLASSES = 1_000
MOST_LEVELS = 1_000_000
LONGEST_CELL = 1_000_000
MOST_EXPANSION = 500
# Below this size a compressed file may expand by any factor.
FREE_EXPANSION_BYTES = 100_000_000

# A cell is held as read, as typed and as encoded.
_BYTES_PER_CELL = 24
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_memory() -> int:
    """Bytes that this process may still take, within its container's and its own limits."""
    room = [psutil.virtual_memory().available]
    process = psutil.Process()
    if _CONTAINER_LIMIT.exists() and (cap := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        room.append(int(cap) - process.memory_info().rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - process.memory_info().vms)
    return max(min(room), 0)


def check_memory(needed: int, what: str) -> None:
    if needed > (available := available_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory and {available / 1e9:,.1f} GB is "
            "available; use a sample of the rows, fewer columns or a larger machine."
        )


def check_shape(rows: int, columns: int, source: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns and the limit is {MOST_COLUMNS:,}; keep fewer, or "
            "check that it has one row per line."
        )
    what = f"{source}, with about {rows:,} rows × {columns:,} columns,"
    check_memory(rows * columns * _BYTES_PER_CELL, what)


def check_expansion(packed: int, unpacked: int, source: str) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MOST_EXPANSION * packed):
        raise InputError(
            f"{source} expands to over {MOST_EXPANSION} times its size; if it really is a table, "
            "unpack it yourself and give the result."
        )
    check_memory(2 * unpacked, f"Unpacking {source}")


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place} holds a cell of over {LONGEST_CELL:,} characters; shorten it, or close the quote "
        "that may have been left open."
    )
