"""The commands that read a table or apply a saved model: `inspect`, `predict` and `export`."""

import click

from errscope.cli import options as shared
from errscope.cli.output import emit, emit_json
from errscope.tables.options import ReadOptions


@click.command(epilog="\b\nExample:\n  errscope inspect churn.csv --target Churn")
@click.argument("table", type=shared.PATH)
@shared.column("--target", help="The column of labels.")
@shared.as_json
@shared.reading
def inspect(table: str, target: str | None, as_json: bool, options: ReadOptions) -> None:
    """Show how a table is read, with every guess."""
    from errscope.tables.table import read_table

    emit(read_table(table, target, options).summary, as_json)


@click.command(epilog="\b\nExample:\n  errscope predict run new.csv --out predictions.csv")
@click.argument("run", type=shared.PATH)
@click.argument("table", type=shared.PATH)
@click.option("--out", type=shared.PATH, help="Write here, not to standard output.")
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@shared.trust
@shared.layout
def predict(
    run: str,
    table: str,
    out: str | None,
    probabilities: bool,
    trust: tuple[str, ...],
    options: ReadOptions,
) -> None:
    """Predict every row of a table, in order, as CSV."""
    from errscope.study.opening import load_model
    from errscope.study.predicting import predict_table
    from errscope.tables.writing import write_csv

    shared.refuse_overwriting(out, table)
    with shared.working():
        predictions = predict_table(load_model(run, trust), table, options, probabilities)
    write_csv(predictions, out)


@click.command(epilog="\b\nExample:\n  errscope export run --as sql > churn.sql")
@click.argument("run", type=shared.PATH)
@click.option(
    "--as",
    "form",
    type=click.Choice(["rules", "sql", "python"]),
    default="rules",
    help="Default: rules.",
)
@shared.as_json
def export(run: str, form: str, as_json: bool) -> None:
    """Print a run's tree as rules, SQL or a Python function."""
    from errscope.study.opening import load_model

    model = load_model(run)
    text = {"rules": model.to_rules, "sql": model.to_sql, "python": model.to_python}[form]()
    if as_json:
        emit_json({form: text})
    else:
        click.echo(text)
