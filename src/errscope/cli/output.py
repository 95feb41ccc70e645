"""A result goes to standard output, as a screen or as JSON, and all else to standard error."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from errscope.results import Result


class Exit(IntEnum):
    DONE = 0
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    REFUTED = 4
    USED_UP = 5


def emit(result: "Result", as_json: bool) -> None:
    if as_json:
        emit_json(result.to_dict())
    else:
        from errscope.report.terminal import show

        show(result)


def emit_json(document: dict[str, Any]) -> None:
    import msgspec

    # msgspec writes null for NaN, which JSON lacks; the standard library keeps the text ASCII.
    click.echo(json.dumps(msgspec.json.decode(msgspec.json.encode(document)), indent=1))


def fail(message: str, code: Exit = Exit.BAD_INPUT) -> Exit:
    _say(f"Error: {message}")
    return code


@contextmanager
def showing_notes() -> Iterator[None]:
    logger, notes = logging.getLogger("errscope"), _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    try:
        yield
    finally:
        logger.removeHandler(notes)


class _Notes(logging.Handler):
    """Looks up standard error for each line, since a progress bar takes it over for a while."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def _say(message: str) -> None:
    from errscope.report.wording import visible

    print(visible(message), file=sys.stderr)
