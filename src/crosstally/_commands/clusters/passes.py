"""The two passes of `clusters` over one batch. Every assignment column shares them."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crosstally._arrays import Mask
from crosstally._commands.clusters.plan import ClusterPlan, Pair
from crosstally._commands.clusters.scaling import Scaling, feature_moments
from crosstally._encoding.arrow import python_value
from crosstally._encoding.cells import numbers_in
from crosstally._encoding.columns import encode
from crosstally._encoding.labels import Mark, NotALabel, other_than
from crosstally._encoding.notes import CellNotes, FirstLabel, earliest_label
from crosstally._encoding.numeric import TOO_LARGE, stack_columns
from crosstally._encoding.separators import comma_advice
from crosstally._errors import InputError
from crosstally._kernels.interning import row_digests
from crosstally._kinds.bad_cells import LabelColumn, first_label_in, refusal
from crosstally._sources.fields import taken
from crosstally._sources.parts import Batch, cell_place
from crosstally._tallies.account import RowAccount
from crosstally._tallies.centroids import CentroidSums, NotFinite, ScatterSums
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys
from crosstally._tallies.log import check_distinct
from crosstally._tallies.moments import Moments

# Features that were parsed from text are kept for the second pass if they take no more than this.
KEPT_BYTES = 300_000_000


class Budget:
    """Counts the features of all batches, since their tallies may wait long for a merge."""

    def __init__(self) -> None:
        self._taken: list[int] = []

    def allows(self, size: int) -> bool:
        self._taken.append(size)
        return sum(self._taken) <= KEPT_BYTES


@dataclass
class FirstPass:
    """The centroids of each assignment column, and the cross table of each pair of partners."""

    account: RowAccount
    groups: Counts  # Counts all rows, so that a split with no valid row is seen.
    digest: int
    features: Moments
    centroids: dict[str, CentroidSums] = field(default_factory=dict)
    crossed: dict[Pair, Counts] = field(default_factory=dict)
    first_labels: dict[str, FirstLabel | None] = field(default_factory=dict)
    spellings: dict[str, set[tuple[int, str]]] = field(default_factory=dict)  # As in `CellNotes`.
    parsed: list["_Rows"] | None = None  # The batches themselves, while they fit the budget.

    @classmethod
    def from_batch(cls, plan: ClusterPlan, budget: Budget | None, batch: Batch) -> "FirstPass":
        rows = _Rows(plan, batch)
        splits = Keys(plan.splits(encode(batch.columns[name]) for name in plan.by))
        groups = Counts.count(splits) if plan.by else Counts(splits, np.array([batch.rows]))
        with rows:
            if plan.standardizes and not np.isfinite(rows.features).all():
                raise NotFinite
            valid_splits = Keys(plan.splits(rows.groups))
            moments = feature_moments(rows.features, valid_splits, bool(plan.standardizes))
            tally = cls(RowAccount(batch.read, batch.filtered), groups, rows.digest, moments)
            for name, column in rows.assignments.items():
                cells = Counts.count(rows.keys(cluster=name))
                keys, keep = plan.parse_keys(cells.keys, notes := CellNotes())
                tally.spellings[name] = notes.spellings
                clusters = keys.axes["cluster"]
                check_distinct(clusters, name, is_label=True)
                is_valid = other_than(clusters, Mark.LEFT_OUT)
                invalid = cells.rows[~is_valid].sum() + rows.batch.invalid
                tally.account.columns.record(name, cells.rows[is_valid].sum(), invalid)
                tally.first_labels[name] = first_label_in(
                    rows.batch, [column], [clusters[keep]], plan.rules
                )
                sums = CentroidSums.from_rows(
                    rows.features, rows.keys(cluster=name), plan.parse_keys
                )
                tally.centroids[name] = sums
            for a, b in plan.pairs:
                cells = Counts.count(rows.keys(a=a, b=b))
                keys, keep = plan.parse_keys(cells.keys)
                tally.crossed[a, b] = cells.where(keep).regrouped(keys.take(keep))
        tally.parsed = (
            [rows.without_text()] if budget and budget.allows(rows.features.nbytes) else None
        )
        return tally

    @classmethod
    def merge(cls, parts: Sequence["FirstPass"]) -> "FirstPass":
        first, account = parts[0], RowAccount.merge([part.account for part in parts])
        groups = (
            Counts.merge([part.groups for part in parts])
            if first.groups.keys.groups
            else first.groups
        )
        total = cls(
            account, groups, _add_digests(parts), Moments.merge([x.features for x in parts])
        )
        if all(part.parsed is not None for part in parts):
            total.parsed = [rows for part in parts for rows in part.parsed or ()]
        for name in first.centroids:
            total.first_labels[name] = earliest_label(part.first_labels[name] for part in parts)
            total.spellings[name] = set().union(*(part.spellings[name] for part in parts))
            total.centroids[name] = CentroidSums.merge([part.centroids[name] for part in parts])
            check_distinct(total.centroids[name].clusters, name, is_label=True)
        for pair in first.crossed:
            total.crossed[pair] = Counts.merge([part.crossed[pair] for part in parts])
        return total

    def __len__(self) -> int:
        return sum(map(len, self.centroids.values())) + sum(map(len, self.crossed.values()))


class Centres(NamedTuple):
    """What the second pass measures from."""

    centroids: dict[str, CentroidSums]
    scaling: Scaling | None  # The centroids are in its units already.
    powers: tuple[int, ...]  # Of the distances, as the metrics need them.


@dataclass
class SecondPass:
    """The distances from the rows to their centroids, summed for each cluster."""

    scatter: dict[tuple[str, int], ScatterSums]  # By column and power.
    digest: int

    @classmethod
    def from_batch(cls, plan: ClusterPlan, centres: Centres, batch: Batch) -> "SecondPass":
        return cls.from_rows(plan, centres, _Rows(plan, batch))

    @classmethod
    def from_rows(cls, plan: ClusterPlan, centres: Centres, rows: "_Rows") -> "SecondPass":
        features = centres.scaling.of_rows(rows.features) if centres.scaling else rows.features
        scatter = {}
        with rows:
            for name, q in itertools.product(plan.assignments, centres.powers):
                keys, centroids = rows.keys(cluster=name), centres.centroids[name]
                scatter[name, q] = ScatterSums.from_rows(
                    features, keys, plan.parse_keys, centroids, q
                )
        return cls(scatter, rows.digest)

    @classmethod
    def merge(cls, parts: Sequence["SecondPass"]) -> "SecondPass":
        names = parts[0].scatter
        scatter = {name: ScatterSums.merge([p.scatter[name] for p in parts]) for name in names}
        return cls(scatter, _add_digests(parts))

    def __len__(self) -> int:
        return sum(map(len, self.scatter.values()))


def _add_digests(parts: Sequence[FirstPass | SecondPass]) -> int:
    return sum(part.digest for part in parts) % (1 << 64)


class _Rows:
    """A batch as arrays. As a context, it turns a refusal into an error that names the cell."""

    def __init__(self, plan: ClusterPlan, batch: Batch) -> None:
        self._plan, self.batch = plan, batch
        has_marks = plan.rules.separators.thousands or plan.rules.separators.decimal == ","
        read = plan.rules.numbers if has_marks else numbers_in
        self.features = stack_columns([read(batch.columns[name]) for name in plan.features])
        if plan.rules.missing:
            self.features[plan.rules.names_any_of(self.features)] = np.nan
        if plan.rules.invalid == "drop" and not (finite := np.isfinite(self.features)).all():
            self._refuse_commas(finite)
            keep = finite.all(axis=1)
            self.batch, self.features = batch.only(keep, "invalid"), self.features[keep]
        self.groups = tuple(encode(self.batch.columns[name]) for name in plan.by)
        self.assignments = {
            name: LabelColumn(name, encode(self.batch.columns[name]), plan.read)
            for name in plan.assignments
        }
        self.digest = self._digest()

    def keys(self, **names: str) -> Keys:
        return Keys(
            self.groups, axes={axis: self.assignments[x].cells for axis, x in names.items()}
        )

    def without_text(self) -> "_Rows":
        """Release the batch's text. Only error messages need it, and the rows have been checked."""
        self.batch = Batch({}, self.batch.rows, str)
        return self

    def _digest(self) -> int:
        """A hash of the rows, in any order, to check that both passes saw the same rows."""
        digests = row_digests(self.features.view(f"u{self.features.itemsize}"))
        for column in (*self.groups, *(column.cells for column in self.assignments.values())):
            numbers = column.codes
            if column.values is not None:
                compact = column.compact()
                hashes = [zlib.crc32(ascii(value).encode()) for value in compact.listed()]
                numbers = np.array(hashes, np.uint64)[compact.codes]
            digests = row_digests((digests + numbers.astype(np.uint64))[:, None])
        return int(digests.sum())

    def _refuse_commas(self, finite: Mask) -> None:
        """Dropping each 2,5 or 1,200 would leave only a feature's whole or small values."""
        readings = self._plan.rules.separators.readings
        for name, is_finite in zip(self._plan.features, finite.T, strict=True):
            if not is_finite.all():
                bad = (~is_finite).nonzero()[0]
                cells = encode(taken(self.batch.columns[name], bad))
                if ambiguous := cells.first_row(lambda cell: bool(readings(cell))):
                    raise self._not_a_feature(int(bad[ambiguous[0]]), name)

    def _not_a_feature(self, row: int, name: str) -> InputError:
        problem = "is missing, or is not a finite number. Leave such rows out with --invalid drop."
        cell = python_value(self.batch.columns[name][row])
        if readings := self._plan.rules.separators.readings(cell):
            problem = comma_advice(readings)
        return InputError(f"{cell_place(self.batch, row, name)} {problem}")

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, NotALabel):
            raise refusal(self.batch, list(self.assignments.values())) from None
        if isinstance(error, NotFinite):
            for row, column in np.argwhere(~np.isfinite(self.features))[:1]:
                raise self._not_a_feature(int(row), self._plan.features[column]) from None
            raise InputError(TOO_LARGE) from None
