"""Many raters: a column for each rater, or a row for each rating."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from crosstally._encoding.coded import Coded, coded_labels, object_array
from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.keys import in_natural_order, normalized_keys
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError, listing, shown
from crosstally._formulas.metric import Metric
from crosstally._formulas.raters import METRICS, METRICS_BY_PAIR_WEIGHTING, Distances
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Codes, Mask
from crosstally._kernels.numbering import distinct_rows
from crosstally._kinds.bad_cells import first_label_in, label_column, note_orders, refusal
from crosstally._kinds.confusions import ClassScale
from crosstally._kinds.identifiers import blank_rows, missing_identifier
from crosstally._kinds.kind import Extent, Given, Rows, Scored
from crosstally._kinds.rated_items import PAIRS, RATERS, check_pairs, scored_items
from crosstally._tallies.account import rating_key
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Cells, Keys, Subject
from crosstally._tallies.log import check_distinct
from crosstally._tallies.profiles import RATING, count_profiles, distinct_profiles, profiles_of_axes

_SHARED_KEYWORDS = ("level", "weighting", "pairs", "labels", "round", "as_text")
_AS_NUMBERS = "say how far apart numbers are with --level or --weighting"
_NONE = np.zeros(1, np.bool_)


@dataclass(frozen=True)
class RaterColumns:
    """A row is an item. Only its profile is counted, so memory does not grow with the rows."""

    name: ClassVar[str] = "rater_columns"
    keywords: ClassVar[tuple[str, ...]] = ("raters", *_SHARED_KEYWORDS)
    metrics: ClassVar[Mapping[str, Metric]] = METRICS
    intervals: ClassVar[tuple[str, ...]] = ("robust",)
    subjects = (RATERS.name,)
    truth = baseline = None
    seconds = keys = ()

    columns: tuple[str, ...]
    rules: CellRules
    distances: Distances
    has_pairs: bool

    def __post_init__(self) -> None:
        _weight_pair_kappa(self)

    @classmethod
    def from_options(cls, given: Given) -> "RaterColumns":
        columns = given.expanded("raters")
        if len(columns) < 2:
            raise InputError(
                f"--raters needs two or more columns, but names only {listing(columns)}."
            )
        if given.get("pairs"):
            check_pairs(len(columns))
        return cls(columns, *_settings(given))

    def options(self) -> dict[str, Any]:
        return {"raters": list(self.columns)} | _options(self)

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        raters = _ratings(rows, self.columns, self.rules)
        items = count_profiles(rows.keys, raters, rows.weights)
        is_rated = other_than(items.keys.axes[f"{RATING}0"], Mark.LEFT_OUT)
        rows.record(RATERS.name, items.keys, items.rows, ~is_rated, _NONE)
        rows.notes.blank[RATERS.name] = int(items.rows.sum(where=~is_rated))
        cells: dict[Subject, Cells] = {RATERS: items}
        named = zip(self.columns, raters, strict=True) if self.has_pairs else ()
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

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {name: notes.clipped[name] for name in self.columns} if self.rules.clips else None

    def prepare(self, cells: Mapping[Subject, Counts], extent: Extent) -> Scored:
        scale, ranked = ClassScale.of_cells(
            cells, self.rules.label_set.with_orders(extent.notes.orders)
        )
        items = ranked.pop(RATERS)
        profiled = profiles_of_axes([key.codes for key in items.keys.axes.values()], scale.real)
        return scored_items(items, profiled, ranked.items(), scale, self.distances, extent)


@dataclass(frozen=True)
class RatingRows:
    """An item's ratings may lie in several files, so each is kept until the merge."""

    name: ClassVar[str] = "rating_rows"
    keywords: ClassVar[tuple[str, ...]] = ("rating", "rater", *_SHARED_KEYWORDS)
    metrics: ClassVar[Mapping[str, Metric]] = METRICS
    intervals: ClassVar[tuple[str, ...]] = ("robust",)
    subjects = (RATERS.name,)
    truth = baseline = None
    seconds = ()

    keys: tuple[str, ...]  # The item's, and last the rater's.
    rating: str
    rules: CellRules
    distances: Distances
    has_pairs: bool

    def __post_init__(self) -> None:
        _weight_pair_kappa(self)

    @classmethod
    def from_options(cls, given: Given) -> "RatingRows":
        keys, rating = (*given.names("id"), given.name("rater")), given.name("rating")
        if len({*keys, rating}) <= len(keys):
            raise InputError("--id, --rater and --rating must name different columns.")
        for keyword in ("by", "subgroup"):
            if given.get(keyword):
                _check_grouping(given.names(keyword), f"--{keyword}", keys[-1], rating)
        if given.get("weight") is not None:
            raise InputError(
                "--weight is an item's, so it needs a row for each item, and --raters."
            )
        return cls(keys, rating, *_settings(given))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.rating,)

    def options(self) -> dict[str, Any]:
        own = {"id": list(self.keys[:-1]), "rater": self.keys[-1], "rating": self.rating}
        return own | _options(self)

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        [ratings] = _ratings(rows, self.columns, self.rules)
        codes, is_given = ratings.codes, other_than(ratings, Mark.LEFT_OUT)
        labels = [*ratings.values.tolist(), Mark.LEFT_OUT]
        for name, key in zip(self.keys, rows.keys.groups[-len(self.keys) :], strict=True):
            if (is_lost := is_given & blank_rows(key)).any():
                if self.rules.invalid == "error":
                    consequence = "which leaves a rating with no item or rater"
                    raise missing_identifier(rows.batch, int(is_lost.argmax()), name, consequence)
                rows.account.record(rating_key(self.rating), -is_lost.sum(), is_lost.sum())
                codes, is_given = np.where(is_lost, len(labels) - 1, codes), is_given & ~is_lost
        rows.record(RATERS.name, rows.keys, None, ~is_given, _NONE)
        rows.notes.blank[RATERS.name] = rows.notes.blank[rating_key(self.rating)]
        axes = {"rating": coded_labels(codes, labels if not is_given.all() else labels[:-1])}
        return {RATERS: Counts.count(rows.keys._replace(axes=axes))}

    def is_valid(self, cells: Counts) -> Mask:
        return other_than(cells.keys.axes["rating"], Mark.LEFT_OUT)

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        return {self.rating: notes.clipped[self.rating]} if self.rules.clips else None

    def prepare(self, cells: Mapping[Subject, Counts], extent: Extent) -> Scored:
        rows, label_set = cells[RATERS], self.rules.label_set.with_orders(extent.notes.orders)
        scale, ranks = ClassScale.of_columns([rows.keys.axes["rating"]], label_set)
        *ids, rater = (rows.keys.axes[f"key.{name}"] for name in self.keys)
        # Older tallies hold ids such as 3.0 as they were typed.
        key_rules = KeyRules(self.rules.as_text, self.rules.ignore_case)
        ids = [normalized_keys(key, key_rules) for key in ids]
        rater = in_natural_order(rater, self.keys[-1], key_rules)
        label, group = next(ranks), rows.keys.group
        whole = group if extent.parents is None else extent.parents[group]
        item, _ = distinct_rows([whole, *(key.codes for key in ids)])
        example = np.zeros(item.max(initial=-1) + 1, np.int64)
        example[item] = np.arange(len(item))
        self._check(rows, item, rater, example)
        items = Counts(rows.keys._replace(axes={}).take(example), np.ones(len(example), np.int64))
        pairs = _pairs(rows.keys, item, rater, label) if self.has_pairs else ()
        profiled = distinct_profiles(item, label, len(example))
        return scored_items(items, profiled, pairs, scale, self.distances, extent)

    def _check(self, rows: Counts, item: Codes, rater: Coded, example: Codes) -> None:
        def named(name: str, row: int) -> str:
            return f"{name} {shown(rows.keys.axes[f'key.{name}'][row : row + 1].tolist()[0])}"

        def item_at(row: int) -> str:
            return ", ".join(named(name, row) for name in self.keys[:-1])

        slot, (items, _) = distinct_rows([item, rater.codes])
        if len(repeats := np.flatnonzero(count_by(slot, len(items), rows.rows) > 1)):
            row = int((slot == repeats[0]).argmax())
            raise InputError(
                f"A rater rates an item more than once, in {len(repeats):,} cases, such as "
                f"{named(self.keys[-1], row)} on {item_at(row)}. Keep one rating with --where, or "
                "name more columns in --id."
            )
        for flag, key in (("--subgroup", rows.keys.groups[0]), ("--unit", rows.keys.unit)):
            if key is not None and (differs := key.codes != key.codes[example][item]).any():
                raise InputError(
                    f"The ratings of {item_at(int(differs.argmax()))} differ in {flag}, which must "
                    "be the same for a whole item."
                )


def _settings(given: Given) -> tuple[CellRules, Distances, bool]:
    if given.rules.invalid == "wrong":
        raise InputError("--invalid must be 'error' or 'drop' for raters, since none is the truth.")
    distances = Distances(given.get("level"), given.get("weighting"))
    own = {
        "allows_fractions": distances.need_order,
        "for_fractions": _AS_NUMBERS,
        "lacks": (WRONG,),
    }
    return replace(given.rules.for_ratings, **own), distances, bool(given.get("pairs"))  # type: ignore[arg-type]


def _weight_pair_kappa(kind: RaterColumns | RatingRows) -> None:
    """The class lists the plain kappa, and an instance the one that suits its distances."""
    object.__setattr__(kind, "metrics", METRICS_BY_PAIR_WEIGHTING[kind.distances.pair_weighting])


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


def _options(kind: RaterColumns | RatingRows) -> dict[str, Any]:
    distances = kind.distances
    return {"level": distances.level, "weighting": distances.weighting, "pairs": kind.has_pairs}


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
        rows.account.record(rating_key(name), times[is_given].sum(), left_out)
        notes.blank[rating_key(name)] = int(times[rules.blanks(distinct)].sum())
        if rules.clips:
            rules.note_clipping(name, distinct, times, notes)
        parsed.append(Coded(cells.codes, object_array(labels.tolist())))
    if rules.labels is None:
        distinct_labels = (Coded(np.arange(len(own.values)), own.values) for own in parsed)
        notes.first_label = first_label_in(batch, columns, distinct_labels, rules)
    note_orders(batch, names, rules, notes)
    return parsed


def _pairs(keys: Keys, item: Codes, rater: Coded, label: Codes) -> Iterator[tuple[Subject, Counts]]:
    """Each two raters' labels on the items that they share."""
    check_pairs(len(present := np.unique(rater.codes)))
    names, order = rater.values.take(present).to_pylist(), rater.codes.argsort(kind="stable")
    rows_of = np.split(order, rater.codes[order].searchsorted(present[1:]))
    for at, name in enumerate(names):
        own = np.full(item.max() + 1, -1)
        own[item[rows_of[at]]] = label[rows_of[at]]
        for other, rows in zip(names[at + 1 :], rows_of[at + 1 :], strict=True):
            shared = rows[own[item[rows]] >= 0]
            axes = {"truth": Coded(own[item[shared]]), "predicted": Coded(label[shared])}
            cells = keys._replace(axes={}).take(shared)._replace(axes=axes)
            yield Subject(name, other, PAIRS), Counts.count(cells)
