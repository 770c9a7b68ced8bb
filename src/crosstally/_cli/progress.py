"""A progress bar for long runs on a terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

_QUIET_SECONDS = 0.5


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()
    bars: list[Any] = []

    def show(share: float | None) -> None:
        if not bars and time.monotonic() - start > _QUIET_SECONDS:
            bars.append(_started_bar())
        if bars and share is not None:
            bars[0].update(bars[0].task_ids[0], total=1, completed=share)

    try:
        yield show
    finally:
        for bar in bars:
            bar.stop()


def _started_bar() -> Any:
    # A short run ends before it needs Rich, which is slow to import.
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("Reading", total=None)
    bar.start()
    return bar
