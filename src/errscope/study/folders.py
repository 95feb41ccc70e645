"""Replace the files of a run folder all together or not at all, and touch nothing else in it.

New files are written to a draft folder. Renaming that folder commits them, and whoever next opens
the run finishes moving them into place if the writer was killed first.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from errscope.errors import InputError

RESULT, MODEL, REPORT = "result.json", "model.zip", "report.html"
SEALED, SEALED_TABLE, CERTIFICATE = "sealed.npz", "sealed.parquet", "certificate.json"
FORMAT, VERSION = "errscope run", 1

_OURS = (RESULT, MODEL, REPORT, SEALED, SEALED_TABLE, CERTIFICATE)
_DRAFT, _COMMITTED = ".draft-", ".committed"
_ABANDONED_SECONDS = 600


def writable(folder: Path) -> Path:
    """Refuse, before any work, a place where saving would fail or destroy someone's file."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder; give another --out.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"The folder {nearest} cannot be written to; give another --out.")
    settle(folder)
    taken = [name for name in _OURS if (folder / name).exists()]
    if taken and not (RESULT in taken and FORMAT.encode() in (folder / RESULT).read_bytes()[:99]):
        raise InputError(
            f"{folder} is not an errscope run and its {taken[0]} would be lost; give another --out."
        )
    return folder


def for_checkpoints(folder: Path) -> Path:
    """Beside the run, so that an unfinished fit neither creates nor changes it."""
    whole = folder.resolve()
    return whole.parent / f".{whole.name}.resume"


@contextmanager
def replacing(folder: Path, outdated: tuple[str, ...] = ()) -> Iterator[Path]:
    """A folder to write new files into. The `outdated` ones go unless they are written again."""
    is_new, draft = not folder.exists(), folder / f"{_DRAFT}{uuid4().hex}"
    try:
        draft.mkdir(parents=True)
        _clear_abandoned_drafts(draft)
        for name in outdated:
            (draft / name).touch()  # an empty file stands for a deletion
        yield draft
        settle(folder)
        try:
            draft.rename(folder / _COMMITTED)
            settle(folder)
        except KeyboardInterrupt:
            settle(folder)
            raise
    except OSError as failure:
        raise InputError(
            f"The run cannot be saved in {folder} ({failure.strerror}); give another --out."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def settle(folder: Path) -> None:
    """Finish a replacement that was committed."""
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    with suppress(FileNotFoundError):  # another process got there first
        for file in list(committed.iterdir()):
            if file.stat().st_size:
                file.replace(folder / file.name)
            else:
                (folder / file.name).unlink(missing_ok=True)
                file.unlink()
        committed.rmdir()


def _clear_abandoned_drafts(own: Path) -> None:
    """Those of writers that were killed. A recent one may still have its writer."""
    for draft in own.parent.glob(_DRAFT + "[0-9a-f]" * 32):
        with suppress(OSError):
            if own.stat().st_mtime - draft.stat().st_mtime > _ABANDONED_SECONDS:
                # Moved first, so that nobody can commit what is left of it.
                shutil.rmtree(draft.rename(own / draft.name))
