"""The one way to declare a kernel: a serial loop over arrays, which Numba may compile.

A kernel takes arrays, scalars, None and tuples of those, and returns nothing, a scalar or a tuple
of scalars. It neither allocates nor raises: its caller passes in every buffer, and acts on the
status that it returns. Its machine code then runs in a process that never imports Numba.

Compiling a kernel takes far longer than a small input does in plain Python. So the same source runs
in the interpreter, until the input is large or calls repeat.

Kernels, and the constants that they read, belong in this package, whose files the cache watches.
"""

import functools
import logging  # noqa: F401  # See `_lock`.
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from crosstally._kernels import cache
from crosstally._kernels.signatures import Signature, signature_of

_Function = TypeVar("_Function", bound=Callable[..., Any])

# A call is interpreted if that should take at most this long, and all such calls together a second.
_LONGEST_CALL = 0.25
_MOST_SECONDS = 1.0
# More passes over data than this show a loop, in which compiled kernels soon pay.
_MOST_PASSES, _MOST_PASSES_WITH_NUMBA = 12, 2

# A fork waits for any thread that is loading or compiling, or the child would inherit locks that
# nobody releases. Numba logs, so this hook must run before the one that locks `logging`. Hooks run
# in the reverse order of their registration.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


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
        self.is_step = not microseconds
        self.name = f"{function.__module__}.{function.__name__}"
        self.loaded: list[tuple[Signature, Callable[..., Any]]] = []

    def __call__(self, *arguments: Any) -> Any:
        if not _Mode.is_compiled:
            if hasattr(_Mode.inside, "kernel"):
                return self.function(*arguments)
            if _Mode.is_interpreted or (not self.loaded and self._is_small(arguments)):
                return self._interpret(arguments)
        for _, entry_point in self.loaded:
            result = entry_point(*arguments)
            if result is not NotImplemented:
                return result
        result = self._entry_point_for(signature_of(arguments))(*arguments)
        if result is NotImplemented:
            raise TypeError(f"the kernel {self.name} refused arguments of its own signature")
        return result

    def __reduce__(self) -> str:
        """Pickled by name, since machine code belongs to one process."""
        return self.function.__name__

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

    def _entry_point_for(self, signature: Signature) -> Callable[..., Any]:
        with _lock:
            from crosstally._kernels.loading import host, load

            for loaded_signature, entry_point in self.loaded:
                if loaded_signature == signature:  # Another thread came first.
                    return entry_point
            key = cache.key_for(self.name, signature, host())
            code = cache.read(key) if key else None
            if code is None:
                from crosstally._kernels.compiling import compile_object

                code = compile_object(self.function, signature, host())
                if key:
                    cache.write(key, code)
            entry_point = load(code)
            self.loaded.append((signature, entry_point))
            return entry_point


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
