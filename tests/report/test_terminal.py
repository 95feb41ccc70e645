import io
import sys
import threading
import time

import pytest

from errscope.execution.progress import report_progress
from errscope.report import progress
from errscope.report.terminal import show


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def ordinary_terminal(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")


def shown(result, stream, monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream)
    show(result)
    return stream.getvalue()


def wait_for(text, stream):
    deadline = time.monotonic() + 30
    while text not in stream.getvalue():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_color_is_for_terminals_that_want_it(results, monkeypatch):
    certificate = results["certificate"]
    assert "\x1b[1" in shown(certificate, Terminal(), monkeypatch)
    assert shown(certificate, io.StringIO(), monkeypatch) == f"{certificate}\n"
    monkeypatch.setenv("NO_COLOR", "1")
    assert shown(certificate, Terminal(), monkeypatch) == f"{certificate}\n"


def test_a_name_cannot_clear_the_screen(results, monkeypatch):
    assert "\x1b[2J" not in shown(results["table"], Terminal(), monkeypatch)


def test_a_narrow_window_is_respected(fit, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("NO_COLOR", "1")
    assert max(map(len, shown(fit, Terminal(), monkeypatch).splitlines())) <= 60


def test_an_ascii_stream_still_gets_the_screen(fit, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    show(fit)
    assert b"Chosen:" in stream.buffer.getvalue()


def test_slow_work_gets_a_bar_that_notes_do_not_garble(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    with progress.showing_progress():
        for share in (0.1, 0.2, 0.5):
            report_progress("Fitting [red]x", share)
            time.sleep(0.01)
        wait_for("50%", terminal)
        print("A note.", file=sys.stderr)
    written = terminal.getvalue()
    assert "Fitting [red]x" in written
    assert "00:0" in written
    assert "\x1b[2KA note.\n" in written  # the bar's line is erased first
    assert written.endswith("\x1b[2K")
    assert sys.stderr is terminal


@pytest.mark.parametrize(("stream", "patience"), [(io.StringIO, 0), (Terminal, 600)])
def test_piped_or_quick_work_is_silent(stream, patience, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    threads = set(threading.enumerate())
    with progress.showing_progress():
        report_progress("Fitting", 0.5)
        time.sleep(0.05)
    assert sys.stderr.getvalue() == ""
    assert set(threading.enumerate()) <= threads
