"""Intervals of labels with sampling weights."""

import numpy as np
import pandas as pd
import pytest
from support import pick

import crosstally as ct

random = np.random.default_rng(0)
LOG = pd.DataFrame({"t": random.integers(0, 3, 900), "w": random.lognormal(0, 0.8, 900)})
LOG["p"] = np.where(random.random(900) < 0.6, LOG.t, random.integers(0, 3, 900))
LOG["u"], LOG["g"], LOG["right"] = np.arange(900) // 6, np.arange(900) % 2, LOG.p == LOG.t
OPTIONS = {"truth": "t", "predicted": "p", "weight": "w"}


def ends(results, metric, **where):
    row = pick(results, metric, **where)
    return row["low"], row["high"]


@pytest.mark.parametrize("unit", [None, "u"])
def test_accuracy_has_the_interval_of_a_weighted_mean(unit):
    mean = ct.score(LOG, value="right", weight="w", unit=unit, ci=True)
    labels = ct.score(LOG, **OPTIONS, unit=unit, ci=True)
    assert ends(labels, "accuracy") == pytest.approx(ends(mean, "mean"))


@pytest.mark.parametrize("unit", [None, "u"])
def test_the_bootstrap_matches_reweighting_each_row(unit):
    batch = LOG.u if unit else LOG.index
    draws = np.random.default_rng(1).exponential(size=(3000, 900))[:, batch] * LOG.w.to_numpy()
    shares = draws @ (LOG.right & (LOG.t == 1)) / (draws @ (LOG.t == 1))
    results = ct.score(LOG, **OPTIONS, unit=unit, ci=True, metrics="sensitivity")
    expected = np.quantile(shares, [0.025, 0.975])
    assert ends(results, "sensitivity", label=1) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("unit", [None, "u"])
@pytest.mark.parametrize("weight", [2.0**-200, 1.0, 3.0])
def test_equal_weights_change_no_bootstrap(unit, weight):
    options = OPTIONS | {"unit": unit, "ci": True, "metrics": "kappa,f1", "resamples": 99}
    weighted = ct.score(LOG.assign(w=weight), **options)
    plain = ct.score(LOG, **options | {"weight": None})
    for metric in ("kappa", "f1"):
        assert ends(weighted, metric) == pytest.approx(ends(plain, metric))


def test_weights_that_cannot_be_squared_give_no_interval_and_fail_a_gate():
    log = LOG.assign(w=LOG.w * 1e200)
    results = ct.score(log, **OPTIONS, require="accuracy.low>0")
    assert results.passed is False
    for metric in ("accuracy", "kappa"):
        assert ends(results, metric) == (None, None)
        assert "squared weights" in pick(results, metric)["note"]


def test_saved_tallies(tmp_path, monkeypatch):
    new, rest, old = (tmp_path / f"{name}.tally" for name in ("new", "rest", "old"))
    ct.score(LOG[:400], **OPTIONS, save=new)
    ct.score(LOG[400:], **OPTIONS, save=rest)
    expected = ends(ct.score(LOG, **OPTIONS, ci=True), "kappa")
    assert ends(ct.merge([new, rest], ci=True), "kappa") == pytest.approx(expected)
    monkeypatch.setattr("crosstally._kinds.labels.squared", lambda weights: None)
    ct.score(LOG[400:], **OPTIONS, save=old)
    for tallies in ([old], [new, old]):
        results = ct.merge(tallies, require="kappa.low>0")
        assert results.passed is False
        assert "Score the log again" in pick(results, "kappa")["note"]


def test_a_metric_with_no_weighted_interval_says_so():
    results = ct.score(LOG, **OPTIONS, subgroup="g", ci=True, metrics="dsm")
    rows = [row for row in results.to_dicts() if row["metric"] == "dsm"]
    assert rows
    assert all(row["low"] is None and "weighted rows" in row["note"] for row in rows)
