"""The assignment problem, by shortest augmenting paths (Jonker and Volgenant, 1987)."""

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._kernels.jit import kernel, step


def assign(costs: Floats, columns: Codes, most_steps: int) -> int:
    """Fill in a distinct column for each row, at the least total cost. Rows must not be more.

    A step is a look at one cost. Returns those that are left, or -1 if there were too few.
    """
    width = costs.shape[1]
    row_prices, owners = np.zeros(len(costs)), np.full(width, -1, np.int64)
    path = np.empty(width, np.int64), np.empty(width, np.int64), np.empty(width)
    search = np.empty(width), np.empty(width)
    return _assign(costs, columns, most_steps, row_prices, np.zeros(width), owners, path, search)


@kernel(8)
def _assign(
    costs: Floats,
    columns: Codes,
    most_steps: int,
    row_prices: Floats,
    prices: Floats,
    owners: Codes,
    path: tuple[Codes, Codes, Floats],
    search: tuple[Floats, Floats],
) -> int:
    width = costs.shape[1]
    previous, reached, lengths = path
    distances, barriers = search
    for start in range(len(costs)):
        for column in range(width):
            distances[column], barriers[column] = np.inf, -prices[column]
        row, length, count = start, 0.0, 0
        while row >= 0:
            most_steps -= width
            if most_steps < 0:
                return -1
            base = length - row_prices[row]
            for column in range(width):
                distance = base + costs[row, column] + barriers[column]
                is_shorter = distance < distances[column]
                distances[column] = distance if is_shorter else distances[column]
                previous[column] = row if is_shorter else previous[column]
            nearest = _nearest(distances, owners)
            length, row = distances[nearest], owners[nearest]
            reached[count], lengths[count] = nearest, length
            distances[nearest] = barriers[nearest] = np.inf  # It is never reached again.
            count += 1
        row_prices[start] += length
        for at in range(count - 1):
            row_prices[owners[reached[at]]] += length - lengths[at]
            prices[reached[at]] -= length - lengths[at]
        nearest = reached[count - 1]
        while row != start:
            row = owners[nearest] = previous[nearest]
            columns[row], nearest = nearest, columns[row]
    return most_steps


@step
def _nearest(distances: Floats, owners: Codes) -> int:
    """Among equals, a column that is free ends the search soonest."""
    nearest, least = 0, np.inf
    for column in range(len(distances)):
        if distances[column] <= least and (distances[column] < least or owners[column] < 0):
            nearest, least = column, distances[column]
    return nearest
