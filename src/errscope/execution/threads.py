"""How many threads the current work may use, and how it learns that it should stop.

Both travel with the work, so a kernel that is called inside a task shares the task's cores and its
stop flag without being handed either.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

import numpy as np

from errscope.arrays import Ints
from errscope.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_stop: ContextVar[Ints | None] = ContextVar("stop", default=None)

# Threads wait for more work, since starting one takes as long as a step of a small fit.
_Inbox: TypeAlias = "SimpleQueue[tuple[Callable[[], None], threading.Lock]]"
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)

_TICK_SECONDS = 0.05
_GRACE_SECONDS = 0.2


class Stopped(BaseException):
    """Unwinds work whose stop flag was raised. Not an Exception: no candidate has failed."""


def thread_count() -> int:
    """The threads that the current work may use."""
    return _threads.get() or _core_count()


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def limit_threads(n_jobs: int | None) -> Iterator[None]:
    """Apply a user's `n_jobs`: None changes nothing, -1 is all cores, -2 all but one."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 leaves no thread to work; give a count, or None for all cores.")
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(_core_count() + 1 + n_jobs, 1)
    token = _threads.set(n_jobs or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


def stop_flag() -> Ints:
    """One int32 that turns 1 when the current work should stop. Kernels poll it: `is_raised`."""
    flag = _stop.get()
    return np.zeros(1, np.int32) if flag is None else flag


def check_stopped() -> None:
    """Call between the steps of long work, and after a kernel that may have been cut short."""
    if stop_flag()[0]:
        raise Stopped


def map_threads(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    tick: Callable[[], None] | None = None,
) -> list[Outcome]:
    """`[function(item) for item in items]`, started in order on the threads that are allowed.

    The caller only waits, so it hears Ctrl-C and calls `tick` twenty times a second. An exception
    from anywhere, `tick` included, raises the stop flag of the items that are running.
    """
    allowed = thread_count()
    if allowed == 1 and tick is None and _stop.get() is not None:
        return [function(item) for item in items]

    worker_count = min(allowed, len(items))
    outer_stop, stop = stop_flag(), np.zeros(1, np.int32)
    queue = iter(list(enumerate(items)))
    outcomes: dict[int, Outcome] = {}
    failures: list[BaseException] = []

    def work() -> None:
        _threads.set(allowed // worker_count)
        _stop.set(stop)
        try:
            for position, item in queue:
                check_stopped()
                outcomes[position] = function(item)
        except BaseException as failure:
            failures.append(failure)
            stop[0] = 1

    running: list[threading.Lock] = []
    try:
        running.extend(_start(partial(copy_context().run, work)) for _ in range(worker_count))
        while running:
            if running[-1].acquire(timeout=_TICK_SECONDS):
                running.pop()
            elif outer_stop[0]:
                raise Stopped
            elif tick is not None:
                tick()
    except BaseException:
        stop[0] = 1
        for job in running:
            job.acquire(timeout=_GRACE_SECONDS / worker_count)
        raise
    if failures:
        raise failures[0]
    return [outcomes[position] for position in range(len(items))]


def _start(job: Callable[[], None]) -> threading.Lock:
    """Run `job` on an idle thread, or else a new one. The lock is released when it ends."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        # A daemon, so that a library call which cannot be interrupted lets the process end.
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    ended = threading.Lock()
    ended.acquire()
    inbox.put((job, ended))
    return ended


def _serve(inbox: _Inbox) -> None:
    while True:
        job, ended = inbox.get()
        job()
        del job  # it may hold a whole table
        _idle.append(inbox)
        ended.release()
