"""What is fixed before a test set is looked at: its seal, its budget of looks, and the claim."""

from dataclasses import dataclass

from errscope.bounds.checks import check_count, check_share
from errscope.errors import InputError

POWER = 0.8  # the chance of passing at which a test set counts as large enough


@dataclass(frozen=True)
class Budget:
    """How many looks a test set allows.

    With several `attempts`, a failure reveals only that it failed, and the first pass is the last
    look. With `ladder`, attempts go on after a pass: one that improves the best bound by a whole
    `step` reveals the rounded bound, at most `ladder` times.
    """

    attempts: int = 1
    ladder: int | None = None
    step: float = 0.01

    def __post_init__(self) -> None:
        check_count("attempts", self.attempts)
        check_share("step", self.step)
        if self.ladder is not None:
            check_count("improvements", self.ladder)
            if self.ladder > self.attempts:
                raise InputError(
                    f"A Ladder of {self.ladder} improvements needs at least as many attempts; "
                    f"add --attempts {4 * self.ladder}, or however many models you will submit."
                )

    @classmethod
    def declared(
        cls, attempts: int | None, ladder: int | None, step: float = 0.01
    ) -> "Budget | None":
        """None if the user said nothing, so that an earlier declaration stands."""
        if attempts is None and ladder is None:
            return None
        return cls(1 if attempts is None else attempts, ladder, step)


@dataclass(frozen=True)
class Claim:
    """What to prove, and what the user declares about the rows. Without a goal: just the bounds."""

    goal: float | None = None
    confidence: float = 0.95
    independent: bool = False  # the rows are independent draws, despite signs that they are not
    sequential: bool = False  # more rows will be appended, and looked at with the same model
    unused_only: bool = False  # leave out the rows that an earlier look or fit has used
    fresh: bool = False  # these rows are new, although their labels resemble a used test set's

    def __post_init__(self) -> None:
        if self.goal is not None and not self.goal > 0:
            raise InputError(f"No test set can prove a goal of {self.goal:g}; give one above 0.")
        check_share("confidence", self.confidence)
        if self.confidence < 0.5:
            raise InputError(
                f"A confidence of {self.confidence * 100:g}% proves nothing; "
                "give the chance of being right, such as 95%."
            )


@dataclass(frozen=True)
class Drift:
    """The held-out error changes along a time column, from `low` in one period to `high`."""

    column: str
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class SealRecord:
    """What a run keeps about its test set. It holds no rows."""

    test_hash: str
    order_hash: str  # names the test rows in the order in which the run holds them
    development: int
    test: int
    set_aside: int  # rows on neither side
    units: int  # independent pieces of the test set: rows, distinct rows or groups
    group: str | None = None
    time: str | None = None
    developed_until: float | None = None  # the time of the last development row
    budget: Budget = Budget()
    caveats: tuple[str, ...] = ()  # added to the assumptions of each certificate
