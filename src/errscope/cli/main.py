"""The `errscope` command. Commands import what they need when they run, to keep `--help` quick."""

import gc
import logging
import os
import sys
from typing import NoReturn

import click

from errscope import __version__
from errscope.cli import fitting, planning, proving, tables
from errscope.cli.output import Exit
from errscope.errors import ErrscopeError, UsedUpError


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80},
    commands=[
        fitting.demo,
        fitting.fit,
        fitting.floor,
        proving.prove,
        proving.ledger,
        tables.inspect,
        tables.predict,
        tables.export,
        planning.bayes,
        planning.plan,
        planning.leaderboard,
    ],
    epilog="""\b
Example:
  errscope fit churn.csv --target Churn --goal 25% --out run
  errscope prove run
  errscope predict run new.csv

\b
Exit codes: 0 done or proved, 2 bad input, 3 inconclusive, 4 refuted,
5 the test set is used up.""",
)
@click.version_option(__version__, prog_name="errscope")
def errscope() -> None:
    """Choose a classifier for a table, explain its error, and prove a bound on it."""


@errscope.command(epilog='\b\nExample, for ~/.bashrc:\n  eval "$(errscope completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes a shell complete commands."""
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(errscope, {}, "errscope", "_ERRSCOPE_COMPLETE").source())


class _Notes(logging.Handler):
    """Looks up standard error for each line, since a progress bar takes it over for a while."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def run(arguments: list[str] | None = None) -> int:
    """Carry out a command line, and return its exit code."""
    logger, notes = logging.getLogger("errscope"), _Notes()
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    try:
        return int(errscope.main(arguments, "errscope", standalone_mode=False) or Exit.DONE)
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        return Exit.DONE
    except click.ClickException as mistake:
        return _fail(" ".join(mistake.format_message().split()), Exit.BAD_INPUT)
    except UsedUpError as refusal:
        return _fail(str(refusal), Exit.USED_UP)
    except ErrscopeError as refusal:
        return _fail(str(refusal), Exit.BAD_INPUT)
    except MemoryError:
        return _fail("Memory ran out; use fewer rows or columns, or --quick.", Exit.BAD_INPUT)
    except click.Abort:
        click.echo("Stopped.", err=True)
        return Exit.INTERRUPTED
    finally:
        logger.removeHandler(notes)


def _fail(message: str, code: Exit) -> int:
    _say(f"Error: {message}")
    return code


def _say(message: str) -> None:
    from errscope.report.wording import visible

    print(visible(message), file=sys.stderr)


def main() -> NoReturn:
    gc.set_threshold(
        100_000
    )  # importing the numeric libraries otherwise collects hundreds of times
    code = run()
    if code == Exit.INTERRUPTED:
        os._exit(code)  # a library call that cannot be interrupted may still be running
    gc.freeze()  # spares the collection of everything at exit
    sys.exit(code)
