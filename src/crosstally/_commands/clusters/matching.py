"""Steps on clusterings that arrays and logs share."""

from typing import Any

from crosstally._encoding.classes import OPEN
from crosstally._encoding.labels import Label, other_than
from crosstally._errors import InputWarning, warn
from crosstally._formulas.matching import best_pairing
from crosstally._tallies.counts import Counts


def match_clusters(counts: Counts, noise: Label | None) -> tuple[float, dict[Any, Any], int]:
    """The best kappa of two clusterings' cross table, its mapping, and the rows it rests on."""
    a, b = counts.keys.axes["a"], counts.keys.axes["b"]
    counts = counts.where(other_than(a, noise) & other_than(b, noise))
    first, second = (OPEN.arrange([key]) for key in counts.keys.axes.values())
    kappa, i, j = best_pairing(first.ranks[0], second.ranks[0], counts.rows)
    order = j.argsort()
    pairs = zip(second.labels[j[order]].tolist(), first.labels[i[order]].tolist(), strict=True)
    return kappa, dict(pairs), int(counts.rows.sum())


def warn_of_minus_one(what: str) -> None:
    warn(
        f"In {what}, -1 is scored as a cluster. If it marks noise, leave it out with --noise=-1.",
        InputWarning,
    )
