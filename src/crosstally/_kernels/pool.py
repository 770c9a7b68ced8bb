"""The thread pool that runs the serial kernels."""

import functools
import itertools
import numbers
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from crosstally._errors import InputError, shown

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_VARIABLE = "CROSSTALLY_NUM_THREADS"
_MOST_THREADS = 1024

# Callers that ask for the same size share its threads, so they cannot multiply them.
_pool_of_size: dict[int, ThreadPoolExecutor] = {}
if hasattr(os, "register_at_fork"):
    # A forked child has none of its parent's threads.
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

    The items are drawn on the calling thread.
    """
    if threads == 1 or (isinstance(items, list) and len(items) <= 1):
        return map(work, items)
    return _map_on_pool(work, iter(items), threads)


def _map_on_pool(
    work: Callable[[_Item], _Result], items: Iterator[_Item], threads: int
) -> Iterator[_Result]:
    pool = _pool_of_size.get(threads) or _pool_of_size.setdefault(
        threads, ThreadPoolExecutor(threads - 1, thread_name_prefix="crosstally")
    )
    tasks: deque[_Task[_Result]] = deque()
    try:
        while True:
            try:
                for item in itertools.islice(items, 2 * threads + 1 - len(tasks)):
                    tasks.append(_Task(functools.partial(work, item), pool))
            except Exception:
                for earlier in tasks:
                    earlier.take_over()
                    earlier.future.result()
                raise
            if not tasks:
                return
            # The caller is one of the threads: a sleeping one would wake to crowd a busy CPU.
            if tasks[0].future.done() or not any(task.take_over() for task in tasks):
                yield tasks.popleft().future.result()
    finally:
        for task in tasks:
            task.future.cancel()


class _Task(Generic[_Result]):
    def __init__(self, call: Callable[[], _Result], pool: ThreadPoolExecutor) -> None:
        self._call = call
        try:
            self.future = pool.submit(call)
        except RuntimeError:  # Pools take no work once the main thread has ended, as in `atexit`.
            self.future = Future()

    def take_over(self) -> bool:
        """Run on this thread, unless the pool has started already."""
        if not self.future.cancel():
            return False
        self.future = Future()
        try:
            self.future.set_result(self._call())
        except Exception as error:
            self.future.set_exception(error)
        return True
