"""A bar on standard error that appears when work is slow, and leaves nothing behind."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from errscope.execution.progress import listening
from errscope.report.wording import visible

_PATIENCE = 0.5  # seconds


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show what is being done and the time that it still needs, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    bar = _Bar()
    timer = threading.Timer(_PATIENCE, bar.appear)
    timer.start()
    try:
        with listening(bar.update):
            yield
    finally:
        timer.cancel()
        timer.join()
        bar.vanish()


class _Bar:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
        from rich.table import Column

        self._progress = Progress(
            TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=40)
            ),
            BarColumn(bar_width=20),
            TextColumn("{task.percentage:3.0f}%"),
            TimeRemainingColumn(compact=True),
            TextColumn("left"),
            console=Console(file=sys.stderr, force_jupyter=False, markup=False, highlight=False),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
            speed_estimate_period=3600,  # tasks finish unevenly, so judge by the whole activity
        )
        self._task = self._progress.add_task("", total=1, visible=False)
        self._activity, self._share = "", 0.0
        self._lock = threading.Lock()
        self._undo = ExitStack()

    def update(self, activity: str, share_done: float) -> None:
        with self._lock:
            if activity != self._activity or share_done < self._share:
                self._progress.reset(self._task, description=visible(activity), visible=True)
            self._activity, self._share = activity, share_done
            self._progress.update(self._task, completed=share_done)

    def appear(self) -> None:
        """From now on, what is written to `sys.stderr` is printed above the bar."""
        if not self._progress.console.is_dumb_terminal:
            self._undo.enter_context(self._progress)

    def vanish(self) -> None:
        self._undo.close()
