"""Count two matrices of indicators, by row or by column.

`out` has four rows: the entries that are set in the truth, in the prediction, in both, and in both
with the same value.
"""

import numpy as np

from crosstally._arrays import Array, Floats
from crosstally._kernels.jit import kernel


@kernel
def count_dense(truth: Array, predicted: Array, weights: Floats, by_row: bool, out: Array) -> None:
    for row in range(len(truth)):
        for column in range(truth.shape[1]):
            t, p = truth[row, column], predicted[row, column]
            at, weight = np.uint64(row if by_row else column), weights[row]
            out[0, at] += weight * (t != 0)
            out[1, at] += weight * (p != 0)
            out[2, at] += weight * ((t != 0) & (p != 0))
            out[3, at] += weight * ((t != 0) & (t == p))


def count_sparse(
    truth: tuple[Array, Array, Array],
    predicted: tuple[Array, Array, Array],
    columns: int,
    weights: Floats,
    by_row: bool,
    out: Array,
) -> bool:
    """Each matrix is CSR's row starts, columns and values. False if a column is out of range."""
    set_in_row, value_of = np.full(columns, -1, np.int64), np.zeros(columns)
    return _count_sparse(truth, predicted, weights, by_row, out, set_in_row, value_of)


@kernel
def _count_sparse(
    truth: tuple[Array, Array, Array],
    predicted: tuple[Array, Array, Array],
    weights: Floats,
    by_row: bool,
    out: Array,
    set_in_row: Array,
    value_of: Floats,
) -> bool:
    (t_starts, t_columns, t_values), (p_starts, p_columns, p_values) = truth, predicted
    columns = len(value_of)
    for row in range(len(weights)):
        weight = weights[row]
        for entry in range(np.uint64(t_starts[row]), np.uint64(t_starts[row + 1])):
            column = np.uint64(t_columns[entry])
            if column >= np.uint64(columns):
                return False
            set_in_row[column], value_of[column] = row, t_values[entry]
            out[0, np.uint64(row) if by_row else column] += weight * (t_values[entry] != 0)
        for entry in range(np.uint64(p_starts[row]), np.uint64(p_starts[row + 1])):
            column, p = np.uint64(p_columns[entry]), p_values[entry]
            if column >= np.uint64(columns):
                return False
            at = np.uint64(row) if by_row else column
            in_both = (set_in_row[column] == row) & (value_of[column] != 0) & (p != 0)
            out[1, at] += weight * (p != 0)
            out[2, at] += weight * in_both
            out[3, at] += weight * (in_both & (value_of[column] == p))
    return True


@kernel
def has_only(values: Array, first: float, second: float) -> bool:
    others = 0
    for at in range(len(values)):
        others += (values[at] != first) & (values[at] != second)
    return others == 0
