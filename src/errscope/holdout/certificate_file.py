"""Certificates as a small JSON file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from errscope.drafts import replacing_file
from errscope.errors import InputError
from errscope.holdout.results import Certificate, Comparison

VERSION = 1
_FORMAT = "errscope certificate"


@dataclass(frozen=True)
class _Header:
    format: str
    version: int


@dataclass(frozen=True)
class _Contents(_Header):
    certificates: tuple[Certificate, ...]
    comparisons: tuple[Comparison, ...]


def save_certificates(
    results: Certificate | Comparison | Sequence[Certificate | Comparison],
    path: str | os.PathLike[str],
) -> None:
    """Replace the file at `path` in one step."""
    results = results if isinstance(results, Sequence) else [results]
    contents = _Contents(
        _FORMAT,
        VERSION,
        tuple(result for result in results if isinstance(result, Certificate)),
        tuple(result for result in results if isinstance(result, Comparison)),
    )
    try:
        with replacing_file(Path(path)) as stream:
            stream.write(msgspec.json.format(msgspec.json.encode(contents)) + b"\n")
    except OSError as error:
        raise InputError(
            f"The certificate cannot be written to {path} ({error.strerror}); put that right and "
            "repeat the request, which reprints it."
        ) from None


def load_certificates(path: str | os.PathLike[str]) -> tuple[Certificate | Comparison, ...]:
    try:
        text = Path(path).read_bytes()
        header = msgspec.json.decode(text, type=_Header)
        if header.format == _FORMAT and header.version > VERSION:
            raise InputError(f"{path} was written by a newer errscope; upgrade errscope.")
        contents = msgspec.json.decode(text, type=_Contents)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the path.") from None
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path} is not a whole certificate ({error}); repeat the request to reprint it."
        ) from None
    return (*contents.certificates, *contents.comparisons)
