"""A list of tasks over shared data. The same tasks run on local threads or on a Dask cluster."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from threadpoolctl import threadpool_limits

from errscope.arrays import Arrays
from errscope.execution.checkpoints import Checkpoints
from errscope.execution.progress import listening, report_progress
from errscope.execution.threads import map_threads

if TYPE_CHECKING:
    from distributed import Client

    from errscope.execution.cluster import Cluster

Deliver: TypeAlias = Callable[[int, Arrays], None]


@dataclass(frozen=True)
class Task:
    """`function(shared, *arguments)`, where `function` is defined at the top of a module.

    The outcome depends on nothing else, and is plain arrays, so that it can be kept on disk and
    read back without running code. `seconds` is a rough cost, used only to show progress.
    """

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    seconds: float = 1.0

    def run(self, shared: Any) -> Arrays:
        with listening(None):  # the batch shows progress, not each search inside it
            return self.function(shared, *self.arguments)


class _OutOfTime(Exception):
    pass


@dataclass
class Executor:
    """Starts tasks in the order given. `deadline` is on the clock of `time.monotonic`."""

    deadline: float = math.inf
    client: "Client | None" = None
    checkpoints: Checkpoints | None = None
    _cluster: "Cluster | None" = field(default=None, init=False, repr=False)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def run(self, shared: Any, tasks: Sequence[Task], activity: str) -> list[Arrays | None]:
        """Each task's outcome, or None where the deadline came first."""
        kept = self.checkpoints
        keys = [kept and kept.key(shared, task) for task in tasks]
        outcomes = [kept.load(key) if kept and key else None for key in keys]
        waiting = {at: task for at, task in enumerate(tasks) if outcomes[at] is None}
        total = sum(task.seconds for task in waiting.values()) or 1.0

        def deliver(position: int, outcome: Arrays) -> None:
            outcomes[position] = outcome
            if kept and (key := keys[position]):
                kept.save(key, outcome)

        def tick() -> None:
            done = sum(task.seconds for at, task in waiting.items() if outcomes[at] is not None)
            report_progress(activity, done / total)
            if self.out_of_time:
                raise _OutOfTime

        if waiting and not self.out_of_time:
            with suppress(_OutOfTime):
                self._back_end()(shared, waiting, deliver, tick)
            report_progress(activity, 1.0)
        return list(outcomes)  # a copy: an abandoned task may still deliver

    def discard_checkpoints(self) -> None:
        if self.checkpoints:
            self.checkpoints.discard()

    def _back_end(self) -> Callable[[Any, Mapping[int, Task], Deliver, Callable[[], None]], None]:
        if self.client is None:
            return _run_on_threads
        from errscope.execution.cluster import Cluster

        self._cluster = self._cluster or Cluster(self.client)
        return self._cluster.run


def _run_on_threads(
    shared: Any, tasks: Mapping[int, Task], deliver: Deliver, tick: Callable[[], None]
) -> None:
    # One BLAS thread each: sums then do not depend on the number of cores.
    with threadpool_limits(1):
        map_threads(lambda at: deliver(at, tasks[at].run(shared)), list(tasks), tick)
