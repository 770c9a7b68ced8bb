"""The types of the arrays that pass between the packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # Of objects, or of more than one of the types below.
Codes: TypeAlias = NDArray[np.integer[Any]]  # Positions, ids or ranks.
Integers: TypeAlias = NDArray[np.integer[Any]]  # Numbers of rows.
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.number[Any]]  # Counts, or sums of weights.
