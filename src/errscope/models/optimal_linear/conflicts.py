"""Lower bounds in any number of dimensions, from sets of points that no rule gets all right.

If positive and negative points have convex hulls that meet, every rule errs on one of them. The
cheapest way to pick a point from each such conflict is a mixed-integer program with no bound on
the weights in it, so what it proves holds for all linear rules. Linear programs propose the
conflicts, and each is confirmed in exact arithmetic.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import optimize, sparse

from errscope.arrays import Bools, Floats, Ints, own_generator
from errscope.execution.threads import check_stopped


class ConflictSearch:
    """`points` are distinct, `standard` is the same points standardized, and no gain is zero.

    Costs count only what a perfect rule would avoid. `rule` is on the standardized points.
    """

    def __init__(self, points: Floats, standard: Floats, gains: Floats, rule: Floats) -> None:
        signs, ones = np.sign(gains)[:, None], np.ones(len(gains))
        self._exact = signs * np.column_stack([points, ones])
        self._signed = signs * np.column_stack([standard, ones])
        self._costs = np.abs(gains)
        self._conflicts: set[tuple[int, ...]] = set()
        self._random = own_generator(0)
        self.rule, self.least_cost = rule, 0.0

    def run(self, programs: float, seconds_left: Callable[[], float]) -> None:
        """Alternate between finding conflicts and resolving them, within both limits."""
        given_up = np.zeros(len(self._costs), bool)
        while programs > 0 and seconds_left() > 0 and not self._is_proved():
            known = len(self._conflicts)
            programs -= self._peel(given_up, programs, seconds_left)
            if len(self._conflicts) == known:
                return
            given_up = self._resolve(seconds_left())

    def _wrong(self, rule: Floats) -> Bools:
        return np.asarray(self._signed @ rule <= 0)

    def _is_proved(self) -> bool:
        return bool(self._costs @ self._wrong(self.rule) <= self.least_cost * (1 + 1e-9))

    def _peel(self, given_up: Bools, programs: float, seconds_left: Callable[[], float]) -> int:
        """Give up one point of each conflict until a rule fits the rest. Returns the programs."""
        kept, wrong = ~given_up, self._wrong(self.rule)
        # Conflicts that hold one error of the best rule and few points met before bound tightest.
        prices = 100.0 * wrong + self._random.random(len(wrong))
        solved = 0
        while solved < programs and (seconds := seconds_left()) > 0 and kept.any():
            check_stopped()
            solved += 1
            rows = np.flatnonzero(kept)
            balance = np.vstack([self._signed[rows].T, np.ones(len(rows))])
            sums = np.eye(len(balance))[-1]
            found = optimize.linprog(
                prices[rows], A_eq=balance, b_eq=sums, method="highs-ds", options=_limit(seconds)
            )
            if found.x is None:
                self._separate(rows, seconds_left())
                break
            conflict = rows[found.x > 1e-12]
            if balances(self._exact[conflict]):
                self._conflicts.add(tuple(conflict.tolist()))
            kept[conflict[(self._signed[conflict] @ self.rule).argmin()]] = False
            prices[conflict] += 1
        return solved

    def _separate(self, rows: Ints, seconds: float) -> None:
        """Adopt the rule with the widest margin on these rows, if it is the best so far."""
        width = self._signed.shape[1]
        found = optimize.linprog(
            -np.eye(width + 1)[-1],
            A_ub=np.column_stack([-self._signed[rows], np.ones(len(rows))]),
            b_ub=np.zeros(len(rows)),
            bounds=(-1, 1),
            options=_limit(seconds),
        )
        if found.x is not None:
            self.rule = min(self.rule, found.x[:-1], key=lambda r: self._costs @ self._wrong(r))

    def _resolve(self, seconds: float) -> Bools:
        """The cheapest points that meet every conflict, and the bound that this proves."""
        conflicts, unit = sorted(self._conflicts), self._costs.max()
        members = np.concatenate(conflicts)
        starts = np.cumsum([0, *map(len, conflicts)])
        shape = len(conflicts), len(self._costs)
        meets = sparse.csr_array((np.ones(len(members)), members, starts), shape)
        found = optimize.milp(
            self._costs / unit,
            constraints=optimize.LinearConstraint(meets, lb=1),
            integrality=1,
            bounds=optimize.Bounds(0, 1),
            options={"mip_rel_gap": 0, "node_limit": 200, **_limit(seconds)},
        )
        if found.x is None:
            return np.zeros(len(self._costs), bool)
        given_up: Bools = found.x > 0.5
        if found.status == 0:
            proved = float(self._costs @ given_up)
        else:
            proved = (found.mip_dual_bound - 1e-6) * unit
        self.least_cost = max(self.least_cost, proved)
        return given_up


def _limit(seconds: float) -> dict[str, float]:
    return {"time_limit": max(seconds, 0.05)} if math.isfinite(seconds) else {}


def balances(vectors: Floats) -> bool:
    """Whether a mix of these rows with positive shares is exactly zero, and no smaller set's is."""
    matrix = np.array([_as_integers(column) for column in vectors.T], object)
    last, previous = len(vectors) - 1, 1
    # Fraction-free Gauss-Jordan elimination: every division is exact.
    for step in range(last):
        candidates = np.flatnonzero(matrix[step:, step])
        if not len(candidates):
            return False
        matrix[[step, step + candidates[0]]] = matrix[[step + candidates[0], step]]
        pivot_row = matrix[step].copy()
        matrix = (matrix * pivot_row[step] - np.outer(matrix[:, step], pivot_row)) // previous
        matrix[step], previous = pivot_row, pivot_row[step]
    return not matrix[last:, last].any() and bool((matrix[:last, last] * previous < 0).all())


def _as_integers(values: Floats) -> list[int]:
    ratios = [value.as_integer_ratio() for value in values.tolist()]
    common = max(denominator for _, denominator in ratios)
    return [numerator * (common // denominator) for numerator, denominator in ratios]
