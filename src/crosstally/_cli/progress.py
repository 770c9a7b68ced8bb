"""A progress bar for long runs on a terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_QUIET_SECONDS = 0.5


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, start = bar.add_task("Reading", total=None), time.monotonic()

    def show(share: float | None) -> None:
        if share is not None:
            bar.update(task, total=1, completed=share)
        if time.monotonic() - start > _QUIET_SECONDS:
            bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
