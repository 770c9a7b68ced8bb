"""What is known of a metric. Everything that offers, checks or shows one reads it from here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from crosstally._errors import InputError, shown, suggestion

if TYPE_CHECKING:
    pass

NO_ROWS = "there are no rows"


@dataclass(frozen=True, eq=False)
class Metric:
    """A formula, with its direction and range. The formula gives NaN where `undefined_when`."""

    name: str
    formula: Callable[..., Any]
    definition: str
    undefined_when: str
    best: Literal["high", "low", "zero"]
    range: tuple[float, float]
    per_class: bool = False  # Whether the formula gives a value for each class.
    averages_classes: bool = True  # Whether such a metric also has their mean as a single value.
    needs_order: bool = False  # Whether the labels must be ordered.
    is_paired: bool = False  # Whether it exists only for two subjects together, as a p-value does.
    has_difference: bool = True  # Whether a subject's difference from another is reported.
    has_signed_difference: bool = True  # Whether a pair's value changes sign with their order.
    has_interval: bool = True
    has_fisher_mean: bool = False  # Whether its mean over groups is also taken on the atanh scale.
    option: str = ""  # The keyword that it needs, and that adds it to the results.

    @property
    def has_class_mean(self) -> bool:
        return self.per_class and self.averages_classes


def by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


def metric_named(name: str, metrics: Mapping[str, Metric]) -> Metric:
    if name not in metrics and str(name).startswith("pass@"):
        raise InputError(f"{shown(name)} needs its k in --pass-at, in compare.")
    if name not in metrics:
        raise InputError(f"There is no metric {shown(name)}. {suggestion(str(name), metrics)}")
    return metrics[name]
