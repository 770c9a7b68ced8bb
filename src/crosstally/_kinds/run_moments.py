"""Reduce a matrix of runs × questions to the cells that `score` would tally from a wide table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosstally._arrays import Codes, Floats, Mask
from crosstally._encoding.coded import Coded
from crosstally._kernels.pairs import (
    ANCHOR,
    MOMENTS,
    ROWS,
    SQUARES,
    SUM,
    WEIGHT,
    count_leads,
    sum_differences,
)
from crosstally._kernels.pool import map_in_order, slices
from crosstally._tallies.keys import Keys
from crosstally._tallies.moments import Moments

# Past this many comparisons in a segment, one matrix product beats a loop over the pairs.
_MANY_COMPARISONS = 1 << 22
# A sum of squares this far under those of the two runs has lost too many digits in that product.
_CANCELLED = 1e-5
# The questions in one product. It stays in the cache, and float32 counts so many exactly.
_QUESTIONS_AT_ONCE = 1 << 12
_VALUES_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class RunReducer:
    """Questions are sorted by group and unit. A *segment* holds those that share both."""

    values: Floats  # NaN where a run has no answer.
    group: Codes  # For each question.
    groups: int
    unit: Codes | None  # For each question.
    weights: Floats | None  # For each question.
    precision: float  # Values that are closer than this share of the larger are tied.
    threads: int

    @cached_property
    def starts(self) -> Codes:
        """The first question of each segment, and then the number of questions."""
        is_first = np.diff(self.group, prepend=-1) != 0
        if self.unit is not None:
            is_first |= np.diff(self.unit, prepend=-1) != 0
        return np.append(np.flatnonzero(is_first), len(self.group))

    @cached_property
    def spans(self) -> tuple[Floats, Floats, Mask]:
        """Each run's lowest and highest value, and whether it has fractions."""
        low, high = np.empty((2, len(self.values)))
        has_fractions = np.empty(len(self.values), np.bool_)

        def measure(runs: slice) -> None:
            values = self.values[runs]
            low[runs] = np.fmin.reduce(values, axis=1, initial=np.inf)
            high[runs] = np.fmax.reduce(values, axis=1, initial=-np.inf)
            has_fractions[runs] = (np.floor(values) < values).any(axis=1)

        size = max(_VALUES_AT_ONCE // max(len(self.group), 1), 1)
        list(map_in_order(measure, slices(len(self.values), size), self.threads))
        return low, high, has_fractions

    def of_runs(self, runs: Codes) -> Moments:
        """The moments of these runs' values, with the runs laid end to end."""
        zeros = np.zeros((1, len(self.group)))
        return self._cells(self._by_loop(zeros, np.stack([runs, 0 * runs], axis=1)))

    def of_pairs(self, pairs: Codes, is_binary: bool) -> Moments:
        """The same for the differences of these pairs of runs, on the questions that both have."""
        comparisons = len(pairs) * len(self.group) / max(len(self.starts) - 1, 1)
        is_large = comparisons >= _MANY_COMPARISONS and len(pairs) > len(self.values)
        if is_large and self.weights is None and not np.isnan(self.values).any():
            return self._cells(self._by_product(pairs, is_binary))
        return self._cells(self._by_loop(self.values, pairs))

    def leads(self, pairs: Codes) -> Floats:
        """The questions on which the first run is higher, and lower, by pair and group."""
        starts = self.group.searchsorted(np.arange(self.groups + 1))

        def count(part: slice) -> Floats:
            out = np.zeros((2, part.stop - part.start, self.groups))
            count_leads(self.values, pairs[part], starts, self.precision, out)
            return out

        return np.concatenate(list(map_in_order(count, self._parts(pairs), self.threads)), axis=1)

    def with_weights(self, weights: Floats) -> "RunReducer":
        return replace(self, weights=weights)

    def _by_loop(self, others: Floats, pairs: Codes) -> Floats:
        starts = self.starts

        def add(part: slice) -> Floats:
            out = np.zeros((MOMENTS, part.stop - part.start, len(starts) - 1))
            sum_differences(
                self.values, others, pairs[part], starts, self.weights, self.precision, out
            )
            return out

        return np.concatenate(list(map_in_order(add, self._parts(pairs), self.threads)), axis=1)

    def _by_product(self, pairs: Codes, is_binary: bool) -> Floats:
        """From the Gram matrix G: Σ(a − b)² = G_aa + G_bb − 2 G_ab."""
        first, second = pairs.T
        sums = np.zeros((MOMENTS, len(pairs), len(self.starts) - 1))
        is_imprecise = np.zeros(len(pairs), np.bool_)
        for segment, (start, end) in enumerate(zip(self.starts, self.starts[1:], strict=False)):
            totals, gram = self._totals_and_gram(self.values[:, start:end], is_binary)
            diagonal = gram[first, first] + gram[second, second]
            gap = totals[first] - totals[second]
            squares = diagonal - 2 * gram[first, second] - gap**2 / (end - start)
            sums[[ROWS, WEIGHT], :, segment] = end - start
            sums[SUM, :, segment], sums[SQUARES, :, segment] = gap, squares
            is_imprecise |= squares <= _CANCELLED * diagonal
        sums[:, is_imprecise] = self._by_loop(self.values, pairs[is_imprecise])
        return sums

    def _totals_and_gram(self, values: Floats, is_binary: bool) -> tuple[Floats, Floats]:
        def multiply(questions: slice) -> tuple[Floats, Floats]:
            part = values[:, questions]
            # Products of 0 and 1 are exact. Others keep more digits if centred.
            part = part.astype(np.float32) if is_binary else part - part.mean(axis=0)
            return part.sum(axis=1), part @ part.T

        totals, gram = np.zeros(len(values)), np.zeros((len(values), len(values)))
        parts = slices(values.shape[1], _QUESTIONS_AT_ONCE)
        for part_totals, part_gram in map_in_order(multiply, parts, self.threads):
            totals += part_totals
            gram += part_gram
        return totals, gram

    def _cells(self, sums: Floats) -> Moments:
        subjects, firsts = sums.shape[1], self.starts[:-1]
        offsets = np.arange(subjects, dtype=np.int32)[:, None] * np.int32(self.groups)
        unit = None if self.unit is None else Coded(np.tile(self.unit[firsts], subjects))
        keys = Keys((Coded((offsets + self.group[firsts]).ravel()),), unit)
        columns = sums.reshape(MOMENTS, -1)
        cells = Moments(
            keys,
            columns[ROWS].astype(np.int64),
            None if self.weights is None else columns[WEIGHT],
            columns[ANCHOR, :, None],
            columns[SUM, :, None],
            columns[SQUARES, :, None],
        )
        return cells.where(cells.rows > 0)

    def _parts(self, pairs: Codes) -> list[slice]:
        size = max(-(-len(pairs) // (4 * self.threads)), 1)
        return slices(len(pairs), size) or [slice(0, 0)]
