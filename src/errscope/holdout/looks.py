"""Whether a request may look at a test set, given the looks that came before."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errscope.arrays import Bools
from errscope.errors import InputError, UsedUpError
from errscope.holdout.answers import Answers
from errscope.holdout.evidence import Evidence, choose_method, weigh
from errscope.holdout.hashing import digest, seal_keys
from errscope.holdout.identity import Side, recognize_keys, sides_of
from errscope.holdout.ledger import Ledger, now, open_ledger
from errscope.holdout.results import Look, LookKind
from errscope.holdout.terms import Budget, Claim, SealRecord
from errscope.holdout.traces import Overlap, Trace, find_overlaps, label_traces, looked_at

_WAYS_FORWARD = (
    "repeat the earlier request to reprint its certificate, or collect fresh rows, and next time "
    "name several models at once or declare --attempts"
)

# Called before a new look is written: the last moment at which an exception spends nothing.
before_spending: ContextVar[Callable[[], None]] = ContextVar("spending", default=lambda: None)


@dataclass(eq=False)
class Viewing:
    """A look that was granted. `answers` are the rows that count, with one of each copy."""

    look: Look
    earlier: list[Look]  # at these rows, before this look
    answers: Answers
    model_hashes: tuple[str, ...]  # in the order of this request
    evidence: list[Evidence]
    left_out: int

    def reveal(self, **what: Any) -> None:
        """Fill in the look's `outcomes`, `uppers` and `final`."""
        self.look = replace(self.look, **what)


@contextmanager
def take_look(
    record: SealRecord,
    answers: Answers,
    claim: Claim,
    kind: LookKind,
    name: str,
) -> Iterator[Viewing]:
    """Grant a look or refuse it. When the block has ended, the look is on disk."""
    marks = label_traces(answers.labels, answers.class_hashes)
    hashes, given = answers.hashes, len(answers)
    with open_ledger() as ledger:
        trace = replace(_known_rows(ledger, record, answers), **marks)
        developed = np.zeros(given, bool)
        if len(trace.row_ids):
            developed = sides_of(ledger, trace.row_ids) == Side.DEVELOPMENT
        test_hash = record.test_hash
        if claim.fresh and not record.order_hash and answers.ids is None:
            test_hash = digest(test_hash, sorted(hashes))
        overlaps = find_overlaps(looked_at(ledger), test_hash, trace, answers.labels)
        if claim.fresh:
            overlaps = [o for o in overlaps if o.rows is not None or o.test_hash == test_hash]
        if claim.unused_only:
            unused_hash = digest(test_hash, "unused")
            others = [o for o in overlaps if o.rows is not None and o.test_hash != unused_hash]
            if others or developed.any():
                kept = _unused(answers, developed, others)
                answers, developed, test_hash = answers.only(kept), developed[kept], unused_hash
                trace = _part_of(trace, kept, answers)
                overlaps = [o for o in overlaps if o.rows is None or o.test_hash == unused_hash]

        counted = answers if record.group else answers.one_of_each_group()
        method = choose_method(
            answers.loss, bool(record.group), bool(record.time), claim.sequential
        )
        evidence = [
            weigh(method, counted.loss, counted.labels, predictions, counted.groups)
            for predictions in counted.predictions.values()
        ]
        request = Look(
            kind=kind,
            test_hash=test_hash,
            request=_request_digest(kind, test_hash, hashes, evidence),
            models=tuple(answers.predictions),
            model_hashes=hashes,
            loss=answers.loss.kind,
            goal=claim.goal,
            confidence=claim.confidence,
            budget=Budget() if claim.sequential else record.budget,
            attempt=1,
            issued=now(),
            rows=len(answers),
            answers_hash=answers.prefix_digest(len(answers)) if claim.sequential else "",
        )
        earlier = sorted((look for o in overlaps for look in o.looks), key=lambda it: it.attempt)
        look = _repeated(request, earlier)
        if look is None:
            _refuse_developed(developed, record)
            look = _next_look(request, earlier, overlaps, answers)
        is_new = look not in earlier
        before = [other for other in earlier if other.attempt < look.attempt]
        viewing = Viewing(look, before, counted, hashes, evidence, given - len(answers))
        yield viewing
        if is_new:
            before_spending.get()()
            if all(other.test_hash != test_hash for other in earlier):
                trace.save(ledger, test_hash)
            ledger.add_test_set(test_hash, test_hash, name, len(answers))
            ledger.add_look(viewing.look)


def _known_rows(ledger: Ledger, record: SealRecord, answers: Answers) -> Trace:
    if answers.ids is None:
        # A run that another ledger sealed is known here by its hash and its labels alone.
        return Trace.load(ledger, record.order_hash) if record.order_hash else Trace()
    keys = seal_keys(answers.ids, answers.class_hashes[answers.labels])
    row_ids = recognize_keys(ledger, keys, answers.labels)
    return Trace(row_ids, keys) if row_ids.any() else Trace(keys=keys)


def _unused(answers: Answers, developed: Bools, overlaps: list[Overlap]) -> Bools:
    used: Bools = np.any([developed, *(o.rows for o in overlaps if o.rows is not None)], axis=0)
    if answers.groups is not None:
        used = (np.bincount(answers.groups, used) > 0)[answers.groups]
    if used.all():
        raise UsedUpError(f"Every row of this test set has been used; {_WAYS_FORWARD}.")
    return ~used


def _part_of(trace: Trace, kept: Bools, answers: Answers) -> Trace:
    row_ids, keys = (ids[kept] if len(ids) else ids for ids in (trace.row_ids, trace.keys))
    return Trace(row_ids, keys, **label_traces(answers.labels, answers.class_hashes))


def _request_digest(
    kind: str, test_hash: str, hashes: tuple[str, ...], evidence: list[Evidence]
) -> str:
    """Equal for requests that can reveal nothing beyond each other."""
    models = [
        digest(model, it.method, it.scale, it.means.round(9).tolist(), it.counts.tolist())
        for model, it in zip(hashes, evidence, strict=True)
    ]
    return digest(kind, test_hash, models if kind == "comparison" else sorted(models))


def _repeated(request: Look, earlier: list[Look]) -> Look | None:
    """The earlier look that this request repeats or restates, if there is one.

    Revealed bounds hold for every goal at once, and a higher confidence only widens them. A lower
    one, chosen with the result in view, would be a second chance.
    """
    same = [look for look in earlier if look.request == request.request]
    for look in same:
        if (look.goal, look.confidence) == (request.goal, request.confidence):
            return look
    for look in same:
        _refuse_other_confidence(request, look)
        if look.final or look.budget.ladder:
            return replace(request, budget=look.budget, attempt=look.attempt, restated=True)
    return None


def _next_look(
    request: Look, earlier: list[Look], overlaps: list[Overlap], answers: Answers
) -> Look:
    if not earlier:
        return request
    first = earlier[0]
    attempt = 1 + sum(not look.restated for look in earlier)
    if request.kind == "sequence" and all(_extends(request, look, answers) for look in earlier):
        _refuse_other_confidence(request, first)
        return replace(request, attempt=attempt)
    # Test sets that each began their own count cannot share what is left of it.
    one_count = earlier[-1].attempt == attempt - 1
    if request.kind == "sequence" or any(look.final for look in earlier) or not one_count:
        raise UsedUpError(_used_up(request, earlier, overlaps))
    _refuse_other_confidence(request, first)
    if first.budget.ladder and request.loss != first.loss:
        raise InputError(f"This Ladder compares models by the {first.loss} loss; keep to that.")
    return replace(request, budget=first.budget, attempt=attempt)


def _extends(request: Look, look: Look, answers: Answers) -> bool:
    same_model = not answers.model_hashes or request.model_hashes == look.model_hashes
    return same_model and look.answers_hash == answers.prefix_digest(look.rows)


def _refuse_other_confidence(request: Look, first: Look) -> None:
    lower = request.confidence < first.confidence
    if lower or (first.budget.ladder and request.confidence != first.confidence):
        raise UsedUpError(
            f"This test set was first looked at with a confidence of {first.confidence * 100:g}%, "
            f"which cannot be {'lowered' if lower else 'changed'} now; give that --confidence, or "
            "collect fresh rows."
        )


def _refuse_developed(developed: Bools, record: SealRecord) -> None:
    if not developed.any():
        return
    rows = f"{developed.sum():,} of these {len(developed):,} rows"
    if record.order_hash:
        raise UsedUpError(
            f"{rows} have been used for development since they were sealed; prove the latest run, "
            "or give fresh rows with --test."
        )
    raise InputError(
        f"{rows} were used for development, so they can prove nothing; give only sealed or fresh "
        "rows, or add --unused-only."
    )


def _used_up(request: Look, earlier: list[Look], overlaps: list[Overlap]) -> str:
    last = earlier[-1]
    by = f"by {', '.join(map(repr, last.models))} on {last.issued[:10]}"
    if last.kind == "sequence":
        return (
            f"These rows belong to a sequence that was last looked at {by}; go on with "
            "--sequential, the same model, and the earlier rows first and unchanged."
        )
    shared = [overlap.rows for overlap in overlaps if overlap.rows is not None]
    if not shared:
        return (
            f"These labels share their class sizes or their order with a test set that was used up "
            f"{by}, so they may be the same rows; add --fresh if they are not, or else "
            f"{_WAYS_FORWARD}."
        )
    used = np.any(shared, axis=0)
    if used.all() or len(used) != request.rows:
        return f"This test set was used up {by}; {_WAYS_FORWARD}."
    return (
        f"{used.sum():,} of these {len(used):,} test rows were used up {by}; add --unused-only to "
        f"prove on the other {(~used).sum():,}, or collect fresh rows."
    )
