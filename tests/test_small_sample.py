"""The small-sample rule, against a naive version, in each engine."""

import numpy as np
import pytest
from support import pick

import crosstally as ct
from crosstally._results import small_sample


def naive_unseen_share(trials, level):
    """By bisection, the largest share that all trials miss with the probability (1 − level) / 2."""
    low, high = 0.0, 1.0
    for _ in range(60):
        share = (low + high) / 2
        all_miss = (1 - share) ** trials
        low, high = (share, high) if all_miss > (1 - level) / 2 else (low, share)
    return low


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("trials", [1, 2.5, 40, 10_000])
def test_the_rule(trials, level):
    share, n = naive_unseen_share(trials, level), np.array(trials)
    assert small_sample.unseen_share(n, level) == pytest.approx(share)
    weight = small_sample.unseen_weight(np.array(7.0), n, level)
    assert weight / (7 + weight) == pytest.approx(share)
    mean = small_sample.mean_with_unseen(np.array(3.0), 10, n, level)
    assert mean == pytest.approx(np.average([3, 10], weights=[1 - share, share]))
    assert small_sample.unseen_rows(level) == pytest.approx(
        1e7 * naive_unseen_share(1e7, level), rel=1e-5
    )


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_every_engine_leaves_the_same_room_below_flawless_rows(level):
    log = {"t": [0, 1] * 20, "p": [0, 1] * 20, "x": [1] * 40, "u": range(40)}
    labels = ct.score(
        log, truth="t", predicted="p", metrics="accuracy,f1", ci=level, resamples=9999
    )
    exact, resampled = pick(labels, "accuracy"), pick(labels, "f1")
    delta = pick(ct.score(log, value="x", unit="u", ci=level), "mean")
    methods = [row["method"] for row in (exact, delta, resampled)]
    assert methods == ["clopper_pearson", "korn_graubard", "bayesian_bootstrap"]
    expected = 1 - naive_unseen_share(40, level)
    assert (exact["low"], delta["low"]) == pytest.approx((expected, expected))
    assert resampled["low"] == pytest.approx(expected, abs=1e-3)
