"""Any result as text, HTML, a plot or a frame. Each form imports its own libraries when asked."""

from importlib import import_module
from typing import TYPE_CHECKING

from errscope.report.blocks import View
from errscope.results import Result

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

# By name, so that showing one result does not import the code behind all the others.
_VIEWS = {
    "BayesAnswer": "floor.bayes_view",
    "Certificate": "proofs.certificate_view",
    "ColumnExperiment": "experiments.column_view",
    "Comparison": "proofs.comparison_view",
    "Decomposition": "diagnosis.decomposition_view",
    "Disagreement": "experiments.disagreement_view",
    "Findings": "findings.findings_view",
    "Floor": "floor.floor_view",
    "Leaderboard": "listings.leaderboard_view",
    "LearningCurve": "curves.curve_view",
    "LedgerListing": "listings.ledger_view",
    "OracleExperiment": "experiments.oracle_view",
    "Plan": "proofs.plan_view",
    "Prospect": "proofs.prospect_view",
    "Selection": "selection.selection_view",
    "TableSummary": "tables.table_view",
}


def view_of(result: Result) -> View:
    for kind in type(result).__mro__:
        if kind.__name__ in _VIEWS:
            module, function = _VIEWS[kind.__name__].split(".")
            view: View = getattr(import_module(f"errscope.report.content.{module}"), function)(
                result
            )
            return view
    raise TypeError(f"There is no view of a {type(result).__name__}.")


def to_text(result: Result) -> str:
    """Plain text, 80 columns wide."""
    from errscope.report.text import render

    return render(view_of(result))


def to_fragment(result: Result) -> str:
    """A fragment for a notebook, whose styles touch nothing around it."""
    from errscope.report.page import fragment

    return fragment(view_of(result))


def to_page(result: Result) -> str:
    """A whole page that needs no network and no JavaScript."""
    from errscope.report.page import page

    return page(view_of(result))


def plot(result: Result, ax: "Axes | None" = None) -> "Axes":
    from errscope.report.plots import draw

    return draw(view_of(result).chart, ax)


def to_frame(result: Result) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(dict(view_of(result).columns), strict=False)
