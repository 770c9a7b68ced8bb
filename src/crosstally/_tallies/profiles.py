"""Count items by their ratings, whoever gave them. A few such profiles cover very many items."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosstally._arrays import Codes, Floats
from crosstally._encoding.coded import Coded, object_array
from crosstally._encoding.labels import Mark
from crosstally._formulas.raters import Profiles
from crosstally._kernels.interning import intern_bytes, intern_integers, row_digests
from crosstally._kernels.ratings import add_looked_up
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys

RATING = "rating."


def count_profiles(keys: Keys, raters: Sequence[Coded], weights: Floats | None) -> Counts:
    """Each rater's values are labels. The axes are an item's ratings in order, the absent last."""
    found = {label for rater in raters for label in rater.values.tolist()} - {Mark.LEFT_OUT}
    labels = [*sorted(found, key=lambda label: (isinstance(label, str), label)), Mark.LEFT_OUT]
    position = {label: at for at, label in enumerate(labels)}
    ranks = [np.array([position[x] for x in rater.values.tolist()], np.int64) for rater in raters]
    base, ids = len(raters) + 1, np.zeros(len(raters[0]), np.int64)
    if len(found) * np.log2(base) < 62:  # Then a profile is a number, with a digit for each label.
        digits = np.append(base ** np.arange(len(found)), 0)
        for rater, own in zip(raters, ranks, strict=True):
            add_looked_up(digits[own], rater.codes, ids)
        ids, examples = intern_integers(ids)
    else:
        ids = examples = np.arange(len(ids))
    cells = Counts.count(keys._replace(axes={"example": Coded(ids)}), None, weights)
    rows = examples[cells.keys.axes["example"].codes]
    ordered = np.sort([own[x.codes[rows]] for x, own in zip(raters, ranks, strict=True)], axis=0)
    axes = {f"{RATING}{at}": Coded(codes, object_array(labels)) for at, codes in enumerate(ordered)}
    return cells.regrouped(cells.keys._replace(axes=axes))


def distinct_profiles(item: Codes, label: Codes, items: int) -> tuple[Codes, Profiles]:
    """Each item's profile, from the item and the label of every rating."""
    cells = Counts.count(Keys((Coded(item), Coded(label))))
    item, label = (key.codes for key in cells.keys.groups)
    starts = item.searchsorted(np.arange(items + 1))
    entries: Any = np.stack([label, cells.rows], axis=1, dtype=np.int32)
    profile, examples = intern_bytes(8 * starts, entries.view(np.uint8).ravel())
    # Seeded draws follow the order of the cells, which must not depend on that of the rows.
    digests = np.add.reduceat(row_digests(entries.view(np.uint64)), starts[:-1])
    order = digests[examples].argsort()
    profile, examples = order.argsort()[profile], examples[order]
    return profile, Profiles(starts, label, cells.rows).take(examples)


def profiles_of_axes(ranks: Sequence[Codes], labels: int) -> tuple[Codes, Profiles]:
    """The same from the axes of `count_profiles`, as positions among so many labels."""
    place, item = np.nonzero((stacked := np.array(ranks)) < labels)
    return distinct_profiles(item, stacked[place, item], stacked.shape[1])
