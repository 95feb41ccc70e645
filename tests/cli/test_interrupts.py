"""Ctrl-C in a real process, which presses it itself at a chosen moment."""

import subprocess
import sys

import pytest

import errscope as es

SCRIPT = """
import contextlib, os, signal, sqlite3, sys
from errscope.cli import interrupts
from errscope.cli.main import main

def press():
    signal.raise_signal(signal.SIGINT)

def swallow():
    interrupts._GRACE_SECONDS = 600
    with contextlib.suppress(KeyboardInterrupt):
        press()

def disguise():
    try:
        press()
    except KeyboardInterrupt:
        raise ImportError from None

def stay_deaf():
    signal.signal(signal.SIGINT, lambda *_: None)
    press()
    while True:
        signal.pause()

def allow_time():
    interrupts._GRACE_SECONDS = 600
    press()

action, module = globals()[sys.argv.pop(1)], sys.argv.pop(1)
sys.addaudithook(lambda event, details: event == "import" and details[0] == module and action())
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@pytest.fixture
def prove(errscope, customers):
    """Runs `prove`, with something done when a module is first imported."""
    customers().write_csv("customers.csv")
    errscope("fit customers.csv --target churn --quick --family tree --goal 30%")

    def call(action, module):
        command = [sys.executable, "-c", SCRIPT, action, module, "prove", "run"]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return call


@pytest.mark.parametrize(
    ("action", "module"),
    [("press", "click"), ("disguise", "numpy"), ("stay_deaf", "numpy"), ("swallow", "numba")],
)
def test_an_interrupted_proof_ends_quietly_and_spends_nothing(prove, action, module):
    ended = prove(action, module)
    assert (ended.returncode, ended.stdout, ended.stderr.strip()) == (130, "", "Stopped.")
    assert es.list_ledger().test_sets[0].state == "sealed"


def test_a_look_that_is_spent_is_still_shown(prove):
    ended = prove("allow_time", "jinja2")
    assert ended.returncode == 0
    assert "Proved" in ended.stdout


def test_a_spent_look_that_cannot_be_shown_is_mentioned(prove):
    ended = prove("stay_deaf", "jinja2")
    assert ended.returncode == 130
    assert "repeat the request" in ended.stderr
