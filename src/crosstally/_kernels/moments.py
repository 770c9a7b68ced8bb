"""Sums and cross products of a few values a row, for each cell.

Values are taken from an anchor, which is the cell's first row. Sums of raw squares would lose every
digit of values that lie far from zero.
"""

import numpy as np

from crosstally._arrays import Codes, Floats, Integers
from crosstally._kernels.jit import kernel


@kernel
def add_rows(
    ids: Codes,
    values: tuple[Floats, ...],
    weights: Floats | None,
    rows: Integers,
    totals: Floats,
    anchors: Floats,
    sums: Floats,
    products: Floats,
) -> None:
    """A row whose first value is NaN is passed over. `products` end up around the means."""
    width = len(values)
    for row in range(len(ids)):
        cell = np.uint64(ids[row])
        if np.isnan(values[0][row]):
            continue
        weight = 1.0 if weights is None else weights[row]
        if totals[cell] == 0:
            for i in range(width):
                anchors[cell, i] = values[i][row]
        rows[cell] += 1
        totals[cell] += weight
        for i in range(width):
            gap = weight * (values[i][row] - anchors[cell, i])
            sums[cell, i] += gap
            for j in range(width):
                products[cell, i * width + j] += gap * (values[j][row] - anchors[cell, j])
    for at in range(len(rows)):
        for i in range(width if totals[at] else 0):
            for j in range(width):
                products[at, i * width + j] -= sums[at, i] * (sums[at, j] / totals[at])
            products[at, i * width + i] = max(products[at, i * width + i], 0.0)


def add_cells(
    ids: Codes,
    parts: tuple[Floats, Floats, Floats, Floats],
    totals: Floats,
    anchors: Floats,
    sums: Floats,
    products: Floats,
) -> None:
    """`parts` has the same four arrays for the cells that are added."""
    _add_cells(ids, parts, totals, anchors, sums, products, np.empty(anchors.shape[1]))


@kernel
def _add_cells(
    ids: Codes,
    parts: tuple[Floats, Floats, Floats, Floats],
    totals: Floats,
    anchors: Floats,
    sums: Floats,
    products: Floats,
    gaps: Floats,
) -> None:
    own_totals, own_anchors, own_sums, own_products = parts
    width = anchors.shape[1]
    for part in range(len(ids)):
        cell, total = ids[part], own_totals[part]
        for i in range(width if total else 0):
            if totals[cell] == 0:
                anchors[cell, i] = own_anchors[part, i]
            sums[cell, i] += total * (own_anchors[part, i] - anchors[cell, i]) + own_sums[part, i]
        totals[cell] += total
    for part in range(len(ids)):
        cell, total = ids[part], own_totals[part]
        if total == 0:
            continue
        for i in range(width):
            offset = own_sums[part, i] / total - sums[cell, i] / totals[cell]
            gaps[i] = (own_anchors[part, i] - anchors[cell, i]) + offset
        for i in range(width):
            for j in range(width):
                at = i * width + j
                products[cell, at] += own_products[part, at] + total * gaps[i] * gaps[j]
