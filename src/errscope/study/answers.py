"""What models say about the test rows. This is the only place where a model meets them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from errscope.arrays import Ints
from errscope.errors import InputError, suggest
from errscope.holdout.answers import Answers
from errscope.losses import Loss
from errscope.models.classifier import Classifier
from errscope.study.findings import Findings
from errscope.study.training_rows import training_row_counts
from errscope.tables.columns import as_text
from errscope.tables.dataset import Dataset


def answers_of(models: Any, test: Dataset, loss: Loss, all_rows: int | None = None) -> Answers:
    """`models` is one model or fit result, a list of them, or a mapping from names to them.

    A model that says it was trained on `all_rows`, test rows and all, is refused.
    """
    named = _named(models)
    for name, model in named.items():
        if all_rows and len(test) and all_rows in training_row_counts(model):
            raise InputError(
                f"{name} was trained on all {all_rows:,} rows, so it has seen the test set; train "
                "it on `study.development` alone."
            )
    predictions = {name: _predicted(model, test) for name, model in named.items()}
    ours = {name: model for name, model in named.items() if isinstance(model, Classifier)}
    hashes = {name: found for name, model in ours.items() if (found := model.fingerprint())}
    return Answers(test.labels, test.classes, predictions, hashes, loss, test.groups)


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return {str(name): _model_of(model) for name, model in models.items()}
    listed = [_model_of(model) for model in (models if isinstance(models, list) else [models])]
    names = [m.family if isinstance(m, Classifier) else type(m).__name__ for m in listed]
    return {
        name if names.count(name) == 1 else f"{name} {at + 1}": model
        for at, (name, model) in enumerate(zip(names, listed, strict=True))
    }


def _model_of(given: Any) -> Any:
    model = getattr(given, "model", given) if isinstance(given, Findings) else given
    if not hasattr(model, "predict"):
        raise InputError(f"A {type(model).__name__} cannot predict; give a fitted model.")
    return model


def _predicted(model: Any, test: Dataset) -> Ints:
    if not len(test):
        return np.zeros(0, np.int32)
    ours = isinstance(model, Classifier) and model.encoder.features == test.inputs.features
    if ours and np.array_equal(model.classes, test.classes):
        codes: Ints = model.model.predict(test.inputs)
        return codes
    labels, places = np.unique(np.ravel(model.predict(test.inputs.original)), return_inverse=True)
    names = [as_text(label) for label in test.classes.tolist()]
    said = [as_text(label) for label in labels.tolist()]
    if unknown := [name for name in said if name not in names]:
        raise InputError(
            f"The model predicts {unknown[0]!r}, which is not a class; {suggest(unknown[0], names)}"
        )
    return np.array([names.index(name) for name in said], np.int32)[places]
