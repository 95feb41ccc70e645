"""Proofs about saved runs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from errscope.errors import InputError
from errscope.holdout.answers import Answers
from errscope.holdout.proving import compare, prove
from errscope.holdout.results import Certificate, Comparison
from errscope.holdout.sealing import seal_fresh
from errscope.holdout.terms import Claim, Drift, SealRecord
from errscope.study.answers import answers_of
from errscope.study.runs import Run
from errscope.tables.ambiguity import without_options


def prove_runs(runs: Sequence[Run], claim: Claim, test: Any = None) -> tuple[Certificate, ...]:
    """One certificate for each run, from their sealed rows or from the new labelled rows `test`.

    A claim without a goal takes the one that the first run was fitted with.
    """
    goal = runs[0].findings.goal if claim.goal is None else claim.goal
    record, answers, drift = _evidence(runs, test)
    certificates = prove(record, answers, replace(claim, goal=goal), drift)
    for run, certificate in zip(runs, certificates, strict=True):
        try:
            run.record([certificate])
        except InputError as failure:  # the look is spent, so its result must still be shown
            logging.getLogger("errscope").warning(f"The certificate is in the ledger. {failure}")
    return certificates


def compare_runs(run: Run, rival: Run, claim: Claim, test: Any = None) -> Comparison:
    """Whether the first run's model has the lower true error."""
    record, answers, drift = _evidence([run, rival], test)
    return compare(record, answers, claim, drift)


def _evidence(runs: Sequence[Run], test: Any) -> tuple[SealRecord, Answers, Drift | None]:
    first = runs[0]
    if len({run.folder.resolve() for run in runs}) < len(runs):
        raise InputError("A run is named twice; name each once.")
    for run in runs[1:]:
        if (run.findings.seal.test_hash, run.findings.costs) != (
            first.findings.seal.test_hash,
            first.findings.costs,
        ):
            raise InputError(
                f"{first.folder} and {run.folder} differ in their test set or their loss; fit "
                "both on the same table with the same loss."
            )
    record, rows = first.findings.seal, []
    for run in runs:
        if test is None:
            rows.append(run.sealed_rows())
        else:
            assert run.model.schema is not None
            with without_options():
                new_rows = run.model.schema.read(test, labelled=True)
            sealed = seal_fresh(new_rows, run.findings.seal)
            for note in sealed.notes if run is first else ():
                logging.getLogger("errscope").info(note)
            record = sealed.record
            rows.append(sealed.test)
    # Each run encodes the rows in its own way, and may hold them in its own order.
    each = [
        answers_of({str(run.folder): run.model}, own, first.loss)
        for run, own in zip(runs, rows, strict=True)
    ]
    if any(not (answers.labels == each[0].labels).all() for answers in each):
        raise InputError("The runs hold their test rows in different orders; fit both on one file.")
    together = replace(
        each[0],
        predictions={name: codes for one in each for name, codes in one.predictions.items()},
        model_hashes={name: code for one in each for name, code in one.model_hashes.items()},
    )
    return record, together, next(filter(None, (run.findings.drift for run in runs)), None)
