"""Spending a test set: certificates of a model's error, and of one model beating another."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errscope.arrays import Array
from errscope.bounds import betting_p_value, paired_p_value
from errscope.bounds.checks import log_delta_of
from errscope.errors import InputError, UsedUpError
from errscope.holdout.answers import Answers
from errscope.holdout.evidence import Evidence, scale_of, unit_losses
from errscope.holdout.looks import Viewing, take_look
from errscope.holdout.planning import look_log_delta, rows_to_settle
from errscope.holdout.results import Certificate, ClassCount, Comparison, Look, LookKind, Outcome
from errscope.holdout.statements import (
    describe_bound,
    describe_coverage,
    describe_sharing,
    list_assumptions,
)
from errscope.holdout.terms import Budget, Claim, Drift, SealRecord

_UNNAMED = "a run's test set"


def prove(
    record: SealRecord,
    answers: Answers,
    claim: Claim,
    drift: Drift | None = None,
    name: str = _UNNAMED,
) -> tuple[Certificate, ...]:
    """A certificate for each model. The look is in the ledger before this returns."""
    _check(record, answers, claim, drift)
    kind: LookKind = "sequence" if claim.sequential else "proof"
    with take_look(record, answers, claim, kind, name) as viewing:
        look, budget = viewing.look, viewing.look.budget
        certificates = _in_full(viewing, record, drift)
        if budget.ladder:
            certificates, final = _climb_ladder(certificates, viewing)
        else:
            certificates, final = _withhold_failures(certificates, viewing)
        viewing.reveal(
            outcomes=tuple(certificate.outcome for certificate in certificates),
            uppers=tuple(certificate.upper for certificate in certificates),
            final=final,
        )
    left = None if claim.sequential else 0 if final else budget.attempts - look.attempt
    return tuple(
        replace(certificate, looks_left=left, rows_to_settle=_settling(certificate, evidence, look))
        for certificate, evidence in zip(certificates, viewing.evidence, strict=True)
    )


def compare(
    record: SealRecord,
    answers: Answers,
    claim: Claim,
    drift: Drift | None = None,
    name: str = _UNNAMED,
) -> Comparison:
    """Whether the first of two models has the lower true error. This is a test set's last look."""
    if len(answers.predictions) != 2 or claim.sequential:
        raise InputError("A comparison is one look at two models; name one model and one --beats.")
    claim = replace(claim, goal=None)
    _check(record, answers, claim, drift)
    with take_look(record, answers, claim, "comparison", name) as viewing:
        look, counted = viewing.look, viewing.answers
        method, p_value, reverse_p_value = _paired_test(counted, record)
        delta = math.exp(look_log_delta(look.confidence, look.budget, scale_of(counted.loss)))
        outcome = _outcome(p_value <= delta, reverse_p_value <= delta)
        viewing.reveal(outcomes=(outcome,))
    own, rival = (counted.loss.per_row(counted.labels, p) for p in counted.predictions.values())
    had_copies = len(counted) < look.rows
    model_name, rival_name = counted.predictions
    return Comparison(
        outcome=outcome,
        model=model_name,
        rival=rival_name,
        rows=len(counted),
        wins=int(np.count_nonzero(own < rival)),
        losses=int(np.count_nonzero(own > rival)),
        error=viewing.evidence[0].error,
        rival_error=viewing.evidence[1].error,
        p_value=p_value,
        confidence=look.confidence,
        loss=counted.loss.kind,
        method=describe_sharing(method, [], look),
        covers=describe_coverage(counted.loss.kind, record, had_copies),
        assumptions=list_assumptions(counted.loss.kind, record, had_copies, drift),
        model_hash=answers.hashes[0],
        rival_hash=answers.hashes[1],
        test_hash=look.test_hash,
        issued=look.issued,
        notes=_notes(viewing, record),
    )


def _check(record: SealRecord, answers: Answers, claim: Claim, drift: Drift | None) -> None:
    """Whatever can be refused without the ledger is refused before anything is spent."""
    if not len(answers):
        raise UsedUpError(
            "There are no test rows, as all were used for development; give fresh rows with --test."
        )
    if not answers.predictions:
        raise InputError("No model was named; give at least one.")
    for name, predictions in answers.predictions.items():
        if predictions.shape != answers.labels.shape or predictions.min() < 0:
            raise InputError(f"{name!r} did not predict a known class for each test row; fix it.")
    highest = scale_of(answers.loss)
    if claim.goal is not None and claim.goal >= highest:
        raise InputError(
            f"Every model meets a goal of {claim.goal:g}, as no error exceeds {highest:g}; give a "
            "lower one, such as 10% or 0.1."
        )
    if drift is not None and not claim.independent:
        raise InputError(
            f"The error drifts along {drift.column!r}, between {drift.low:.1%} and {drift.high:.1%}"
            f", so a shuffled test set may mislead; fit again with --time {drift.column!r}, or add "
            "--independent if the rows are independent draws."
        )
    dependent = record.group or record.time or answers.loss.kind == "balanced"
    if claim.sequential and (dependent or len(answers.predictions) > 1):
        raise InputError(
            "--sequential follows one model on independent rows, with the zero-one loss or costs; "
            "leave it out, and prove once when all rows have arrived."
        )


def _outcome(proved: bool, refuted: bool) -> Outcome:
    return "proved" if proved else "refuted" if refuted else "inconclusive"


def _in_full(viewing: Viewing, record: SealRecord, drift: Drift | None) -> list[Certificate]:
    """The certificates as they are when nothing is withheld."""
    look, answers, loss = viewing.look, viewing.answers, viewing.answers.loss
    log_delta = look_log_delta(look.confidence, look.budget, scale_of(loss))
    log_delta_each = log_delta - math.log(len(look.models))
    # Holm's steps depend on the goal, so they hold only for the goal that was committed.
    stepped = set() if look.restated else _holm(viewing.evidence, look.goal, log_delta)
    had_copies = len(answers) < look.rows
    sizes = np.bincount(answers.labels, minlength=len(loss.costs))
    certificates = []
    for position, (name, predictions) in enumerate(answers.predictions.items()):
        evidence = viewing.evidence[position]
        lower, upper = evidence.bounds(log_delta_each)
        outcome, notes = None, _notes(viewing, record)
        if look.goal is not None:
            outcome = _outcome(upper <= look.goal or position in stepped, lower > look.goal)
            if outcome == "proved" and upper > look.goal:
                notes += ("Holm's method proves the goal, though the shared bound is above it.",)
        if not evidence.counts.all():
            notes += ("A class has no test rows, so its error could be anything.",)
        wrong = np.bincount(answers.labels[answers.labels != predictions], minlength=len(sizes))
        counts = zip(answers.class_names, sizes.tolist(), wrong.tolist(), strict=True)
        certificates.append(
            Certificate(
                outcome=outcome,
                errors=int(wrong.sum()),
                rows=len(answers),
                lower=lower,
                upper=upper,
                goal=look.goal,
                confidence=look.confidence,
                error=evidence.error,
                loss=loss.kind,
                costs=tuple(map(tuple, loss.costs.tolist())) if loss.kind == "costs" else None,
                labels=answers.class_names,
                groups=None if answers.groups is None else int(answers.groups.max()) + 1,
                method=describe_bound(evidence.method, loss.kind, record, look),
                covers=describe_coverage(loss.kind, record, had_copies),
                assumptions=list_assumptions(loss.kind, record, had_copies, drift),
                classes=tuple(ClassCount(*count) for count in counts if count[1]),
                rows_to_settle=None,
                model=name,
                model_hash=viewing.model_hashes[position],
                test_hash=look.test_hash,
                attempt=look.attempt,
                budget=look.budget,
                looks_left=0,
                issued=look.issued,
                notes=notes,
            )
        )
    return certificates


def _settling(certificate: Certificate, evidence: Evidence, look: Look) -> int | None:
    if certificate.outcome != "inconclusive" or certificate.error is None or look.goal is None:
        return None
    # Fresh rows come with a budget of their own: one model, one look.
    return rows_to_settle(evidence, look.goal, log_delta_of(look.confidence), certificate.rows)


def _holm(evidence: Sequence[Evidence], goal: float | None, log_delta: float) -> set[int]:
    """The models that pass, when each pass hands its share of δ to the rest."""
    waiting = set(range(len(evidence)))
    while waiting and goal is not None:
        level = log_delta - math.log(len(waiting))
        if not (passed := {at for at in waiting if evidence[at].bounds(level)[1] <= goal}):
            break
        waiting -= passed
    return set(range(len(evidence))) - waiting


def _withhold_failures(
    certificates: list[Certificate], viewing: Viewing
) -> tuple[list[Certificate], bool]:
    look = viewing.look
    passed = any(certificate.outcome == "proved" for certificate in certificates)
    if passed or look.restated or look.attempt >= look.budget.attempts:
        return certificates, True
    if look.goal is None:
        raise InputError("With --attempts only pass or fail is revealed; give a --goal to pass.")
    note = (
        f"Not proved at attempt {look.attempt} of {look.budget.attempts}. The count and the bounds "
        "are withheld, since they would help to build the next model."
    )
    return [
        _withheld(certificate, "inconclusive", None, note) for certificate in certificates
    ], False


def _climb_ladder(
    certificates: list[Certificate], viewing: Viewing
) -> tuple[list[Certificate], bool]:
    look, (certificate, *others) = viewing.look, certificates
    if others:
        raise InputError("A Ladder takes one model at a time; submit them in turn.")
    assert certificate.upper is not None and look.budget.ladder
    rungs = {it.uppers[0] for it in viewing.earlier if it.uppers and it.uppers[0] is not None}
    step = look.budget.step
    rounded = round(math.ceil(certificate.upper / step) * step, 12)
    improved = rounded < min(rungs, default=math.inf)
    climbed = len(rungs) + improved
    progress = f"attempt {look.attempt} of {look.budget.attempts}"
    if improved:
        note = f"Improvement {climbed} of {look.budget.ladder}, at {progress}."
    else:
        note = f"No improvement on the best bound, {min(rungs) * 100:g}%, at {progress}."
    outcome: Outcome | None = None if improved else "inconclusive"
    if improved and look.goal is not None:
        outcome = _outcome(rounded <= look.goal, False)
    final = climbed >= look.budget.ladder or look.attempt >= look.budget.attempts
    return [_withheld(certificate, outcome, rounded if improved else None, note)], final


def _withheld(
    certificate: Certificate, outcome: Outcome | None, upper: float | None, note: str
) -> Certificate:
    return replace(
        certificate,
        outcome=outcome,
        errors=None,
        lower=None,
        upper=upper,
        error=None,
        classes=(),
        notes=(note, *certificate.notes),
    )


def _notes(viewing: Viewing, record: SealRecord) -> tuple[str, ...]:
    look, notes = viewing.look, []
    if viewing.left_out:
        notes.append(f"Left out {viewing.left_out:,} rows that had been used before.")
    if copies := look.rows - len(viewing.answers):
        notes.append(f"{copies:,} of the {look.rows:,} rows are copies, and count once.")
    if look.restated:
        notes.append("This restates an earlier look at the same rows with the same model.")
    if look.kind != "sequence" and record.budget not in (look.budget, Budget()):
        notes.append("The attempts that were declared before the first look still apply.")
    return tuple(notes)


def _paired_test(answers: Answers, record: SealRecord) -> tuple[str, float, float]:
    """The method, and the p-values for the first model being better and for the second."""
    loss, labels = answers.loss, answers.labels
    (own, strata, groups), (rival, _, _) = (
        unit_losses(loss, labels, predictions, answers.groups)
        for predictions in answers.predictions.values()
    )
    gains: Array = rival - own
    if loss.kind == "zero-one" and not (record.group or record.time):
        wins, losses = int(np.count_nonzero(gains > 0)), int(np.count_nonzero(gains < 0))
        method = "Exact paired sign (McNemar) test"
        return method, paired_p_value(wins, losses), paired_p_value(losses, wins)
    reach: Array = 1 / np.bincount(strata)[strata]  # the most that each can add to the difference
    gains *= reach
    if groups is not None:
        gains, reach = np.bincount(groups, gains), np.bincount(groups, reach)
    if record.time:
        p_value = math.exp(-(gains.sum() ** 2) / (2 * (reach @ reach)))
        better, worse = (p_value, 1.0) if gains.sum() > 0 else (1.0, p_value)
        return "Paired Azuma-Hoeffding test", better, worse
    gains /= reach.max()
    method = "Paired betting test" + (" over groups" if record.group else "")
    return method, betting_p_value(gains), betting_p_value(-gains)
