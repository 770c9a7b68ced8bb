"""Statistics of continuous scores, with intervals by the delta method.

Each metric is a smooth function f of sums S = Σ t, where t is the vector of one row's terms: 1, h,
m, h², m², hm, (m − h)², |m − h| and whether |m − h| ≤ 1, for the truth h and the prediction m.
Both are measured from an *anchor*, a value near the group's mean, so that squares lose no digits.
The delta method replaces f by its tangent. A row's influence is then u = ∇f · t, and

    variance ≈ Σ (u − mean u)² = ∇fᵀ (Σ t tᵀ) ∇f − (∇f · S)² / n.

The tally holds S and Σ t tᵀ, so the rows are not read again. With units, u is summed within each
unit first, which gives the sandwich estimator.

The gradient comes from the complex step: ∂f/∂S_k = Im f(S + i ε e_k) / ε. Unlike a finite
difference, this subtracts nothing, so ε can be tiny and the result is exact to rounding.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Mask
from crosstally._encoding.coded import Coded
from crosstally._formulas import uncertainty
from crosstally._formulas.rates import ratio
from crosstally._formulas.studies import RatingMoments, ScoreMoments, SubgroupMoments
from crosstally._kernels.pool import slices
from crosstally._kernels.powers import LAST, ONE, TERMS
from crosstally._results.bounds import Bounds, Scale
from crosstally._results.delta_method import Linearised
from crosstally._results.statistics import Estimand, Reason, Statistics
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys
from crosstally._tallies.power_sums import PowerSums

NO_SCORE = "undefined: predictions that were counted as wrong have no score"
_COMPLEX_STEP = 1e-100
_SUMS_AT_ONCE = 1 << 18  # Limits the memory that the perturbed copies of the sums take.
_SUBGROUP, _WHOLE_GROUP = range(2)  # The layers of `SubgroupStats`.


@dataclass(frozen=True, kw_only=True)
class ContinuousStats(Statistics):
    """A subject's continuous scores, alone or paired with a baseline's.

    The sums have the shape (groups, layers, terms). A layer is a set of rows that a formula needs
    apart from the others. This class has one layer, and its subclasses have more. Formulas get a
    further leading axis of variants, so that one call evaluates many perturbed copies of the sums.
    """

    cells: PowerSums
    by_unit: PowerSums | None = None
    unscored: Counts | None = None  # The groups in which some labels were counted as wrong.

    # 95% intervals of squared errors and standard deviations cover 93% at 60 rows, and 92% at 25.
    enough_rows: ClassVar[int] = 60

    @cached_property
    def formula_inputs(self) -> Sequence[Any]:
        sums = np.where(self._is_unscored[:, None, None], np.nan, self._sums)
        return self._formula_inputs_of(sums[None])

    def reasons(self, estimand: Estimand) -> Iterator[Reason]:
        yield self._is_unscored, lambda _: NO_SCORE

    def within(self, parents: Codes) -> Statistics | None:
        if self.subject.versus or self.subject.part:
            return None
        return SubgroupStats.of(self, self.cells if self.by_unit is None else self.by_unit, parents)

    def closed_form(
        self, estimand: Estimand, value: Floats, level: float, is_robust: bool
    ) -> Bounds | None:
        """Clopper-Pearson's interval, for one subject's adjacent agreement on independent rows."""
        is_proportion = estimand.metric.name == "adjacent_agreement" and not self.subject.versus
        if not is_proportion or self.by_unit is not None:
            return None
        moments = self.formula_inputs[0]
        low, high = uncertainty.clopper_pearson(moments.adjacent[0], moments.total[0], level)
        return Bounds(low, high, "clopper_pearson")

    def influence(self, estimand: Estimand) -> Linearised:
        """For each cell, the mean of its rows' influences u and their sum of squares around it."""
        cells = self._sampled_cells
        group = cells.keys.group
        gradient = self._gradient(estimand)[group, self._layers(cells)]
        cell_sums = (gradient * cells.sums).sum(axis=1)
        group_means = ratio(np.bincount(group, cell_sums, self.groups), self.n)
        effects = cell_sums / cells.rows - group_means[group]
        squares: Floats | float = 0.0
        if self.by_unit is None:
            raw_squares = _bilinear_form(gradient, cells.matrices, gradient)
            squares = np.maximum(raw_squares - cell_sums**2 / cells.rows, 0)
        linearised = Linearised.from_cells(self, estimand, effects, squares)
        return replace(linearised, unseen=self._pseudo_row_shifts(estimand))

    def _changed(self, change: Callable[[Any], Any], **fields: Any) -> Self:
        return super()._changed(change, unscored=self.unscored and change(self.unscored), **fields)

    @property
    def _is_unscored(self) -> Mask:
        return np.isin(self.every_group, self.unscored.keys.group if self.unscored else [])

    # The sums.

    def _formula_inputs_of(self, sums: Array) -> Sequence[Any]:
        """The inputs of the formulas, from sums of the shape (variants, groups, layers, terms)."""
        return [
            ScoreMoments(
                sums[:, :, 0, TERMS * prediction : TERMS * (prediction + 1)],
                self._anchors[:, 2 * prediction : 2 * prediction + 2],
            )
            for prediction in range(2 if self.subject.versus else 1)
        ]

    def _layers(self, cells: PowerSums) -> Codes:
        """The layer of each cell."""
        return np.zeros(len(cells), np.int32)

    @cached_property
    def _anchors(self) -> Floats:
        """For each group, the values from which h and m are measured, for each prediction."""
        anchors = np.zeros((self.groups, 4 if self.subject.versus else 2))
        if len(self.cells):
            by_group = self.cells.regrouped(Keys(self.cells.keys.groups))
            anchors[by_group.keys.group] = by_group.anchors
        return anchors

    def _anchored(self, cells: PowerSums) -> PowerSums:
        """The cells measured from their group's anchors, so that their sums can be added."""
        if not len(cells):  # An empty table is saved without its widths.
            width = TERMS * self._anchors.shape[1] // 2
            return replace(cells, sums=np.zeros((0, width)), products=np.zeros((0, width**2)))
        return cells.around(self._anchors[cells.keys.group])

    @cached_property
    def _sampled_cells(self) -> PowerSums:
        """The anchored cells, kept apart by unit if there are units."""
        return self._anchored(self.cells if self.by_unit is None else self.by_unit)

    @cached_property
    def _sums(self) -> Floats:
        """S, with the shape (groups, layers, terms)."""
        cells, layers = self._anchored(self.cells), self._layers(self.cells)
        sums = np.zeros((self.groups, layers.max(initial=0) + 1, cells.sums.shape[1]))
        sums[cells.keys.group, layers] = cells.sums
        return sums

    def _gradient(self, estimand: Estimand) -> Floats:
        """∇f by the complex step, in the shape of the sums. It is 0 where f is undefined."""
        # Variant k adds i ε to sum k of every group.
        steps = 1j * _COMPLEX_STEP * np.eye(self._sums[0].size)
        steps = steps.reshape(-1, 1, *self._sums.shape[1:])
        derivatives = []
        with np.errstate(all="ignore"):
            for chunk in slices(len(steps), max(_SUMS_AT_ONCE // self._sums.size, 1)):
                values = estimand.across(self._formula_inputs_of(self._sums + steps[chunk]))
                derivatives.append(values.imag / _COMPLEX_STEP)
        gradient: Floats = np.nan_to_num(np.concatenate(derivatives).T.reshape(self._sums.shape))
        return gradient

    # Pseudo-observations. A small sample often has none of the rare rows that matter most, and its
    # variance is then too low. So an interval leaves room for the shift from one more such row.

    def _pseudo_row_shifts(self, estimand: Estimand) -> Floats:
        """The largest fall and rise of f(S + t) − f(S) over the pseudo-observations t.

        The shape is (2, groups), and neither number is negative.
        """
        sums = self._with_pseudo_rows(self._pseudo_rows)
        shifts = estimand.across(self._formula_inputs_of(sums)) - self.value(estimand)
        return np.array([-np.fmin.reduce(shifts, initial=0), np.fmax.reduce(shifts, initial=0)])

    @cached_property
    def _pseudo_rows(self) -> Floats:
        """The terms of the pseudo-observations, with the shape (variants, groups, terms).

        With s the larger of the truth's standard deviation and the RMSE, they are all the
        combinations of h = mean h ± s and, for each prediction, m = h − s, h or h + s.
        """
        moments = ScoreMoments(self._reference_sums[:, :TERMS], self._anchors)
        rmse = np.sqrt(ratio(moments.squared_errors, moments.total))
        step = np.nan_to_num(np.fmax(moments.truth_sd, rmse))
        # h and m have different anchors. A prediction that equals the truth is m = h + anchor_gap.
        anchor_gaps = (self._anchors[:, 0::2] - self._anchors[:, 1::2]).T
        error_choices = [(-1, 0, 1)] * len(anchor_gaps)
        rows = []
        for truth_sign, *error_signs in itertools.product((-1, 1), *error_choices):
            h = moments.truth_offset + truth_sign * step
            terms = []
            for anchor_gap, error_sign in zip(anchor_gaps, error_signs, strict=True):
                m = h + anchor_gap + error_sign * step
                error = abs(error_sign) * step
                last_term = self._pseudo_last_term(error_sign == 0, step)
                terms += [1, h, m, h * h, m * m, h * m, error * error, error, last_term]
            rows.append(np.stack(np.broadcast_arrays(*terms), axis=1))
        return np.array(rows)

    @property
    def _reference_sums(self) -> Floats:
        """For each group, the sums whose mean and spread place the pseudo-observations."""
        sums: Floats = self._sums.sum(axis=1)
        return sums

    def _pseudo_last_term(self, is_exact: bool, step: Floats) -> Floats | float:
        """A pseudo-observation counts as adjacent only if its prediction is exact."""
        return 1.0 if is_exact else 0.0

    def _with_pseudo_rows(self, terms: Floats) -> Floats:
        """A variant of the sums for each pseudo-observation, which is added to every layer."""
        sums: Floats = self._sums + terms[:, :, None]
        return sums


@dataclass(frozen=True, kw_only=True)
class PrmseStats(ContinuousStats):
    """Predictions against the mean h of each response's ratings.

    Layer c holds the responses with c ratings. A response's last term is Σ (rating − h)².
    """

    @classmethod
    def cells_of(
        cls, keys: Keys, ratings: Sequence[Floats], predicted: Floats, *weights: Any, **options: Any
    ) -> PowerSums:
        """Tally responses. `ratings` has an array for each rater, with NaN for no rating.

        The other arguments are those of `PowerSums.from_rows`.
        """
        counts = np.asarray(sum(~np.isnan(rating) for rating in ratings))
        # Measured from the lowest rating, equal ratings have a spread of exactly 0.
        lowest = np.fmin.reduce(ratings)
        mean_offset = ratio(sum(np.nan_to_num(rating - lowest) for rating in ratings), counts)
        squares = sum(np.nan_to_num(rating - lowest - mean_offset) ** 2 for rating in ratings)
        keys = keys._replace(axes={"ratings": Coded(counts)})
        scores = [lowest + mean_offset, predicted]
        return PowerSums.from_rows(keys, scores, *weights, last_term=np.asarray(squares), **options)

    def remarks(self, estimand: Estimand, value: Floats) -> Iterator[tuple[Mask, str | Array]]:
        yield value > 1, "over 1, since too few responses have several ratings"

    def _formula_inputs_of(self, sums: Array) -> Sequence[Any]:
        counts = np.arange(sums.shape[2])[:, None]
        by_response = sums.sum(axis=2)
        moments = RatingMoments(
            by_rating=ScoreMoments((sums * counts).sum(axis=2), self._anchors),
            responses=by_response[..., ONE],
            squared_counts=(sums * counts**2).sum(axis=2)[..., ONE],
            within_squares=by_response[..., LAST],
        )
        return [moments]

    def _layers(self, cells: PowerSums) -> Codes:
        return cells.keys.axes["ratings"].codes

    def _pseudo_last_term(self, is_exact: bool, step: Floats) -> Floats | float:
        """Either the prediction is off by s, or it is exact and Σ (rating − h)² is s²."""
        return step**2 if is_exact else 0.0

    def _with_pseudo_rows(self, terms: Floats) -> Floats:
        """Add each pseudo-observation to the layer with the most ratings."""
        sums = np.repeat(self._sums[None], len(terms), axis=0)
        sums[:, :, -1] += terms
        return sums


@dataclass(frozen=True, kw_only=True)
class SubgroupStats(ContinuousStats):
    """Subgroups, each set against the whole group that it belongs to.

    One layer holds the subgroup's sums, and the other holds the whole group's.
    """

    parents: Codes  # The whole group of each subgroup.

    @classmethod
    def of(cls, scored: Statistics, cells: PowerSums, parents: Codes) -> "SubgroupStats":
        subject = scored.subject._replace(part="subgroup")
        return cls.from_cells(subject, cells, scored.groups, scored.units, parents=parents)

    def influence(self, estimand: Estimand) -> Linearised:
        """The delta method, over all the rows of the whole group.

        Let a and b be the gradients by the subgroup's and the whole group's sums. A row's influence
        is (a + b) · t inside the subgroup, and b · t outside it. So:

            variance = Σ_whole group (b · t)² + Σ_subgroup (a · t) ((a + 2b) · t)

        Scaling all sums leaves the metric as it is, so the influences add up to 0 uncentred.

        With units, t is a unit's sum: over its rows in the subgroup where it multiplies a, and over
        its rows in the whole group where it multiplies b.
        """
        gradient = self._gradient(estimand)
        a, b = gradient[:, _SUBGROUP], gradient[:, _WHOLE_GROUP]
        cells = self._sampled_cells
        subgroup = cells.keys.group
        sample_size: Floats
        if cells.keys.unit is None:
            sample_size = self.n.astype(np.float64)
            products, parent = cells.matrices, self.parents[subgroup]
            inside = _bilinear_form(a[subgroup], products, a[subgroup] + 2 * b[subgroup])
        else:
            sample_size = self.effective_units
            unit_keys = Keys((Coded(self.parents[subgroup]),), cells.keys.unit)
            unit, units, _ = unit_keys.distinct(len(cells))
            unit_sums = _sum_by(unit, cells.sums, len(units.group))
            products, parent = unit_sums[:, :, None] * unit_sums[:, None, :], units.group
            effect = (a[subgroup] * cells.sums).sum(axis=1)
            inside = effect * (effect + 2 * (b[subgroup] * unit_sums[unit]).sum(axis=1))
        whole = _bilinear_form(b, _sum_by(parent, products, self.groups)[self.parents], b)
        variance = np.maximum(whole + np.bincount(subgroup, inside, self.groups), 0)
        scale = Scale(*estimand.metric.range)
        linearised = Linearised.of_rows(scale, sample_size, variance * sample_size**2)
        return replace(linearised, unseen=self._pseudo_row_shifts(estimand))

    def _formula_inputs_of(self, sums: Array) -> Sequence[Any]:
        subgroup = ScoreMoments(sums[:, :, _SUBGROUP], self._anchors)
        whole_group = ScoreMoments(sums[:, :, _WHOLE_GROUP], self._anchors)
        return [SubgroupMoments(subgroup, whole_group)]

    @cached_property
    def _anchors(self) -> Floats:
        """Subgroups share the anchors of their whole group."""
        anchors = np.zeros((self.groups, 2))
        if len(self.cells):
            whole = self.cells.regrouped(Keys((Coded(self.parents[self.cells.keys.group]),)))
            anchors[whole.keys.group] = whole.anchors
        return anchors[self.parents]

    @cached_property
    def _sums(self) -> Floats:
        subgroup = _sum_by(self.cells.keys.group, self._anchored(self.cells).sums, self.groups)
        whole_group = _sum_by(self.parents, subgroup, self.groups)[self.parents]
        return np.stack([subgroup, whole_group], axis=1)

    @property
    def _reference_sums(self) -> Floats:
        return self._sums[:, _WHOLE_GROUP]


def _bilinear_form(left: Floats, matrices: Floats, right: Floats) -> Floats:
    """leftᵀ × matrix × right, for each entry of the first axis."""
    values: Floats = np.einsum("ci,cij,cj->c", left, matrices, right)
    return values


def _sum_by(ids: Codes, values: Floats, size: int) -> Floats:
    """As `np.bincount`, for values that are arrays."""
    totals = np.zeros((size, *values.shape[1:]))
    np.add.at(totals, ids, values)
    return totals
