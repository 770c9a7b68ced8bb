"""Predictions against a truth: what the kinds for labels and for continuous scores share."""

from dataclasses import dataclass
from typing import Any, Self

from crosstally._encoding.rules import CellRules
from crosstally._errors import InputError, shown
from crosstally._kinds.given import Given
from crosstally._kinds.kind import Kind
from crosstally._kinds.scales import ScoreScale


@dataclass(frozen=True, kw_only=True)
class Study(Kind):
    """Base class for columns of predictions, with an optional scale and second raters."""

    truth: str
    scale: ScoreScale | None

    @classmethod
    def with_rules(cls, given: Given, rules: CellRules) -> Self:
        """Build the kind from the options, with the cell rules that the subclass has chosen."""
        options = given.options
        truth = given.name(options.truth, "--truth")
        second_raters = () if options.second is None else given.names(options.second, "--second")
        subjects = given.expanded(options.predicted, "--predicted", but=[truth, *second_raters])
        baseline = given.optional_name(options.baseline, "--baseline")
        for name in second_raters:
            if name in (truth, baseline, *subjects):
                raise InputError(
                    f"--second {shown(name)} is already the truth, a prediction or the baseline."
                )
        return cls(
            subjects=subjects,
            rules=rules,
            truth=truth,
            baseline=baseline,
            second_raters=second_raters,
            scale=ScoreScale.from_option(options.scale),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return *super().columns, *(self.scale.columns if self.scale else ())

    def options(self) -> dict[str, Any]:
        return {
            "truth": self.truth,
            "predicted": list(self.subjects),
            "baseline": self.baseline,
            "scale": self.scale and str(self.scale),
            "second": list(self.second_raters) or None,
        }
