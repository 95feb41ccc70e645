"""The commands that fit models: `fit`, `floor` and `demo`."""

import shlex
from typing import Any

import click
from click.core import ParameterSource

from errscope.cli import options as shared
from errscope.cli.output import emit, emit_json
from errscope.tables.options import ReadOptions

# Advice supplies its own candidates, and following it should not change how results are printed.
_NOT_REPEATED = ("families", "models", "max_depth", "as_json")


@click.command(
    epilog="""\b
Examples:
  errscope fit churn.csv --target Churn --goal 25% --out run
  errscope fit adult.data --target 15 --test adult.test --quick
  errscope fit visits.xlsx --target sick --group patient --loss balanced
  errscope fit churn.csv --target Churn --family tree --model sklearn.svm:SVC"""
)
@click.argument("table", type=shared.PATH)
@shared.target
@click.option("--goal", type=shared.SHARE, help="The error to prove, as 10% or 0.1.")
@click.option("--out", type=shared.PATH, default="run", metavar="RUN", help="Default: ./run.")
@click.option(
    "--family",
    "families",
    multiple=True,
    metavar="NAME",
    help="tree, optimal-tree, intervals, linear, optimal-linear, knn, boosting or ensemble "
    "(repeatable; default: those that suit the table).",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODULE:NAME",
    help="Your own estimator, pipeline or grid search (repeatable).",
)
@click.option("--max-depth", type=shared.COUNT, metavar="N", help="The deepest tree to try.")
@click.option(
    "--select",
    "method",
    type=click.Choice(["cv", "validation", "loo", "srm"]),
    default="cv",
    help="How to choose (default: cross-validation).",
)
@click.option("--folds", type=click.IntRange(min=2), metavar="K", help="Default: by table size.")
@click.option("--quick", is_flag=True, help="Only select: no floor, parts or advice.")
@click.option(
    "--time-budget",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Try nothing more after this long.",
)
@shared.loss
@click.option("--test", type=shared.PATH, help="A separate table of test rows.")
@click.option("--test-share", type=shared.SHARE, help="The rows to seal (default 20%).")
@shared.looks
@shared.machine
@shared.as_json
@shared.reading
def fit(
    table: str,
    families: tuple[str, ...],
    models: tuple[str, ...],
    max_depth: int | None,
    method: str,
    folds: int | None,
    quick: bool,
    time_budget: float | None,
    out: str,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **of_study: Any,
) -> None:
    """Choose a model, explain its error and say what to do next.

    It seals a test set and never looks at it, so it is safe to repeat. TABLE is a file, or - for
    standard input.
    """
    with shared.working(jobs, scheduler) as client:
        from errscope.study.study import Study

        result = Study(table, **of_study).fit(
            [*families, *models] or None,
            method=method,
            cv=folds,
            max_depth=max_depth,
            quick=quick,
            time_budget=time_budget,
            client=client,
            out=out,
            command=_command_line(click.get_current_context()),
        )
    emit(result, as_json)


def _command_line(context: click.Context) -> str:
    words = ["errscope", "fit"]
    for parameter in context.command.params:
        name = str(parameter.name)
        if name in _NOT_REPEATED or context.get_parameter_source(name) == ParameterSource.DEFAULT:
            continue
        value = context.params[name]
        if isinstance(parameter, click.Argument):
            words.append(value)
        elif isinstance(value, bool):
            words.append(parameter.opts[0] if value else parameter.secondary_opts[0])
        else:
            for one in value if parameter.multiple else [value]:
                words += [parameter.opts[0], str(one)]
    return shlex.join(words)


@click.command(epilog="\b\nExample:\n  errscope floor churn.csv --target Churn --brackets")
@click.argument("table", type=shared.PATH)
@shared.target
@shared.loss
@click.option("--brackets", is_flag=True, help="Add the Cover-Hart and GHP ranges, to compare.")
@click.option(
    "--suspects",
    type=click.IntRange(min=0),
    default=20,
    metavar="N",
    help="List N rows whose labels look like noise (default 20).",
)
@shared.machine
@shared.as_json
@shared.reading
def floor(
    table: str,
    target: str,
    options: ReadOptions,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate the lowest error that these columns allow."""
    with shared.working(jobs, scheduler) as client:
        from errscope.study.floor import floor_of_table

        result = floor_of_table(table, target, options, client=client, **settings)
    emit(result, as_json)


@click.command(epilog="\b\nExample:\n  errscope demo --out demo-run")
@click.option("--out", type=shared.PATH, metavar="RUN", help="Keep the run and its report here.")
@shared.as_json
def demo(out: str | None, as_json: bool) -> None:
    """Fit and prove on a real table, with a throwaway ledger."""
    with shared.working():
        from errscope.study.demo import INTRODUCTION, run_demo

        click.echo(INTRODUCTION, err=True)
        findings, certificate = run_demo(out)
    if as_json:
        emit_json({"fit": findings.to_dict(), "prove": certificate.to_dict()})
    else:
        emit(findings, as_json)
        click.echo("\nNow the one look at the test set:\n")
        emit(certificate, as_json)
