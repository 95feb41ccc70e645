"""What published errors on one shared test set can and cannot show."""

import math
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from errscope.arrays import Ints
from errscope.bounds import binomial_lower, binomial_upper, log_count_transcripts
from errscope.bounds.binomial import binomial_tail
from errscope.bounds.checks import check_count, log_delta_of
from errscope.errors import InputError
from errscope.holdout.results import Entry, Leaderboard

_MNIST_TEST_SIZE = 10_000
# Published errors on MNIST's test set, as tabulated in Chicheng Zhang's CSC 480/580 lecture notes.
_MNIST = {
    "Pairwise linear": 0.076,
    "PCA and quadratic": 0.033,
    "Random forest": 0.028,
    "Decision stream": 0.027,
    "2-layer network": 0.016,
    "k-NN, rigid transformations": 0.0096,
    "Boosted products of stumps": 0.0087,
    "2-layer network, distortions": 0.007,
    "Virtual SVM": 0.0056,
    "k-NN, non-linear deformation": 0.0052,
    "6-layer network, distortions": 0.0035,
    "6-layer CNN (40-80)": 0.0031,
    "6-layer CNN (50-100)": 0.0027,
    "13-layer CNN": 0.0025,
    "Committee of 35 CNNs": 0.0023,
    "Committee of 5 CNNs": 0.0021,
    "Random multimodel deep learning": 0.0018,
    "Committee of 20 CNNs": 0.0017,
    "Ensemble of 3 CNNs": 0.0009,
}


def leaderboard(
    errors: Any = None, test_size: int | None = None, confidence: float = 0.95
) -> Leaderboard:
    """`errors` maps names to errors, or is a table with the columns `name` and `error`.

    Without it, the published results on MNIST are the example.
    """
    if errors is None:
        errors, test_size = _MNIST, test_size or _MNIST_TEST_SIZE
    if test_size is None:
        raise InputError("The size of the test set is missing; give it as --test-size.")
    check_count("test rows", test_size)
    log_delta = log_delta_of(confidence)
    published, findings = _read(errors)
    names, rates = zip(*sorted(published, key=lambda entry: entry[1]), strict=True)
    counts = np.rint(np.array(rates) * test_size).astype(int)

    log_half = log_delta - math.log(2)
    low = binomial_lower(counts, test_size, log_half)
    high = binomial_upper(counts, test_size, log_half)
    picked = binomial_upper(counts, test_size, log_delta - math.log(len(names)))
    reused = binomial_upper(
        counts, test_size, log_delta - log_count_transcripts(len(names), test_size)
    )
    starts, ends = _tied_ranges(counts, test_size, math.exp(log_half))
    entries = tuple(
        Entry(
            name=name,
            error=rates[at],
            errors=int(counts[at]),
            low=float(low[at]),
            high=float(high[at]),
            upper_picked=float(picked[at]),
            upper_reused=float(reused[at]),
            tied_with=names[starts[at] : at] + names[at + 1 : ends[at]],
        )
        for at, name in enumerate(names)
    )
    flattery = _flattery(counts[: ends[0]], test_size)
    findings += _findings(entries, test_size, confidence, flattery)
    return Leaderboard(entries, test_size, confidence, flattery, tuple(findings))


def _read(errors: Any) -> tuple[list[tuple[str, float]], list[str]]:
    if isinstance(errors, Mapping):
        published = [(str(name), float(error)) for name, error in errors.items()]
    else:
        from errscope.tables.ambiguity import without_options
        from errscope.tables.plain import read_columns

        with without_options():
            published = read_columns(errors, ("name",), ("error",)).rows()
    if not published:
        raise InputError("The leaderboard has no entries; give a name and an error for each.")
    for name, error in published:
        if not 0 <= error <= 100:
            raise InputError(f"{name!r} has an error of {error:g}; write it as 0.016 or 1.6%.")
    if max(error for _, error in published) <= 1:
        return published, []
    in_percent = [(name, error / 100) for name, error in published]
    return in_percent, ["Some errors exceed 1, so all are read as percentages."]


def _tied_ranges(counts: Ints, rows: int, delta: float) -> tuple[Ints, Ints]:
    """For each of the sorted counts, the start and the end of those that are tied with it.

    A pair is tied if the sign test cannot separate it when the two err on different rows, as far as
    possible. The figures do not say which rows those are. Shared mistakes would make a gap more
    telling, and so does a wider gap, which is why bisection finds the end.
    """
    places = np.arange(len(counts))
    last_tied, ends = places, np.full(len(counts), len(counts))
    while (ends - last_tied > 1).any():
        middle = (last_tied + ends) // 2
        shared = np.maximum(counts + counts[middle] - rows, 0)
        tied = binomial_tail(counts - shared, counts + counts[middle] - 2 * shared, 0.5) > delta
        last_tied, ends = np.where(tied, middle, last_tied), np.where(tied, ends, middle)
    return np.searchsorted(ends, places, "right"), ends


def _flattery(counts: Ints, rows: int) -> float:
    """How far below their error the best of these would score, were they equal and independent."""
    mean = float(counts.mean())
    if len(counts) < 2:
        return 0.0
    reach = 10 * math.sqrt(mean) + 10
    levels = np.arange(max(int(mean - reach), 0), int(mean + reach))
    best = levels[0] + ((1 - binomial_tail(levels, rows, mean / rows)) ** len(counts)).sum()
    return max(float(mean - best) / rows, 0.0)


def _findings(
    entries: tuple[Entry, ...], rows: int, confidence: float, flattery: float
) -> list[str]:
    best = entries[0]

    def percent(bound: float, rounding: str = ROUND_CEILING) -> str:
        return f"{Context(3, rounding).create_decimal(repr(bound)).scaleb(2):f}%"

    findings = [
        f"{best.name} errs on {best.errors:,} of {rows:,} rows. Tested once and alone, its true "
        f"error lies between {percent(best.low, ROUND_FLOOR)} and {percent(best.high)} (proved, "
        f"with {confidence * 100:g}% confidence)."
    ]
    if len(entries) == 1:
        return findings
    if best.tied_with:
        findings.append(
            f"These figures cannot tell it from {len(best.tied_with)} of the other entries; a "
            "paired test on their predictions might. Being picked from among those may flatter it "
            f"by {flattery * 100:.2g} points (estimated)."
        )
    else:
        findings.append("It is ahead of every other entry by more than chance explains.")
    return [
        *findings,
        f"As the best of {len(entries)} entries made without seeing each other's scores, its error "
        f"is at most {percent(best.upper_picked)} (proved).",
        "If each entry was built knowing the earlier scores, no more than "
        f"{percent(best.upper_reused)} is proved. Every unpublished try loosens that further, and "
        "only fresh rows tighten it.",
    ]
