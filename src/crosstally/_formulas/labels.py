"""The one table of confusion metrics. Everything that offers a metric by name reads it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crosstally._errors import InputError, shown, suggestion
from crosstally._formulas import agreement, rates, uncertainty

if TYPE_CHECKING:
    from crosstally._formulas.table import Table
    from crosstally._kernels.jit import Array


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Callable[[Table], Array]
    definition: str
    undefined_when: str
    per_class: bool = False
    needs_order: bool = False
    has_fisher_mean: bool = False
    is_best_at_zero: bool = False  # Otherwise higher is better.
    # Intervals come from the bootstrap, unless one of these two gives a closed form.
    share: Callable[[Table], tuple[Array, Array]] | None = None  # Successes and trials.
    standard_error: Callable[[Table], Array] | None = None


_ONE_CLASS = "truth and prediction are all one and the same class"
_NO_ROWS = "there are no rows"

_METRICS = (
    Metric(
        "sensitivity",
        rates.sensitivity,
        "TP / (TP + FN): the share of a class's rows that were given that class.",
        "the class never occurs in the truth",
        share=lambda table: (table.tp, table.tp + table.fn),
        per_class=True,
    ),
    Metric(
        "specificity",
        rates.specificity,
        "TN / (TN + FP): the share of the other classes' rows that were not given this class.",
        "the truth has no other class",
        share=lambda table: (table.tn, table.tn + table.fp),
        per_class=True,
    ),
    Metric(
        "balanced_accuracy",
        rates.balanced_accuracy,
        "(sensitivity + specificity) / 2, for each class.",
        "the class is all of the truth or none of it",
        per_class=True,
    ),
    Metric(
        "accuracy",
        rates.accuracy,
        "The share of rows that agree exactly.",
        _NO_ROWS,
        share=lambda table: (table.over_classes(table.tp), table.total),
    ),
    Metric(
        "kappa",
        agreement.kappa,
        "Cohen's (p_o − p_e) / (1 − p_e): 1 is full agreement, and 0 is chance.",
        _ONE_CLASS,
        standard_error=uncertainty.kappa_error,
        has_fisher_mean=True,
    ),
    Metric(
        "linear_kappa",
        agreement.linear_kappa,
        "1 − mean distance between the two scores / that mean by chance.",
        _ONE_CLASS,
        standard_error=uncertainty.linear_kappa_error,
        needs_order=True,
        has_fisher_mean=True,
    ),
    Metric(
        "quadratic_kappa",
        agreement.quadratic_kappa,
        "1 − mean squared distance between the two scores / that mean by chance.",
        _ONE_CLASS,
        standard_error=uncertainty.quadratic_kappa_error,
        needs_order=True,
        has_fisher_mean=True,
    ),
    Metric(
        "precision",
        rates.precision,
        "TP / (TP + FP): the share of a class's predictions that are right.",
        "the class is never predicted",
        share=lambda table: (table.tp, table.tp + table.fp),
        per_class=True,
    ),
    Metric(
        "f1",
        rates.f_score,
        "2TP / (2TP + FP + FN), for each class.",
        "the class occurs in neither the truth nor the predictions",
        per_class=True,
    ),
    Metric(
        "mcc",
        agreement.mcc,
        "Matthews' correlation between the true and the predicted class, from −1 to 1.",
        "the truth or the prediction has only one class",
    ),
    Metric(
        "adjacent_agreement",
        rates.adjacent_agreement,
        "The share of rows whose two scores differ by 1 or less.",
        _NO_ROWS,
        share=lambda table: (table.moments.adjacent, table.total),
        needs_order=True,
    ),
    Metric(
        "correlation",
        agreement.correlation,
        "Pearson's r of the two scores.",
        "the truth or the prediction is constant",
        needs_order=True,
        has_fisher_mean=True,
    ),
    Metric(
        "smd",
        agreement.smd,
        "(mean prediction − mean truth) / pooled standard deviation: 0 means no bias.",
        "both scores are constant, or there is at most one row",
        needs_order=True,
        is_best_at_zero=True,
    ),
)
METRICS = {metric.name: metric for metric in _METRICS}
REFERENCE_METRICS = ("sensitivity", "specificity", "balanced_accuracy", "accuracy", "kappa")


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"There is no metric {shown(name)}. {suggestion(str(name), METRICS)}")
    return METRICS[name]
