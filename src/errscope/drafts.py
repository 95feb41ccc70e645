"""Replace a file in one step, so that a failure or a kill leaves the earlier one whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


@contextmanager
def replacing_file(path: Path) -> Iterator[BinaryIO]:
    """A link is written through. A pipe or a device has nothing to lose, and is written to."""
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    final = path.resolve()
    draft = final.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
