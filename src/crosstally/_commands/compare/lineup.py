"""Line a tally's runs up by question."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from crosstally._commands.compare.tallying import RunKeys
from crosstally._encoding.coded import Coded, concatenate
from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.keys import in_natural_order
from crosstally._encoding.labels import Mark
from crosstally._errors import InputError, listing, shown
from crosstally._kernels.jit import Codes, Floats, Integers, Mask
from crosstally._kinds.confusions import ClassScale
from crosstally._kinds.kind import Kind
from crosstally._kinds.labels import Labels
from crosstally._results.groups import coarser_groups, rank_groups
from crosstally._results.rows import Groups
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import LogCells
from crosstally._tallies.moments import Moments

MOST_ANSWERS = 100_000_000
# How far rounding may move a value, as a share of it.
_OF_FLOAT64, _OF_SAMPLES, _OF_FLOAT32 = 2.0**-50, 1e-13, 2.0**-24 * (1 - 1e-7)
# Given the key of a question that repeats, it names a column that tells the repeats apart.
Explainer = Callable[[Mapping[str, str]], str | None]


@dataclass
class Lineup:
    """Matrices have a row for each run, and a column for each question."""

    runs: list[str]
    questions: Groups
    groups: Groups
    group: Codes  # Of each question, ascending.
    values: Floats  # NaN where a run has no valid answer.
    samples: Integers
    is_member: Mask  # For each run and group: whether the run has any row there.
    units: Codes | None = None
    lacking: dict[str, int] = field(default_factory=dict)
    # For labels: the classes, each question's truth, and each run's predictions.
    scale: ClassScale | None = None
    truth: Codes | None = None
    predicted: Codes | None = None

    precision: float = 0.0  # As in `Grid`.

    @property
    def lacks_a_group(self) -> Mask:
        """For each run, whether it has no value in a group in which another run has one."""
        starts = self.group.searchsorted(np.arange(self.groups.count))
        has_value = np.logical_or.reduceat(~np.isnan(self.values), starts, axis=1)
        return np.asarray((has_value.any(axis=0) & ~has_value).any(axis=1))

    def describe(self, question: int) -> str:
        return ", ".join(f"{name} {shown(x)}" for name, x in self.questions.named(question).items())


def line_up(tally: LogCells, kind: Kind, keys: RunKeys, explain: Explainer) -> Lineup:
    every, names = list(tally.cells.values()), (*keys.by, *keys.id)
    key_rules = KeyRules.from_options(tally.options)
    questions, question_of = rank_groups(
        names, [(own.keys.groups, len(own)) for own in every], key_rules, keys.id
    )
    if keys.run is None:
        runs = [subject.name for subject in tally.cells]
        run_of = [np.full(len(own), at, np.int32) for at, own in enumerate(every)]
    else:
        named = pa.array(tally.named_runs, pa.string())
        columns = [every[0].keys.groups[-1].compact(), Coded(np.arange(len(named)), named)]
        ranked = in_natural_order(concatenate(columns), keys.run, key_rules)
        runs, run_of = ranked.values.to_pylist(), [ranked.codes[: len(columns[0])]]
    shape = len(runs), questions.count
    if shape[0] * shape[1] > MOST_ANSWERS:
        raise InputError(
            f"{shape[0]:,} runs × {shape[1]:,} questions are past the limit of {MOST_ANSWERS:,}. "
            "Do the runs share their --id values?"
        )
    groups, group = coarser_groups(questions, keys.by)
    places = _joined(
        [run * np.int32(shape[1]) + own for run, own in zip(run_of, question_of, strict=True)]
    )
    is_present = np.zeros(shape, np.bool_)
    is_present.ravel()[places] = True
    is_member = np.logical_or.reduceat(
        is_present, group.searchsorted(np.arange(groups.count)), axis=1
    )
    lineup = Lineup(runs, questions, groups, group, np.empty(0), np.empty(0), is_member)
    if (unit := tally.options["unit"]) is not None:
        _, unit_of = rank_groups(
            [unit],
            [([own.keys.unit], len(own)) for own in every if own.keys.unit is not None],
            key_rules,
            [unit],
        )
        lineup.units = _one_each(
            lineup, _joined(question_of), _joined(unit_of), f"--unit {shown(unit)}"
        )
    if isinstance(kind, Labels):
        _fill_with_agreement(lineup, tally, kind, places)
    else:
        _fill_with_values(lineup, tally, places)
    if not keys.samples and lineup.samples.max() > 1:
        raise _repeated(lineup, keys, explain)
    lineup.precision = _OF_SAMPLES if keys.samples else _OF_FLOAT64
    if tally.notes.single_precision:
        lineup.precision = _OF_FLOAT32
    _treat_lacking(lineup, is_present, kind.rules.invalid, keys.best)
    return lineup


def _joined(arrays: list[Codes]) -> Codes:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _one_each(lineup: Lineup, question: Codes, codes: Codes, what: str) -> Codes:
    """What each question has, which must be the same in all its rows."""
    found = np.full(lineup.questions.count, -1, np.int64)
    found[question] = codes
    if (differs := found[question] != codes).any():
        first = lineup.describe(int(question[differs.argmax()]))
        raise InputError(
            f"The question with {first} has more than one {what}, so its rows are not of one "
            "question. Name more columns in --id."
        )
    return found


def _fill_with_values(lineup: Lineup, tally: LogCells, places: Codes) -> None:
    shape = len(lineup.runs), lineup.questions.count
    every = [own for own in tally.cells.values() if isinstance(own, Moments)]
    lineup.values, lineup.samples = np.full(shape, np.nan), np.zeros(shape, np.int32)
    rows = _joined([own.rows for own in every])
    is_plain = rows.min() == rows.max() == 1  # Then each value is its cell's anchor.
    lineup.values.ravel()[places] = _joined(
        [(own.anchors if is_plain else own.means)[:, 0] for own in every]
    )
    lineup.samples.ravel()[places] = rows


def _fill_with_agreement(lineup: Lineup, tally: LogCells, kind: Labels, places: Codes) -> None:
    shape = len(lineup.runs), lineup.questions.count
    every = [own for own in tally.cells.values() if isinstance(own, Counts)]
    places = places[_joined([kind.is_valid(own) for own in every])]
    every = [own.where(kind.is_valid(own)) for own in every]
    wrong = Coded(np.zeros(1, np.int64), np.array([Mark.WRONG], object))
    columns = [own.keys.axes[axis] for axis in ("truth", "predicted") for own in every]
    lineup.scale, ranks = ClassScale.of_columns(
        [*columns, wrong], kind.rules.label_set.with_orders(tally.notes.orders)
    )
    truth, predicted = (_joined([next(ranks) for _ in every]) for _ in range(2))
    rows, size = _joined([own.rows for own in every]), shape[0] * shape[1]
    lineup.truth = _one_each(lineup, places % shape[1], truth, "truth")
    lineup.samples = np.bincount(places, rows, size).astype(np.int32).reshape(shape)
    right = np.bincount(places, rows * (truth == predicted), size).reshape(shape)
    lineup.values = right / np.where(lineup.samples, lineup.samples, np.nan)
    lineup.predicted = np.full(shape, next(ranks)[0], np.int32)
    lineup.predicted.ravel()[places] = predicted


def _repeated(lineup: Lineup, keys: RunKeys, explain: Explainer) -> InputError:
    run, question = map(int, np.unravel_index((lineup.samples > 1).argmax(), lineup.samples.shape))
    key = lineup.questions.named(question) | ({keys.run: lineup.runs[run]} if keys.run else {})
    hint = f" They differ in {shown(column)}." if (column := explain(key)) else ""
    return InputError(
        f"The run {shown(lineup.runs[run])} has {lineup.samples[run, question]:,} rows with "
        f"{lineup.describe(question)}.{hint} Score them apart with --by, keep one with --where, "
        "name their runs with --run, or average them with --samples."
    )


def _treat_lacking(lineup: Lineup, is_present: Mask, invalid: str, best: str) -> None:
    """A run may be absent from whole groups, but not from all of them, nor from part of one."""
    if invalid == "wrong":
        lineup.is_member[:] = True
    lineup.is_member[~is_present.any(axis=1)] = True
    # A question that no run has a valid row for, such as one with no truth, counts for none.
    is_lacking = ~is_present & lineup.samples.any(axis=0)
    lineup.lacking = dict(zip(lineup.runs, is_lacking.sum(axis=1).tolist(), strict=True))
    if invalid == "wrong":
        lineup.values[is_lacking] = 0
    elif invalid == "error" and is_lacking.any():
        is_lacking &= lineup.is_member[:, lineup.group]
        run = int(is_lacking.sum(axis=1).argmax())  # A misspelt run lacks the most.
        if not is_lacking[run].any():
            return
        question = int(is_lacking[run].argmax())
        others = [
            name for name, has in zip(lineup.runs, is_present[:, question], strict=True) if has
        ]
        advice = "Pair only shared questions with --invalid drop"
        if best == "high":
            advice += ", or score the others 0 with --invalid wrong"
        raise InputError(
            f"The run {shown(lineup.runs[run])} lacks {is_lacking[run].sum():,} of its questions, "
            f"such as {lineup.describe(question)}, which {listing(others, 1)} has. {advice}."
        )
