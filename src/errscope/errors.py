"""The errors that users are meant to read. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class ErrscopeError(Exception):
    """Something that the user can put right."""


class InputError(ErrscopeError, ValueError):
    """A file, table or argument that cannot be used. Nothing was spent."""


class UsedUpError(ErrscopeError):
    """The test set has no look left for this request."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest known one, or a few of them."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    shown = ", ".join(map(repr, list(by_folded.values())[:8]))
    return f"choose from {shown}{', …' if len(by_folded) > 8 else '.'}"
