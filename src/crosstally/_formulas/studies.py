"""What formulas see of continuous scores, and the two metrics that rater studies add.

The formulas take complex sums too, which is how their slopes are found.
"""

import math
from typing import Any

import numpy as np

from crosstally._formulas.metric import Metric, by_name
from crosstally._formulas.rates import ratio

_ROUNDING = 1e-12


class ScoreMoments:
    """From the terms of `_kernels/powers.py`, which lie along the last axis."""

    def __init__(self, terms: Any, anchors: Any) -> None:
        self.total, h, m, hh, mm, hm, *errors, self.last = np.moveaxis(terms, -1, 0)
        self.squared_errors, self.absolute_errors = errors
        self.truth_offset, self.predicted_offset = ratio(h, self.total), ratio(m, self.total)
        self.truth_mean = anchors[..., 0] + self.truth_offset
        self.predicted_mean = anchors[..., 1] + self.predicted_offset
        gap = anchors[..., 1] - anchors[..., 0]
        self.difference = gap + (self.predicted_offset - self.truth_offset)
        # These three are around the means.
        self.truth_squares = _not_negative(hh - h * self.truth_offset)
        self.predicted_squares = _not_negative(mm - m * self.predicted_offset)
        self.products = hm - h * self.predicted_offset

    @property
    def truth_sd(self) -> Any:
        return np.sqrt(ratio(self.truth_squares, _not_negative(self.total - 1)))

    @property
    def predicted_sd(self) -> Any:
        return np.sqrt(ratio(self.predicted_squares, _not_negative(self.total - 1)))


def _not_negative(values: Any) -> Any:
    return np.where(values.real <= 0, 0, values)


def dsm(sums: tuple[ScoreMoments, ScoreMoments]) -> Any:
    """From a subgroup's sums and its whole group's, which have the same anchors."""
    own, whole = sums
    predicted = ratio(own.predicted_offset - whole.predicted_offset, whole.predicted_sd)
    return predicted - ratio(own.truth_offset - whole.truth_offset, whole.truth_sd)


def prmse(sums: tuple[ScoreMoments, ScoreMoments, Any]) -> Any:
    """From sums whose truth is the mean of a response's c ratings, and last term their squares.

    They are those of the responses, those with each weighted by c, and the sum of c².
    """
    responses, ratings, squared_counts = sums
    n, c = responses.total, ratings.total
    error = ratio(responses.last, _not_negative(c - n))
    between = ratings.truth_squares - (n - 1) * error
    between = np.where(between.real > _ROUNDING * ratings.truth_squares.real, between, 0)
    true = ratio(between, c - ratio(squared_counts, c))
    return 1 - ratio(ratio(ratings.squared_errors - n * error, c), true)


METRICS = by_name(
    Metric(
        "prmse",
        prmse,
        "The share of the true scores' variance that the prediction explains, where raters' "
        "errors are estimated from the responses that have several ratings.",
        "no response has two ratings, or the raters' errors leave no true variance",
        best="high",
        range=(-math.inf, math.inf),
        needs_order=True,
        option="second",
    ),
    Metric(
        "dsm",
        dsm,
        "A subgroup's mean of the standardised predictions, less that of the standardised truth. "
        "Both are standardised over its whole group, and 0 means no bias.",
        "the whole group's truth or prediction is constant",
        best="zero",
        range=(-math.inf, math.inf),
        needs_order=True,
        option="subgroup",
    ),
)
