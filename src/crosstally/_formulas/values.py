"""The metrics of a column of values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crosstally._formulas.metric import NO_ROWS, Metric, by_name
from crosstally._formulas.rates import ratio

if TYPE_CHECKING:
    from crosstally._kernels.jit import Floats


class Sample(NamedTuple):
    """Each array has one row, and a column for each group."""

    total: Floats  # The number of rows, or the sum of their weights.
    mean: Floats
    squares: Floats  # Around the mean.
    variance_of_mean: Floats  # Clustered, if there are units.


def sd(sample: Sample) -> Floats:
    deviation: Floats = np.sqrt(ratio(sample.squares, np.maximum(sample.total - 1, 0)))
    return deviation


MEAN = Metric(
    "mean",
    lambda sample: sample.mean,
    "The sum of the values / their number.",
    NO_ROWS,
    best="high",
    range=(-math.inf, math.inf),
    importance=1,
)
METRICS = by_name(
    MEAN,
    Metric(
        "stderr",
        lambda sample: np.sqrt(sample.variance_of_mean),
        "The standard error of the mean, or of a paired difference: sd / √n, or with units the "
        "clustered error.",
        "it needs two rows or units, and no weights",
        best="low",
        range=(0, math.inf),
        has_interval=False,
        error_of=MEAN,
    ),
    Metric(
        "sd",
        sd,
        "The standard deviation of the values, or of the paired differences, with the divisor "
        "n − 1.",
        "there is at most one row",
        best="low",
        range=(0, math.inf),
        has_interval=False,
    ),
)
DEFAULT_METRICS = ("mean", "stderr")
