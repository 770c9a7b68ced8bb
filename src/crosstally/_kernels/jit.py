"""The one way to declare a kernel: serial, free of the GIL, and cached where that is possible.

A kernel calls only kernels of its own file, since Numba's cache misses changes in other files.
"""

import contextlib
import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # Of objects, or of more than one of the types below.
Codes: TypeAlias = NDArray[Any]  # Integers that stand for something: positions, ids or ranks.
Integers: TypeAlias = NDArray[Any]  # Numbers of rows.
Floats: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """No `fastmath`: it would remove NaN checks and compensated sums."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # The cache rests on private parts of Numba, and on a folder that can be written.
    with contextlib.suppress(Exception):
        from crosstally._kernels.cache import ForgivingCache

        compiled._cache = ForgivingCache(function)
    return cast(_Function, compiled)


with contextlib.suppress(ImportError, AttributeError):
    from numba.core.compiler_lock import global_compiler_lock

    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
