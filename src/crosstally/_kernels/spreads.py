"""The sums from which each feature's mean and standard deviation follow."""

from crosstally._arrays import Codes, Floats, Integers
from crosstally._kernels.jit import kernel, unsigned


@kernel
def add_features(
    features: Floats, ids: Codes, rows: Integers, anchors: Floats, sums: Floats, squares: Floats
) -> None:
    """For each id, the sums and squares of its rows less the first of them."""
    for row in range(len(features)):
        place = unsigned(ids[row])
        values, anchor, total, square = features[row], anchors[place], sums[place], squares[place]
        for column in range(0 if rows[place] else len(values)):
            anchor[column] = values[column]
        rows[place] += 1
        for column in range(len(values)):
            gap = values[column] - anchor[column]
            total[column] += gap
            square[column] += gap * gap
