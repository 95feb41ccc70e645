"""The runner: `python -m benchmarks DATA [CASE]... [--only NAME]...`."""

import pkgutil
from importlib import import_module
from pathlib import Path

import click

from benchmarks import cases
from benchmarks.harness import Bench

CASES = [module.name for module in pkgutil.iter_modules(cases.__path__)]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(CASES))
@click.option("--only", multiple=True, help="Keep only the inputs whose name contains this.")
def main(data: Path, names: tuple[str, ...], only: tuple[str, ...]) -> None:
    """Run the named cases (default: all) on the folder DATA, and print Markdown."""
    bench = Bench(data, only)
    for name in names or CASES:
        case = import_module(f"{cases.__name__}.{name}")
        print(f"\n## {name}: {case.__doc__}", flush=True)
        case.run(bench)
    if bench.disagreements:
        raise click.ClickException(f"answers disagree: {'; '.join(bench.disagreements)}")


if __name__ == "__main__":
    main()
