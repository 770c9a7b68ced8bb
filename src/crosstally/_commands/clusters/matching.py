"""Steps on clusterings that arrays and logs share."""

from collections.abc import Container
from typing import Any

from crosstally._encoding.classes import OPEN
from crosstally._encoding.labels import Label, other_than
from crosstally._errors import InputError
from crosstally._formulas.matching import best_pairing
from crosstally._tallies.counts import Counts

NO_NOISE = "none"


def match_clusters(counts: Counts, noise: Label | None) -> tuple[float, dict[Any, Any]]:
    """The best kappa of two clusterings' cross table, and {id in b: id in a}."""
    a, b = counts.keys.axes["a"], counts.keys.axes["b"]
    for name, ids in counts.keys.axes.items():
        check_noise(ids.tolist(), noise, name)
    counts = counts.where(other_than(a, noise_id(noise)) & other_than(b, noise_id(noise)))
    first, second = (OPEN.arrange([key]) for key in counts.keys.axes.values())
    kappa, i, j = best_pairing(first.ranks[0], second.ranks[0], counts.rows)
    order = j.argsort()
    pairs = zip(second.labels[j[order]].tolist(), first.labels[i[order]].tolist(), strict=True)
    return kappa, dict(pairs)


def noise_id(noise: Label | None) -> Label | None:
    """The id to leave out, given the `noise` option."""
    return None if noise == NO_NOISE else noise


def check_noise(ids: Container[Label], noise: Label | None, where: str) -> None:
    """Refuse ids that may mark noise, unless the `noise` option settles whether they do."""
    for minus_one in (-1, "-1"):
        if noise is None and minus_one in ids:
            raise InputError(
                f"In {where}, the id -1 may mark noise, as it does for DBSCAN. Leave its rows out "
                f"with --noise={minus_one!r}, or score it as a cluster with --noise none."
            )
    if noise == NO_NOISE and NO_NOISE in ids:
        raise InputError(
            f"In {where}, 'none' is an id, but --noise none says that no id marks noise. If it is "
            "a cluster, leave that option out. If it marks noise, give those rows another id."
        )
