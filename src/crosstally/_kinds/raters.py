"""Agreement among raters, in two layouts: a column for each rater, or a row for each rating."""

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
_NONE_WRONG = np.zeros(1, np.bool_)  # With no truth, no rating can be wrong.


@dataclass(frozen=True, kw_only=True)
class _Raters(Kind):
    """Base class of both layouts. All raters together are the one subject."""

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
            unavailable_flags=(WRONG,),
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
    """The wide layout: a row for each item and a column for each rater.

    Items are counted by profile, which is their set of ratings regardless of who gave them. So
    memory does not grow with the rows.
    """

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
        raters = _read_ratings(rows, self.columns, self.rules)
        items = count_profiles(rows.keys, raters, rows.weights)
        is_rated = other_than(items.keys.axes[f"{RATING}0"], Mark.LEFT_OUT)
        rows.record(RATERS.name, items.keys, items.rows, ~is_rated, _NONE_WRONG)
        rows.account.columns.blank[RATERS.name] = int(items.rows.sum(where=~is_rated))
        cells: dict[Subject, Cells] = {RATERS: items}
        if self.pairs:
            named_raters = zip(self.columns, raters, strict=True)
            for (name, ratings), (versus, other) in itertools.combinations(named_raters, 2):
                cells[Subject(name, versus, PAIRS)] = _cross_tabulate(rows, ratings, other)
        return cells

    def is_valid(self, cells: Counts) -> Mask:
        return other_than(next(iter(cells.keys.axes.values())), Mark.LEFT_OUT)

    def statistics(self, cells: Mapping[Subject, Counts], context: Context) -> Scored:
        label_set = self.rules.label_set.with_orders(context.notes.orders)
        scale, ranked_cells = ClassScale.of_cells(cells, label_set)
        items = ranked_cells.pop(RATERS)
        profiles = profiles_of_axes([key.codes for key in items.keys.axes.values()], scale.real)
        names = self.columns if self.pairs else ()
        return scored_items(
            items, profiles, ranked_cells.items(), names, scale, self.distances, context
        )


@dataclass(frozen=True, kw_only=True)
class RatingRows(_Raters):
    """The long layout: a row for each rating.

    An item's ratings may lie in several files, so every rating is kept until the merge.
    """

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
        [column] = self.columns
        [ratings] = _read_ratings(rows, self.columns, self.rules)
        codes = ratings.codes
        is_given = other_than(ratings, Mark.LEFT_OUT)
        labels = [*ratings.values.tolist(), Mark.LEFT_OUT]
        keys = rows.keys.groups[-len(self.identifiers) :]
        for name, key in zip(self.identifiers, keys, strict=True):
            if (lacks_id := is_given & blank_rows(key)).any():
                if self.rules.invalid == "error":
                    consequence = "which leaves a rating with no item or rater"
                    raise missing_identifier(rows.batch, int(lacks_id.argmax()), name, consequence)
                # These ratings were recorded as used. Move them to the invalid ones.
                rows.account.ratings.record(column, -lacks_id.sum(), lacks_id.sum())
                codes = np.where(lacks_id, len(labels) - 1, codes)  # The last is LEFT_OUT.
                is_given = is_given & ~lacks_id
        rows.record(RATERS.name, rows.keys, None, ~is_given, _NONE_WRONG)
        rows.account.columns.blank[RATERS.name] = rows.account.ratings.blank[column]
        axes = {"rating": coded_labels(codes, labels if not is_given.all() else labels[:-1])}
        return {RATERS: Counts.count(rows.keys._replace(axes=axes))}

    def is_valid(self, cells: Counts) -> Mask:
        return other_than(cells.keys.axes["rating"], Mark.LEFT_OUT)

    def statistics(self, cells: Mapping[Subject, Counts], context: Context) -> Scored:
        ratings, alignment = cells[RATERS], context.alignment
        assert alignment is not None
        repeating_raters, repeated_items, _ = alignment.repeats(ratings.rows)
        if len(repeated_items):
            raise InputError(
                f"A rater rates an item more than once, in {len(repeated_items):,} cases, such as "
                f"{self.source} {shown(alignment.sources[repeating_raters[0]])} on "
                f"{alignment.describe(repeated_items[0])}. Keep one rating with --where, or name "
                "more columns in --id."
            )
        label_set = self.rules.label_set.with_orders(context.notes.orders)
        scale, (label,) = ClassScale.of_columns([ratings.keys.axes["rating"]], label_set)
        item, rater = alignment.of_valid_cells()
        # Items whose ratings are all invalid are left out.
        item, (first_rating_of_item,) = distinct_rows([item])
        unit = None if alignment.unit is None else Coded(alignment.unit[first_rating_of_item])
        keys = Keys((Coded(alignment.group[first_rating_of_item]),), unit)
        names = [alignment.sources[code] for code in np.unique(rater)] if self.pairs else []
        return scored_items(
            Counts(keys, np.ones(len(first_rating_of_item), np.int64)),
            distinct_profiles(item, label, len(first_rating_of_item)),
            _count_pairs(ratings.keys, item, rater, names, label),
            names,
            scale,
            self.distances,
            context,
        )


def _cross_tabulate(rows: Rows, first: Coded, second: Coded) -> Counts:
    """Count two raters' labels as a confusion matrix, with the first rater on the truth axis."""
    keys = rows.keys._replace(axes={"truth": first, "predicted": second})
    counts = Counts.count(keys, None, rows.weights)
    # Raw values such as 4 and 4.0 have separate codes until equal labels are merged.
    axes = {
        axis: coded_labels(labels.codes, labels.values.tolist())
        for axis, labels in counts.keys.axes.items()
    }
    return counts.regrouped(counts.keys._replace(axes=axes))


def _check_grouping(names: Sequence[str], flag: str, rater: str, rating: str) -> None:
    """Refuse to group by the rater or by the rating."""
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


def _read_ratings(rows: Rows, names: Sequence[str], rules: CellRules) -> list[Coded]:
    """Parse these columns as labels, and record their ratings in the row account."""
    batch, notes = rows.batch, rows.notes
    columns = [label_column(batch, name, rules, is_prediction=rules.round) for name in names]
    parsed = []
    for column in columns:
        name, cells = column.name, column.cells.compact()
        distinct = Coded(np.arange(len(cells.values)), cells.values)
        frequencies = count_by(cells.codes, len(cells.values))
        try:
            labels = rules.parse(distinct, rules.round, notes)
        except NotALabel:
            raise refusal(batch, columns) from None
        check_distinct(labels, name, is_label=True)
        is_given = other_than(labels, Mark.LEFT_OUT)
        left_out = frequencies[~is_given].sum() + batch.invalid
        rows.account.ratings.record(name, frequencies[is_given].sum(), left_out)
        rows.account.ratings.blank[name] = int(frequencies[rules.blanks(distinct)].sum())
        if rules.clips:
            rules.note_clipping(name, distinct, frequencies, notes)
        parsed.append(Coded(cells.codes, object_array(labels.tolist())))
    if rules.labels is None:
        distinct_labels = (
            Coded(np.arange(len(ratings.values)), ratings.values) for ratings in parsed
        )
        notes.first_label = first_label_in(batch, columns, distinct_labels, rules)
    note_orders(batch, names, rules, notes)
    return parsed


def _count_pairs(
    keys: Keys, item: Codes, rater: Codes, names: Sequence[str], label: Codes
) -> Iterator[tuple[Subject, Counts]]:
    """Yield a confusion matrix for each pair of raters, over the items that both rated.

    `item`, `rater` and `label` have one entry for each rating. `names` follows the order of the
    rater codes, and is empty if no pairs are wanted.
    """
    if not names:
        return
    check_pairs(len(names))
    rater_codes, order = np.unique(rater), rater.argsort(kind="stable")
    rows_by_rater = np.split(order, rater[order].searchsorted(rater_codes[1:]))
    for index, name in enumerate(names):
        label_by_item = np.full(item.max() + 1, -1)  # -1 where this rater gave none.
        label_by_item[item[rows_by_rater[index]]] = label[rows_by_rater[index]]
        for other, rows in zip(names[index + 1 :], rows_by_rater[index + 1 :], strict=True):
            shared = rows[label_by_item[item[rows]] >= 0]
            axes = {"truth": Coded(label_by_item[item[shared]]), "predicted": Coded(label[shared])}
            cells = keys._replace(axes={}).take(shared)._replace(axes=axes)
            yield Subject(name, other, PAIRS), Counts.count(cells)
