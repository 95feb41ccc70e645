"""The group of all commands. Each imports what it needs when it runs, to keep `--help` quick."""

import click

from errscope import __version__
from errscope.cli import fitting, planning, proving, tables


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
