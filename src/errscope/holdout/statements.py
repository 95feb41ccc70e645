"""What a certificate says in words: its method, the error that it covers, and what it assumes."""

from errscope.holdout.evidence import Method
from errscope.holdout.results import Look
from errscope.holdout.terms import Drift, SealRecord
from errscope.losses import LossKind

_BOUNDS: dict[Method, str] = {
    "binomial": "Exact binomial (Clopper-Pearson) bound",
    "kl": "Chernoff (kl) bound on a bounded mean",
    "azuma": "Azuma-Hoeffding bound",
    "sequence": "Beta-mixture confidence sequence",
}
_ERRORS: dict[LossKind, str] = {
    "zero-one": "share of wrong predictions",
    "balanced": "average of the classes' errors",
    "costs": "mean cost of a prediction",
}


def describe_bound(method: Method, loss: LossKind, record: SealRecord, look: Look) -> str:
    bound = _BOUNDS[method] + (" over groups" if record.group else "")
    shares = ["the classes"] if loss == "balanced" else []
    if len(look.models) > 1:
        shares.append(f"{len(look.models)} models (Holm's method for pass or fail)")
    return describe_sharing(bound, shares, look)


def describe_sharing(method: str, shares: list[str], look: Look) -> str:
    budget = look.budget
    if budget.ladder:
        ladder = f"{budget.attempts} attempts and {budget.ladder} improvements"
        shares = [*shares, f"every history of a Ladder of {ladder}"]
    elif budget.attempts > 1:
        shares = [*shares, f"{budget.attempts} attempts"]
    if not shares:
        return method
    return f"{method}, with the chance of being wrong shared among {' and '.join(shares)}"


def describe_coverage(loss: LossKind, record: SealRecord, had_copies: bool) -> str:
    error = f"The {_ERRORS[loss]}"
    if record.time:
        unit = "group" if record.group else "row"
        return f"{error} over the test period, for each {unit} given the past; not the future."
    if record.group:
        return f"{error} in a new group ({record.group!r}); each group counts the same."
    return f"{error} on new {'distinct ' if had_copies else ''}rows from the same source."


def list_assumptions(
    loss: LossKind, record: SealRecord, had_copies: bool, drift: Drift | None
) -> tuple[str, ...]:
    if record.time:
        rows = f"Training used nothing from the test period ({record.time!r})"
        rows += ", nor do the labels of that period foretell errors." if loss == "balanced" else "."
    elif record.group:
        rows = "Groups are independent draws from one source; rows within a group need not be."
    elif had_copies:
        rows = "Apart from copies, which count once, rows are independent draws from one source."
    else:
        rows = "Rows are independent draws from one source."
    waived = [] if drift is None else [f"That was declared despite drift along {drift.column!r}."]
    return (
        rows,
        *waived,
        "The model was fixed without these rows, and their labels are right.",
        *record.caveats,
        "The ledger knows every look at these rows; it guards against accidents, not cheating.",
    )
