"""The one way to declare a kernel: serial, free of the GIL, and cached where that is possible.

A kernel calls only kernels of its own file, since Numba's cache misses changes in other files.
"""

import contextlib
import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged cache or a full disk costs a compilation, never the call."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a cut file can raise almost anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: _Function) -> _Function:
    """No `fastmath`: it would remove NaN checks and compensated sums."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Numba raises when neither the install nor the home folder can be written.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)
    return cast(_Function, compiled)


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
