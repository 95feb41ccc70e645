"""The commands that need no rows: `bayes`, `plan` and `leaderboard`."""

from typing import Any

import click

from errscope.cli import options as shared
from errscope.cli.output import emit
from errscope.tables.options import ReadOptions


@click.command(
    epilog="""\b
Example, with JOINT holding probabilities or counts:
  x,y,p
  rain,late,0.3
  rain,on time,0.1
  sun,late,0.1
  sun,on time,0.5"""
)
@click.argument("joint", type=shared.PATH)
@click.option("--costs", type=shared.PATH, help="A table of true, predicted, cost.")
@shared.as_json
@shared.layout
def bayes(joint: str, costs: str | None, as_json: bool, options: ReadOptions) -> None:
    """Solve a joint table: the best classifier and its exact error."""
    from errscope.distributions.files import read_joint
    from errscope.tables.costs import read_costs

    table = read_joint(joint, options)
    emit(table.solve(read_costs(costs, list(table.classes)) if costs else None), as_json)


@click.command(epilog="\b\nExample:\n  errscope plan --goal 10% --expect 8%")
@click.option("--goal", type=shared.SHARE, required=True, help="The error to prove.")
@click.option(
    "--expect", "expected", type=shared.SHARE, required=True, help="The error that you expect."
)
@click.option(
    "--power", type=shared.SHARE, default="80%", show_default=True, help="The chance of passing."
)
@shared.confidence
@click.option("--attempts", type=shared.COUNT, default=1, metavar="T", help="Looks to allow.")
@click.option("--models", type=shared.COUNT, default=1, metavar="K", help="Models named at once.")
@shared.as_json
def plan(as_json: bool, **claim: Any) -> None:
    """Say how many test rows a proof needs."""
    from errscope.holdout import planning

    emit(planning.plan(**claim), as_json)


@click.command(epilog="\b\nExample:\n  errscope leaderboard results.csv --test-size 10000")
@click.argument("file", type=shared.PATH, required=False)
@click.option(
    "--test-size", type=shared.COUNT, metavar="N", help="The rows of the shared test set."
)
@shared.confidence
@shared.as_json
def leaderboard(file: str | None, test_size: int | None, confidence: float, as_json: bool) -> None:
    """Say what published error rates on one test set can show.

    FILE has the columns name and error. Without it, MNIST's published results are the example.
    """
    from errscope.holdout import leaderboard as boards

    emit(boards.leaderboard(file, test_size, confidence), as_json)
