"""Many raters: a column for each rater, or a row for each rating."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from crosstally._arrays import Codes, Mask
from crosstally._encoding.coded import Coded, coded_labels, object_array
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError, listing, shown
from crosstally._formulas.metric import Metric
from crosstally._formulas.raters import METRICS, METRICS_BY_PAIR_WEIGHTING, Distances
from crosstally._kernels.counting import count_by
from crosstally._kernels.numbering import distinct_rows
from crosstally._kinds.agreement_stats import PAIRS, RATERS, check_pairs, scored_items
from crosstally._kinds.bad_cells import first_label_in, label_column, note_orders, refusal
from crosstally._kinds.confusion_stats import ClassScale
from crosstally._kinds.given import Given
from crosstally._kinds.identifiers import blank_rows, missing_identifier
from crosstally._kinds.kind import Context, Kind, Rows, Scored
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Cells, Keys, Subject
from crosstally._tallies.log import check_distinct
from crosstally._tallies.profiles import RATING, count_profiles, distinct_profiles, profiles_of_axes

_SHARED_KEYWORDS = ("level", "weighting", "pairs", "labels", "round", "as_text")
_AS_NUMBERS = "say how far apart numbers are with --level or --weighting"
_NONE = np.zeros(1, np.bool_)


@dataclass(frozen=True, kw_only=True)
class _Raters(Kind):
    """What both layouts share. All raters together are the one subject."""

    metrics: ClassVar[Mapping[str, Metric]] = METRICS
    merge_keywords: ClassVar[tuple[str, ...]] = ("level", "weighting")

    rating_columns: tuple[str, ...]
    distances: Distances
    pairs: bool

    @classmethod
    def of_columns(
        cls,
        given: Given,
        columns: tuple[str, ...],
        ids: tuple[str, ...] = (),
        rater: str | None = None,
    ) -> Self:
        if given.rules.invalid == "wrong":
            raise InputError(
                "--invalid must be 'error' or 'drop' for raters, since none is the truth."
            )
        options = given.options
        distances = Distances(options.level or "nominal", options.weighting)
        rules = replace(
            given.rules.for_ratings,
            allows_fractions=distances.need_order,
            for_fractions=_AS_NUMBERS,
            lacks=(WRONG,),
        )
        return cls(
            subjects=(RATERS.name,),
            rules=rules,
            ids=ids,
            source=rater,
            rating_columns=columns,
            distances=distances,
            pairs=bool(options.pairs),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.rating_columns

    @property
    def has_pairs(self) -> bool:
        return self.pairs

    def options(self) -> dict[str, Any]:
        distances = self.distances
        return {"level": distances.level, "weighting": distances.weighting, "pairs": self.pairs}

    def offered_metrics(self) -> Mapping[str, Metric]:
        return METRICS_BY_PAIR_WEIGHTING[self.distances.pair_weighting]

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {name: notes.clipped[name] for name in self.columns} if self.rules.clips else None


@dataclass(frozen=True, kw_only=True)
class RaterColumns(_Raters):
    """A row is an item. Only its profile is counted, so memory does not grow with the rows."""

    name: ClassVar[str] = "rater_columns"
    keywords: ClassVar[tuple[str, ...]] = ("raters", *_SHARED_KEYWORDS)

    @classmethod
    def from_options(cls, given: Given) -> "RaterColumns":
        columns = given.expanded(given.options.raters, "--raters")
        if len(columns) < 2:
            raise InputError(
                f"--raters needs two or more columns, but names only {listing(columns)}."
            )
        if given.options.pairs:
            check_pairs(len(columns))
        return cls.of_columns(given, columns)

    def options(self) -> dict[str, Any]:
        return {"raters": list(self.columns)} | super().options()

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        raters = _ratings(rows, self.columns, self.rules)
        items = count_profiles(rows.keys, raters, rows.weights)
        is_rated = other_than(items.keys.axes[f"{RATING}0"], Mark.LEFT_OUT)
        rows.record(RATERS.name, items.keys, items.rows, ~is_rated, _NONE)
        rows.account.columns.blank[RATERS.name] = int(items.rows.sum(where=~is_rated))
        cells: dict[Subject, Cells] = {RATERS: items}
        named = zip(self.columns, raters, strict=True) if self.pairs else ()
        for (a, first), (b, second) in itertools.combinations(named, 2):
            keys = rows.keys._replace(axes={"truth": first, "predicted": second})
            pair = Counts.count(keys, None, rows.weights)
            axes = {
                x: coded_labels(key.codes, key.values.tolist()) for x, key in pair.keys.axes.items()
            }
            cells[Subject(a, b, PAIRS)] = pair.regrouped(pair.keys._replace(axes=axes))
        return cells

    def is_valid(self, cells: Counts) -> Mask:
        return other_than(next(iter(cells.keys.axes.values())), Mark.LEFT_OUT)

    def statistics(self, cells: Mapping[Subject, Counts], context: Context) -> Scored:
        label_set = self.rules.label_set.with_orders(context.notes.orders)
        scale, ranked = ClassScale.of_cells(cells, label_set)
        items = ranked.pop(RATERS)
        profiled = profiles_of_axes([key.codes for key in items.keys.axes.values()], scale.real)
        names = self.columns if self.pairs else ()
        return scored_items(items, profiled, ranked.items(), names, scale, self.distances, context)


@dataclass(frozen=True, kw_only=True)
class RatingRows(_Raters):
    """A row is a rating. An item's may lie in several files, so each is kept until the merge."""

    name: ClassVar[str] = "rating_rows"
    keywords: ClassVar[tuple[str, ...]] = ("rating", "rater", "id", *_SHARED_KEYWORDS)

    @classmethod
    def from_options(cls, given: Given) -> "RatingRows":
        options = given.options
        ids, rater = given.names(options.id, "--id"), given.name(options.rater, "--rater")
        rating = given.name(options.rating, "--rating")
        if len({*ids, rater, rating}) < len(ids) + 2:
            raise InputError("--id, --rater and --rating must name different columns.")
        for flag in ("--by", "--subgroup"):
            _check_grouping(given.key_columns[flag], flag, rater, rating)
        if options.weight is not None:
            raise InputError(
                "--weight is an item's, so it needs a row for each item, and --raters."
            )
        return cls.of_columns(given, (rating,), ids, rater)

    @property
    def required_identifiers(self) -> tuple[str, ...]:
        return ()  # A row with no rating needs no item or rater, so `tally` checks them.

    def options(self) -> dict[str, Any]:
        columns = {"id": list(self.ids), "rater": self.source, "rating": self.columns[0]}
        return columns | super().options()

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        [ratings], [column] = _ratings(rows, self.columns, self.rules), self.columns
        codes, is_given = ratings.codes, other_than(ratings, Mark.LEFT_OUT)
        labels = [*ratings.values.tolist(), Mark.LEFT_OUT]
        keys = rows.keys.groups[-len(self.identifiers) :]
        for name, key in zip(self.identifiers, keys, strict=True):
            if (is_lost := is_given & blank_rows(key)).any():
                if self.rules.invalid == "error":
                    consequence = "which leaves a rating with no item or rater"
                    raise missing_identifier(rows.batch, int(is_lost.argmax()), name, consequence)
                rows.account.ratings.record(column, -is_lost.sum(), is_lost.sum())
                codes, is_given = np.where(is_lost, len(labels) - 1, codes), is_given & ~is_lost
        rows.record(RATERS.name, rows.keys, None, ~is_given, _NONE)
        rows.account.columns.blank[RATERS.name] = rows.account.ratings.blank[column]
        axes = {"rating": coded_labels(codes, labels if not is_given.all() else labels[:-1])}
        return {RATERS: Counts.count(rows.keys._replace(axes=axes))}

    def is_valid(self, cells: Counts) -> Mask:
        return other_than(cells.keys.axes["rating"], Mark.LEFT_OUT)

    def statistics(self, cells: Mapping[Subject, Counts], context: Context) -> Scored:
        ratings, alignment = cells[RATERS], context.alignment
        assert alignment is not None
        raters, items, _ = alignment.repeats(ratings.rows)
        if len(items):
            raise InputError(
                f"A rater rates an item more than once, in {len(items):,} cases, such as "
                f"{self.source} {shown(alignment.sources[raters[0]])} on "
                f"{alignment.describe(items[0])}. Keep one rating with --where, or name more "
                "columns in --id."
            )
        label_set = self.rules.label_set.with_orders(context.notes.orders)
        scale, (label,) = ClassScale.of_columns([ratings.keys.axes["rating"]], label_set)
        item, rater = alignment.of_valid_cells()
        # Items whose ratings are all invalid are left out.
        item, (rated,) = distinct_rows([item])
        unit = None if alignment.unit is None else Coded(alignment.unit[rated])
        keys = Keys((Coded(alignment.group[rated]),), unit)
        names = [alignment.sources[x] for x in np.unique(rater)] if self.pairs else []
        return scored_items(
            Counts(keys, np.ones(len(rated), np.int64)),
            distinct_profiles(item, label, len(rated)),
            _pairs(ratings.keys, item, rater, names, label),
            names,
            scale,
            self.distances,
            context,
        )


def _check_grouping(names: Sequence[str], flag: str, rater: str, rating: str) -> None:
    if rater in names:
        raise InputError(
            f"{flag} {shown(rater)} leaves one rater in each group, with nobody to agree with. "
            "To see how each rater agrees with the others, use --pairs."
        )
    if rating in names:
        raise InputError(
            f"{flag} {shown(rating)} sets the ratings that differ apart, so all would seem to "
            "agree. Group by a column that describes the item."
        )


def _ratings(rows: Rows, names: Sequence[str], rules: CellRules) -> list[Coded]:
    """These columns, with labels for their values. Each one's ratings are accounted for."""
    batch, notes = rows.batch, rows.notes
    columns = [label_column(batch, name, rules, rules.round) for name in names]
    parsed = []
    for name, cells, _ in columns:
        cells = cells.compact()
        distinct, times = (
            Coded(np.arange(len(cells.values)), cells.values),
            count_by(cells.codes, len(cells.values)),
        )
        try:
            labels = rules.parse(distinct, rules.round, notes)
        except NotALabel:
            raise refusal(batch, columns) from None
        check_distinct(labels, name, is_label=True)
        is_given = other_than(labels, Mark.LEFT_OUT)
        left_out = times[~is_given].sum() + batch.invalid
        rows.account.ratings.record(name, times[is_given].sum(), left_out)
        rows.account.ratings.blank[name] = int(times[rules.blanks(distinct)].sum())
        if rules.clips:
            rules.note_clipping(name, distinct, times, notes)
        parsed.append(Coded(cells.codes, object_array(labels.tolist())))
    if rules.labels is None:
        distinct_labels = (Coded(np.arange(len(own.values)), own.values) for own in parsed)
        notes.first_label = first_label_in(batch, columns, distinct_labels, rules)
    note_orders(batch, names, rules, notes)
    return parsed


def _pairs(
    keys: Keys, item: Codes, rater: Codes, names: Sequence[str], label: Codes
) -> Iterator[tuple[Subject, Counts]]:
    """For each pair of the named raters, their labels on the items that they share."""
    if not names:
        return
    check_pairs(len(names))
    present, order = np.unique(rater), rater.argsort(kind="stable")
    rows_of = np.split(order, rater[order].searchsorted(present[1:]))
    for at, name in enumerate(names):
        own = np.full(item.max() + 1, -1)
        own[item[rows_of[at]]] = label[rows_of[at]]
        for other, rows in zip(names[at + 1 :], rows_of[at + 1 :], strict=True):
            shared = rows[own[item[rows]] >= 0]
            axes = {"truth": Coded(own[item[shared]]), "predicted": Coded(label[shared])}
            cells = keys._replace(axes={}).take(shared)._replace(axes=axes)
            yield Subject(name, other, PAIRS), Counts.count(cells)
