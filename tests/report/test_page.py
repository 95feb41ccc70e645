"""The report, as a browser shows it."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from errscope.results import Estimate
from errscope.selection.results import ClassError

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is missing.")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in _FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def visit(browser, tmp_path):
    def open_page(result, width=390, scheme="light", media="screen"):
        path = tmp_path / "report.html"
        path.write_text(result.to_html(), "utf-8")
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"media": media, "features": features}
        )
        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(path.as_uri())
        browser.execute_script("document.querySelectorAll('details').forEach(d => d.open = true)")
        return path.as_uri()

    return open_page


def style_of(browser, selector, name):
    script = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
    return browser.execute_script(script, selector, name)


def test_it_asks_for_nothing_and_logs_no_error(results, browser, visit):
    address = visit(results["proved"])
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    }
    assert asked - {"data:,"} == {address}
    assert browser.get_log("browser") == []


def test_no_result_scrolls_sideways(results, browser, visit):
    for name, width in [*((name, 390) for name in results), ("fit", 1030)]:
        visit(results[name], width)
        overflow = "const e = document.documentElement; return e.scrollWidth - e.clientWidth"
        assert browser.execute_script(overflow) == 0, name


def test_names_are_shown_as_typed(fit, names, browser, visit):
    visit(fit)
    text = browser.execute_script("return document.body.innerText")
    for name in (names.script, names.mathematics, names.broken, "<b>bold</b>", "{{ 7 * 7 }}"):
        assert name in text
    assert browser.execute_script("return document.scripts.length") == 0


def test_dark_is_for_screens_only(fit, browser, visit):
    papers = []
    for scheme, media in (("light", "screen"), ("dark", "screen"), ("dark", "print")):
        visit(fit, scheme=scheme, media=media)
        papers.append(style_of(browser, "body", "backgroundColor"))
    assert papers[0] == papers[2] != papers[1]


def test_print_shows_what_is_folded(fit, browser, visit):
    script = (
        "document.querySelectorAll('details').forEach(d => d.open = false);"
        "return document.querySelector('details table').checkVisibility()"
    )
    for media in ("screen", "print"):
        visit(fit, media=media)
        assert browser.execute_script(script) == (media == "print")


def test_proved_and_estimated_differ_in_more_than_color(results, browser, visit):
    visit(results["proved"])
    assert style_of(browser, ".es-tile .es-proved", "borderTopStyle") == "solid"
    assert style_of(browser, ".es-tile .es-estimated", "borderTopStyle") == "dashed"


def test_the_bar_ends_at_the_error_and_the_goal_is_to_scale(fit, browser, visit):
    visit(fit, 1200)
    noise, error, goal = (
        browser.find_element("css selector", f".es-stack > .es-{name}").rect
        for name in ("noise", "other", "goal")
    )
    per_unit = (goal["x"] - noise["x"]) / fit.goal
    assert (error["x"] - noise["x"]) / per_unit == pytest.approx(fit.error, abs=0.001)
    assert noise["width"] / per_unit == pytest.approx(fit.diagnosis.noise, abs=0.002)


def test_the_report_has_every_section_in_order(results):
    page = results["proved"].to_html()
    landmarks = [
        "Verdict:",
        "<h2>What to do next",
        "<h2>Where the error comes from",
        "<h2>From simple to rich",
        "<h2>Would more rows help?",
        "<h2>Candidates",
        "<h2>The tree",
        "<h2>Each class",
        "<h2>How the table was read",
        "<h2>Certificate",
        results["proved"].provenance.data_hash,
    ]
    places = [page.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert "<h2>Certificate" not in results["fit"].to_html()
    assert "<h2>Structural risk minimization" in results["srm"].to_html()


def test_a_huge_fit_stays_under_a_megabyte(fit):
    columns = tuple(replace(fit.table.columns[3], name=f"column {at}") for at in range(10_000))
    classes = tuple(ClassError(f"class {at}", 9, Estimate(0.1, 0, 0.2)) for at in range(1000))
    candidates = tuple(
        replace(fit.chosen, label=f"setting {at}", ladder=at // 1000) for at in range(5000)
    )
    selection = replace(fit.selection, class_errors=classes, candidates=candidates)
    huge = replace(fit, table=replace(fit.table, columns=columns), selection=selection)
    assert len(huge.to_html().encode()) < 1_000_000
