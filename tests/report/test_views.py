import importlib
import io
import pkgutil
import subprocess
import sys

import polars as pl
import pytest
from matplotlib.figure import Figure
from rich.cells import cell_len

import errscope
from errscope.results import Result


def _descendants(kind):
    return {found for child in kind.__subclasses__() for found in (child, *_descendants(child))}


def _drawn_text(result):
    ax = Figure().add_subplot()
    assert result.plot(ax) is ax
    ax.figure.savefig(io.BytesIO(), dpi=20)
    return [text.get_text() for text in ax.findobj(lambda artist: hasattr(artist, "get_text"))]


def test_no_kind_of_result_is_forgotten(results):
    for module in pkgutil.walk_packages(errscope.__path__, "errscope."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    shown = {kind for result in results.values() for kind in type(result).__mro__}
    ours = {kind for kind in _descendants(Result) if kind.__module__.startswith("errscope.")}
    assert [kind for kind in ours if not set(kind.__mro__) & (shown - {Result, object})] == []


def test_text_fits_80_columns_and_holds_no_escape_code(results):
    for name, result in results.items():
        lines = str(result).split("\n")
        assert lines[0], name
        assert max(map(cell_len, lines)) <= 80, name
        assert all(line.isprintable() and line == line.rstrip() for line in lines), name


def test_html_holds_no_script_and_a_fragment_is_no_page(results):
    for name, result in results.items():
        page, fragment = result.to_html(), result._repr_html_()
        assert page.startswith("<!doctype html>"), name
        assert "<body" not in fragment, name
        for html in (page, fragment):
            assert not any(part in html for part in ("<script", "<b>bold", "\x1b", ">None<")), name


def test_a_fragment_styles_nothing_outside_itself(fit):
    style = fit._repr_html_().split("</style>")[0]
    rules = [line.strip() for line in style.splitlines() if "{" in line]
    assert all(rule.startswith((".errscope", "@media")) for rule in rules)


def test_every_result_plots(results):
    for name, result in results.items():
        assert any(_drawn_text(result)), name


def test_a_plot_shows_names_as_typed(results, names):
    assert any(text.startswith(names.broken) for text in _drawn_text(results["leaderboard"]))


def test_the_plot_of_a_fit_stacks_up_to_its_error(fit):
    ax = fit.plot(Figure().add_subplot())
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(fit.error, abs=0.001)


def test_every_result_has_a_frame(results):
    for name, result in results.items():
        frame = result.to_frame()
        assert isinstance(frame, pl.DataFrame), name
        assert frame.width > 1, name
        assert frame.height or name == "empty ledger", name


def test_frames_hold_unrounded_fractions(results, fit):
    assert fit.to_frame()["error"].to_list() == [one.error for one in fit.candidates]
    assert fit.to_frame().filter("chosen")["label"].to_list() == [fit.chosen.label]
    parts = results["decomposition"]
    assert parts.to_frame()["estimate"].sum() == pytest.approx(parts.error, abs=1e-9)
    assert results["certificate"].to_frame()["upper"].item() == results["certificate"].upper


def test_printing_a_plan_loads_no_heavy_library():
    script = (
        "import sys, errscope; from errscope.report.terminal import show; "
        "show(errscope.plan(0.1, 0.08)); "
        "assert not {'matplotlib', 'jinja2', 'polars', 'numba', 'sklearn'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"1,290 test rows" in done.stdout
