"""What to tell a user whose column can be read in two ways."""

from collections.abc import Iterator
from contextlib import contextmanager

from errscope.errors import InputError


class Undecided(InputError):
    """A column can be read in two ways. The rest of the table may yet settle which."""

    def __init__(self, message: str, without_option: str | None = None) -> None:
        super().__init__(message)
        self.without_option = without_option or message


@contextmanager
def without_options() -> Iterator[None]:
    """Around reading that no option reaches, where the remedy is to rewrite the cells."""
    try:
        yield
    except Undecided as doubt:
        raise InputError(doubt.without_option) from None
