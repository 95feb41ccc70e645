"""the parts of the error, the verdict and the advice, against the truth"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

import errscope as es
from benchmarks.harness import Bench, show, show_header
from benchmarks.known_parts import FROZEN, SCENARIOS, Scenario, logistic
from errscope.diagnosis.results import Decomposition

LEAD = 0.02
POINTS = 20_000


@dataclass
class Outcome:
    scenario: Scenario
    found: Decomposition
    truth: Decomposition
    top_gain: float
    best_gain: float
    doubled: float  # the true error with twice the rows

    @property
    def leader(self) -> str | None:
        """The reducible part that leads by two points, or noise if none comes to one point."""
        truth = self.truth
        optimization = truth.optimization or 0
        parts = {
            "bias": truth.bias,
            "optimization": optimization,
            "generalization": truth.generalization + min(optimization, 0),
        }
        second, first = sorted(parts, key=parts.get)[-2:]
        if parts[first] < 0.01:
            return "noise" if truth.noise - parts[first] >= LEAD else None
        return first if parts[first] - parts[second] >= LEAD else None


def run(bench: Bench) -> None:
    print("\nParts are noise, bias, optimization and generalization, in points. * is frozen.")
    show_header(
        "scenario",
        "rows",
        "true parts",
        "found",
        "leader",
        "verdict",
        "top advice",
        "its gain / best",
        "twice the rows: predicted / true",
    )
    outcomes = []
    for seed, scenario in enumerate(SCENARIOS):
        if bench.wants(scenario.name):
            outcomes.append(play(scenario, seed))
            show_outcome(outcomes[-1])
    summarize(outcomes)


def play(scenario: Scenario, seed: int) -> Outcome:
    _, estimator, distribution, rows = scenario
    X, y = distribution.sample(rows, seed)
    found = es.decompose(estimator, X, y)
    truth = es.decompose(estimator, distribution, rows=rows, repeats=1, seed=seed)

    # The Bayes classifier, scored on the same points, takes most of their luck out.
    luck = (
        float(distribution.true_error(distribution.bayes_classifier(), points=POINTS)) - truth.noise
    )

    def true_error(model: Any) -> float:
        return float(distribution.true_error(model, points=POINTS)) - luck

    def with_twice_the_rows(draw: int) -> float:
        more_X, more_y = distribution.sample(rows, 1000 * draw + seed)
        return true_error(clone(estimator).fit(np.r_[X, more_X], np.r_[y, more_y]))

    before = true_error(clone(estimator).fit(X, y))
    draws = 2 if "neighbor" in scenario.name else 8  # neighbors are slow, and vary little
    doubled = float(np.mean([with_twice_the_rows(1 + draw) for draw in range(draws)]))
    after = {"more_rows": doubled, "new_features": before}
    for advice in found.advice:
        if advice.how_is == "code":  # followed to the letter
            names = {"es": es, "X": X, "y": y, "estimator": estimator, "clone": clone}
            after[advice.action] = true_error(eval(advice.how, names))
    # What a user might try unadvised also counts towards the best action.
    unadvised = [true_error(model.fit(X, y)) for model in (es.TreeClassifierCV(), logistic())]
    best = min(*after.values(), *unadvised)
    top = after[found.advice[0].action]
    return Outcome(scenario, found, truth, before - top, before - best, doubled)


def show_outcome(outcome: Outcome) -> None:
    def points(*figures: float | None, between: str = " ") -> str:
        return between.join("–" if x is None else f"{100 * x:.1f}" for x in figures)

    scenario, found = outcome.scenario, outcome.found
    show(
        scenario.name + "*" * is_frozen(outcome),
        f"{scenario.rows:,}",
        points(*outcome.truth.parts.values()),
        points(*found.parts.values()),
        outcome.leader or "none",
        found.verdict,
        found.advice[0].action,
        points(outcome.top_gain, outcome.best_gain, between=" / "),
        points(found.curve.doubled.estimate, outcome.doubled, between=" / "),
    )


def is_frozen(outcome: Outcome) -> bool:
    return any(outcome.scenario is scenario for scenario in FROZEN)


def summarize(outcomes: list[Outcome]) -> None:
    sets = {
        "all": outcomes,
        "tuning": [one for one in outcomes if not is_frozen(one)],
        "frozen": [one for one in outcomes if is_frozen(one)],
    }
    columns = {name: measures(some) for name, some in sets.items() if some}
    show_header("measure", *columns)
    for measure in next(iter(columns.values()), ()):
        show(measure, *(column[measure] for column in columns.values()))


def measures(outcomes: list[Outcome]) -> dict[str, str]:
    def mean_miss(pairs: list[tuple[float | None, float | None]]) -> str:
        misses = [abs(found - true) for found, true in pairs if None not in (found, true)]
        return f"{100 * np.mean(misses):.2f} points ({len(misses)})" if misses else "–"

    clear = [one for one in outcomes if one.leader]
    right = sum(one.found.verdict == one.leader for one in clear)
    # The gap rule gets the thresholds that suit these very scenarios best.
    thresholds = product(np.arange(0.005, 0.1, 0.005), np.arange(0.02, 0.5, 0.01))
    by_gap = max(sum(gap_rule(one, *pair) == one.leader for one in clear) for pair in thresholds)
    found = {
        "verdict right": f"{right} of {len(clear)}",
        "train-test-gap rule right, at its best thresholds": f"{by_gap} of {len(clear)}",
    }
    covered = []
    for part in ("noise", "bias", "optimization", "generalization"):
        pairs = [(one.found.parts[part], one.truth.parts[part]) for one in outcomes]
        found[f"{part}: mean miss"] = mean_miss(pairs)
        ranges = [(getattr(one.found.ranges, part), one.truth.parts[part]) for one in outcomes]
        covered += [r.low <= true <= r.high for r, true in ranges if r and true is not None]
    found["ranges that hold the true part"] = f"{sum(covered)} of {len(covered)}"
    shares = [one.top_gain / one.best_gain for one in outcomes if one.best_gain >= 0.01]
    found["top advice: share of the best gain, where that is a point or more"] = (
        f"{np.mean(shares):.0%}; 80% or more in {sum(s >= 0.8 for s in shares)} of {len(shares)}"
        if shares
        else "–"
    )
    doubled = [(one.found.curve.doubled.estimate, one.doubled) for one in outcomes]
    found["error with twice the rows: mean miss"] = mean_miss(doubled)
    now = [(one.found.error, one.truth.error) for one in outcomes]
    found["for scale, error with the present rows: mean miss"] = mean_miss(now)
    gains = [(one.found.curve.gain.estimate, one.truth.error - one.doubled) for one in outcomes]
    found["gain of twice the rows: mean miss"] = mean_miss(gains)
    return found


def gap_rule(outcome: Outcome, wide_gap: float, high_error: float) -> str:
    """The usual advice: a wide gap is overfitting, and otherwise a high training error is bias."""
    gaps = outcome.found.gaps
    if gaps.generalization > wide_gap:
        return "generalization"
    return "bias" if gaps.training_error > high_error else "noise"
