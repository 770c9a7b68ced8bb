"""What the reader of each harness gives."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crosstally._arrays import Floats
from crosstally._errors import InputError


@dataclass(frozen=True)
class Samples:
    """The rows of one evaluation, for one metric. Texts are lists of str, or Arrow strings."""

    ids: Any
    values: Floats  # NaN for a sample that ended in an error or has no number.
    # What identifies each row's question, such as its text or a hash of that. Null if unknown.
    questions: Any = None
    # The harness's own aggregate, which should be the mean over the ids that have a value.
    stored_mean: float | None = None
    # Ids that belong to the task and were never run, once for each row that they lack.
    absent_ids: Sequence[str] = ()
    has_epochs: bool = False  # Whether an id may have several rows, whose mean is its value.
    is_unfinished: bool = False  # Whether the harness says that the evaluation did not end well.


@dataclass(frozen=True)
class Evaluation:
    """One model's results on one task at one time."""

    path: Path  # The file by which messages name it, and which a rerun supersedes.
    model: str
    task: str
    time: str  # In a form that sorts by time, among the evaluations of one harness.
    # The main one first. Any filter or split follows a comma, as in "exact_match,strict-match".
    metrics: Sequence[str]
    read: Callable[[str], Samples]  # For one of `metrics`. It may be called on any thread.
    # The task's arguments and dataset. Evaluations that differ in them are different tasks.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    lower_is_better: frozenset[str] = frozenset()  # Those of `metrics` that the harness says so of.


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is cut off or is not valid JSON.") from None
