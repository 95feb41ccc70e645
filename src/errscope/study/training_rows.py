"""How many rows a fitted model says that it was trained on. Many do, if not all."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from errscope.models.classifier import Classifier

# Of scalers, of neighbors, and of support vector machines.
_COUNTS = ("n_samples_seen_", "n_samples_fit_", "shape_fit_")


def training_row_counts(model: Any) -> Iterator[float]:
    """One count for each part of the model that keeps one."""
    if isinstance(model, Classifier):
        yield from training_row_counts(model.model)
    elif type(model).__name__ == "TreeModel":  # by name, since importing it would load numba
        yield float(model.counts[0].sum())
    fitted = getattr(model, "__dict__", {})
    yield from (float(np.ravel(fitted[name])[0]) for name in _COUNTS if name in fitted)
    if "class_count_" in fitted:
        yield float(np.sum(fitted["class_count_"]))
    if hasattr(fitted.get("tree_"), "weighted_n_node_samples"):
        yield float(fitted["tree_"].weighted_n_node_samples[0])
    parts = [fitted[name] for name in ("estimator", "model_", "best_estimator_") if name in fitted]
    parts += [step for _, step in fitted.get("steps", ())]
    if len(members := fitted.get("estimators_", ())):
        parts.append(members[0][0] if isinstance(members[0], np.ndarray) else members[0])
    for part in parts:
        yield from training_row_counts(part)
