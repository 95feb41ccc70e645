"""Before a test set is spent: how many rows a claim needs, and how likely it is to pass."""

import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np
from scipy import special

from errscope.arrays import Ints
from errscope.bounds import (
    allowed_errors,
    log_ladder_transcripts,
    log_verdict_transcripts,
    rows_needed,
)
from errscope.bounds.binomial import binomial_tail
from errscope.bounds.checks import check_count, log_delta_of
from errscope.holdout.evidence import Evidence, choose_method, counted_classes, scale_of
from errscope.holdout.results import Plan, Prospect
from errscope.holdout.terms import POWER, Budget, SealRecord
from errscope.losses import Loss
from errscope.results import Estimate

_GROWTHS = 1.02 ** np.arange(-200, 900)
_GRID = 1 << 16
_EXACT_ROWS = 10**6  # beyond these, the exact search is slow and adds nothing
_EXACT_LOG_DELTA = -20.0


def plan(
    goal: float,
    expected: float,
    power: float = POWER,
    confidence: float = 0.95,
    attempts: int = 1,
    models: int = 1,
) -> Plan:
    """The independent test rows needed to prove `goal` for a model whose error is `expected`."""
    check_count("attempts", attempts)
    check_count("models", models)
    each = -math.expm1(log_delta_of(confidence) - math.log(attempts * models))
    first, always = rows_needed(goal, expected, power, each)
    allowed = allowed_errors(first, goal, each)
    return Plan(first, always, allowed, goal, expected, power, confidence, attempts * models)


def prospect(
    record: SealRecord,
    error: Estimate,
    goal: float,
    loss: Loss,
    labels: Ints,
    confidence: float = 0.95,
) -> Prospect:
    """The chance that the proof passes. `error` and `labels` come from development rows."""
    if not record.units:
        return Prospect(0.0, goal, None, 0, None, loss.kind)
    counts = np.array([record.units], float)
    if loss.kind == "balanced":
        shares = np.bincount(labels, minlength=len(loss.costs))[counted_classes(loss)] / len(labels)
        counts = np.minimum(np.round(shares * (record.test if record.group else counts)), counts)
    method = choose_method(loss, record.group is not None, record.time is not None)
    evidence = Evidence(method, np.zeros_like(counts), counts, scale_of(loss))
    log_delta = look_log_delta(confidence, record.budget, evidence.scale)
    rows = record.test if record.group else record.units
    needed = None
    if error.estimate < goal:
        needed = rows_to_settle(evidence.supposing(error.estimate), goal, log_delta, rows)

    passing = _passing_error(evidence, goal, log_delta)
    if passing is None:
        return Prospect(0.0, goal, None, rows, needed, loss.kind)
    # The true error is uncertain too: its range is read as a normal 95% interval.
    quantiles = special.ndtri((np.arange(200) + 0.5) / 200)
    truths = (error.estimate + quantiles * (error.high - error.low) / 3.92) / evidence.scale
    size = round(len(counts) ** 2 / (1 / np.maximum(counts, 1)).sum())
    allowed = math.floor(passing / evidence.scale * size + 1e-6)
    chance = float(binomial_tail(allowed, size, truths.clip(0, 1)).mean())
    return Prospect(chance, goal, passing, rows, needed, loss.kind)


def look_log_delta(confidence: float, budget: Budget, scale: float) -> float:
    """The logarithm of the chance of being wrong that each look may take."""
    if budget.ladder is None:
        return log_delta_of(confidence) - log_verdict_transcripts(budget.attempts)
    grid_size = math.ceil(scale / budget.step)
    histories = log_ladder_transcripts(budget.attempts, budget.ladder, grid_size)
    return log_delta_of(confidence) - histories


def rows_to_settle(evidence: Evidence, goal: float, log_delta: float, rows: int) -> int | None:
    """The rows that prove or refute the goal with a chance of 80%, if the error is as measured."""
    hopeful = evidence.error < goal
    means = np.where(evidence.counts, evidence.means, evidence.error / evidence.scale)

    def settles(step: int) -> bool:
        counts = np.maximum(evidence.counts, 1) * _GROWTHS[step]
        luck = special.ndtri(POWER) * np.sqrt(means * (1 - means) / counts / len(means))
        unlucky = (means + (luck if hopeful else -luck)).clip(0, 1)
        low, high = replace(evidence, means=unlucky, counts=counts).bounds(log_delta)
        return high <= goal if hopeful else low > goal

    step = bisect_left(range(len(_GROWTHS)), True, key=settles)
    if step == len(_GROWTHS):
        return None
    rough: int = math.ceil(rows * _GROWTHS[step])
    if hopeful and evidence.is_exact and rough < _EXACT_ROWS and log_delta > _EXACT_LOG_DELTA:
        return rows_needed(goal, evidence.error, POWER, -math.expm1(log_delta))[0]
    return rough


def _passing_error(evidence: Evidence, goal: float, log_delta: float) -> float | None:
    """The highest measured error that proves the goal."""
    steps = int(evidence.counts[0]) if evidence.is_exact else _GRID

    def fails(step: int) -> bool:
        return evidence.supposing(evidence.scale * step / steps).bounds(log_delta)[1] > goal

    passing = bisect_left(range(steps + 1), True, key=fails) - 1
    return None if passing < 0 else evidence.scale * passing / steps
