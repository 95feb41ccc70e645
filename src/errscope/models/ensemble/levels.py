"""Class shares for each level of the categories that have too many to be given columns."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from errscope.arrays import Floats, Ints
from errscope.models.ensemble.basis import Training

_PSEUDO_COUNTS = (0.25, 1, 3, 10, 30, 100, 1000)


@dataclass(frozen=True, eq=False)
class LevelShares:
    """Each category shifts the log odds by itself. A level that training lacked shifts nothing."""

    log_shares: Floats
    starts: Ints  # of each category's rows in `shifts`, and the end of the last
    shifts: Floats  # levels × classes

    def probabilities(self, columns: Floats) -> Floats:
        codes = np.minimum(columns.astype(int), np.diff(self.starts) - 1)
        scores = self.log_shares + self.shifts[self.starts[:-1] + codes].sum(axis=1)
        return np.asarray(softmax(scores, axis=1))


def fit_level_shares(training: Training) -> LevelShares:
    labels, classes = training.labels, training.class_count
    shares = (np.bincount(labels, minlength=classes) + 0.5) / (len(labels) + classes / 2)
    tables = []
    for codes in training.columns.T.astype(int):
        # One spare row stands for all later levels.
        counts = np.bincount(codes * classes + labels, minlength=(codes.max() + 2) * classes)
        counts = counts.reshape(-1, classes)
        totals = counts.sum(axis=1, keepdims=True)
        alike, others = counts[codes, labels] - 1, totals[codes, 0] - 1
        left_out = [
            np.log((alike + k * shares[labels]) / (others + k)).sum() for k in _PSEUDO_COUNTS
        ]
        pseudo_count = _PSEUDO_COUNTS[np.argmax(left_out)]
        tables.append(np.log((counts / shares + pseudo_count) / (totals + pseudo_count)))
    starts = np.cumsum([0, *map(len, tables)])
    return LevelShares(np.log(shares), starts, np.vstack([*tables, np.zeros(classes)]))
