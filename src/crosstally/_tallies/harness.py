"""What a tally keeps about the harness's output that it was made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crosstally._errors import InputError, shown


@dataclass(frozen=True)
class HarnessRecord:
    """It is empty for any other log."""

    metrics: Mapping[str, str] = field(default_factory=dict)  # By task.
    arguments: Mapping[str, str] = field(default_factory=dict)  # By task, a hash of them.
    evaluated: tuple[tuple[str, str], ...] = ()  # Each run and task.
    superseded: tuple[str, ...] = ()  # The files of evaluations that a rerun replaced.

    @classmethod
    def merge(cls, parts: Sequence["HarnessRecord"]) -> "HarnessRecord":
        metrics: dict[str, str] = {}
        arguments: dict[str, str] = {}
        evaluated: set[tuple[str, str]] = set()
        for part in parts:
            for task, metric in part.metrics.items():
                if metrics.setdefault(task, metric) != metric:
                    raise InputError(
                        f"The tallies score {shown(task)} by different metrics, "
                        f"{shown(metrics[task])} and {shown(metric)}. Save both with one --value, "
                        "or give their folders to one compare."
                    )
            for task, digest in part.arguments.items():
                if arguments.setdefault(task, digest) != digest:
                    raise InputError(
                        f"The tallies have different arguments or datasets for {shown(task)}. "
                        "Give their folders to one compare, which keeps such tasks apart."
                    )
            for run, task in sorted(evaluated.intersection(part.evaluated)):
                raise InputError(
                    f"Two tallies hold the run {shown(run)} on {shown(task)}. To compare them, "
                    "save each with --run log. To let the later one count, put both in one folder."
                )
            evaluated.update(part.evaluated)
        superseded = tuple(file for part in parts for file in part.superseded)
        return cls(metrics, arguments, tuple(sorted(evaluated)), superseded)

    def mean_over(self, given: str | None) -> str | None:
        """Several tasks are summarised by their mean, unless `--mean-over` says otherwise."""
        return "task" if given is None and len(self.metrics) > 1 else given

    def as_rows(self) -> dict[str, Any]:
        """Entries for the `rows` of the results."""
        if not self.metrics:
            return {}
        return {"metrics": dict(sorted(self.metrics.items())), "superseded": list(self.superseded)}
