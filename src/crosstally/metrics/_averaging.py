"""scikit-learn's rules for choosing classes, dividing by zero and averaging."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Floats
from crosstally._errors import InputError, warn
from crosstally._formulas import rates
from crosstally._formulas.table import ClassCounts
from crosstally.metrics._conventions import is_real, require, require_option, warn_undefined
from crosstally.metrics._targets import IndicatorTargets, Targets

_AVERAGES = (None, "binary", "micro", "macro", "weighted", "samples")


class Rate(NamedTuple):
    name: str
    formula: Callable[[ClassCounts], Array]
    lacking: str  # What there is none of when the denominator is zero.


PRECISION = Rate("precision", rates.precision, "predicted")
RECALL = Rate("recall", rates.sensitivity, "true")
JACCARD = Rate("jaccard", rates.jaccard, "true or predicted")
SENSITIVITY = Rate("sensitivity", rates.sensitivity, "true")
SPECIFICITY = Rate("specificity", rates.specificity, "predicted")


def f_rate(beta: float) -> Rate:
    if beta in (0, math.inf):
        return RECALL if beta else PRECISION
    return Rate("f-score", lambda sums: rates.f_score(sums, float(beta)), "true nor predicted")


def check_options(average: Any, pos_label: Any, zero_division: Any = "warn") -> None:
    require_option("average", average, _AVERAGES)
    is_label = isinstance(pos_label, str | np.bool_ | None) or is_real(pos_label)
    require(is_label, "pos_label", "a number, text, a boolean or None", pos_label)
    if is_real(zero_division):
        is_valid = zero_division in (0, 1) or zero_division != zero_division
    else:
        is_valid = isinstance(zero_division, str) and zero_division == "warn"
    require(is_valid, "zero_division", '"warn", 0, 1 or NaN', zero_division)


def chosen_labels(targets: Targets, labels: Any, pos_label: Any, average: str | None) -> Any:
    if isinstance(targets, IndicatorTargets) and targets.lacks_zero():
        warn("Neither value of the indicators is 0, so every label counts as set.", UserWarning)
    if average != "binary":
        if pos_label not in (None, 1):
            warn(
                f"Note that pos_label (set to {pos_label!r}) is ignored when average != 'binary' "
                f"(got {average!r}). You may use labels=[pos_label] to specify a single positive "
                "class.",
                UserWarning,
            )
        return labels
    if targets.type != "binary":
        others = [None, "micro", "macro", "weighted", *["samples"] * (targets.type != "multiclass")]
        raise InputError(
            f"Target is {targets.type} but average='binary'. Please choose another average "
            f"setting, one of {others}."
        )
    if len(targets.present) == 2 and pos_label not in targets.present:
        raise InputError(
            f"pos_label={pos_label} is not a valid label. It should be one of "
            f"{np.array(targets.present)}"
        )
    return [pos_label]


@dataclass
class Averaged:
    """The counts that one choice of `average` rests on."""

    sums: ClassCounts
    average: str | None
    weights: Floats | None
    zero_division: Any

    @classmethod
    def from_targets(
        cls, targets: Targets, labels: Any, average: str | None, zero_division: Any
    ) -> "Averaged":
        sums = targets.outcomes(labels, average == "samples")
        weights = targets.weights if average == "samples" else None
        if average == "micro":
            parts = (sums.tp, sums.fn, sums.fp, sums.tn)
            sums = ClassCounts(*(part.sum(keepdims=True) for part in parts))
        elif average == "weighted":
            weights = sums.tp + sums.fn
        return cls(sums, average, weights, zero_division)

    @property
    def support(self) -> Array | None:
        return self.sums.tp + self.sums.fn if self.average is None else None

    def rate(self, rate: Rate, *, warns: bool = True) -> Any:
        values = rate.formula(self.sums)
        undefined, weights = np.isnan(values), self.weights
        if undefined.any():
            values[undefined] = 0 if self.zero_division == "warn" else self.zero_division
            if warns and self.zero_division == "warn":
                self._warn(rate, len(values))
            if self.average is not None:
                counted = ~np.isnan(values)
                values, weights = values[counted], None if weights is None else weights[counted]
        if self.average is None:
            return values
        if weights is not None and (total := weights.sum(dtype=np.float64)):
            return float((values * weights).sum() / total)
        return float(values.sum()) / len(values) if len(values) else math.nan

    def _warn(self, rate: Rate, value_count: int) -> None:
        each, counted = (
            ("samples", "labels") if self.average == "samples" else ("labels", "samples")
        )
        where = "due to" if value_count == 1 else f"in {each} with"
        warn_undefined(
            f"{rate.name.capitalize()} is ill-defined and being set to 0.0 {where} no "
            f"{rate.lacking} {counted}. Use `zero_division` parameter to control this behavior."
        )
