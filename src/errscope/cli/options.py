"""Arguments and options that several commands share."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click
from click.shell_completion import CompletionItem

from errscope.tables.options import ReadOptions

if TYPE_CHECKING:
    from distributed import Client

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]


class _Share(click.ParamType[float]):
    name = "share"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip().replace(",", ".")
        try:
            share = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
        except ValueError:
            share = math.nan
        if not math.isfinite(share):
            self.fail(f"{value!r} is not a share; write it as 10% or as 0.1.", param, ctx)
        return share


class _AnyPath(click.ParamType[str]):
    """Completes as a path. Whoever opens it says what is wrong with it."""

    name = "file"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type="file")]


SHARE, PATH, COUNT = _Share(), _AnyPath(), click.IntRange(min=1)


def _all_of(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def column(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, metavar="COL", help=help, **settings)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
target = column("--target", required=True, help="The column of labels: a name, or a place from 1.")
confidence = click.option(
    "--confidence", type=SHARE, default="95%", show_default=True, help="The chance of being right."
)
trust = click.option(
    "--trust", multiple=True, metavar="TYPE", help="A type that your own saved model may hold."
)
loss = _all_of(
    click.option(
        "--loss",
        type=click.Choice(["zero-one", "balanced"]),
        default="zero-one",
        help="The share of wrong rows (default), or the mean of the classes' errors.",
    ),
    click.option("--costs", type=PATH, help="A table of true, predicted, cost."),
)
looks = _all_of(
    click.option("--attempts", type=COUNT, metavar="T", help="Allow T pass-or-fail looks."),
    click.option(
        "--ladder", type=COUNT, metavar="B", help="Among the attempts, reveal B improvements."
    ),
    click.option("--step", type=SHARE, default="1%", help="The least improvement (default 1%)."),
)
machine = _all_of(
    click.option(
        "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Default 0."
    ),
    click.option("--jobs", type=COUNT, metavar="N", help="Use N cores (default: all)."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)

_ROLES = _all_of(
    column("--group", help="Rows that share this value stay on one side of every split."),
    column("--time", help="Train on earlier rows and test on later ones."),
    click.option(
        "--independent", is_flag=True, help="Rows are unrelated, whatever they look like."
    ),
    column("--id", "ids", multiple=True, help="Identifies a row across versions of the table."),
    column("--drop", multiple=True, help="Leave this column out (repeatable)."),
    column("--number", "numbers", multiple=True, help="Read this column as numbers."),
    column("--category", "categories", multiple=True, help="Read this column as categories."),
)
_LAYOUT = _all_of(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--header/--no-header", default=None, help="Whether columns have names."),
    click.option("--skip-rows", type=int, metavar="N", help="Rows above the table."),
    click.option("--delimiter", metavar="CHAR", help="A character, 'tab' or 'space'."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,"),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024."),
    click.option("--missing", multiple=True, metavar="TEXT", help="Means a missing cell."),
    click.option(
        "--not-missing", multiple=True, metavar="TEXT", help="Is a value, like any other."
    ),
    click.option("--keep-case", is_flag=True, help="'Yes' and 'yes' are different values."),
)


def _gathered(command: Command) -> Command:
    """Hand the command one `options` in place of all the ways to read a table."""

    @wraps(command)
    def gather(**given: Any) -> Any:
        names = [field.name for field in fields(ReadOptions) if field.name in given]
        options = ReadOptions(**{name: given.pop(name) for name in names})
        return command(options=options, **given)

    return gather


layout = _all_of(_LAYOUT, _gathered)
reading = _all_of(_ROLES, layout)


def refuse_overwriting(out: str | None, *tables: str | None) -> None:
    files = [Path(table) for table in tables if table and Path(table).is_file()]
    if out and Path(out).is_file() and any(map(Path(out).samefile, files)):
        raise click.UsageError("--out names the table itself, which would be lost; give another.")


@contextmanager
def working(jobs: int | None = None, scheduler: str | None = None) -> Iterator["Client | None"]:
    """Long work: with progress, on these cores or that cluster."""
    from errscope.execution.threads import limit_threads
    from errscope.report.progress import showing_progress

    with ExitStack() as stack:
        client = None
        if scheduler is not None:
            from errscope.execution.cluster import connect

            client = stack.enter_context(connect(scheduler))
        stack.enter_context(limit_threads(jobs))
        stack.enter_context(showing_progress())
        stack.enter_context(redirect_stdout(sys.stderr))  # a user's estimator may print
        yield client
