"""A column with the probability of the positive class, against true labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from crosstally._encoding.labels import Label, NotALabel
from crosstally._encoding.spelling import refuse_lookalikes
from crosstally._errors import InputError, listing, refuse_ambiguous, shown
from crosstally._formulas.metric import Metric
from crosstally._formulas.probabilities import METRICS
from crosstally._kinds.given import Given
from crosstally._kinds.kind import Context, Rows, Scored
from crosstally._kinds.probability_kind import ProbabilityKind, checked_digits
from crosstally._tallies.keys import Cells, Subject


@dataclass(frozen=True, kw_only=True)
class Probabilities(ProbabilityKind):
    """Each subject is one column: the probability of the positive class, or any other score."""

    name: ClassVar[str] = "probabilities"
    keywords: ClassVar[tuple[str, ...]] = (
        "probability",
        "truth",
        "positive",
        "digits",
        "labels",
        "as_text",
    )
    metrics: ClassVar[Mapping[str, Metric]] = METRICS

    positive: Label | None

    @classmethod
    def from_options(cls, given: Given) -> "Probabilities":
        options = given.options
        truth = given.name(options.truth, "--truth")
        positive = None if options.positive is None else given.rules.option_cell(options.positive)
        return cls(
            subjects=given.expanded(options.probability, "--probability", but=[truth]),
            baseline=given.optional_name(options.baseline, "--baseline"),
            rules=given.rules,
            truth=truth,
            digits=checked_digits(given),
            positive=positive,
        )

    def options(self) -> dict[str, Any]:
        return {
            "truth": self.truth,
            "probability": list(self.subjects),
            "baseline": self.baseline,
            "positive": self.positive,
            "digits": self.digits,
        }

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        columns = {name: (name,) for name in self.predictions}
        return self.tally_columns(rows, columns)

    def statistics(self, cells: Mapping[Subject, Any], context: Context) -> Scored:
        truths = sorted(context.notes.truths, key=str)
        if self.rules.label_set.refuses_lookalikes:
            refuse_lookalikes([*truths, self.positive])
        if len(truths) > 1 and not any(map(self.class_of, truths)):
            raise InputError(
                f"No truth is the positive class. Name one of {listing(truths)} with --positive."
            )
        if len(truths) > 2 and self.rules.labels is None:
            negatives = [label for label in truths if not self.class_of(label)]
            refuse_ambiguous(
                f"Column {shown(self.truth)} has more than two labels, and {listing(negatives)} "
                "would all count as negative. If that is meant, declare the labels with --labels. "
                "If one means that there is no truth, list it in --missing and "
                f"{self.rules.way_to_skip}."
            )
        return self.scored(cells, context, np.empty(0, object), "a value lies outside 0 to 1")

    def class_of(self, label: Label) -> int:
        if self.positive is not None:
            return int(label == self.positive)
        if label not in (1, 0, -1, "1", "0", "-1", "true", "false"):
            raise NotALabel(
                "is not 0, 1, true or false. Name the positive class with --positive. If it means "
                "that there is no truth, list it in --missing and choose --invalid drop."
            )
        return int(label in (1, "1", "true"))
