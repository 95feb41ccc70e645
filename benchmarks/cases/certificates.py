"""False proofs of each kind of certificate beside the naive procedure, and the time to prove."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from numpy.random import Generator

from benchmarks.harness import Bench, show, show_header, timed
from errscope.bounds import error_bound
from errscope.bounds.binomial import binomial_tail
from errscope.errors import UsedUpError
from errscope.holdout.answers import Answers
from errscope.holdout.proving import compare, prove
from errscope.holdout.sealing import seal
from errscope.holdout.terms import Budget, Claim, SealRecord
from errscope.losses import Loss
from errscope.tables.table import read_table

GOAL, TRUTH, DELTA = 0.10, 0.1001, 0.05
TRIES = 20
ZERO_ONE = Loss.zero_one(2)


def passes(wrong, delta=DELTA):
    return error_bound(int(wrong.sum()), len(wrong), 1 - delta) <= GOAL


def submit(labels, wrong, loss=ZERO_ONE, groups=None, sequential=False, **sealing):
    """The arguments of a look at these labels. `wrong` has a row for each model."""
    predictions = {str(at): labels ^ each for at, each in enumerate(np.atleast_2d(wrong))}
    answers = Answers(labels, "ab", predictions, {}, loss, groups)
    size, group = len(labels), None if groups is None else "group"
    record = SealRecord(answers.digest_of(labels), "", 0, size, 0, size, group, **sealing)
    return record, answers, Claim(GOAL, sequential=sequential)


def proved(labels, wrong, **options):
    return any(it.outcome == "proved" for it in prove(*submit(labels, wrong, **options)))


def coins(random, rows):
    return random.integers(0, 2, rows)


def one_look(random):
    wrong = random.random(500) < TRUTH
    return proved(coins(random, 500), wrong), wrong.mean() <= GOAL


def several_models(random):
    labels, wrong = coins(random, 500), random.random((TRIES, 500)) < TRUTH
    return proved(labels, wrong), any(map(passes, wrong))


def retries(random):
    labels, wrong = coins(random, 500), random.random((TRIES, 500)) < TRUTH
    return any(proved(labels, each, budget=Budget(TRIES)) for each in wrong), any(
        map(passes, wrong)
    )


def vote(random, ladder=None):
    """A fifth of the labels are coin flips, so every model errs just over 10%. The user guesses
    them 30 times, and then lets the guesses vote, weighted by whatever was revealed."""
    labels, hard = coins(random, 400), random.random(400) < 2 * TRUTH
    guesses = (random.random((30, 400)) < 0.5) & hard

    def voted(scores):
        return (
            (scores - scores.mean()) @ (2.0 * guesses - 1) + random.normal(0, 1e-6, 400) > 0
        ) & hard

    naive = passes(voted(-guesses.sum(axis=1) * 1.0), DELTA / 31) or any(
        passes(guess, DELTA / 31) for guess in guesses
    )
    revealed = []
    with suppress(UsedUpError):
        for guess in guesses:
            (certificate,) = prove(*submit(labels, guess, budget=Budget(31, ladder)))
            if certificate.outcome == "proved":
                return True, naive
            revealed.append(-1.0 if certificate.upper is None else -certificate.upper)
        return proved(labels, voted(np.array(revealed))), naive
    return False, naive


def vote_on_ladder(random):
    return vote(random, ladder=5)


def groups(random):
    rates = random.beta(0.25, 0.25 * (1 - TRUTH) / TRUTH, 100)
    members = np.repeat(np.arange(100), 20)
    wrong = random.random(2000) < rates[members]
    return proved(coins(random, 2000), wrong, groups=members), passes(wrong)


def copies(random):
    """Each row is in the table five times, and the fixed model errs where x is small."""
    rows = np.tile(np.arange(500), 5)
    x, labels = random.random((500, 2))[rows], coins(random, 500)[rows]
    sealed = seal(read_table(pl.DataFrame({"x": x[:, 0], "z": x[:, 1], "y": labels}), "y"))
    test, wrong = sealed.test, x[sealed.test_rows, 0] < TRUTH
    predictions = {"model": test.labels ^ wrong}
    answers = Answers(test.labels, test.classes, predictions, {}, ZERO_ONE, test.groups)
    return prove(sealed.record, answers, Claim(GOAL))[0].outcome == "proved", passes(wrong)


def time_order(random):
    """Errors come in runs. A proof is false if the error that it covers is above the goal: for
    ours that of the period given each row's past, for the naive one the long-run error."""
    renewed = np.maximum.accumulate(np.where(random.random(2001) < 0.2, np.arange(2001), 0))
    chain = (random.random(2001) < TRUTH)[renewed]
    conditional = (0.8 * chain[:-1] + 0.2 * TRUTH).mean()
    ours = proved(coins(random, 2000), chain[1:], time="time")
    return ours and conditional > GOAL, passes(chain[1:])


def balanced(random):
    labels = (random.random(2000) < 0.05) * 1
    wrong = random.random(2000) < np.where(labels, 2 * TRUTH - 0.02, 0.02)
    measured = (wrong[labels == 0].mean() + wrong[labels == 1].mean()) / 2
    naive = error_bound(round(measured * 2000), 2000) <= GOAL
    return proved(labels, wrong, loss=Loss.balanced(labels, 2)), naive


def costs(random):
    labels = coins(random, 2000)
    wrong = (random.random(2000) < 2 * TRUTH / 5) & (labels == 1)
    naive = error_bound(5 * int(wrong.sum()), 2000) <= GOAL
    return proved(labels, wrong, loss=Loss("costs", np.array([[0.0, 1], [5, 0]]))), naive


def arriving_rows(random):
    labels, wrong = coins(random, 100 * TRIES), random.random(100 * TRIES) < TRUTH
    sizes = range(100, 100 * TRIES + 1, 100)
    ours = any(proved(labels[:size], wrong[:size], sequential=True) for size in sizes)
    return ours, any(passes(wrong[:size]) for size in sizes)


def pair(random, members=None):
    """Two models with the same true error, which differ from one group to the next."""
    labels = coins(random, 1000)
    rates = TRUTH if members is None else random.beta(1, 9, (2, 50))[:, members]
    own, rival = random.random((2, 1000)) < rates
    ours = compare(*submit(labels, [own, rival], groups=members))
    if members is None:
        return ours.outcome == "proved", own.sum() < rival.sum()
    return ours.outcome == "proved", binomial_tail(
        ours.losses, ours.wins + ours.losses, 0.5
    ) <= DELTA


def pair_in_groups(random):
    return pair(random, np.repeat(np.arange(50), 20))


class Trial(NamedTuple):
    play: Callable[[Generator], tuple[bool, bool]]  # whether ours and the naive one were fooled
    naive: str
    runs: int


TRIALS = {
    "one look": Trial(one_look, "test error at most the goal", 1000),
    "20 models at once": Trial(several_models, "exact test for each", 100),
    "20 attempts": Trial(retries, "exact test for each", 100),
    "a vote from 30 attempts": Trial(vote, "counts shown, δ/31 each", 60),
    "a vote from a Ladder": Trial(vote_on_ladder, "counts shown, δ/31 each", 60),
    "correlated groups": Trial(groups, "exact test on rows", 400),
    "copied rows": Trial(copies, "exact test on rows", 150),
    "time order": Trial(time_order, "exact test on rows", 400),
    "balanced error": Trial(balanced, "exact test on the weighted count", 400),
    "costs": Trial(costs, "exact test on the total cost", 400),
    "20 looks at arriving rows": Trial(arriving_rows, "exact test at each look", 72),
    "one model beats another": Trial(pair, "lower test error", 400),
    "the same, in groups": Trial(pair_in_groups, "sign test on rows", 400),
}


@contextmanager
def throwaway_ledger() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ledger.sqlite"
        with patch.dict(os.environ, ERRSCOPE_LEDGER=str(path)):
            yield path


def false_proofs(trial: Trial, runs: int) -> tuple[int, int]:
    """How often our certificate and the naive procedure proved a false claim."""
    random, fooled = np.random.default_rng(0), []
    for _ in range(runs):
        with throwaway_ledger():
            fooled.append(trial.play(random))
    ours, naive = np.sum(fooled, axis=0).tolist()
    return ours, naive


def within_tolerance(count: int, runs: int) -> bool:
    """Whether a rate of δ gives this many at least once in a thousand times."""
    return bool(1 - binomial_tail(count - 1, runs, DELTA) >= 0.001)


def run(bench: Bench) -> None:
    show_header("certificate", "runs", "false proofs", "naive procedure", "its false proofs")
    for name, trial in TRIALS.items():
        if bench.wants(name):
            ours, naive = false_proofs(trial, trial.runs)
            bench.check(within_tolerance(ours, trial.runs), f"too many false proofs: {name}")
            show(
                name,
                trial.runs,
                f"{ours / trial.runs:.1%}",
                trial.naive,
                f"{naive / trial.runs:.1%}",
            )
    if bench.wants("speed"):
        show_header("task", "seconds")
        _time_commands()
        _time_sealing(bench)


def _time_commands() -> None:
    def command(*arguments: str) -> float:
        program = Path(sys.executable).with_name("errscope")
        return timed(
            lambda: subprocess.run([program, *arguments], capture_output=True, check=True)
        )[0]

    show("errscope plan", command("plan", "--goal", "10%", "--expect", "8%"))
    random = np.random.default_rng(0)
    labels = coins(random, 10**7)
    codes = {"label": labels, "prediction": labels ^ (random.random(10**7) < 0.08)}
    plain = pl.DataFrame({name: pl.Series(["no", "yes"])[at] for name, at in codes.items()})
    with_ids = plain.with_columns(id=pl.format("row-{}", pl.int_range(10**7)))
    for what, frame in (("", plain), (" with text ids", with_ids)):
        with throwaway_ledger() as ledger:
            file = ledger.with_name("predictions.csv")
            frame.write_csv(file)
            seconds = command("prove", "--predictions", str(file), "--goal", "10%")
            show(f"errscope prove --predictions, 10,000,000 rows{what}", seconds)


def _time_sealing(bench: Bench) -> None:
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.random((10**6, 50))).with_columns(y=coins(random, 10**6))
    changed = frame.drop("column_7").reverse()
    with throwaway_ledger():
        hashes = set()
        for what, version in (("new", frame), ("reordered, less a column", changed)):
            table = read_table(version, "y")
            seconds, sealed = timed(lambda table=table: seal(table))
            hashes.add(sealed.record.test_hash)
            show(f"seal 1,000,000 × 50, {what}", seconds)
    bench.check(len(hashes) == 1, "the sealed rows changed with the table")
