"""Seeded samples of the kinds that are not labels, to see how often their intervals cover.

A population's true figures are those of one very large sample of it.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

import crosstally as ct
from crosstally._formulas import continuous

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


def scores(random, noise, error, double_scored):
    """Two humans who score 1 to 6, and an engine that is a little biased in a subgroup of 30%."""
    in_subgroup = random.random(len(ability := noise())) < 0.3
    true = 3.5 + ability - 0.4 * in_subgroup
    first, second = (np.rint(true + error * noise()).clip(1, 6) for _ in range(2))
    second[random.random(len(second)) >= double_scored] = np.nan
    engine = 0.4 + 0.9 * true + 0.1 * in_subgroup + error * noise()
    return {"t": first, "h2": second, "p": engine, "subgroup": in_subgroup}


def score_study(log, **options):
    own = {"truth": "t", "predicted": "p", "second": "h2", "subgroup": "subgroup"}
    return ct.score(log, continuous=True, metrics=list(continuous.METRICS), **own, **options)


def ratings(random, noise, error, raters, given, skew):
    """Raters who cut a noisy view of an item into three labels, and each rate only some items."""
    quality, cuts = noise(), np.array([-0.43, 0.43]) + skew
    columns = {f"r{at}": cuts.searchsorted(quality + error * noise()) for at in range(raters)}
    return {name: np.where(random.random(len(x)) < given, x, np.nan) for name, x in columns.items()}


POPULATIONS = {
    # Correlations with the first human of 0.93 and 0.7.
    "scores": [
        Population(scores, x, score_study) for x in itertools.product((0.2, 0.6), (0.25, 1))
    ],
    "raters": [
        Population(
            ratings, (error, *design, skew), functools.partial(ct.raters, raters="r?", **distances)
        )
        for error in (0.05, 0.6)
        for design, skew, distances in [
            ((2, 0.6), 0, {}),
            ((3, 1), 1.3, {"level": "ordinal", "weighting": "linear"}),
            ((5, 0.7), 0, {"level": "interval", "weighting": "quadratic"}),
        ]
    ],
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
        (row["metric"], row["subject"], row["versus"] or "", row["group"].get("subgroup", "")): row[
            "value"
        ]
        for row in results.to_dicts()
    }


def coverage(population, size, trials, true_rows=4_000_000, **options):
    """By metric, subject, baseline and subgroup: the share covered, of the trials with a figure."""
    log, true = sample(population, trials, *size), true_figures(population, true_rows)
    results = population.score(
        log, by="trial", unit="unit" if size[1] else None, ci=True, **options
    )
    rows = results.to_pandas().query("summary.isna() and method.notna() and value.notna()")
    keys = ["metric", "subject", "versus", "group.subgroup"]
    rows = rows.reindex(columns=[*keys, "low", "high"]).astype(dict.fromkeys(keys, object))
    rows = rows.fillna(dict.fromkeys(keys, "")).dropna()
    # Of a subgroup, only the figure that is particular to it.
    rows = rows[(rows["group.subgroup"] == "") | (rows.metric == "dsm")]
    return {
        key: ((own.low <= true[key]) & (true[key] <= own.high)).mean()
        for key, own in rows.groupby(keys)
    }
