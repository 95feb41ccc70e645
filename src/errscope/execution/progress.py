"""Work says how far it is; whoever displays progress listens. Silent when nobody does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

# Takes what is being done, and the share of it that is finished.
Listener: TypeAlias = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def report_progress(activity: str, share_done: float) -> None:
    if (listener := _listener.get()) is not None:
        listener(activity, share_done)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
