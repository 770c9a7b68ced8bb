"""Cells that hold a true class and the scores that were given, for figures of a ranking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._errors import InputError
from crosstally._kernels.counting import count_cells
from crosstally._tallies.keys import Keys

MOST_SCORES = 100_000_000
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(slots=True)
class Scores:
    """`Cells` that may repeat, and are in no order.

    Most scores occur once, and looking for their twins would cost more than ranking them. So equal
    cells are added only when a sample shows that this would free half the memory.
    """

    keys: Keys
    rows: Integers
    weights: Floats | None
    truth: Codes
    scores: Floats  # A column for each subject and class.

    @classmethod
    def from_rows(
        cls, keys: Keys, truth: Codes, scores: Floats, weights: Floats | None
    ) -> "Scores":
        return cls(keys, np.ones(len(truth), np.uint8), weights, truth, scores)._thinned()

    @classmethod
    def merge(cls, parts: Sequence["Scores"]) -> "Scores":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        saved = [part.to_columns() for part in parts]
        columns = {name: np.concatenate([own[name] for own in saved]) for name in saved[0]}
        total = cls.from_columns(
            Keys.concatenate([part.keys for part in parts]), columns
        )._thinned()
        if total.scores.size > MOST_SCORES:
            raise InputError(
                f"A subject has more distinct scores than the limit of {MOST_SCORES:,}. Round "
                "them with --digits, such as 4."
            )
        return total

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Mask | slice) -> "Scores":
        if not isinstance(keep, slice) and keep.all():
            return self
        kept = {name: column[keep] for name, column in self.to_columns().items()}
        return self.from_columns(self.keys.take(keep), kept)

    def with_keys(self, keys: Keys) -> "Scores":
        return replace(self, keys=keys)

    regrouped = with_keys

    def to_columns(self) -> dict[str, Array]:
        columns = {"rows": self.rows, "class": self.truth, "scores": self.scores}
        return columns | ({} if self.weights is None else {"weight": self.weights})

    @classmethod
    def from_columns(cls, keys: Keys, columns: Mapping[str, Any]) -> "Scores":
        return cls(
            keys, columns["rows"], columns.get("weight"), columns["class"], columns["scores"]
        )

    def _thinned(self) -> "Scores":
        keys = [key.codes for key in self.keys.columns]
        columns = [*keys, self.truth, *self.scores.view(np.int64).T]
        if len(self) < 2 or 2 * _distinct_estimate(columns) > len(self):
            return self
        codes, rows, weights = count_cells(columns, self.rows, self.weights)
        truth, *bits = codes[len(keys) :]
        scores = np.stack(bits, axis=1, dtype=np.int64).view(np.float64)
        return Scores(self.keys.with_codes(codes[: len(keys)]), rows, weights, truth, scores)


def _distinct_estimate(columns: Sequence[Codes]) -> float:
    """Chao's (1984) number of distinct rows, from how many occur once and twice in a sample."""
    rows = len(columns[0])
    drawn = np.sort(np.random.default_rng(0).integers(0, rows, 8 * int(rows**0.5)))
    drawn = drawn[np.diff(drawn, prepend=-1) > 0]
    hashes = np.zeros(len(drawn), np.uint64)
    for column in columns:
        hashes = (hashes ^ (hashes >> 32) ^ column[drawn].astype(np.uint64)) * _SCRAMBLE
    times = np.unique(hashes, return_counts=True)[1]
    once, twice = np.count_nonzero(times == 1), np.count_nonzero(times == 2)
    return float(len(times) + min(once**2 / (2 * twice + 1), rows * once / len(drawn)))
