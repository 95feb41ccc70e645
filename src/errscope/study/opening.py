"""Opening a run folder as far as predicting needs, which spares the imports behind its findings."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from errscope.errors import InputError
from errscope.models.classifier import Classifier
from errscope.study import folders


def load_model(folder: str | PathLike[str], trusted: Sequence[str] = ()) -> Classifier:
    folder = Path(folder)
    read_result(folder)
    return read_model(folder, trusted)


def read_result(folder: Path) -> dict[str, Any]:
    """The plain values of `result.json`, if this is a run that this version can open."""
    if not folder.is_dir():
        raise InputError(
            f"There is no run folder {str(folder)!r}; give the --out of `errscope fit`."
        )
    try:
        folders.settle(folder)
        document: dict[str, Any] = json.loads((folder / folders.RESULT).read_bytes())
        if document["format"] != folders.FORMAT:
            raise ValueError(f"{folders.RESULT} is another kind of file")
        is_newer = document["version"] > folders.VERSION
    except OSError as failure:
        raise damaged(folder, f"{folders.RESULT}: {failure.strerror}") from None
    except (ValueError, KeyError, TypeError) as failure:
        raise damaged(folder, str(failure)) from None
    if is_newer:
        raise InputError(f"{folder} was saved by a newer errscope; upgrade to open it.")
    return document


def read_model(folder: Path, trusted: Sequence[str]) -> Classifier:
    if not (folder / folders.MODEL).exists():
        raise InputError(f"{folder} holds no model; fit again with one that can be saved.")
    return Classifier.load(folder / folders.MODEL, trusted)


def damaged(folder: Path, reason: str) -> InputError:
    return InputError(f"{folder} is not a whole errscope run ({reason}); run `errscope fit` again.")
