"""What training rows alone guarantee about a learned model.

Each statement holds with the given confidence over independent rows. The size of a finite class is
given as its natural logarithm, `log_size`. A minimizer is a member of the class with the fewest
training errors; the best member is the one with the least true error.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from errscope.arrays import Floats
from errscope.bounds.binomial import binomial_upper
from errscope.bounds.checks import check_count, log_delta_of
from errscope.bounds.concentration import hoeffding_margin, union_margin


def decomposition_bound(
    generalization_gap: float,
    optimization_gap: float,
    best_in_class: float,
    rows: int,
    confidence: float = 0.95,
) -> float:
    """A model's true error is at most this. `best_in_class` is a true error, noise included."""
    return best_in_class + training_bias_bound(
        generalization_gap, optimization_gap, rows, confidence
    )


def training_bias_bound(
    generalization_gap: float, optimization_gap: float, rows: int, confidence: float = 0.95
) -> float:
    """The best member's training error exceeds a minimizer's by at most this."""
    return generalization_gap + optimization_gap + hoeffding_margin(rows, confidence)


def finite_class_gap(log_size: float, rows: int, confidence: float = 0.95) -> float:
    """No member's true error exceeds its training error by more than this."""
    return union_margin(rows, log_size, confidence)


def erm_excess(log_size: float, rows: int, confidence: float = 0.95) -> float:
    """A minimizer's true error exceeds the best member's by at most this."""
    return srm_excess(log_size, 1, rows, confidence)


def per_class_excess(
    log_size: float, class_count: int, rows: int, confidence: float = 0.95
) -> float:
    """`erm_excess` for each of several classes at once, using half of the chance of being wrong."""
    check_count("classes", class_count)
    return 2 * union_margin(rows, log_size + math.log(4 * class_count), confidence)


def validation_excess(
    candidate_count: int, validation_rows: int, confidence: float = 0.95
) -> float:
    """The winner on a validation set errs at most this much more than the best candidate."""
    check_count("candidates", candidate_count)
    return erm_excess(math.log(candidate_count), validation_rows, confidence)


def validated_erm_excess(
    log_size: float, class_count: int, rows: int, validation_rows: int, confidence: float = 0.95
) -> float:
    """Among the classes' minimizers, the winner on a validation set exceeds the true error of this
    class's best member by at most this, for every class at once.

    It covers the model fitted on the training rows, not a refit that adds the validation rows.
    """
    fitting = per_class_excess(log_size, class_count, rows, confidence)
    return fitting + 2 * union_margin(validation_rows, math.log(4 * class_count), confidence)


def srm_penalty(log_size: float, class_count: int, rows: int, confidence: float = 0.95) -> float:
    """What structural risk minimization adds to the training error of this class's minimizer."""
    check_count("classes", class_count)
    return union_margin(rows, log_size + math.log(2 * class_count), confidence)


def srm_excess(log_size: float, class_count: int, rows: int, confidence: float = 0.95) -> float:
    """The choice of structural risk minimization exceeds the true error of this class's best
    member by at most this, for every class at once."""
    return 2 * srm_penalty(log_size, class_count, rows, confidence)


def vc_gap(dimension: int, rows: int, confidence: float = 0.95) -> float:
    """`finite_class_gap` for two-class rules of this VC dimension: √(8 ln(2 G(2m) / δ) / m).

    The growth function G is bounded by Sauer's lemma. The gap is capped at 1, which says nothing.
    """
    check_count("dimensions", dimension)
    check_count("rows", rows)
    shattered = min(dimension, 2 * rows)
    log_growth = shattered * math.log(2 * math.e * rows / shattered)
    return min(4 * union_margin(rows, log_growth + math.log(2), confidence), 1.0)


def occam_bound(
    errors: ArrayLike,
    rows: int,
    code_length: ArrayLike,
    confidence: float = 0.95,
    named_rows: ArrayLike = 0,
) -> Floats:
    """An upper bound on the true error of every model of a prefix code at once.

    `code_length` is in nats. `named_rows` counts the training rows that the code points to, such
    as those that give thresholds: they are no evidence for the model.
    """
    log_delta = log_delta_of(confidence) - np.asarray(code_length, float)
    return binomial_upper(errors, np.subtract(rows, named_rows), log_delta)
