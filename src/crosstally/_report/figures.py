"""Figures, and what they are about, as text for people."""

from typing import Any

from crosstally._formulas.metric import Metric


def figure_text(value: float | None) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3f}" if value == 0 or 5e-4 <= abs(value) < 1e6 else f"{value:.1e}"


def metric_text(value: float | None, metric: Metric) -> str:
    if metric.is_p_value and value == 0:
        return "<1e-300"  # No p is 0, but a float cannot hold it.
    return figure_text(round(value) if metric.is_count and value is not None else value)


def with_text(row: dict[str, Any], metric: Metric) -> dict[str, Any]:
    """A result row with the `text` of its value, and that of its `interval`."""
    ends = (metric_text(row[end], metric) for end in ("low", "high"))
    interval = "" if row["low"] is None else f"[{', '.join(ends)}]"
    return row | {"text": metric_text(row["value"], metric), "interval": interval}


def cell_text(row: dict[str, Any] | None) -> str:
    return "" if row is None else f"{row['text']} {row['interval']}".rstrip()


def key_shown(key: str) -> str:
    return key or "(empty)"


def row_name(row: dict[str, Any]) -> str:
    """Such as `item 3, svm`."""
    parts = [f"{column} {key_shown(key)}" for column, key in row["group"].items()]
    parts += [row["summary"]] if row["summary"] else []
    parts.append(row["subject"] + (f" vs {row['versus']}" if row["versus"] else ""))
    return ", ".join(parts + ([] if row["label"] is None else [f"class {row['label']}"]))
