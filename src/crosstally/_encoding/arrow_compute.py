"""`pyarrow.compute`, imported on first use: that takes as long as scoring a million rows.

The `cast`, `take`, `filter` and `fill_null` methods of Arrow's arrays import it too. A test holds
the main job to doing without it.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # Tools that inspect modules ask for these.
        raise AttributeError(name)
    return getattr(importlib.import_module("pyarrow.compute"), name)
