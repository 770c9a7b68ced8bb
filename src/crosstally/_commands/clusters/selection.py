"""Choose a clustering by the procedure of Qiao and Jiao (2018)."""

import math
import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosstally._arrays import Integers
from crosstally._commands.clusters.figures import Clustering
from crosstally._commands.clusters.plan import CONFIRMED, k_in_name
from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.keys import key_text
from crosstally._errors import InputError, listing, shown, suggestion
from crosstally._formulas.clustering import CLUSTER_KAPPA, DAVIES_BOULDIN
from crosstally._results.gates import Gate, meets
from crosstally._results.outcome import Selection
from crosstally._results.rows import Groups, Section

_NO_PARTNER = "no two columns end in the same number, so none has a partner"
_DEFAULT_MIN_SIZE = "1%"  # A few outliers in a cluster of their own make Davies-Bouldin fall.
_SIZE = re.compile(
    r"\s*(?:(?P<rows>[0-9]{1,18})|(?P<percent>[0-9]{1,2}(\.[0-9]*)?|\.[0-9]+)\s*%)\s*"
)


@dataclass(frozen=True)
class Procedure:
    train: str | None
    min_kappa: float
    min_rows: int
    min_percent: float

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Procedure":
        train, min_kappa, min_size = options["train"], options["min_kappa"], options["min_size"]
        if not (size := _SIZE.fullmatch(_DEFAULT_MIN_SIZE if min_size is None else str(min_size))):
            raise InputError(
                f"--min-size takes rows or a share, such as 50 or 1%, not {shown(min_size)}."
            )
        if not isinstance(min_kappa, numbers.Real) or not -1 <= float(min_kappa) <= 1:
            raise InputError(f"--min-kappa must be from -1 to 1, not {shown(min_kappa)}.")
        if train is not None and options["by"] is None:
            raise InputError("--train names a value of the --by column, so it needs --by.")
        least = int(size["rows"] or 0), float(size["percent"] or 0)
        split = None if train is None else KeyRules.from_options(options).key(key_text(train))
        return cls(split, float(min_kappa), *least)

    def training_group(self, groups: Groups) -> int | None:
        if not groups.keys:
            return 0
        if self.train is None:
            return None
        [(column, key)] = groups.keys.items()
        if self.train not in (splits := key.tolist()):
            raise InputError(
                f"No row has --train {shown(self.train)} in column {shown(column)}. "
                + suggestion(self.train, splits)
            )
        return splits.index(self.train)

    def select(
        self, section: Section, train: int | None, columns: Mapping[str, Clustering]
    ) -> Selection:
        """The lowest Davies-Bouldin among the columns that agree with all their partners."""

        def nothing(cause: str) -> Selection:
            return Selection(None, None, f"Nothing is selected: {cause}.", train, self.min_kappa)

        if train is None:
            return nothing("name the training split with --train")
        index = {
            b.subject: b.value[train] for b in section.only(False, False, DAVIES_BOULDIN).blocks
        }
        sizes = {name: own.sizes[train] for name, own in columns.items()}
        agrees, bar = self._agreement(section), f"kappa of {self.min_kappa:g}"
        agreed = [x for x in index if x in agrees and agrees[x][train] and not np.isnan(index[x])]
        if not agreed:
            return nothing(
                f"no column reaches a {bar} with its partners" if agrees else _NO_PARTNER
            )
        if not (candidates := [name for name in agreed if self._is_large_enough(sizes[name])]):
            return nothing(f"each column that reaches a {bar} has a cluster under --min-size")
        lowest = min(index[name] for name in candidates)
        # One partition under other ids sums in another order, so ties are not exact.
        tied = [name for name in candidates if math.isclose(index[name], lowest, rel_tol=1e-12)]
        chosen = min(tied, key=lambda name: k_in_name(name) or len(sizes[name]))
        smallest, rows = int(sizes[chosen].min()), int(sizes[chosen].sum())
        size = f"{smallest:,} of {rows:,} rows ({100 * smallest / rows:.2g}%)"
        text = f"Selected {chosen}: the lowest Davies-Bouldin ({lowest:.3f}) that reaches a {bar}."
        text += f" Its smallest cluster holds {size}."
        if too_small := [name for name in agreed if name not in candidates]:
            text += f" --min-size rules out {listing(too_small)}."
        confirmed, ending = None, "There is no other split to confirm it."
        if section.groups.count > 1:
            [split] = section.groups.named(int(agrees[chosen].argmin())).values()
            confirmed, ending = bool(agrees[chosen].all()), "Confirmed in every other split."
            ending = ending if confirmed else f"Not confirmed: it falls short in {shown(split)}."
        return Selection(chosen, confirmed, f"{text} {ending}", train, self.min_kappa, smallest)

    def _agreement(self, section: Section) -> dict[str, Any]:
        """For each column that has partners, the splits in which it agrees with them all."""
        agrees: dict[str, Any] = {}
        for block in section.only(True, False, CLUSTER_KAPPA).blocks:
            for name in (block.subject, str(block.versus)):
                agrees[name] = agrees.get(name, True) & meets(block.value, ">=", self.min_kappa)
        return agrees

    def _is_large_enough(self, sizes: Integers) -> bool:
        percent = 100 * sizes.min(keepdims=True) / sizes.sum()
        return bool(sizes.min() >= self.min_rows and meets(percent, ">=", self.min_percent))


def confirmation(selection: Selection) -> Gate:
    error = {
        True: "",
        False: "the selection falls short in another split",
        None: "there is no other split" if selection.subject else "nothing is selected",
    }
    return Gate(CONFIRMED, 1, [], error=error[selection.confirmed])
