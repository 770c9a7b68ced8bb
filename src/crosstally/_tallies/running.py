"""Add up a stream of tallies at a cost that stays in step with their number."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Generic, TypeVar

_Tally = TypeVar("_Tally", bound=Sized)

_MOST_WAITING = 256
_SMALL_TOTAL = 1 << 18
_LARGE_TOTAL = 1 << 20  # Past it, memory counts for more than the time of a merge.

# Held only while a finished batch joins a public tally, so that all tallies can share it.
adding = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=adding.acquire, after_in_parent=adding.release, after_in_child=adding.release
    )


class RunningSum(Generic[_Tally]):
    """A sum of tallies that merges its parts only when they outweigh the total so far.

    A large total is thus rarely rebuilt. The moment of a merge depends only on the parts, so float
    sums do not depend on timing.
    """

    def __init__(self, merge: Callable[[Sequence[_Tally]], _Tally]) -> None:
        self._merge = merge
        self._parts: list[_Tally] = []
        self._waiting = 0
        self._shrinks = True  # Whether the last merge freed any memory to speak of.

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, part: _Tally) -> None:
        """Add a part. If the merge fails, the sum stays as it was."""
        parts, waiting = [*self._parts, part], self._waiting + len(part)
        total = len(parts[0])
        least = max(total, _SMALL_TOTAL)
        most = least + (min(least, _LARGE_TOTAL) if self._shrinks else least)
        if waiting > most or len(parts) > max(_MOST_WAITING, total >> 8):
            merged = self._merge(parts)
            self._shrinks = len(merged) < 0.95 * sum(map(len, parts))
            parts, waiting = [merged], 0
        self._parts, self._waiting = parts, waiting

    def total(self) -> _Tally:
        if len(self._parts) > 1:
            self._parts, self._waiting = [self._merge(self._parts)], 0
        return self._parts[0]


def add_up(parts: Iterable[_Tally], merge: Callable[[Sequence[_Tally]], _Tally]) -> _Tally:
    """The sum of one or more parts."""
    running = RunningSum(merge)
    for part in parts:
        running.add(part)
    return running.total()
