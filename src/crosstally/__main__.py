"""The command's entry point. It imports next to nothing until Ctrl-C is taken care of."""

import gc
import os
import signal

_INTERRUPTED = 130
_SHOW_CURSOR = b"\x1b[?25h"


def _on_interrupt(number: int, frame: object) -> None:
    """Unwind a run, but leave at once from an import, which may swallow or disguise the error."""
    names = set()
    while frame is not None:
        names.add(frame.f_globals.get("__name__", ""))  # type: ignore[attr-defined]
        frame = frame.f_back  # type: ignore[attr-defined]
    is_loading = any(name.startswith(("importlib.", "numba.", "llvmlite.")) for name in names)
    if "crosstally._cli.running" in names and not is_loading:
        raise KeyboardInterrupt
    os.write(2, (_SHOW_CURSOR if os.isatty(2) else b"") + b"Interrupted.\n")
    os._exit(_INTERRUPTED)


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_interrupt)
    # Imports make many objects and no garbage. `running` turns the collector on again.
    gc.disable()
    # Work runs on our own threads. Those of BLAS take time to start, and then spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from crosstally._cli import app, running

    running.owns_process = True
    app.main()


if __name__ == "__main__":
    main()
