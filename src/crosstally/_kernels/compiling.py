"""Kernels to machine code: free of the GIL, and cached where that is possible."""

import contextlib
import os
import threading
import types
from typing import Any

import numba

from crosstally._kernels.jit import Kernel

_lock = threading.RLock()
_STEP_OPTIONS = {"forceinline": True, "no_cpython_wrapper": True}
with contextlib.suppress(ImportError):
    from numba.core.options import DefaultOptions

    # A step makes no array, and counting references to its arguments would halve its speed.
    if hasattr(DefaultOptions, "_nrt"):
        _STEP_OPTIONS["_nrt"] = False


def compiled(kernel: Kernel) -> Any:
    """No `fastmath`: it would remove NaN checks and compensated sums."""
    with _lock:
        if not kernel.compiled:
            source = kernel.function
            # Numba finds what a kernel calls among its globals, so those must be compiled too.
            scope = dict(source.__globals__)
            scope |= {
                name: _for_numba(scope[name]) for name in source.__code__.co_names if name in scope
            }
            function = types.FunctionType(source.__code__, scope)
            inlined = _STEP_OPTIONS if kernel.is_step else {}
            dispatcher = numba.njit(
                nogil=True, error_model="numpy", no_cfunc_wrapper=True, **inlined
            )(function)
            # The cache rests on private parts of Numba, and on a folder that can be written.
            with contextlib.suppress(Exception):
                dispatcher._cache = _forgiving_cache(function)
            kernel.compiled = dispatcher
    return kernel.compiled


def _for_numba(value: Any) -> Any:
    if isinstance(value, Kernel):
        return compiled(value)
    is_primitive = isinstance(value, types.FunctionType) and hasattr(value, "make_compiled")
    return value.make_compiled() if is_primitive else value


def _forgiving_cache(function: Any) -> Any:
    from numba.core.caching import FunctionCache

    class ForgivingCache(FunctionCache):  # type: ignore[misc]
        """A damaged cache or a full disk costs a compilation, never the call."""

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            try:
                return super().load_overload(sig, target_context)
            except Exception:  # Unpickling a cut file can raise almost anything.
                with contextlib.suppress(Exception):
                    self.flush()
                return None

        def save_overload(self, sig: Any, data: Any) -> None:
            with contextlib.suppress(Exception):
                super().save_overload(sig, data)

    return ForgivingCache(function)


# A child forked while another thread compiles would inherit a lock that nobody releases.
with contextlib.suppress(ImportError, AttributeError):
    from numba.core.compiler_lock import global_compiler_lock

    for lock in (global_compiler_lock, _lock):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
