"""Choose by the least proved bound, and estimate the error of choosing so."""

import math
from collections.abc import Sequence
from dataclasses import replace

from errscope.models.family import Family
from errscope.selection import guarantees, structural
from errscope.selection.evaluation import (
    Evaluator,
    Trial,
)
from errscope.selection.results import Candidate, Skipped
from errscope.selection.scored import Scored, best_of
from errscope.selection.winner import (
    CONFIDENCE,
    Winner,
    finished,
)


def by_bound(evaluator: Evaluator, listed: Sequence[Family]) -> Winner:
    problem = structural.evidence(evaluator.problem)
    families = tuple(family for family in listed if structural.has_bound(problem, family))
    entries = structural.bound_all(problem, families, CONFIDENCE)
    best = structural.least(entries)
    candidates = [
        Candidate(
            family.title,
            bounded.rung.label,
            bounded.rung.params,
            error=float(bounded.bound),
            training_error=float(bounded.training_error),
            penalty=float(bounded.bound - bounded.training_error),
            bound=float(bounded.bound),
            ladder=families.index(family),
        )
        for family, bounded in entries
    ]
    skipped = [
        Skipped(family.title, "it has no bound from training rows alone")
        for family in listed
        if all(entry.family is not family for entry in entries)
    ]
    # The choice used no held-out rows. Its error is estimated by making it again in each fold.
    unhurried = Evaluator(
        evaluator.problem, evaluator.folds, replace(evaluator.executor, deadline=math.inf)
    )
    trial = Trial(structural.LeastBound(families, CONFIDENCE))
    scored = Scored(finished(unhurried.evaluate([trial], "Estimating the error")[0]), 0)
    return Winner(
        best.family,
        best.bounded.rung,
        best.bounded.model,
        next(c for c, entry in zip(candidates, entries, strict=True) if entry is best),
        scored,
        best_of(unhurried, [scored]).error,
        candidates,
        skipped,
        guarantees.of_least_bound(problem, families, best, CONFIDENCE),
    )
