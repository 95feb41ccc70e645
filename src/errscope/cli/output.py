"""A result goes to standard output, as a screen or as one JSON object."""

import json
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
    INTERRUPTED = 130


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
