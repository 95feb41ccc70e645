"""What can be proved about a choice. Each statement holds on its own, with its confidence."""

import math
from collections.abc import Sequence

from errscope import bounds
from errscope.models.family import Family, Fold, Problem
from errscope.selection.results import Guarantee
from errscope.selection.structural import Entry, finite_confidence, finite_sizes


def of_validation(
    fold: Fold, candidate_count: int, error: float, confidence: float
) -> list[Guarantee]:
    """For the winner as it was fitted, without the validation rows."""
    rows = len(fold.held_out)
    shared = 1 - (1 - confidence) / candidate_count
    return [
        Guarantee(
            "validation bound",
            "Allowing for every candidate tried, the chosen model's true error is at most {}.",
            bounds.error_bound(round(error * rows), rows, shared),
            confidence,
        ),
        Guarantee(
            "validation excess",
            "Its true error is at most {} above that of the best fitted candidate.",
            bounds.validation_excess(candidate_count, rows, confidence),
            confidence,
        ),
    ]


def of_finite_class(
    log_size: float, class_count: int, rows: int, confidence: float
) -> list[Guarantee]:
    """For the minimizer of a finite class that was one of `class_count` candidates."""
    return [
        Guarantee(
            "finite-class gap",
            "The chosen model's true error is at most {} above its training error.",
            bounds.finite_class_gap(log_size + math.log(class_count), rows, confidence),
            confidence,
        ),
        Guarantee(
            "finite-class excess",
            "Its true error is at most {} above that of the best member of its class.",
            bounds.per_class_excess(log_size, class_count, rows, confidence),
            confidence,
        ),
    ]


def of_validated_finite_classes(sizes: Sequence[float], fold: Fold, confidence: float) -> Guarantee:
    return Guarantee(
        "validated excess",
        "Its true error is at most {} above that of the best member of any of the classes.",
        bounds.validated_erm_excess(
            max(sizes), len(sizes), len(fold.train), len(fold.held_out), confidence
        ),
        confidence,
    )


def of_least_bound(
    problem: Problem, families: Sequence[Family], winner: Entry, confidence: float
) -> list[Guarantee]:
    found = [
        Guarantee(
            "structural bound",
            "From its training rows alone, the chosen model's true error is at most {}.",
            min(float(winner.bounded.bound), float(problem.loss.costs.max())),
            confidence,
        )
    ]
    if sizes := finite_sizes(problem, families):
        pooled = finite_confidence(problem, families, confidence)
        found.append(
            Guarantee(
                "structural excess",
                "Its true error is at most {} above that of the best member of any finite class.",
                bounds.srm_excess(max(sizes), len(sizes), len(problem.data), pooled),
                confidence,
            )
        )
    return found
