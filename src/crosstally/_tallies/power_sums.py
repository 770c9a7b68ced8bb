"""Cells that hold sums of powers of a truth and a prediction, for continuous scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosstally._arrays import Array, Floats, Integers, Mask
from crosstally._errors import InputError
from crosstally._kernels.counting import count_by
from crosstally._kernels.powers import HH, HM, MM, ONE, TERMS, H, M, add_powers
from crosstally._tallies.keys import Keys


@dataclass(slots=True)
class PowerSums:
    """`Cells` of a truth h and one or two predictions m.

    For each prediction, a cell sums `TERMS` terms over its rows: 1, h, m, h², m², hm, (m − h)²,
    |m − h|, and whether |m − h| ≤ 1. In the first six, h and m are measured from anchors, which are
    the scores of the cell's first row. Raw powers would lose the digits of scores far from zero.

    A cell with no rows records that its keys occurred.
    """

    keys: Keys
    rows: Integers
    weights: Floats | None
    anchors: Floats  # (cells, 2 × predictions): the anchors of h and m, for each prediction.
    sums: Floats  # (cells, TERMS × predictions).
    # The sums of the products of every two terms, flattened. Only an interval that treats rows as
    # independent needs them, so there may be no columns.
    products: Floats

    @classmethod
    def from_rows(
        cls,
        keys: Keys,
        scores: Sequence[Floats],
        weights: Floats | None,
        *,
        has_products: bool,
        last_term: Floats | None = None,
        times: Integers | None = None,
        precision: float = 0.0,
    ) -> "PowerSums":
        """Add up rows by their keys. `scores` is the truth, followed by the predictions.

        `last_term` replaces the term that says whether |m − h| ≤ 1. `times` is the number of rows
        that each entry stands for. `precision` is the relative error with which scores were stored.
        """
        ids, keys, cells = keys.distinct(len(scores[0]))
        truth, *predictions = (np.require(x, np.float64, ["C", "A"]) for x in scores)
        width = TERMS * len(predictions)
        rows: Integers = np.zeros(cells, np.int64)
        has_products &= weights is None and keys.unit is None
        anchors = np.zeros((cells, 2 * len(predictions)))
        sums = np.zeros((cells, width))
        products = np.zeros((cells, width**2 if has_products else 0))
        amounts = times.astype(np.float64) if weights is None and times is not None else weights
        outputs = rows, anchors, sums, products, np.empty(width)
        add_powers(ids, truth, tuple(predictions), last_term, amounts, *outputs, precision)
        if times is not None:
            rows = count_by(ids, cells, times * ~np.isnan(scores).any(axis=0))
        totals = None if weights is None else sums[:, ONE].copy()
        return cls(keys, rows, totals, anchors, sums, products)._checked()

    @classmethod
    def merge(cls, parts: Sequence["PowerSums"]) -> "PowerSums":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        tables = [part.to_columns() for part in parts]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        joined = cls.from_columns(Keys.concatenate([part.keys for part in parts]), columns)
        return joined.regrouped(joined.keys)

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Mask | slice) -> "PowerSums":
        kept = {name: column[keep] for name, column in self.to_columns().items()}
        return self.from_columns(self.keys.take(keep), kept)

    def with_keys(self, keys: Keys) -> "PowerSums":
        return replace(self, keys=keys)

    def regrouped(self, keys: Keys) -> "PowerSums":
        """Add up the cells that have the same `keys`, after moving them to common anchors."""
        ids, keys, cells = keys.distinct(len(self))
        anchors, has_weight = np.zeros((cells, self.anchors.shape[1])), self.sums[:, ONE] > 0
        # The last assignment wins, so reversing keeps the anchors of the first cell with weight.
        anchors[ids[has_weight][::-1]] = self.anchors[has_weight][::-1]
        shifted, order = self.around(anchors[ids]), ids.argsort(kind="stable")
        starts = ids[order].searchsorted(np.arange(cells))
        sums, products = (
            np.add.reduceat(x[order], starts) for x in (shifted.sums, shifted.products)
        )
        weights = None if self.weights is None else sums[:, ONE].copy()
        rows = count_by(ids, cells, self.rows)
        return PowerSums(keys, rows, weights, anchors, sums, products)._checked()

    def around(self, anchors: Floats) -> "PowerSums":
        """The same cells, measured from other anchors."""
        shifts, products = self.anchors - anchors, self.products
        with np.errstate(over="ignore", invalid="ignore"):
            if products.size:
                # The shift is a linear map A of the terms, so their products P become A P Aᵀ.
                one_axis = _shifted(self.matrices, shifts[:, None]).swapaxes(1, 2)
                products = _shifted(one_axis, shifts[:, None]).reshape(products.shape)
            return replace(
                self, anchors=anchors, sums=_shifted(self.sums, shifts), products=products
            )

    @property
    def matrices(self) -> Floats:
        """`products` with the shape (cells, terms, terms)."""
        width = self.sums.shape[1]
        return self.products.reshape(len(self), width, width)

    def to_columns(self) -> dict[str, Array]:
        columns: dict[str, Array] = {"rows": self.rows, "anchor": self.anchors, "sum": self.sums}
        weights = {} if self.weights is None else {"weight": self.weights}
        return columns | weights | {"products": self.products}

    @classmethod
    def from_columns(cls, keys: Keys, columns: Mapping[str, Any]) -> "PowerSums":
        sums = columns["anchor"], columns["sum"], columns["products"]
        return cls(keys, columns["rows"], columns.get("weight"), *sums)

    def _checked(self) -> "PowerSums":
        if not (np.isfinite(self.sums).all() and np.isfinite(self.products).all()):
            raise InputError(
                "The scores or weights are too large to add up in float64. Scale them."
            )
        return self


def _shifted(terms: Floats, shifts: Floats) -> Floats:
    """The sums along the last axis, with h replaced by h + a and m by m + b.

    `shifts` has a and b for each prediction. For example, Σ (h + a)² = Σ h² + a (2 Σ h + a n).
    """
    shifted = terms.copy()
    for prediction in range(terms.shape[-1] // TERMS):
        start = TERMS * prediction
        n, h, m = (terms[..., start + term] for term in (ONE, H, M))
        a, b = shifts[..., 2 * prediction], shifts[..., 2 * prediction + 1]
        shifted[..., start + H] += a * n
        shifted[..., start + M] += b * n
        shifted[..., start + HH] += a * (2 * h + a * n)
        shifted[..., start + MM] += b * (2 * m + b * n)
        shifted[..., start + HM] += a * m + b * (h + a * n)
    return shifted
