"""Tasks on a Dask cluster. Only this module imports `distributed`."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits

from errscope.arrays import Arrays
from errscope.errors import ErrscopeError, InputError
from errscope.execution.tasks import Deliver, Task
from errscope.execution.threads import limit_threads, map_threads

try:
    from distributed import Client, KilledWorker
except ImportError:
    raise InputError("A cluster needs Dask: install errscope with its `dask` extra.") from None

CONNECT_SECONDS = 8
WORKER_WAIT_SECONDS = 60
_TICK_SECONDS = 0.05
_SENDS = 3


@contextmanager
def connect(address: str) -> Iterator[Client]:
    deadline = time.monotonic() + CONNECT_SECONDS

    def give_up_in_time() -> None:
        # Dask's own timeout ends once the port accepts, and it then waits for a greeting forever.
        if time.monotonic() > deadline:
            raise TimeoutError

    opening = partial(Client, timeout=CONNECT_SECONDS, set_as_default=False)
    try:
        (client,) = map_threads(opening, [address], give_up_in_time)
    except (OSError, ValueError, MemoryError) as failure:  # Dask reads any reply as a length
        raise InputError(
            f"No Dask scheduler answered at {address!r}; start one with `dask scheduler` and give "
            "its address, such as tcp://HOST:8786."
        ) from failure
    with client:
        yield client


class _Sealed:
    """Hides a value from Dask, which would search tuples and dataclasses for its own keys."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run_on_worker(shared: _Sealed, task: _Sealed) -> Arrays:
    # Dask decides how many tasks a worker runs at once, so each takes one thread.
    with limit_threads(1), threadpool_limits(1):
        outcome: Arrays = task.value.run(shared.value)
    return outcome


class Cluster:
    """Sends shared data once, and again only if every worker that held it has died."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._sent: dict[int, tuple[Any, Any]] = {}  # holding the value keeps its id unique
        self._worker_seen = time.monotonic()

    def run(
        self, shared: Any, tasks: Mapping[int, Task], deliver: Deliver, tick: Callable[[], None]
    ) -> None:
        waiting = dict(tasks)
        for _ in range(_SENDS):
            try:
                self._attempt(self._send(shared, tick), waiting, deliver, tick)
            except KilledWorker as failure:
                raise ErrscopeError(
                    "One task ended several workers in turn; give each worker more memory."
                ) from failure
            except OSError as failure:
                raise ErrscopeError(
                    f"The connection to the cluster was lost ({failure}); run the command again."
                ) from failure
            if not waiting:
                return
            del self._sent[id(shared)]
        raise ErrscopeError("The cluster keeps losing its workers; check their logs and memory.")

    def _send(self, shared: Any, tick: Callable[[], None]) -> Any:
        if id(shared) not in self._sent:
            self._worker_seen = time.monotonic()
            while not self._has_workers():
                tick()
                time.sleep(_TICK_SECONDS)
            self._check_versions()
            future = self._client.scatter(_Sealed(shared), broadcast=True, hash=False)
            self._sent[id(shared)] = (shared, future)
        return self._sent[id(shared)][1]

    def _attempt(
        self, data: Any, waiting: dict[int, Task], deliver: Deliver, tick: Callable[[], None]
    ) -> None:
        """Remove each task from `waiting` as it finishes. Those whose data was lost remain."""
        batch = uuid4().hex
        finished: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, int] = {}
        try:
            for position, task in waiting.items():
                key = f"errscope-{batch}-{position}"
                future = self._client.submit(
                    _run_on_worker, data, _Sealed(task), key=key, priority=-position
                )
                running[future] = position
                future.add_done_callback(finished.put)
            while running:
                tick()
                try:
                    future = finished.get(timeout=10 * _TICK_SECONDS)
                except Empty:
                    self._has_workers()
                    continue
                deliver(running[future], future.result())
                del waiting[running.pop(future)]
                future.release()
        except CancelledError:
            pass
        finally:
            if running:
                self._client.cancel(list(running))

    def _has_workers(self) -> bool:
        if self._client.nthreads():
            self._worker_seen = time.monotonic()
            return True
        if time.monotonic() - self._worker_seen > WORKER_WAIT_SECONDS:
            raise ErrscopeError(
                f"The scheduler has had no workers for {WORKER_WAIT_SECONDS} s; start some with "
                "`dask worker ADDRESS`."
            )
        return False

    def _check_versions(self) -> None:
        """Another version might give other answers, and a missing one gives a baffling error."""
        ours = version("errscope")
        theirs = self._client.run(version, "errscope", on_error="return")
        if other := [worker for worker, found in theirs.items() if found != ours]:
            raise InputError(
                f"Worker {other[0]} lacks errscope {ours}; install it on every worker."
            )
