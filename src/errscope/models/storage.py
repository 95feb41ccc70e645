"""A model on disk: a zip archive of one JSON document and plain arrays. Loading runs no code."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from numpy.lib.format import read_array, write_array

from errscope.drafts import replacing_file
from errscope.errors import InputError
from errscope.models.family import Model, SavedModel
from errscope.models.registry import model_class

FORMAT, VERSION = "errscope model", 1

_DOCUMENT = "model.json"


def pack(models: Sequence[Model]) -> SavedModel:
    """Several models as one piece of data, for a model that is made of others."""
    parts = [model.save() for model in models]
    listed = [{"kind": m.kind, "fields": p.fields} for m, p in zip(models, parts, strict=True)]
    arrays = {
        f"{at}/{name}": array
        for at, part in enumerate(parts)
        for name, array in part.arrays.items()
    }
    return SavedModel({"models": listed}, arrays)


def unpack(saved: SavedModel, trusted: Sequence[str] = ()) -> list[Model]:
    """The reverse of `pack`. Other fields and arrays may lie beside its own."""
    models = []
    for at, listed in enumerate(saved.fields["models"]):
        arrays = {
            name.removeprefix(f"{at}/"): array
            for name, array in saved.arrays.items()
            if name.startswith(f"{at}/")
        }
        trust = {"trusted": trusted} if listed["kind"] == "user" else {}
        part = SavedModel(listed["fields"], arrays)
        models.append(model_class(listed["kind"]).load(part, **trust))
    return models


def digest(saved: SavedModel) -> str:
    """A hash of the content, whatever its order or its layout in memory."""
    layout = {name: (array.dtype.str, array.shape) for name, array in saved.arrays.items()}
    hasher = hashlib.sha256(json.dumps([saved.fields, layout], sort_keys=True).encode())
    for name in sorted(saved.arrays):
        hasher.update(saved.arrays[name].tobytes())
    return hasher.hexdigest()


def write(saved: SavedModel, path: Path) -> None:
    """All or nothing: a file that is already there survives a failure."""
    document = {"format": FORMAT, "version": VERSION, **saved.fields}
    try:
        with (
            replacing_file(path) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(ZipInfo(_DOCUMENT), json.dumps(document, indent=1), ZIP_DEFLATED)
            for name, array in saved.arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    write_array(member, array, allow_pickle=False)
    except OSError as failure:
        raise InputError(
            f"The model cannot be written to {path} ({failure.strerror}); choose another place."
        ) from None


def read(path: Path) -> SavedModel:
    try:
        with ZipFile(path) as archive:
            document: dict[str, Any] = json.loads(archive.read(_DOCUMENT))
            if document["format"] != FORMAT:
                raise ValueError("it is another kind of file")
            if document["version"] > VERSION:
                raise InputError(f"{path} was saved by a newer errscope; upgrade to read it.")
            arrays = {
                name.removesuffix(".npy"): read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
    except InputError:
        raise
    except OSError as failure:
        raise InputError(f"{path} cannot be read ({failure.strerror}); check the path.") from None
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as failure:
        raise damaged(path, failure) from None
    return SavedModel(document, arrays)


def damaged(path: Path, failure: Exception) -> InputError:
    return InputError(f"{path} is not a whole errscope model ({failure}); fit and save it again.")
