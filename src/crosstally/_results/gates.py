"""Rules that result rows must meet."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosstally._encoding.cells import read_cell
from crosstally._encoding.labels import Label
from crosstally._errors import InputError, InputWarning, shown, warn
from crosstally._formulas.metric import Metric, metric_named
from crosstally._kernels.jit import Floats, Mask
from crosstally._results.rows import Block, Section

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_TOLERANCE = 1e-12
_RULE = re.compile(
    r"\s*(?P<metric>\w+)(?:\[(?P<label>.+)\])?(?P<diff>\.diff)?(?:\.(?P<bound>low|high))?"
    r"\s*(?P<sign>[<>]=?)\s*(?P<limit>[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)\s*"
)


def meets(values: Floats, sign: str, limit: float) -> Mask:
    """A value that only rounding parts from the limit equals it."""
    # A tiny limit, such as that of a p-value, needs a tolerance to match.
    tolerance = min(_TOLERANCE, abs(limit) / 1000) or _TOLERANCE
    holds: Mask = _COMPARISONS[sign](
        np.where(abs(values - limit) <= tolerance, limit, values), limit
    )
    return holds


def _is_word_for(label: Any, named: Any) -> bool:
    return isinstance(named, bool) and label == str(named).lower()


@dataclass(frozen=True)
class Rule:
    text: str
    metric: Metric
    label: Label | None
    label_text: str | None  # As it was typed, for labels that are compared as text.
    is_paired: bool
    field: str  # "value", "low" or "high".
    sign: str
    limit: float

    @classmethod
    def parse(cls, text: Any, metrics: Mapping[str, Metric]) -> "Rule":
        if not (found := _RULE.fullmatch(str(text))):
            raise InputError(
                f"--require {shown(text)} is not METRIC[LABEL][.diff][.low|.high], then >=, >, "
                "<= or <, then a number. In a shell, quote it: 'kappa>=0.7'."
            )
        metric = metric_named(found["metric"], metrics)
        label = None if found["label"] is None else read_cell(found["label"])
        is_paired = bool(found["diff"]) or metric.is_paired
        field, limit = found["bound"] or "value", float(found["limit"])
        rule = cls(text, metric, label, found["label"], is_paired, field, found["sign"], limit)
        if field != "value" and not metric.has_interval:
            raise rule.refusal(f"asks for a bound, but {metric.name} has no interval.")
        if label is not None and not metric.per_class:
            raise rule.refusal(f"names a label, but {metric.name} is not a per-class metric.")
        low, high = metric.range
        if is_paired and not metric.is_paired:
            low, high = low - high, high - low
        if not low <= limit <= high:
            warn(
                f"--require {shown(text)} has a limit outside the range of its figure, {low:g} to "
                f"{high:g}, so its verdict is the same for any log. A share is not a percentage.",
                InputWarning,
            )
        return rule

    def refusal(self, reason: str) -> InputError:
        return InputError(f"--require {shown(self.text)} {reason}")

    def rows_in(self, section: Section) -> Section:
        """The rows that the rule is about."""
        blocks = section.only(self.is_paired, self.label is not None, self.metric).blocks
        if self.label is not None:
            is_label = self.matches(section.labels.tolist())
            blocks = [block.take(is_label[block.label]) for block in blocks]
        return section.with_blocks(blocks)

    def matches(self, labels: Sequence[Any]) -> Mask:
        """Which labels are the rule's. Text that reads as a number stands only for itself."""
        text = (self.label_text or "").strip()
        return np.array(
            [label in (text, self.label) or _is_word_for(label, self.label) for label in labels],
            bool,
        )

    def holds(self, block: Block) -> Mask:
        return meets(getattr(block, self.field), self.sign, self.limit)


@dataclass(frozen=True)
class Gate:
    rule: Rule
    checked: int
    failures: Section

    @property
    def passed(self) -> bool:
        return not self.failures.blocks


def parse_rules(
    require: str | Sequence[str] | None, metrics: Mapping[str, Metric]
) -> tuple[Rule, ...]:
    texts = [require] if isinstance(require, str) else require or ()
    return tuple(Rule.parse(text, metrics) for text in texts)


def apply_rules(rules: Sequence[Rule], own_rows: Section) -> list[Gate]:
    gates = []
    for rule in rules:
        rows = rule.rows_in(own_rows)
        if not rows.blocks:
            raise rule.refusal("matches no result row.")
        failures = [block.take(~rule.holds(block)) for block in rows.blocks]
        gates.append(Gate(rule, len(rows), rows.with_blocks(failures)))
    return gates
