"""The metrics of benchmark runs, and of pairs of them."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from crosstally._formulas import values
from crosstally._formulas.metric import Metric, by_name

if TYPE_CHECKING:
    from crosstally._kernels.jit import Floats

NOTHING_SHARED = "the two runs have no question in common"
_UNTESTED = "the two runs share fewer than two questions or units"


def pass_at(k: int, samples: int, passed: int) -> float:
    """The chance that some of k samples passes, drawn without replacement. Exact for any size."""
    return float(1 - Fraction(math.comb(samples - passed, k), math.comb(samples, k)))


def holm(p: Floats) -> Floats:
    """Holm's correction, down each column. A test that is undefined is not counted."""
    order, tests = p.argsort(axis=0), (~np.isnan(p)).sum(axis=0)
    steps = np.take_along_axis(p, order, 0) * (tests - np.arange(len(p))[:, None])
    corrected = np.empty_like(p)
    np.put_along_axis(corrected, order, np.maximum.accumulate(steps, axis=0).clip(0, 1), 0)
    return corrected


def ranks_of(merits: Floats, precision: float) -> Floats:
    """Down each column, where higher is better. Tied runs share the better rank."""
    better = (merits[None] > (merits + precision * abs(merits))[:, None]).sum(axis=1)
    return np.where(np.isnan(merits), np.nan, 1.0 + better)


def metrics_of_runs(best: str, ks: tuple[int, ...]) -> dict[str, Metric]:
    """With `best` as the run says, and a pass rate for each k."""
    mean = replace(
        values.MEAN,
        definition="The mean of the questions' values. With samples, a question's value is the "
        "mean of its own.",
        best="low" if best == "low" else "high",
        importance=9,
    )
    pass_rates = [
        replace(
            values.MEAN,
            name=f"pass@{k}",
            definition=f"The unbiased chance that one of a question's {k} samples passes.",
            undefined_when=f"a question has fewer than {k} samples",
            range=(0, 1),
        )
        for k in ks
    ]
    return by_name(mean, values.METRICS["stderr"], RANK, *pass_rates, *PAIRED)


def _paired(name: str, definition: str, is_count: bool, best: str) -> Metric:
    return Metric(
        name,
        lambda pairs: getattr(pairs, name),
        definition,
        NOTHING_SHARED if is_count else _UNTESTED,
        best="low" if best == "low" else "high",
        range=(0, math.inf if is_count else 1),
        is_count=is_count,
        is_p_value=not is_count,
        is_paired=True,
        has_interval=False,
    )


RANK = Metric(
    "rank",
    ranks_of,
    "1 plus the number of better runs. Its ends count only the runs that are surely better or "
    "worse, by p_holm.",
    "the run has no question",
    best="low",
    range=(1, math.inf),
    is_count=True,
)
P_HOLM = _paired("p_holm", "p after Holm's correction, over the pairs of one group.", False, "low")
PAIRED = (
    _paired(
        "wins", "The questions on which the subject is better than the other run.", True, "high"
    ),
    _paired("losses", "The questions on which it is worse.", True, "low"),
    _paired(
        "p",
        "The exact McNemar test where every value is 0 or 1 and there are no units, and otherwise "
        "the paired t-test, clustered by unit.",
        False,
        "low",
    ),
    P_HOLM,
)
