"""Rules that result rows must meet."""

import math
import numbers
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosstally._encoding.cells import read_cell
from crosstally._encoding.labels import Label
from crosstally._errors import InputError, shown
from crosstally._formulas.metric import Metric, metric_named
from crosstally._kernels.jit import Floats, Mask
from crosstally._results.rows import Block, Section

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_TOLERANCE = 1e-12
_RULE = re.compile(
    r"\s*(?:(?P<summary>pooled|mean|fisher_mean)\s*:\s*)?(?P<abs>abs\(\s*)?"
    r"(?P<metric>[\w@]+)(?:\[(?P<label>.+)\])?(?P<diff>\.diff)?(?:\.(?P<bound>low|high))?"
    r"(?(abs)\s*\))"
    r"\s*(?P<sign>[<>]=?)\s*(?P<limit>[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)\s*"
)
# Every result row has it, so a rule may ask for it although no run gives it as a metric.
SIZE = Metric(
    "n",
    len,
    "The number of rows or questions.",
    "never",
    best="high",
    range=(0, math.inf),
    is_count=True,
    has_interval=False,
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
    summary: str | None = None
    is_absolute: bool = False
    min_n: int | None = None  # Rows that rest on fewer are not gated,
    exempt: tuple[str, ...] = ()  # and nor are those of these subjects.

    @classmethod
    def parse(cls, text: Any, metrics: Mapping[str, Metric]) -> "Rule":
        if not (found := _RULE.fullmatch(str(text))):
            raise InputError(
                f"--require {shown(text)} is not METRIC[LABEL][.diff][.low|.high], then >=, >, "
                "<= or <, then a number. It may be inside abs(), and after pooled:, mean: or "
                "fisher_mean:. In a shell, quote it: 'kappa>=0.7'."
            )
        metric = metric_named(found["metric"], {**metrics, SIZE.name: SIZE})
        label = None if found["label"] is None else read_cell(found["label"])
        is_paired = bool(found["diff"]) or metric.is_paired
        field, limit = found["bound"] or "value", float(found["limit"])
        rule = cls(text, metric, label, found["label"], is_paired, field, found["sign"], limit)
        rule = replace(rule, summary=found["summary"], is_absolute=bool(found["abs"]))
        if field != "value" and not metric.has_interval:
            raise rule.refusal(f"asks for a bound, but {metric.name} has no interval.")
        if label is not None and not metric.per_class:
            raise rule.refusal(f"names a label, but {metric.name} is not a per-class metric.")
        low, high = metric.range
        if is_paired and not metric.is_paired:
            low, high = low - high, high - low
        if rule.is_absolute:
            low, high = 0, max(-low, high)
        if not low <= limit <= high:
            raise rule.refusal(
                f"has a limit outside the range of {metric.name}, {low:g} to {high:g}, so its "
                "verdict would be the same for any log. A share is not a percentage."
            )
        return rule

    def refusal(self, reason: str) -> InputError:
        return InputError(f"--require {shown(self.text)} {reason}")

    def rows_in(self, section: Section) -> Section:
        """The rows that the rule is about."""
        if self.metric is SIZE:
            firsts = {(b.subject, b.versus): b for b in section.only(self.is_paired, False).blocks}
            return section.with_blocks(
                [
                    Block(
                        b.subject,
                        SIZE,
                        b.group,
                        b.n[b.group].astype(np.float64),
                        b.n,
                        None,
                        b.versus,
                    )
                    for b in firsts.values()
                ]
            )
        per_class = self.label is not None or self.metric.per_class > self.metric.has_class_mean
        blocks = section.only(self.is_paired, per_class, self.metric).blocks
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

    def is_small(self, block: Block) -> Mask:
        return block.sizes < (self.min_n or 0)

    def margins(self, block: Block) -> Floats:
        """How far each row is on the right side of the limit."""
        gaps = self._values(block) - self.limit
        return gaps if ">" in self.sign else -gaps

    def applies_to(self, block: Block) -> Mask:
        return ~self.is_small(block) & (block.subject not in self.exempt)

    def holds(self, block: Block) -> Mask:
        return meets(self._values(block), self.sign, self.limit) | ~self.applies_to(block)

    def _values(self, block: Block) -> Floats:
        values: Floats = getattr(block, self.field)
        return abs(values) if self.is_absolute else values


@dataclass(frozen=True)
class Gate:
    rule: Rule
    checked: int
    failures: Sequence[Section]
    left_out: int = 0  # The rows under `min_n`.
    objection: str | None = None  # Why it fails, if the rule is not about figures. "" if it passes.

    @property
    def passed(self) -> bool:
        return not (self.failed or self.objection)

    @property
    def failed(self) -> int:
        return sum(map(len, self.failures))

    def dicts(self) -> Iterator[dict[str, Any]]:
        return (row for section in self.failures for row in section.dicts())

    def worst_first(self, most: int) -> list[dict[str, Any]]:
        """The failures that miss the limit by most. Undefined ones come last."""
        found = []
        for section in self.failures:
            for block in section.blocks:
                margins = np.nan_to_num(self.rule.margins(block), nan=np.inf)
                worst = margins.argsort(kind="stable")[:most].tolist()
                found += [(margins[at], section, block, at) for at in worst]
        found.sort(key=lambda failure: failure[0])
        return [
            next(section.with_blocks([block.take(slice(at, at + 1))]).dicts())
            for _, section, block, at in found[:most]
        ]

    def summary(self) -> dict[str, Any]:
        """All but the failures, as the output has it."""
        small = {} if self.rule.min_n is None else {"left_out": self.left_out}
        return {"rule": self.rule.text, "passed": self.passed} | small


def parse_rules(
    require: str | Sequence[str] | None,
    metrics: Mapping[str, Metric],
    min_n: Any = None,
    exempt: tuple[str, ...] = (),
) -> tuple[Rule, ...]:
    if min_n is not None and not (isinstance(min_n, numbers.Integral) and int(min_n) >= 0):
        raise InputError(
            f"--min-n must be a whole number that is not negative, not {shown(min_n)}."
        )
    texts = [require] if isinstance(require, str) else require or ()
    least = None if min_n is None else int(min_n)
    return tuple(replace(Rule.parse(x, metrics), min_n=least, exempt=exempt) for x in texts)


def need_bounds(rules: Sequence[Rule]) -> bool:
    return any(rule.field != "value" for rule in rules)


def apply_rules(rules: Sequence[Rule], sections: Sequence[Section]) -> list[Gate]:
    """The groups' own rows come first. With no groups, they are the pooled rows too."""
    gates = []
    for rule in rules:
        is_own = rule.summary == "pooled" and not sections[0].groups.keys
        chosen = sections[:1] if is_own else [x for x in sections if x.summary == rule.summary]
        found = [rule.rows_in(section) for section in chosen]
        blocks = [b for rows in found for b in rows.blocks if b.subject not in rule.exempt]
        if not blocks:
            raise rule.refusal("matches no result row.")
        small = sum(int(rule.is_small(block).sum()) for block in blocks)
        if not (checked := sum(len(block.value) for block in blocks) - small):
            raise rule.refusal(f"would check nothing: every group is under --min-n {rule.min_n}.")
        failures = [
            rows.with_blocks([b.take(~rule.holds(b)) for b in rows.blocks]) for rows in found
        ]
        gates.append(Gate(rule, checked, failures, small))
    return gates
