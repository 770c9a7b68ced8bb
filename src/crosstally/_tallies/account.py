"""What became of each row of a log."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any


def run_key(run: str) -> str:
    """Runs are counted beside columns, under a name that no column has."""
    return f"\x1f{run}"


def rating_key(column: str) -> str:
    """So are the single ratings of a column, where the subject is all raters together."""
    return f"\x1e{column}"


@dataclass
class RowAccount:
    """Each fate is counted where it happens, so their sum is a real check on the rows read."""

    read: int = 0
    filtered: int = 0
    # These are by column. Rows that count as wrong are among those used.
    used: Counter[str] = field(default_factory=Counter)
    invalid: Counter[str] = field(default_factory=Counter)
    wrong: Counter[str] = field(default_factory=Counter)
    # By reason, rows that hold no data, such as empty ones. They are not among those read.
    skipped: Counter[str] = field(default_factory=Counter)
    unanswered: int = 0  # Truths of a joined file that count as wrong. They are among those read.

    @classmethod
    def merge(cls, parts: Sequence["RowAccount"]) -> "RowAccount":
        total = cls()
        for part in parts:
            total.read += part.read
            total.filtered += part.filtered
            total.unanswered += part.unanswered
            total.used.update(part.used)
            total.invalid.update(part.invalid)
            total.wrong.update(part.wrong)
            total.skipped.update(part.skipped)
        return total

    def record(self, name: str, used: Any, invalid: Any, wrong: Any = 0) -> None:
        self.used[name] += int(used)
        self.invalid[name] += int(invalid)
        self.wrong[name] += int(wrong)

    def of_run(self, run: str) -> dict[str, int]:
        key = run_key(run)
        return {"used": self.used[key], "invalid": self.invalid[key], "wrong": self.wrong[key]}

    def of_ratings(self, column: str, blanks: Counter[str]) -> dict[str, int]:
        key = rating_key(column)
        return {
            "used": self.used[key],
            "blank": blanks[key],
            "invalid": self.invalid[key] - blanks[key],
        }

    def of_column(self, name: str) -> dict[str, int]:
        fates = {"used": self.used[name], "invalid": self.invalid[name], "wrong": self.wrong[name]}
        if self.filtered + fates["used"] + fates["invalid"] != self.read:
            raise AssertionError(f"the rows of {name!r} do not add up: {self}")
        return fates

    def as_dict(self, subjects: Iterable[str], *, is_filtered: bool) -> dict[str, Any]:
        """The `rows` of the results."""
        columns = {name: self.of_column(name) for name in subjects}
        rows: dict[str, Any] = {"read": self.read}
        for fate in ("used", "invalid", "wrong"):
            rows[fate] = {name: fates[fate] for name, fates in columns.items()}
        others = {**self.skipped, "unanswered": self.unanswered}
        rows |= {reason: count for reason, count in others.items() if count}
        return rows | ({"filtered": self.filtered} if is_filtered else {})
