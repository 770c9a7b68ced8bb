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
        chance = random.beta(9 * share, 9 * (1 - share), (trials, unit.max() + 1))[:, unit]
        errors = (random.random(shape) >= chance) * random.integers(1, 3, shape)
        return (truth + errors) % 3, 1 - random.binomial(5, 1 - chance) / 5 * random.uniform(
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
    values = {name: float(naive.single_figure(name, rows, classes)) for name in METRICS}
    return values | {"right": accuracy, "part": 1 - 0.75 * (1 - accuracy)}


def coverage(setting, trials, interval, resamples):
    """By metric and whether it is a difference: the share of trials covered, and the mean width."""
    log = sample(setting, trials)
    subject, baseline = (population(setting, 1 - x * (1 - setting.accuracy)) for x in (1, 1.25))
    options = {"by": "trial", "unit": setting.units and "unit", "ci": True, "interval": interval}
    labels = {"truth": "t", "predicted": "p", "baseline": "b", "metrics": METRICS}
    runs = {None: ct.score(log, **labels, resamples=resamples, **options)}
    for name in VALUES if interval == "robust" else ():
        runs[name] = ct.score(log, value=name, baseline=f"b_{name}", metrics="mean", **options)
    by_metric = {}
    for value, results in runs.items():
        rows = results.to_pandas().query("summary.isna() and label.isna() and method.notna()")
        for (metric, is_difference), group in rows.groupby(["metric", rows.versus.notna()]):
            name = value or metric
            true = subject[name] - baseline[name] * is_difference
            covered = (group.low <= true) & (true <= group.high)
            by_metric[name, is_difference] = covered.mean(), (group.high - group.low).mean()
    return by_metric


class RunSetting(NamedTuple):
    """Two runs, or two columns, that answer the same questions."""

    rows: int
    units: int  # Of log-normal sizes, or 0 for independent rows.
    is_weighted: bool  # By log-normal sampling weights.
    accuracy: float


ACCURACIES = (0.6, 0.85, 0.95)
TEN_UNITS = [RunSetting(rows, 10, False, x) for rows in (200, 1000) for x in ACCURACIES]
WEIGHTED = [
    RunSetting(rows, units, True, x)
    for rows, units in ((100, 0), (500, 0), (250, 25))
    for x in ACCURACIES
]


def run_sample(setting, trials):
    """As `sample`, but each trial draws its unit sizes, and the runs differ within each unit."""
    rows, units, is_weighted, accuracy = setting
    random = np.random.default_rng([rows, units, is_weighted, round(100 * accuracy)])
    shape = (trials, rows)
    trial, unit = np.indices(shape)
    if units:
        sizes = random.lognormal(0, 1, (trials, units))
        counts = 1 + random.multinomial(rows - units, sizes / sizes.sum(axis=1, keepdims=True))
        unit = np.tile(np.arange(units), trials).repeat(counts.ravel()).reshape(shape)
    truth = random.integers(0, 3, shape)
    log = {"trial": trial, "unit": unit, "t": truth, "w": random.lognormal(0, 1, shape)}
    log["question"] = np.arange(truth.size)
    for run, share in (("new", accuracy), ("old", 1 - 1.25 * (1 - accuracy))):
        chance = random.beta(9 * share, 9 * (1 - share), (trials, units or rows))[trial, unit]
        log[run] = (truth + (random.random(shape) >= chance) * random.integers(1, 3, shape)) % 3
        log[f"{run}_right"] = log[run] == truth
        lost = random.binomial(5, 1 - chance) / 5 * random.uniform(0.5, 1, shape)
        log[f"{run}_part"] = 1 - lost
    return {name: column.ravel() for name, column in log.items()}


def compare_coverage(setting, trials, resamples):
    """By metric and whether it is a difference: the share of trials in which `compare` covers."""
    log, classes = run_sample(setting, trials), Setting(0, None, 0, (1 / 3,) * 3)
    new, old = (population(classes, 1 - x * (1 - setting.accuracy)) for x in (1, 1.25))
    options = {"id": "question", "by": "trial", "ci": True, "resamples": resamples}
    options["unit"] = "unit" if setting.units else None
    options["weight"] = "w" if setting.is_weighted else None
    labels = {"truth": "t", "predicted": ["new", "old"], "metrics": ["accuracy", "kappa", "f1"]}
    runs = {None: ct.compare(log, **labels, baseline="old", **options)}
    for name in VALUES:
        columns = [f"new_{name}", f"old_{name}"]
        runs[name] = ct.compare(log, value=columns, baseline=columns[1], metrics="mean", **options)
    shares = {}
    for value, results in runs.items():
        rows = results.to_pandas().query("summary.isna() and label.isna()")
        rows = rows[rows.subject.str.startswith("new")]
        rows = rows[rows.metric.isin(["mean"] if value else labels["metrics"])]
        for (metric, is_difference), group in rows.groupby(["metric", rows.versus.notna()]):
            name = value or metric
            true = new[name] - old[name] * is_difference
            shares[name, is_difference] = ((group.low <= true) & (true <= group.high)).mean()
    return shares
