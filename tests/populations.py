"""Seeded samples of the kinds that are not labels, to see how often their intervals cover.

A population's true figures are those of one very large sample of it.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

import crosstally as ct

SIZES = [(100, False), (500, False), (250, True), (1000, True)]  # Rows, and whether in units of 10.


class Population(NamedTuple):
    draw: object  # Takes a generator, a function for noise, and the parameters. Gives columns.
    parameters: tuple
    score: object


def probabilities(random, noise, separation, share):
    """Binormal scores, as probabilities that are overconfident. The baseline is a little worse."""
    common = noise()
    truth = random.random(common.shape) < share

    def stated(apart, errors):
        odds = apart * (apart * (truth - 0.5) + errors) + np.log(share / (1 - share))
        return 1 / (1 + np.exp(-1.3 * odds))

    baseline = stated(0.85 * separation, 0.8 * common + 0.6 * noise())
    return {"t": truth, "p": stated(separation, common), "b": baseline}


POPULATIONS = {
    "probabilities": [
        Population(
            probabilities, x, functools.partial(ct.score, truth="t", probability="p", baseline="b")
        )
        # Areas of 0.7, 0.9 and 0.98.
        for x in itertools.product((0.74, 1.81, 2.9), (0.5, 0.15))
    ],
}


def sample(population, trials, rows, has_units):
    """Within a unit, noise has a correlation of 0.2."""
    random = np.random.default_rng([trials, rows, *(round(100 * x) for x in population.parameters)])

    def noise():
        own = random.normal(size=trials * rows)
        shared = random.normal(size=trials * rows // 10).repeat(10)
        return np.sqrt(0.8) * own + np.sqrt(0.2) * shared if has_units else own

    keys = {"trial": np.arange(trials).repeat(rows), "unit": np.tile(np.arange(rows) // 10, trials)}
    return population.draw(random, noise, *population.parameters) | keys


@functools.cache
def true_figures(population, rows):
    results = population.score(sample(population, 1, rows, False))
    return {
        (row["metric"], row["subject"], row["versus"]): row["value"] for row in results.to_dicts()
    }


def coverage(population, size, trials, true_rows=4_000_000, **options):
    """By metric, subject and baseline: the share of trials covered, among those with a figure."""
    log, true = sample(population, trials, *size), true_figures(population, true_rows)
    results = population.score(
        log, by="trial", unit="unit" if size[1] else None, ci=True, **options
    )
    rows = results.to_pandas().query("summary.isna() and method.notna() and value.notna()")
    found = {}
    for (metric, subject, versus), own in rows.fillna({"versus": ""}).groupby(
        ["metric", "subject", "versus"]
    ):
        value = true[metric, subject, versus or None]
        found[metric, subject, versus] = ((own.low <= value) & (value <= own.high)).mean()
    return found
