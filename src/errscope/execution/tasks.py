"""A list of tasks over shared data, run on local threads unless a cluster takes over."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from errscope.arrays import Array
from errscope.execution.progress import listening, report_progress
from errscope.execution.threads import map_threads

# Plain arrays, so that finished work can be kept on disk and read back without running code.
Arrays: TypeAlias = dict[str, Array]


@dataclass(frozen=True)
class Task:
    """`function(shared, *arguments)`, where `function` is defined at the top of a module.

    The outcome depends on nothing else. `seconds` is a rough cost, used only to show progress.
    """

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    seconds: float = 1.0


class OutOfTime(Exception):
    """The time budget ended before this work was complete."""


@dataclass
class Executor:
    """Runs tasks in the order given. `deadline` is on the clock of `time.monotonic`."""

    deadline: float | None = field(default=None)

    def run(self, shared: Any, tasks: Sequence[Task], activity: str) -> list[Arrays | None]:
        """Each task's outcome, or None where the deadline came first."""
        outcomes: list[Arrays | None] = [None] * len(tasks)
        total = sum(task.seconds for task in tasks) or 1.0

        def run_one(position: int) -> None:
            task = tasks[position]
            with listening(None):
                outcomes[position] = task.function(shared, *task.arguments)

        def tick() -> None:
            pairs = zip(tasks, outcomes, strict=True)
            report_progress(activity, sum(t.seconds for t, done in pairs if done) / total)
            if self.deadline is not None and time.monotonic() > self.deadline:
                raise OutOfTime

        try:
            with threadpool_limits(1):
                map_threads(run_one, range(len(tasks)), tick)
        except OutOfTime:
            pass
        return list(outcomes)
