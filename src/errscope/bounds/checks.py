"""Arguments that a formula cannot mean anything for."""

import math

from errscope.errors import InputError


def check_share(name: str, share: float) -> None:
    if not 0 < share < 1:
        raise InputError(
            f"The {name} must be a fraction between 0 and 1, not {share:g}; write 0.95 for 95%."
        )


def check_count(name: str, count: float) -> None:
    if not (count >= 1 and count % 1 == 0):
        raise InputError(f"The number of {name} must be a whole number from 1 up, not {count}.")


def check_errors(errors: float, rows: float) -> None:
    check_count("rows", rows)
    if not (0 <= errors <= rows and errors % 1 == 0):
        raise InputError(
            f"{errors} errors cannot be made on {rows} rows; give the count of wrong rows."
        )


def log_delta_of(confidence: float) -> float:
    """The logarithm of the chance of being wrong that a confidence allows."""
    check_share("confidence", confidence)
    return math.log1p(-confidence)
