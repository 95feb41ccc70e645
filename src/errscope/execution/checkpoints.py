"""Finished tasks on disk, so that a run that was stopped or killed resumes from them."""

import hashlib
import logging
import pickle
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from errscope import __version__
from errscope.arrays import Arrays
from errscope.drafts import replacing_file


class Checkpoints:
    """One file for each outcome, named by a hash of everything that the outcome depends on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._resumed = False
        self._shared: tuple[Any, str | None] = (None, None)

    def key(self, shared: Any, task: object) -> str | None:
        """None for what cannot be hashed, such as a pipeline with a lambda: it runs again."""
        if self._shared[0] is not shared:
            self._shared = (shared, _digest(shared))
        return self._shared[1] and _digest((__version__, self._shared[1], task))

    def load(self, key: str) -> Arrays | None:
        try:
            with (self.folder / f"{key}.npz").open("rb") as file, np.load(file) as stored:
                outcome = dict(stored)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None
        if not self._resumed:
            self._resumed = True
            logging.getLogger("errscope").info("Resuming from the tasks of an interrupted run.")
        return outcome

    def save(self, key: str, outcome: Arrays) -> None:
        with suppress(OSError):  # the run itself does not need the copy
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing_file(self.folder / f"{key}.npz") as file:
                np.savez(file, allow_pickle=False, **outcome)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _digest(value: object) -> str | None:
    """Pickles are only hashed here, never stored or loaded."""
    hasher = hashlib.sha256()
    try:
        hasher.update(pickle.dumps(value, 5, buffer_callback=lambda b: hasher.update(b.raw())))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return hasher.hexdigest()[:32]
