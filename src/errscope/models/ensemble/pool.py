"""Members' probabilities, multiplied together with weights that make the product calibrated."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from errscope.arrays import Bools, Floats, Ints, own_generator
from errscope.models.logistic import probabilities_of

_CELLS = 100_000  # rows × classes that the weights are fitted to
_DOUBT = 0.004  # shared among the classes, so that no member can veto one
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Pool:
    """`flip_rate` is the share of labels that look random however sure the members are."""

    weights: tuple[float, ...]
    offsets: tuple[float, ...]
    flip_rate: float

    @classmethod
    def fit(cls, opinions: Floats, labels: Ints, redundancy: float = 1.0) -> Self:
        """By maximum likelihood. `opinions` is members × rows × classes, from held-out rows.

        It takes `redundancy` of those rows to say as much as one independent row.
        """
        members, rows, classes = opinions.shape
        step = -(-rows // max(_CELLS // classes, 1000))
        sample = own_generator(0).permutation(rows)[::step]
        logs, labels = _logs(opinions[:, sample]), labels[sample]
        flat, truth = logs.reshape(members, -1), (labels, np.arange(len(labels)))
        # A little ridge shares the weight between members that agree, and steadies small tables.
        ridge = np.r_[np.full(members + classes, 2.0), 100.0] * max(redundancy / step, 1)

        def cost(point: Floats) -> tuple[float, Floats]:
            weights, offsets, flip_rate = point[:members], point[members:-1], point[-1]
            shares = _shares(logs, weights, offsets)
            likelihoods = (1 - flip_rate) * shares[truth] + flip_rate / classes + 1e-12
            by_flip_rate = ((shares[truth] - 1 / classes) / likelihoods).sum()
            trust = (1 - flip_rate) * shares[truth] / likelihoods
            shares[truth] -= 1
            shares *= trust
            gradient = np.r_[flat @ shares.ravel(), shares.sum(axis=1), by_flip_rate]
            total = ridge @ point**2 / 2 - np.log(likelihoods).sum()
            return total / len(labels), (gradient + ridge * point) / len(labels)

        def minimize(start: Floats, heard: Bools) -> Floats:
            bounds = [(0, None if is_heard else 0) for is_heard in heard]
            bounds_after = [(None, None)] * classes + [(1e-4, 0.5)]
            options = {"ftol": 1e-3 / len(labels), "maxiter": 60}
            found = scipy.optimize.minimize(
                cost,
                start,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds + bounds_after,
                options=options,
            )
            return np.asarray(found.x)

        start = np.r_[np.full(members, 1 / members), np.zeros(classes), 0.01]
        best = minimize(start, np.ones(members, bool))
        # A member that adds next to nothing is not worth fitting, saving and running.
        if best[:members][~(heard := best[:members] > _NEGLIGIBLE)].any():
            best = minimize(best, heard)
        return cls(
            tuple(best[:members].tolist()), tuple(best[members:-1].tolist()), float(best[-1])
        )

    def combine(self, opinions: Floats) -> Floats:
        """Rows × classes."""
        blocks = np.array_split(opinions, opinions[0].size // _CELLS + 1, axis=1)
        weights, offsets = np.array(self.weights), np.array(self.offsets)
        shares = np.vstack([_shares(_logs(block), weights, offsets).T for block in blocks])
        return np.asarray((1 - self.flip_rate) * shares + self.flip_rate / len(offsets))


def _logs(opinions: Floats) -> Floats:
    """Members × classes × rows, since sums over a short last axis are slow."""
    doubted: Floats = np.ascontiguousarray(opinions.mT, float) + _DOUBT / opinions.shape[2]
    return np.log(doubted)


def _shares(logs: Floats, weights: Floats, offsets: Floats) -> Floats:
    return probabilities_of(np.tensordot(weights, logs, 1) + offsets[:, None]).T
