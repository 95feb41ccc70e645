"""Row weights as whole numbers, which the search adds up exactly."""

import math
from fractions import Fraction

import numpy as np

from errscope.arrays import Floats, Ints

_HEAVIEST = np.iinfo(np.int32).max
_MOST_RATIOS = 256


def whole_weights(weights: Floats) -> tuple[Ints, float]:
    """Whole numbers and their unit: exact if 31 bits can hold the total, else rounded down.

    Rounding down keeps every lower bound true of the weights as given.
    """
    lightest, heaviest = float(weights.min()), float(weights.max())
    if lightest == heaviest:
        return np.ones(len(weights), np.int32), heaviest
    distinct = np.unique(weights)
    if heaviest < 2**53 and (distinct == np.rint(distinct)).all():
        unit = float(np.gcd.reduce(distinct.astype(np.int64)))
    else:
        ratios = (distinct[-_MOST_RATIOS:] / heaviest).tolist()
        parts = math.lcm(*(Fraction(r).limit_denominator(10**6).denominator for r in ratios))
        unit = heaviest / min(parts, _HEAVIEST)
    scaled = weights / unit
    whole = np.rint(scaled)
    if whole.sum() > _HEAVIEST or not np.allclose(whole, scaled, rtol=1e-14, atol=0):
        unit = float(weights.sum()) / (_HEAVIEST - 1)
        whole = np.floor(weights / unit)
    return whole.astype(np.int32), unit
