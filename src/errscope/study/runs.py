"""A saved fit: its findings, its model and its sealed rows. Loading one runs no code."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

import msgspec
import numpy as np
import polars as pl

from errscope.errors import InputError
from errscope.holdout.certificate_file import load_certificates, save_certificates
from errscope.holdout.results import Certificate
from errscope.losses import Loss
from errscope.models.classifier import Classifier
from errscope.study import folders
from errscope.study.findings import Findings, state_after
from errscope.study.opening import damaged, read_model, read_result
from errscope.tables.dataset import Dataset, Inputs

SomeFindings = TypeVar("SomeFindings", bound=Findings)


@dataclass(frozen=True)
class Run:
    """A run folder. `trusted` names the types that a user's own estimator may hold."""

    folder: Path
    findings: Findings
    trusted: tuple[str, ...] = ()

    @cached_property
    def model(self) -> Classifier:
        return read_model(self.folder, self.trusted)

    @property
    def loss(self) -> Loss:
        return Loss(self.findings.selection.loss, np.array(self.findings.costs))

    def sealed_rows(self) -> Dataset:
        """For proofs alone."""
        model, table = self.model, self.folder / folders.SEALED_TABLE
        if model.fingerprint() != self.findings.provenance.model_hash:
            raise InputError(f"The model in {self.folder} is not the one fitted there; fit again.")
        try:
            with (self.folder / folders.SEALED).open("rb") as file, np.load(file) as stored:
                values, labels, groups = stored["values"], stored["labels"], stored.get("groups")
            if values.shape != (self.findings.seal.test, len(model.encoder.features)):
                raise ValueError("they belong to another run")
            original = None if model.estimator is None else pl.read_parquet(table)
        except (OSError, ValueError, KeyError, BadZipFile, pl.exceptions.PolarsError) as failure:
            raise damaged(self.folder, f"its sealed rows cannot be read: {failure}") from None
        inputs = Inputs(values, model.encoder.features, original)
        return Dataset(inputs, labels, model.classes, groups)

    def record(self, certificates: Sequence[Certificate]) -> None:
        """Put certificates into the folder and its report. The ledger already holds them."""
        state = state_after(certificates[-1])
        findings = replace(self.findings, certificates=tuple(certificates), test_state=state)
        with folders.replacing(self.folder) as draft:
            _write_findings(findings, draft)


def load_run(folder: str | PathLike[str], trusted: Sequence[str] = ()) -> Run:
    """Open what `fit` saved."""
    folder = Path(folder)
    try:
        findings = msgspec.convert(read_result(folder), Findings)
    except msgspec.ValidationError as failure:
        raise damaged(folder, str(failure)) from None
    return Run(folder, replace(findings, run=str(folder)), tuple(trusted))


def save(
    findings: SomeFindings,
    model: Classifier,
    test: Dataset,
    test_table: pl.DataFrame | None,
    folder: Path,
) -> SomeFindings:
    """`test_table` holds the test rows by column name, for a user's own estimator."""
    findings = replace(findings, run=str(folder), certificates=_still_valid(findings, folder))
    outdated = (folders.MODEL, folders.SEALED_TABLE, folders.CERTIFICATE)
    with folders.replacing(folder, outdated) as draft:
        findings = replace(findings, notes=findings.notes + _save_model(model, draft))
        arrays = {"values": test.inputs.values, "labels": test.labels}
        if test.groups is not None:
            arrays["groups"] = test.groups
        np.savez(draft / folders.SEALED, allow_pickle=False, **arrays)
        if test_table is not None:
            test_table.write_parquet(draft / folders.SEALED_TABLE)
        if not findings.certificates:
            _keep_old_certificate(folder, draft)
        _write_findings(findings, draft)
    return findings


def _save_model(model: Classifier, draft: Path) -> tuple[str, ...]:
    """Notes for the user. A user's estimator that cannot be stored does not cost the run."""
    try:
        untrusted = model.save(draft / folders.MODEL)
    except InputError as refusal:
        if model.estimator is None:
            raise
        return (f"The run holds no model. {refusal}",)
    options = " ".join(f"--trust {name}" for name in untrusted)
    return (f"To load this model, `prove` and `predict` need {options}.",) if untrusted else ()


def _write_findings(findings: Findings, draft: Path) -> None:
    document = {"format": folders.FORMAT, "version": folders.VERSION} | findings.to_dict()
    (draft / folders.RESULT).write_bytes(
        msgspec.json.format(msgspec.json.encode(document), indent=1)
    )
    (draft / folders.REPORT).write_text(findings.to_html(), encoding="utf-8")
    if findings.certificates:
        save_certificates(findings.certificates, draft / folders.CERTIFICATE)


def _still_valid(findings: Findings, folder: Path) -> tuple[Certificate, ...]:
    """The folder's certificates, if the same model was fitted again beside the same test set."""
    if not (folder / folders.CERTIFICATE).exists():
        return ()
    ours = (findings.provenance.model_hash, findings.seal.test_hash)
    try:
        earlier = load_certificates(folder / folders.CERTIFICATE)
    except InputError:
        return ()
    return tuple(
        c for c in earlier if isinstance(c, Certificate) and (c.model_hash, c.test_hash) == ours
    )


def _keep_old_certificate(folder: Path, draft: Path) -> None:
    """Under another name, since it is about another model."""
    if (old := folder / folders.CERTIFICATE).exists():
        names = (f"earlier-certificate-{number}.json" for number in range(1, 10**6))
        name = next(name for name in names if not (folder / name).exists())
        (draft / name).write_bytes(old.read_bytes())
        logging.getLogger("errscope").info(f"The earlier model's certificate is now {name}.")
