"""Progress with the time left, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

Advance = Callable[[str], None]

_LINE_SECONDS = 15


@contextmanager
def progress_bar(steps: int, shown: bool | None) -> Iterator[Advance]:
    """Yields a function to call, with a status, after each step.

    A terminal gets a bar; a log or notebook gets a line now and then. With `shown` None, only
    terminals and notebooks get anything.
    """
    console = Console(stderr=True)
    if shown is None:
        shown = console.is_terminal or console.is_jupyter
    if not shown or not console.is_terminal:
        yield _Lines(steps).advance if shown else lambda status: None
        return
    columns = (
        TextColumn("{task.description}"),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("gone, at most"),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, redirect_stdout=False
    ) as bar:
        task = bar.add_task("preparing (the first run compiles)", total=steps)
        yield lambda status: bar.update(task, advance=1, description=status)


def tell(text: str, shown: bool | None) -> None:
    """A line between two runs, where progress has been asked for."""
    if shown:
        print(text, file=sys.stderr)


class _Lines:
    def __init__(self, steps: int) -> None:
        self._steps, self._done = steps, 0
        self._start = self._printed = 0.0

    def advance(self, status: str) -> None:
        now = time.monotonic()
        self._done += 1
        if self._done == 1:
            # The first step may have compiled, so the clock starts after it.
            self._start = self._printed = now
        elif now - self._printed >= _LINE_SECONDS:
            self._printed = now
            left = (now - self._start) / (self._done - 1) * (self._steps - self._done)
            print(f"{status}, at most {timedelta(seconds=round(left))} left", file=sys.stderr)
