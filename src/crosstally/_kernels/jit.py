"""The one way to declare a kernel: a serial loop over arrays, which Numba compiles.

A kernel takes arrays, scalars, None and tuples of those, and returns nothing, a scalar or a tuple
of scalars. It neither allocates nor raises: its caller passes in every buffer, and acts on the
status that it returns. Its machine code then runs in a process that never imports Numba.

The machine code for the types of a call comes from the first of these that has it: the code that
was built with the package, the user's cache, and the compiler.

Kernels, and the constants that they read, belong in this package, whose files the cache watches.
"""

import functools
import logging  # noqa: F401  # Registers its fork hook before ours. See `_lock`.
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from crosstally._kernels import cache, prebuilt
from crosstally._kernels.loading import host, load
from crosstally._kernels.signatures import Signature, signature_of

_Function = TypeVar("_Function", bound=Callable[..., Any])

# An index that is not negative, which spares compiled code a check.
unsigned: Any = np.uint64

# A fork waits for any thread that is loading or compiling, or the child would inherit locks that
# nobody releases. Numba logs, so this hook must run before the one that locks `logging`. Hooks run
# in the reverse order of their registration.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Kernel:
    def __init__(self, function: Callable[..., Any], is_step: bool = False) -> None:
        functools.update_wrapper(self, function)
        self.function, self.is_step = function, is_step
        self.name = f"{function.__module__}.{function.__name__}"
        self.loaded: list[tuple[Signature, Callable[..., Any]]] = []

    def __call__(self, *arguments: Any) -> Any:
        # Each entry point checks the arguments' types, and gives NotImplemented for any others.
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

    def _entry_point_for(self, signature: Signature) -> Callable[..., Any]:
        with _lock:
            for loaded_signature, entry_point in self.loaded:
                if loaded_signature == signature:  # Another thread came first.
                    return entry_point
            entry_point = load(prebuilt.read(self.name, signature) or self._compiled(signature))
            self.loaded.append((signature, entry_point))
            return entry_point

    def _compiled(self, signature: Signature) -> bytes:
        key = cache.key_for(self.name, signature, host())
        if key and (code := cache.read(key)):
            return code
        _announce_compiling()
        from crosstally._kernels.compiling import compile_object

        code = compile_object(self.function, signature, host())
        if key:
            cache.write(key, code)
        return code


@functools.cache
def _announce_compiling() -> None:
    """Once in a process, since the user is about to wait for some seconds."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("Compiling kernels for this kind of input. Later runs reuse them.", file=sys.stderr)


def kernel(function: _Function) -> _Function:
    return cast(_Function, Kernel(function))


def step(function: _Function) -> _Function:
    """A part of other kernels, into which it is compiled."""
    return cast(_Function, Kernel(function, is_step=True))


class Primitive:
    """A processor instruction that kernels need and Numba cannot express.

    `make` gives the Numba intrinsic that a kernel calls. It runs only when that kernel is compiled.
    """

    def __init__(self, make: Callable[[], Any]) -> None:
        self.intrinsic = functools.cache(make)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("only a kernel can call a primitive")
