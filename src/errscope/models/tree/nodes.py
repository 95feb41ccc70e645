"""A tree as plain values in the user's own terms, for whatever prints, exports or draws it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Label: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class Test:
    """What a node asks of one column. Rows for which it holds go left.

    "at most": the number is at most `threshold`, or it is missing and `missing_left`.
    "one of": the category is one of `levels`. "present": the number is not missing.
    "lowest": the number is −∞, or it is missing and `missing_left`.
    """

    __test__ = False

    column: str
    kind: Literal["at most", "one of", "present", "lowest"]
    threshold: float | None = None
    levels: tuple[str, ...] = ()
    missing_left: bool = False


@dataclass(frozen=True)
class Node:
    """`left` and `right` are positions in the tuple of nodes, whose first is the root.

    A node without a `test` is drawn as a leaf. It stands for `leaves` of them if the description
    stops above the bottom of the tree. `counts` are of training rows, by class.
    """

    depth: int
    prediction: Label
    counts: tuple[float, ...]
    leaves: int
    test: Test | None = None
    left: int | None = None
    right: int | None = None
