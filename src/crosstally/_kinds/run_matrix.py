"""The answers of aligned runs, as matrices of runs by questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Mark
from crosstally._errors import InputError, shown
from crosstally._formulas.runs import pass_at
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pairs import fill_matrices
from crosstally._kernels.pool import map_in_order, slices
from crosstally._kinds.confusion_stats import ClassScale
from crosstally._results.alignment import Alignment
from crosstally._tallies.counts import Counts
from crosstally._tallies.moments import Moments

MOST_ANSWERS = 100_000_000
_CELLS_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Predictions:
    """The labels behind the values, as positions in `scale`."""

    scale: ClassScale
    truth: Codes  # For each question.
    predicted: Codes  # For each run and question.


@dataclass(frozen=True)
class RunMatrix:
    alignment: Alignment
    values: Floats  # NaN where a run has no valid answer.
    samples: Integers  # The number of valid rows behind each value.
    weights: Floats | None  # For each question.
    predictions: Predictions | None = None

    @classmethod
    def of_values(cls, alignment: Alignment, cells: Sequence[Moments], threads: int) -> "RunMatrix":
        """From the valid cells of the tally's subjects. A value is the mean of its rows."""
        shape = _shape(alignment)
        question, run = alignment.of_valid_cells()
        rows = _joined([part.rows for part in cells])
        # A cell of one row holds its value as its anchor, which spares a division.
        is_single = rows.max(initial=1) == 1
        means = _joined([(part.anchors if is_single else part.means)[:, 0] for part in cells])
        weights = _question_weights(alignment, cells, rows)
        if weights is not None:
            means = np.nan_to_num(means)  # Rows of weight 0 have no mean, and any value serves.
        values, samples = np.empty(shape), np.zeros(shape, np.int32)

        def fill(part: slice) -> None:
            counts = rows[part].astype(np.int32)
            fill_matrices(run[part], question[part], means[part], counts, values, samples)

        list(map_in_order(fill, slices(len(rows), _CELLS_AT_ONCE), threads))
        if not samples.all():
            values[samples == 0] = np.nan
        return cls(alignment, values, samples, weights)

    @classmethod
    def of_labels(
        cls, alignment: Alignment, cells: Sequence[Counts], label_set: LabelSet
    ) -> "RunMatrix":
        """The same from labels. A value is the share of its rows that agree with the truth."""
        shape = _shape(alignment)
        question, run = alignment.of_valid_cells()
        places = run.astype(np.int32, copy=False) * np.int32(shape[1]) + question
        wrong = Coded(np.zeros(1, np.int64), np.array([Mark.WRONG], object))
        columns = [part.keys.axes[axis] for axis in ("truth", "predicted") for part in cells]
        scale, ranks = ClassScale.of_columns([*columns, wrong], label_set)
        truth = _joined([next(ranks) for _ in cells])
        predicted = _joined([next(ranks) for _ in cells])
        rows = _joined([part.rows for part in cells])

        size = shape[0] * shape[1]
        samples = np.bincount(places, rows, size).astype(np.int32).reshape(shape)
        right = np.bincount(places, rows * (truth == predicted), size).reshape(shape)
        predicted_matrix = np.full(shape, next(ranks)[0], np.int32)  # An absent answer is wrong.
        predicted_matrix.ravel()[places] = predicted
        truths = alignment.one_per_item(question, truth.astype(np.int32), "their truth")
        return cls(
            alignment,
            right / np.where(samples, samples, np.nan),
            samples,
            _question_weights(alignment, cells, rows),
            Predictions(scale, truths, predicted_matrix),
        )

    @cached_property
    def has_row(self) -> Mask:
        """Where a run has any row for a question, valid or not."""
        if self.alignment.is_valid.all():
            return self.samples > 0
        has_row = np.zeros(self.values.shape, np.bool_)
        has_row[self.alignment.source, self.alignment.item] = True
        return has_row

    @cached_property
    def is_lacking(self) -> Mask:
        """Where a run has no row for a question to which another run has a valid answer."""
        return np.asarray(~self.has_row & self.samples.any(axis=0))

    @cached_property
    def has_value(self) -> Mask:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def lacking_counts(self) -> list[int]:
        """For each run, the number of questions that it lacks."""
        return [int(np.count_nonzero(row)) for row in self.is_lacking]

    def with_lacking_as_zero(self) -> "RunMatrix":
        return replace(self, values=np.where(self.is_lacking, 0.0, self.values))

    def pass_rates(self, k: int) -> Floats:
        """Each question's pass@k. It is 0 where there are fewer than k samples."""
        passed = np.rint(np.nan_to_num(self.values) * self.samples).astype(np.int32)
        ids, (samples, passes) = distinct_rows([self.samples.ravel(), passed.ravel()])
        rates = [
            pass_at(k, n, c) if n >= k else 0.0
            for n, c in zip(samples.tolist(), passes.tolist(), strict=True)
        ]
        return np.where(self.has_value, np.take(rates, ids).reshape(passed.shape), np.nan)


def _shape(alignment: Alignment) -> tuple[int, int]:
    runs, questions = len(alignment.sources), alignment.items.count
    if runs * questions > MOST_ANSWERS:
        raise InputError(
            f"{runs:,} runs × {questions:,} questions are past the limit of {MOST_ANSWERS:,}. "
            "Do the runs share their --id values?"
        )
    return runs, questions


def _question_weights(
    alignment: Alignment, cells: Sequence[Counts | Moments], rows: Integers
) -> Floats | None:
    """Each question has one weight, since a pair's difference on it can have only one."""
    parts = [part.weights for part in cells if part.weights is not None]
    if not parts:
        return None
    question, per_row = alignment.of_valid_cells()[0], _joined(parts) / rows
    weights = np.zeros(alignment.items.count)
    weights[question] = per_row
    # One run may have saved its weights as float32.
    if (differs := ~np.isclose(weights[question], per_row, rtol=1e-7, atol=0)).any():
        cell = int(differs.argmax())
        raise InputError(
            f"The rows with {alignment.describe(int(question[cell]))} differ in --weight "
            f"({shown(float(per_row[cell]))} and {shown(float(weights[question[cell]]))}), which "
            "must be the same in every run. Take the weights from one file with --join."
        )
    return weights


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
