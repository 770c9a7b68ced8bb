"""The one way to declare a kernel: a serial loop over arrays, which Numba may compile.

Importing Numba and loading or compiling a kernel takes far longer than a small input does in plain
Python. So the same source runs in the interpreter, until the input is large or calls repeat.

A kernel calls only kernels of its own file, since Numba's cache misses changes in other files.
"""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # Of objects, or of more than one of the types below.
Codes: TypeAlias = NDArray[Any]  # Integers that stand for something: positions, ids or ranks.
Integers: TypeAlias = NDArray[Any]  # Numbers of rows.
Floats: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# A call is interpreted if that should take at most this long, and all such calls together a second.
_LONGEST_CALL = 0.25
_MOST_SECONDS = 1.0
# More passes over data than this show a loop, in which compiled kernels soon pay.
_MOST_PASSES, _MOST_PASSES_WITH_NUMBA = 12, 2


class _Mode:
    is_compiled = False
    is_interpreted = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
    passes = 0
    seconds = 0.0
    inside = threading.local()  # Has `kernel` set while this thread interprets one.


def start_pass() -> None:
    """Called by whatever is about to go through a caller's rows."""
    if not (_Mode.is_compiled or _Mode.is_interpreted):
        _Mode.passes += 1
        most = _MOST_PASSES_WITH_NUMBA if "numba" in sys.modules else _MOST_PASSES
        _Mode.is_compiled = _Mode.passes > most


class Kernel:
    def __init__(self, function: Callable[..., Any], microseconds: float, plain: bool) -> None:
        functools.update_wrapper(self, function)
        self.function, self._seconds, self._plain = function, microseconds * 1e-6, plain
        self.is_step, self.compiled = not microseconds, cast(Any, None)

    def __call__(self, *arguments: Any) -> Any:
        if _Mode.is_compiled:
            return (self.compiled or self._compile())(*arguments)
        if hasattr(_Mode.inside, "kernel"):
            return self.function(*arguments)
        if _Mode.is_interpreted or (not self.compiled and self._is_small(arguments)):
            return self._interpret(arguments)
        return (self.compiled or self._compile())(*arguments)

    def _is_small(self, arguments: tuple[Any, ...]) -> bool:
        return _Mode.seconds < _MOST_SECONDS and _size(arguments) * self._seconds <= _LONGEST_CALL

    def _interpret(self, arguments: tuple[Any, ...]) -> Any:
        if self._plain:
            arguments = tuple(x.data if isinstance(x, np.ndarray) else x for x in arguments)
        _Mode.inside.kernel, start = self, time.thread_time()
        try:
            with np.errstate(all="ignore"):  # Compiled arithmetic wraps and overflows in silence.
                return self.function(*arguments)
        finally:
            del _Mode.inside.kernel
            _Mode.seconds += time.thread_time() - start

    def _compile(self) -> Any:
        from crosstally._kernels.compiling import compiled

        return compiled(self)


def _size(value: Any) -> int:
    return max(map(_size, value), default=0) if type(value) is tuple else getattr(value, "size", 1)


def kernel(microseconds: float, *, plain: bool = False) -> Callable[[_Function], _Function]:
    """`microseconds` is about what the interpreter takes for each entry of the largest argument.

    A `plain` kernel only indexes its arrays. The interpreter gets them as memory views, whose
    entries are Python's own numbers, and several times as quick.
    """
    return cast(Any, functools.partial(Kernel, microseconds=microseconds, plain=plain))  # type: ignore[no-any-return]


def step(function: _Function) -> _Function:
    """A part of other kernels, into which it is compiled. Nothing else may call it."""
    return kernel(0)(function)


def primitive(make: Callable[[], Any]) -> Callable[[_Function], _Function]:
    """For a step that the processor has an instruction for, and Numba no words.

    The function says what it does. `make` gives what compiled kernels call in its place.
    """

    def declare(function: _Function) -> _Function:
        vars(function)["make_compiled"] = functools.cache(make)
        return function

    return declare


@primitive(lambda: np.uint64)
def unsigned(index: Any) -> Any:
    """An index that is not negative, which spares compiled code a check."""
    return index
