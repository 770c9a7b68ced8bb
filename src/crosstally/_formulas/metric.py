"""What is known of a metric. Everything that offers, checks or shows one reads it from here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from crosstally._errors import InputError, shown, suggestion

if TYPE_CHECKING:
    from crosstally._arrays import Floats

NO_ROWS = "there are no rows"


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    formula: Callable[..., Any]
    definition: str
    undefined_when: str
    best: Literal["high", "low", "zero"]
    range: tuple[float, float]
    title: str = ""  # For a chart, if the name will not do.
    # Groups are called worst by the metric with the highest of these.
    importance: int = 0
    is_count: bool = False  # Whether it is shown as a whole number.
    is_p_value: bool = False
    per_class: bool = False
    needs_order: bool = False
    is_paired: bool = False  # Whether it exists only for two subjects together.
    is_agreement: bool = False  # Whether it is the share of rows that are right.
    has_fisher_mean: bool = False
    has_interval: bool = True
    has_difference: bool = True
    has_signed_difference: bool = (
        True  # Whether its value for a pair changes sign with their order.
    )
    # The option that adds it to every run. It comes from the part of a subject of that name.
    option: str = ""
    # Intervals come from the bootstrap, unless one of these two gives a closed form.
    share: Callable[[Any], tuple[Floats, Floats]] | None = None  # Successes and trials.
    standard_error: Callable[[Any], Floats] | None = None

    @property
    def has_class_mean(self) -> bool:
        """Whether it has a single figure that is the mean over classes."""
        return self.per_class and not self.is_count


def by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


def metric_named(name: str, metrics: Mapping[str, Metric]) -> Metric:
    if name not in metrics:
        raise InputError(f"There is no metric {shown(name)}. {suggestion(str(name), metrics)}")
    return metrics[name]
