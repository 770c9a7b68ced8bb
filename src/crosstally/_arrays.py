"""The types of the arrays that pass between the packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # Of objects, or of more than one of the types below.
Codes: TypeAlias = NDArray[Any]  # Integers that stand for something: positions, ids or ranks.
Integers: TypeAlias = NDArray[Any]  # Numbers of rows.
Floats: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
