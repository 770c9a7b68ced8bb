"""A column of probabilities for each class, against true labels."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from crosstally._encoding.coded import object_array
from crosstally._encoding.labels import Label, NotALabel
from crosstally._errors import InputError, listing
from crosstally._formulas.metric import Metric
from crosstally._formulas.probabilities import CLASS_METRICS
from crosstally._kinds.given import Given
from crosstally._kinds.kind import Context, Rows, Scored
from crosstally._kinds.probability_kind import ProbabilityKind, checked_digits
from crosstally._tallies.keys import Cells, Subject


@dataclass(frozen=True, kw_only=True)
class ClassProbabilities(ProbabilityKind):
    """One subject, with a column for each class. A baseline is a second such set of columns."""

    name: ClassVar[str] = "class_probabilities"
    keywords: ClassVar[tuple[str, ...]] = (
        "class_columns",
        "truth",
        "digits",
        "as_text",
        "positive",
    )
    merge_keywords: ClassVar[tuple[str, ...]] = ("positive",)
    metrics: ClassVar[Mapping[str, Metric]] = CLASS_METRICS

    class_columns: tuple[str, ...]  # In the order of their classes.
    baseline_columns: tuple[str, ...]

    @classmethod
    def from_options(cls, given: Given) -> "ClassProbabilities":
        truth = given.name(given.options.truth, "--truth")
        columns = _natural_order(
            given.expanded(given.options.class_columns, "--class-columns", but=[truth])
        )
        baseline_columns: tuple[str, ...] = ()
        if given.options.baseline is not None:
            baseline_columns = _natural_order(given.expanded(given.options.baseline, "--baseline"))
        if len(columns) < 2:
            raise InputError(
                "--class-columns needs two or more columns. For one, use --probability."
            )
        if baseline_columns and (
            baseline_columns == columns or _suffixes(baseline_columns) != _suffixes(columns)
        ):
            raise InputError(
                f"--baseline must name other columns for the same classes as {listing(columns)}, "
                f"such as 'old_*', but it names {listing(baseline_columns)}."
            )
        subject, baseline = _subject_name(columns) or "classes", _subject_name(baseline_columns)
        if baseline in ("", subject):
            baseline = "baseline"
        return cls(
            subjects=(subject,),
            baseline=baseline if baseline_columns else None,
            class_columns=columns,
            baseline_columns=baseline_columns,
            rules=replace(given.rules, unavailable_flags=("--labels", "--round")),
            truth=truth,
            digits=checked_digits(given),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.truth, *self.class_columns, *self.baseline_columns

    def options(self) -> dict[str, Any]:
        return {
            "truth": self.truth,
            "digits": self.digits,
            "class_columns": list(self.class_columns),
            "baseline": list(self.baseline_columns) or None,
        }

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        columns = dict(
            zip(self.predictions, (self.class_columns, self.baseline_columns), strict=False)
        )
        return self.tally_columns(rows, columns)

    def statistics(self, cells: Mapping[Subject, Any], context: Context) -> Scored:
        for labels in self._class_indexes:
            if context.notes.truths <= labels.keys():
                fault = "a value lies outside 0 to 1, or their sum is not 1"
                return self.scored(cells, context, object_array(list(labels)), fault)
        raise InputError(
            f"No one prefix turns the labels {listing(sorted(context.notes.truths, key=str))} into "
            f"the columns {listing(self.class_columns)}. Translate the stray ones with --map."
        )

    @cached_property
    def _class_indexes(self) -> list[dict[Label, int]]:
        """The possible mappings from a label to the index of its column.

        There is one for each length of prefix that may be cut from the column names. For `p_10`
        and `p_11`, the labels may be `p_10` and `p_11`, 10 and 11, or 0 and 1.
        """
        candidates = [
            {
                self.rules.option_cell(name[prefix_length:]): index
                for index, name in enumerate(self.class_columns)
            }
            for prefix_length in range(len(_common_prefix(self.class_columns)) + 1)
        ]
        return [labels for labels in candidates if len(labels) == len(self.class_columns)]

    def class_of(self, label: Label) -> int:
        for labels in self._class_indexes:
            if label in labels:
                return labels[label]
        if self.rules.invalid != "error":
            return -1
        raise NotALabel(
            f"has no column among {listing(self.class_columns)}. Translate it with --map, or leave "
            "such rows out with --invalid drop."
        )


def _common_prefix(columns: Sequence[str]) -> str:
    """The longest common prefix that leaves at least one character of every name."""
    return os.path.commonprefix([name[:-1] for name in columns])  # noqa: RUF071 (not paths)


def _suffixes(columns: Sequence[str]) -> list[str]:
    return [name[len(_common_prefix(columns)) :] for name in columns]


def _natural_order(columns: Sequence[str]) -> tuple[str, ...]:
    """Sort by name, with 2 before 10."""
    return tuple(
        sorted(columns, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    )


def _subject_name(columns: Sequence[str]) -> str:
    """The columns' common prefix up to the end of its last whole word: `p` for `p_a` and `p_b`."""
    prefix = _common_prefix(columns)
    if all(ending.isdecimal() for ending in _suffixes(columns)):
        prefix = prefix.rstrip("0123456789") + "_"
    match = re.match(r"(.*[^\W_])[\W_]", prefix)
    return match[1] if match else ""
