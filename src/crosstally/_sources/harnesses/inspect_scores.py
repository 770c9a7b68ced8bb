"""How Inspect turns a score into a number, and a sample's epochs into one score."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

# It takes the scores of one sample in the order of their epochs. There is at least one.
Reducer = Callable[[Sequence[Any]], float]

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


def to_number(score: Any) -> float:
    """Inspect counts text that it does not know as 0. What is not a scalar has no number."""
    if isinstance(score, int | float):
        return float(score)
    if not isinstance(score, str):
        return math.nan
    if score in _GRADES:
        return _GRADES[score]
    if score.lower() in ("yes", "true"):
        return 1.0
    try:
        number = float(score)
    except ValueError:
        return 0.0
    return number if math.isfinite(number) else 0.0


def reducer_named(name: str) -> Reducer | None:
    """None for a reducer that a task defines itself."""
    if match := re.fullmatch(r"(at_least|pass_at|pass_k)_(\d+)", name):
        return partial(_from_successes, match[1], int(match[2]))
    return _REDUCERS.get(name)


def _from_successes(kind: str, k: int, scores: Sequence[Any]) -> float:
    total, successes = len(scores), sum(to_number(score) >= 1 for score in scores)
    if kind == "at_least":
        return float(successes >= k)
    if total < k:
        return math.nan
    if kind == "pass_at":
        return 1 - math.comb(total - successes, k) / math.comb(total, k)
    return math.comb(successes, k) / math.comb(total, k)


def _majority(scores: Sequence[Any]) -> float:
    [(score, count)] = Counter(scores).most_common(1)
    return to_number(score) if 2 * count > len(scores) else math.nan


_REDUCERS: dict[str, Reducer] = {
    "mean": lambda scores: sum(map(to_number, scores)) / len(scores),
    "median": lambda scores: statistics.median(map(to_number, scores)),
    "mode": lambda scores: to_number(statistics.mode(scores)),
    "majority": _majority,
    "max": lambda scores: max(map(to_number, scores)),
    "min": lambda scores: min(map(to_number, scores)),
}
