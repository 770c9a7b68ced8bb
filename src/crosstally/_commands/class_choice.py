"""`--positive` and `--average`: what a per-class metric means when no class is named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from crosstally._encoding.labels import Label
from crosstally._errors import InputError, listing, shown
from crosstally._kinds.kind import Kind
from crosstally._results.classes import check_gates_name_a_class, with_positive_class
from crosstally._results.gates import Rule
from crosstally._results.rows import Section


@dataclass(frozen=True)
class ClassChoice:
    positive: Label | None
    is_macro: bool
    has_declared_labels: bool

    @classmethod
    def from_options(cls, options: Mapping[str, Any], kind: Kind) -> "ClassChoice":
        positive, average = options.get("positive"), options.get("average")
        if average not in (None, "macro"):
            raise InputError(f"--average can only be 'macro', not {shown(average)}.")
        if average is not None and positive is not None:
            raise InputError("--positive and --average exclude each other.")
        if positive is None or not any(metric.per_class for metric in kind.metrics.values()):
            return cls(None, average is not None, False)
        return cls(kind.rules.option_cell(positive), False, kind.rules.labels is not None)

    def apply(self, sections: list[Section], rules: Sequence[Rule]) -> list[Section]:
        labels = sections[0].labels.tolist()
        if self.positive is None:
            if not self.is_macro:
                check_gates_name_a_class(rules, labels)
            return sections
        spellings = (self.positive, str(self.positive).lower())
        positions = [at for at, label in enumerate(labels) if label in spellings]
        if not positions:
            raise InputError(
                f"--positive {shown(self.positive)} is not among the labels, {listing(labels)}. "
                "If no row has it, declare it with --labels."
            )
        if len(labels) > 2 and not self.has_declared_labels:
            raise InputError(
                f"There are more than two labels, {listing(labels)}, and all but --positive would "
                "count as negative. If that is meant, declare them with --labels. If one stands "
                "for no answer, list it in --missing."
            )
        return [with_positive_class(section, positions[0]) for section in sections]
