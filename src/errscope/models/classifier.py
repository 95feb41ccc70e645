"""The fitted model that users hold: it takes raw tables and answers in their own labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np

from errscope.arrays import Array, Floats
from errscope.errors import InputError
from errscope.models import storage
from errscope.models.family import Model, SavedModel
from errscope.tables.dataset import Inputs
from errscope.tables.encoder import Encoder

if TYPE_CHECKING:
    from errscope.models.tree.model import TreeModel
    from errscope.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Classifier:
    """`model` speaks in codes; `encoder` and `classes` translate.

    With a `schema`, new rows are read as the training table was, so they may also be a file.
    """

    encoder: Encoder
    classes: Array
    model: Model
    family: str
    params: dict[str, Any]
    schema: "Schema | None" = field(default=None)

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.params.items())
        return f"Classifier({self.family}{settings})"

    @property
    def classes_(self) -> Array:
        """`classes`, under the name that scikit-learn's tools look for."""
        return self.classes

    @property
    def estimator(self) -> Any:
        """The user's own estimator as it was fitted, or None for one of our models."""
        return getattr(self.model, "estimator", None)

    def predict(self, X: Any) -> Array:
        """For each row, the class that costs least under the loss that the model was chosen by."""
        return self.classes.take(self.model.predict(self.encode(X)))

    def predict_proba(self, X: Any) -> Floats:
        """Rows × `classes`. The loss does not weigh in them."""
        return self.model.predict_proba(self.encode(X))

    def score(self, X: Any, y: Any) -> float:
        """The share of rows that are predicted correctly."""
        return float(np.mean(self.predict(X) == np.ravel(y)))

    def encode(self, X: Any) -> Inputs:
        return self.encoder.encode(X) if self.schema is None else self.schema.read(X).inputs

    def to_rules(self) -> str:
        """A tree as indented rules."""
        from errscope.models.tree.export import to_rules

        return to_rules(self._tree(), self.encoder.features, self.classes)

    def to_sql(self) -> str:
        """A tree as a CASE expression."""
        from errscope.models.tree.export import to_sql

        return to_sql(self._tree(), self.encoder.features, self.classes)

    def to_python(self) -> str:
        """A tree as the source of a function."""
        from errscope.models.tree.export import to_python

        return to_python(self._tree(), self.encoder.features, self.classes)

    def fingerprint(self) -> str | None:
        """A hash that a refit on the same rows with the same seed repeats.

        None for a user's own estimator, whose inner state need not be repeatable.
        """
        return None if self.estimator is not None else storage.digest(self._saved())

    def save(self, path: str | PathLike[str]) -> tuple[str, ...]:
        """Write one file. Returns the types, if any, that `load` will have to be told to trust."""
        saved = self._saved()
        storage.write(saved, Path(path))
        return tuple(saved.fields["models"][0]["fields"].get("untrusted", ()))

    @classmethod
    def load(cls, path: str | PathLike[str], trusted: Sequence[str] = ()) -> Self:
        """`trusted` names types that a user's own estimator may hold beyond the known safe ones."""
        saved = storage.read(Path(path))
        try:
            loaded = cls._from_saved(saved, trusted)
            if loaded.estimator is None:
                loaded._check_parts_match()
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as failure:
            raise storage.damaged(Path(path), failure) from None
        return loaded

    def _tree(self) -> "TreeModel":
        from errscope.models.tree.model import TreeModel

        if not isinstance(self.model, TreeModel):
            raise InputError(f"Only a tree has rules, and this is {self.family}; choose a tree.")
        return self.model

    def _saved(self) -> SavedModel:
        fields, arrays = storage.pack([self.model])
        fields |= {"family": self.family, "params": self.params}
        if self.schema is None:
            fields["encoder"] = msgspec.to_builtins(self.encoder)
        else:
            fields["schema"] = msgspec.to_builtins(self.schema)
        if self.classes.dtype != object:
            return SavedModel(fields, {**arrays, "classes": self.classes})
        labels = [
            label.item() if isinstance(label, np.generic) else label for label in self.classes
        ]
        if not all(isinstance(label, str | int | float) for label in labels):
            raise InputError("Only classes that are text or numbers can be saved; convert them.")
        return SavedModel({**fields, "classes": labels}, arrays)

    @classmethod
    def _from_saved(cls, saved: SavedModel, trusted: Sequence[str]) -> Self:
        fields, schema = saved.fields, None
        (model,) = storage.unpack(saved, trusted)
        if "schema" in fields:
            from errscope.tables.schema import Schema

            schema = msgspec.convert(fields["schema"], Schema)
        encoder = schema.encoder if schema else msgspec.convert(fields["encoder"], Encoder)
        classes = saved.arrays.get("classes")
        if classes is None:
            classes = np.array(
                msgspec.convert(fields["classes"], list[str | int | float | bool]), object
            )
        return cls(encoder, classes, model, str(fields["family"]), dict(fields["params"]), schema)

    def _check_parts_match(self) -> None:
        blank = Inputs(np.full((1, len(self.encoder.features)), np.nan), self.encoder.features)
        if self.model.predict_proba(blank).shape != (1, *self.classes.shape):
            raise ValueError("its model and its classes do not match")
