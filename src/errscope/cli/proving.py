"""The commands that use the ledger: `prove` and `ledger`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from errscope.cli import interrupts
from errscope.cli import options as shared
from errscope.cli.output import Exit, emit, emit_json

if TYPE_CHECKING:
    from errscope.holdout.results import Certificate, Comparison
    from errscope.holdout.terms import Claim
    from errscope.losses import LossKind


@click.command(
    epilog="""\b
Examples:
  errscope prove run
  errscope prove run-tree run-boosting --goal 20%
  errscope prove run-boosting --beats run-tree
  errscope prove --predictions scored.csv --goal 10%

\b
Exit codes: 0 proved, 3 inconclusive, 4 refuted, 5 the test set is used up."""
)
@click.argument("runs", nargs=-1, type=shared.PATH, metavar="[RUN]...")
@click.option("--goal", type=shared.SHARE, help="The error to prove (default: the run's).")
@shared.confidence
@click.option("--beats", metavar="RUN|COL", help="Prove instead that the model beats this one.")
@click.option("--test", type=shared.PATH, help="Use these new labelled rows, not the sealed ones.")
@click.option("--independent", is_flag=True, help="Rows are unrelated, whatever they look like.")
@click.option("--sequential", is_flag=True, help="More rows will arrive for this same model.")
@click.option("--unused-only", is_flag=True, help="Leave out the rows that were used before.")
@click.option("--fresh", is_flag=True, help="The rows are new, though they resemble used ones.")
@click.option("--out", type=shared.PATH, help="Also save the certificate to this file.")
@shared.trust
@shared.as_json
@click.option("--predictions", type=shared.PATH, help="Any model's answers, in place of a run.")
@shared.column("--label", default="label", help="With --predictions: the true labels.")
@shared.column("--prediction", multiple=True, help="Its predictions (one column for each model).")
@shared.column("--id", help="Its row ids.")
@shared.column("--group", help="Its groups of related rows.")
@shared.column("--time", help="Its times.")
@click.option(
    "--class", "classes", multiple=True, metavar="NAME", help="Each class that can occur."
)
@shared.loss
@shared.looks
def prove(
    runs: tuple[str, ...],
    goal: float | None,
    confidence: float,
    beats: str | None,
    test: str | None,
    independent: bool,
    sequential: bool,
    unused_only: bool,
    fresh: bool,
    out: str | None,
    trust: tuple[str, ...],
    as_json: bool,
    predictions: str | None,
    **of_file: Any,
) -> Exit:
    """Spend the test set to prove a bound on the true error.

    The same request prints the same certificate again. Another model is refused, unless all are
    named at once or --attempts was declared.
    """
    if bool(runs) == bool(predictions):
        raise click.UsageError("Name what to prove: either a run folder or --predictions FILE.")
    if beats and (goal is not None or len(runs) > 1 or len(of_file["prediction"]) > 1):
        raise click.UsageError(
            "--beats compares one model with one other; drop the goal and the rest."
        )
    _refuse_unless(bool(predictions), list(of_file), "is for --predictions; give it to `fit`")
    _refuse_unless(bool(runs), ["test", "trust"], "is for a run, not for --predictions; drop it")
    shared.refuse_overwriting(out, predictions, test, of_file["costs"])

    from errscope.holdout.looks import before_spending
    from errscope.holdout.terms import Claim

    before_spending.set(interrupts.begin_spending)
    claim = Claim(goal, confidence, independent, sequential, unused_only, fresh)
    with shared.working():
        if predictions:
            results = _of_predictions(predictions, beats, claim, **of_file)
        else:
            results = _of_runs(runs, beats, claim, test, trust)
    _show(results, as_json)
    if out:
        from errscope.holdout.certificate_file import save_certificates

        save_certificates(results, out)
    return _exit_code(results)


def _refuse_unless(allowed: bool, names: Sequence[str], reason: str) -> None:
    context = click.get_current_context()
    for parameter in () if allowed else context.command.params:
        given = context.get_parameter_source(str(parameter.name)) != ParameterSource.DEFAULT
        if given and parameter.name in names:
            raise click.UsageError(f"{parameter.opts[0]} {reason}.")


def _of_runs(
    folders: Sequence[str],
    rival: str | None,
    claim: "Claim",
    test: str | None,
    trust: Sequence[str],
) -> Sequence["Certificate | Comparison"]:
    from errscope.study.proofs import compare_runs, prove_runs
    from errscope.study.runs import load_run

    runs = [load_run(folder, trust) for folder in folders]
    if rival:
        return [compare_runs(runs[0], load_run(rival, trust), claim, test)]
    return prove_runs(runs, claim, test)


def _of_predictions(
    path: str,
    rival: str | None,
    claim: "Claim",
    prediction: tuple[str, ...],
    loss: "LossKind",
    costs: str | None,
    attempts: int | None,
    ladder: int | None,
    step: float,
    **columns: Any,
) -> Sequence["Certificate | Comparison"]:
    from errscope.holdout.prediction_file import PredictionColumns
    from errscope.holdout.predictions import compare_file, prove_file
    from errscope.holdout.terms import Budget

    models = (*(prediction or ("prediction",)), *([rival] if rival else []))
    named = PredictionColumns(predictions=models, **columns)
    if rival:
        return [compare_file(path, claim, named, loss, costs)]
    return prove_file(path, claim, named, loss, costs, Budget.declared(attempts, ladder, step))


def _show(results: Sequence["Certificate | Comparison"], as_json: bool) -> None:
    if as_json and len(results) > 1:
        emit_json({"certificates": [result.to_dict() for result in results]})
        return
    for position, result in enumerate(results):
        if position:
            click.echo()
        emit(result, as_json)


def _exit_code(results: Sequence["Certificate | Comparison"]) -> Exit:
    """Among several models, one proof is enough."""
    outcomes = {result.outcome for result in results}
    if outcomes & {"proved", None}:
        return Exit.DONE
    return Exit.REFUTED if outcomes == {"refuted"} else Exit.INCONCLUSIVE


@click.command(epilog="\b\nExample:\n  ERRSCOPE_LEDGER=team.sqlite errscope ledger")
@shared.as_json
def ledger(as_json: bool) -> None:
    """List every test set and each look at it."""
    from errscope.holdout.history import list_ledger

    emit(list_ledger(), as_json)
