"""Choose a clustering by the procedure of Qiao and Jiao (2018)."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosstally._commands.clusters.passes import k_in_name
from crosstally._encoding.keys import key_text
from crosstally._errors import InputError, shown, suggestion
from crosstally._results.gates import meets
from crosstally._results.outcome import Selection
from crosstally._results.rows import Groups, Section

_NO_PARTNER = "no two columns end in the same number, so none has a partner"


@dataclass(frozen=True)
class Procedure:
    train: str | None
    min_kappa: float

    @classmethod
    def from_options(cls, train: Any, min_kappa: Any, is_grouped: bool) -> "Procedure":
        if not isinstance(min_kappa, numbers.Real) or not -1 <= float(min_kappa) <= 1:
            raise InputError(f"--min-kappa must be from -1 to 1, not {shown(min_kappa)}.")
        if train is not None and not is_grouped:
            raise InputError("--train names a value of the --by column, so it needs --by.")
        return cls(None if train is None else key_text(train), float(min_kappa))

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

    def select(self, section: Section, train: int | None, clusters: Mapping[str, int]) -> Selection:
        """The lowest Davies-Bouldin among the columns that agree with all their partners."""
        return Selection(*self._choose(section, train, clusters), train, self.min_kappa)

    def _choose(
        self, section: Section, train: int | None, clusters: Mapping[str, int]
    ) -> tuple[str | None, bool | None, str]:
        if train is None:
            return None, None, "Nothing is selected: name the training split with --train."
        index = {b.subject: b.value[train] for b in section.blocks if b.versus is None}
        agrees: dict[str, Any] = {}
        for name in index:
            kappas = [b.value for b in section.blocks if b.versus and name in (b.subject, b.versus)]
            if kappas:
                agrees[name] = meets(np.array(kappas), ">=", self.min_kappa).all(axis=0)
        candidates = [name for name in agrees if agrees[name][train] and not np.isnan(index[name])]
        bar = f"kappa of {self.min_kappa:g}"
        if not candidates:
            cause = f"no column reaches a {bar} with its partners"
            return None, None, f"Nothing is selected: {cause if agrees else _NO_PARTNER}."
        lowest = min(index[name] for name in candidates)
        # One partition under other ids sums in another order, so ties are not exact.
        tied = [name for name in candidates if math.isclose(index[name], lowest, rel_tol=1e-12)]
        chosen = min(tied, key=lambda name: k_in_name(name) or clusters[name])
        reason = (
            f"Selected {chosen}: the lowest Davies-Bouldin ({lowest:.3f}) that reaches a {bar}."
        )
        if section.groups.count == 1:
            return chosen, None, f"{reason} There is no other split to confirm it."
        if agrees[chosen].all():
            return chosen, True, f"{reason} Confirmed in every other split."
        [split] = section.groups.named(int(agrees[chosen].argmin())).values()
        return chosen, False, f"{reason} Not confirmed: it falls short in {shown(split)}."
