"""What became of each row of a log."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

STATUSES = ("used", "invalid", "wrong")


@dataclass
class StatusCounts:
    """Numbers of rows by their status, each by the name of a column or a run."""

    used: Counter[str] = field(default_factory=Counter)
    invalid: Counter[str] = field(default_factory=Counter)
    wrong: Counter[str] = field(default_factory=Counter)  # These are among those used.
    blank: Counter[str] = field(default_factory=Counter)  # Not rated. These are among the invalid.

    def record(self, name: str, used: Any, invalid: Any, wrong: Any = 0) -> None:
        self.used[name] += int(used)
        self.invalid[name] += int(invalid)
        self.wrong[name] += int(wrong)

    def add(self, other: "StatusCounts") -> None:
        for status, counts in vars(self).items():
            counts.update(getattr(other, status))

    def by_status(self, names: Iterable[str]) -> dict[str, dict[str, int]]:
        names = list(names)
        return {status: {x: getattr(self, status)[x] for x in names} for status in STATUSES}


@dataclass
class RowAccount:
    """Each status is counted where it arises, so their sum is a real check on the rows read."""

    read: int = 0
    filtered: int = 0
    columns: StatusCounts = field(default_factory=StatusCounts)  # By scored column.
    runs: StatusCounts = field(default_factory=StatusCounts)  # The same rows, by their run.
    ratings: StatusCounts = field(default_factory=StatusCounts)  # Single ratings, by their column.
    # By reason, rows that hold no data, such as empty ones. They are not among those read.
    skipped: Counter[str] = field(default_factory=Counter)
    unanswered: int = 0  # Truths of a joined file that count as wrong. They are among those read.

    @classmethod
    def merge(cls, parts: Sequence["RowAccount"]) -> "RowAccount":
        total = cls()
        for part in parts:
            total.read += part.read
            total.filtered += part.filtered
            total.columns.add(part.columns)
            total.runs.add(part.runs)
            total.ratings.add(part.ratings)
            total.skipped.update(part.skipped)
            total.unanswered += part.unanswered
        return total

    def of_column(self, name: str) -> dict[str, int]:
        counts = {status: getattr(self.columns, status)[name] for status in STATUSES}
        if self.filtered + counts["used"] + counts["invalid"] != self.read:
            raise AssertionError(f"the rows of {name!r} do not add up: {self}")
        return counts

    def as_dict(self, subjects: Sequence[str], *, is_filtered: bool) -> dict[str, Any]:
        """The `rows` of the results."""
        for name in subjects:
            self.of_column(name)
        rows: dict[str, Any] = {"read": self.read, **self.columns.by_status(subjects)}
        others = {**self.skipped, "unanswered": self.unanswered}
        rows |= {reason: count for reason, count in others.items() if count}
        if is_filtered:
            rows["filtered"] = self.filtered
        if blank := {x: self.columns.blank[x] for x in subjects if x in self.columns.blank}:
            rows["blank"] = blank
        if self.ratings.used:
            blanks = self.ratings.blank
            rows["ratings"] = {
                x: {
                    "used": used,
                    "blank": blanks[x],
                    "invalid": self.ratings.invalid[x] - blanks[x],
                }
                for x, used in self.ratings.used.items()
            }
        return rows
