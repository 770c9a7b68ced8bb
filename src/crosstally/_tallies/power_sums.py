"""Cells that hold the sums from which continuous scores are judged."""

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
    """`Cells` of a truth and one or two predictions. One with no rows shows that its keys occur."""

    keys: Keys
    rows: Integers
    weights: Floats | None
    anchors: Floats  # For each prediction, the truth's and its own.
    sums: Floats  # For each prediction, the kernel's terms.
    products: Floats  # Of every two terms. Only intervals by rows need them, so there may be none.

    @classmethod
    def from_rows(
        cls,
        keys: Keys,
        scores: Sequence[Floats],
        weights: Floats | None,
        *,
        has_products: bool,
        last: Floats | None = None,
        times: Integers | None = None,
        precision: float = 0.0,
    ) -> "PowerSums":
        """The truth comes first. An entry stands for one row, or so many `times`.

        `precision` is the relative error with which the scores were stored.
        """
        ids, keys, cells = keys.distinct(len(scores[0]))
        truth, *predictions = map(_read_only, scores)
        width, rows = TERMS * len(predictions), np.zeros(cells, np.int64)
        has_products &= weights is None and keys.unit is None
        anchors, sums, products = (
            np.zeros((cells, size))
            for size in (2 * len(predictions), width, width**2 * has_products)
        )
        amounts = times.astype(np.float64) if weights is None and times is not None else weights
        outputs = rows, anchors, sums, products, np.empty(width)
        add_powers(ids, truth, tuple(predictions), last, amounts, *outputs, precision)
        if times is not None:
            rows = count_by(ids, cells, times * ~np.isnan(scores).any(axis=0))
        totals = None if weights is None else sums[:, ONE].copy()
        return cls(keys, rows, totals, anchors, sums, products)._checked()

    @classmethod
    def merge(cls, parts: Sequence["PowerSums"]) -> "PowerSums":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        saved = [part.to_columns() for part in parts]
        columns = {name: np.concatenate([own[name] for own in saved]) for name in saved[0]}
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
        ids, keys, cells = keys.distinct(len(self))
        anchors, has_weight = np.zeros((cells, self.anchors.shape[1])), self.sums[:, ONE] > 0
        anchors[ids[has_weight][::-1]] = self.anchors[has_weight][::-1]
        moved, order = self.around(anchors[ids]), ids.argsort(kind="stable")
        starts = ids[order].searchsorted(np.arange(cells))
        sums, products = (np.add.reduceat(x[order], starts) for x in (moved.sums, moved.products))
        weights = None if self.weights is None else sums[:, ONE].copy()
        rows = count_by(ids, cells, self.rows)
        return PowerSums(keys, rows, weights, anchors, sums, products)._checked()

    def around(self, anchors: Floats) -> "PowerSums":
        """The same cells, each with other anchors."""
        gaps, products = self.anchors - anchors, self.products
        with np.errstate(over="ignore", invalid="ignore"):
            if products.size:
                half = _shifted(self.matrices, gaps[:, None]).swapaxes(1, 2)
                products = _shifted(half, gaps[:, None]).reshape(products.shape)
            return replace(self, anchors=anchors, sums=_shifted(self.sums, gaps), products=products)

    @property
    def matrices(self) -> Floats:
        width = self.sums.shape[1]
        return self.products.reshape(len(self), width, width)

    def to_columns(self) -> dict[str, Array]:
        columns = {"rows": self.rows, "anchor": self.anchors, "sum": self.sums}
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


def _shifted(terms: Floats, gaps: Floats) -> Floats:
    """Terms along the last axis, as they would be if h and m were larger by these gaps."""
    moved = terms.copy()
    for side in range(terms.shape[-1] // TERMS):
        one, h, m = (terms[..., TERMS * side + term] for term in (ONE, H, M))
        a, b = gaps[..., 2 * side], gaps[..., 2 * side + 1]
        steps = {H: a * one, M: b * one, HH: a * (2 * h + a * one), MM: b * (2 * m + b * one)}
        for term, step in (steps | {HM: a * m + b * (h + a * one)}).items():
            moved[..., TERMS * side + term] += step
    return moved


def _read_only(scores: Floats) -> Floats:
    """To a kernel that is part of an array's type, and Arrow's arrays are never writeable."""
    view = np.require(scores, np.float64, ["C", "A"]).view()
    view.flags.writeable = False
    return view
