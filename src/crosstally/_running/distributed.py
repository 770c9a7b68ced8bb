"""Run the same work on Dask: one task for each part, and tallies merged in a tree.

A task has no effect but its result, so one that is run again after a worker dies counts once.
"""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from crosstally._errors import InputError, requiring_extra, shown

_FAN_IN = 8
_CONNECT_SECONDS = 10


@contextlib.contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """Yield a client for an address or a Client. None stands for Dask's current scheduler."""
    if scheduler is None:
        yield None
        return
    with requiring_extra("dask", "--scheduler"):
        from distributed import Client
    if isinstance(scheduler, Client):
        yield scheduler
        return
    if not isinstance(scheduler, str) or not scheduler:
        raise InputError(f"scheduler must be a Dask Client or an address, not {shown(scheduler)}.")
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {shown(scheduler)}: {error}") from error
    with client:
        yield client


def map_and_merge(
    work: Callable[..., Any],
    inputs: Sequence[Sequence[Any]],
    merge: Callable[[list[Any]], Any],
    client: Any = None,
    while_waiting: Callable[[], object] | None = None,
) -> Any:
    """Call `work(*arguments)` for each entry of `inputs`, and merge the results in a tree.

    Arguments may be Dask's `Delayed` objects.
    """
    import dask
    from dask.delayed import Delayed

    def node(value: Any) -> Any:
        # Sent once and as it is: Dask would otherwise look inside it for tasks, and hash it.
        if isinstance(value, Delayed):
            return value
        return dask.delayed(_Opaque(value), name=f"crosstally-{uuid.uuid4().hex}", traverse=False)

    attempt, shared = dask.delayed(_attempt), node(work)
    level = [attempt(shared, *map(node, arguments)) for arguments in inputs]
    merger = node(functools.partial(_merge, merge))
    while len(level) > 1:
        level = [attempt(merger, *level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    if client is None:
        total = level[0].compute(optimize_graph=False)
    else:
        total = _wait_for(client.compute(level[0], optimize_graph=False), while_waiting)
    if isinstance(total, InputError):
        raise total
    return total


class _Opaque:
    def __init__(self, value: Any) -> None:
        self.value = value


def _attempt(*arguments: Any) -> Any:
    """Call the first argument with the others, and return any `InputError` as a value.

    The merge can then report the first error in the log, whichever task fails first.
    """
    work, *rest = (x.value if isinstance(x, _Opaque) else x for x in arguments)
    try:
        return work(*rest)
    except InputError as error:
        return error


def _merge(merge: Callable[[list[Any]], Any], *results: Any) -> Any:
    return next((x for x in results if isinstance(x, InputError)), None) or merge(list(results))


def _wait_for(future: Any, while_waiting: Callable[[], object] | None) -> Any:
    try:
        while while_waiting and not future.done():
            while_waiting()
            with contextlib.suppress(TimeoutError):
                future.result(timeout=0.2)
        return future.result()
    finally:
        future.cancel()
