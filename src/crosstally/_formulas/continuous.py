"""The metrics of continuous scores against the truth.

The formulas take complex sums too, which is how their slopes are found.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from crosstally._formulas import labels, studies
from crosstally._formulas.metric import NO_ROWS, Metric, by_name
from crosstally._formulas.rates import ratio
from crosstally._formulas.studies import ScoreMoments

if TYPE_CHECKING:
    from crosstally._arrays import Floats


def quadratic_kappa(sums: ScoreMoments) -> Any:
    by_chance = sums.truth_squares + sums.predicted_squares + sums.total * sums.difference**2
    return ratio(2 * sums.products, by_chance)


def correlation(sums: ScoreMoments) -> Any:
    truth, predicted = sums.truth_squares, sums.predicted_squares
    found = ratio(sums.products, truth * np.sqrt(ratio(predicted, truth)))
    return found / np.fmax(abs(found.real), 1)  # Rounding may leave it a little past 1.


def smd(sums: ScoreMoments) -> Any:
    return ratio(sums.difference, np.sqrt((sums.truth_sd**2 + sums.predicted_sd**2) / 2))


def mse(sums: ScoreMoments) -> Any:
    return ratio(sums.squared_errors, sums.total)


def _as_for_labels(name: str, formula: Callable[[ScoreMoments], Floats], **changes: Any) -> Metric:
    return replace(labels.METRICS[name], formula=formula, needs_order=False, **changes)


def _error(name: str, formula: Callable[[ScoreMoments], Floats], definition: str) -> Metric:
    return Metric(name, formula, definition, NO_ROWS, best="low", range=(0, math.inf))


def _descriptions(whose: str, words: str) -> list[Metric]:
    mean, sd = (f"{whose}_{name}" for name in ("mean", "sd"))
    return [
        Metric(
            mean,
            operator.attrgetter(mean),
            f"The mean of {words}.",
            NO_ROWS,
            best="high",
            has_difference=whose != "truth",
            range=(-math.inf, math.inf),
        ),
        Metric(
            sd,
            operator.attrgetter(sd),
            f"The standard deviation of {words}, with the divisor n − 1.",
            "there is at most one row",
            best="high",
            has_difference=whose != "truth",
            range=(0, math.inf),
        ),
    ]


METRICS = by_name(
    _as_for_labels(
        "quadratic_kappa",
        quadratic_kappa,
        undefined_when="truth and prediction are all one and the same number",
    ),
    _as_for_labels("correlation", correlation),
    _as_for_labels("smd", smd),
    _error("rmse", lambda sums: np.sqrt(mse(sums)), "The root of the mean squared error."),
    Metric(
        "r2",
        lambda sums: 1 - ratio(sums.squared_errors, sums.truth_squares),
        "1 − the squared errors / the truth's squared distances from its mean.",
        "the truth is constant",
        best="high",
        range=(-math.inf, 1),
    ),
    _error("mse", mse, "The mean of (prediction − truth)²."),
    _error(
        "mae",
        lambda sums: ratio(sums.absolute_errors, sums.total),
        "The mean of |prediction − truth|.",
    ),
    _as_for_labels(
        "adjacent_agreement",
        lambda sums: ratio(sums.last, sums.total),
    ),
    *_descriptions("truth", "the truth"),
    *_descriptions("predicted", "the predictions"),
    *studies.METRICS.values(),
)
DEFAULT_METRICS = ("quadratic_kappa", "correlation", "smd", "rmse", "r2")
