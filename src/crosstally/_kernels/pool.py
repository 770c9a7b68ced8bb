"""The thread pool that runs the serial kernels."""

import itertools
import numbers
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from crosstally._errors import InputError, shown

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_VARIABLE = "CROSSTALLY_NUM_THREADS"
_MOST_THREADS = 1024

# Callers that ask for the same size share its threads, so they cannot oversubscribe the CPUs.
_pool_of_size: dict[int, ThreadPoolExecutor] = {}
if hasattr(os, "register_at_fork"):
    # A forked child has none of its parent's threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=_pool_of_size.clear)


def thread_count(threads: int | None) -> int:
    """The argument, or else the environment's setting, or else the CPUs this process may use."""
    if threads is not None:
        return _checked(threads, "threads")
    if setting := os.environ.get(_VARIABLE, "").strip():
        return _checked(int(setting) if setting.isdecimal() else setting, _VARIABLE)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _checked(count: object, name: str) -> int:
    if isinstance(count, numbers.Integral) and 1 <= int(count) <= _MOST_THREADS:
        return int(count)
    raise InputError(
        f"{name} must be a whole number from 1 to {_MOST_THREADS}, not {shown(count)}."
    )


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def map_in_order(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Iterator[_Result]:
    """Like `map`, a few items ahead. Results and errors come in the order of the items.

    The items are drawn on the calling thread. `work` must not itself ask for several threads.
    """
    if threads == 1 or (isinstance(items, list) and len(items) <= 1):
        return map(work, items)
    return _map_on_pool(work, iter(items), threads)


def _map_on_pool(
    work: Callable[[_Item], _Result], items: Iterator[_Item], threads: int
) -> Iterator[_Result]:
    pool = _pool_of_size.get(threads) or _pool_of_size.setdefault(
        threads, ThreadPoolExecutor(threads, thread_name_prefix="crosstally")
    )
    running: deque[Future[_Result]] = deque()
    try:
        while True:
            try:
                for item in itertools.islice(items, 2 * threads - len(running)):
                    running.append(_submit(pool, work, item))
            except Exception:
                for earlier in running:
                    earlier.result()
                raise
            if not running:
                return
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _submit(
    pool: ThreadPoolExecutor, work: Callable[[_Item], _Result], item: _Item
) -> Future[_Result]:
    try:
        return pool.submit(work, item)
    except RuntimeError:  # Pools take no work once the main thread has ended, as in `atexit`.
        done: Future[_Result] = Future()
        done.set_result(work(item))
        return done
