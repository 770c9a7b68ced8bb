"""Numba's cache of compiled kernels."""

import contextlib
from typing import Any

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
