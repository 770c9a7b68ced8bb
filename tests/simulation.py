"""Seeded samples from known populations, to see how often intervals cover the truth.

Within a unit, being right has a correlation of 0.1. An error falls on either other class. The
baseline copies the subject in half the rows, and otherwise errs half as often again.
"""

import itertools
from typing import NamedTuple

import naive
import numpy as np

import crosstally as ct

METRICS = ("accuracy", "kappa", "linear_kappa", "quadratic_kappa", "f1", "mcc")
VALUES = {"right": "mean of 0 and 1", "part": "mean of fractions"}


class Setting(NamedTuple):
    rows: int
    units: str | None  # "equal" or "unequal", and 10 rows each on average.
    accuracy: float
    shares: tuple[float, ...]


SIZES = [(100, None), (500, None), *itertools.product((250, 1000), ("equal", "unequal"))]
SETTINGS = [
    Setting(*size, accuracy, shares)
    for size in SIZES
    for accuracy in (0.6, 0.85, 0.95, 0.99)
    for shares in ((1 / 3,) * 3, (0.8, 0.15, 0.05))
]


def sample(setting, trials):
    rows, units, accuracy, shares = setting
    random = np.random.default_rng(
        [rows, len(units or ""), round(100 * accuracy), int(9 * shares[0])]
    )
    shape, unit = (trials, rows), np.arange(rows) // (10 if units else 1)
    if units == "unequal":  # Log-normal sizes: the largest of 25 has about 50 rows.
        sizes = np.exp(
            np.sort(np.random.default_rng(0).normal(size=(999, rows // 10))).mean(axis=0)
        )
        unit = np.searchsorted(sizes.cumsum() / sizes.sum() * rows, np.arange(rows) + 0.5)
    truth = random.choice(3, shape, p=shares)

    def answers(share):
        """Labels, and fractions: those of five tries, with partial credit."""
        own = random.beta(9 * share, 9 * (1 - share), (trials, unit.max() + 1))[:, unit]
        errors = (random.random(shape) >= own) * random.integers(1, 3, shape)
        return (truth + errors) % 3, 1 - random.binomial(5, 1 - own) / 5 * random.uniform(
            0.5, 1, shape
        )

    (p, part), others = answers(accuracy), answers(1 - 1.5 * (1 - accuracy))
    copies = random.random(shape) < 0.5
    b, b_part = np.where(copies, p, others[0]), np.where(copies, part, others[1])
    log = {
        "trial": np.indices(shape)[0],
        "unit": np.tile(unit, (trials, 1)),
        "t": truth,
        "p": p,
        "b": b,
    }
    log |= {"right": p == truth, "b_right": b == truth, "part": part, "b_part": b_part}
    return {name: column.ravel() for name, column in log.items()}


def population(setting, accuracy):
    cells = [
        (t, p, share * (accuracy if t == p else (1 - accuracy) / 2))
        for t, share in enumerate(setting.shares)
        for p in range(3)
    ]
    rows, classes = naive.rows_of(*zip(*cells, strict=True)), {0: 0, 1: 1, 2: 2}
    figures = {name: float(naive.single_figure(name, rows, classes)) for name in METRICS}
    return figures | {"right": accuracy, "part": 1 - 0.75 * (1 - accuracy)}


def coverage(setting, trials, interval, resamples):
    """By figure and whether it is a difference: the share of trials covered, and the mean width."""
    log = sample(setting, trials)
    own, baseline = (population(setting, 1 - x * (1 - setting.accuracy)) for x in (1, 1.25))
    options = {"by": "trial", "unit": setting.units and "unit", "ci": True, "interval": interval}
    labels = {"truth": "t", "predicted": "p", "baseline": "b", "metrics": METRICS}
    runs = {None: ct.score(log, **labels, resamples=resamples, **options)}
    for name in VALUES if interval == "robust" else ():
        runs[name] = ct.score(log, value=name, baseline=f"b_{name}", metrics="mean", **options)
    found = {}
    for value, results in runs.items():
        rows = results.to_pandas().query("summary.isna() and label.isna() and method.notna()")
        for (metric, is_difference), group in rows.groupby(["metric", rows.versus.notna()]):
            name = value or metric
            true = own[name] - baseline[name] * is_difference
            covered = (group.low <= true) & (true <= group.high)
            found[name, is_difference] = covered.mean(), (group.high - group.low).mean()
    return found
