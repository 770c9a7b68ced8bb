"""The drop-in's functions of scores, numbers and distances, and its ways to scikit-learn."""

import functools
import importlib
import itertools
import math

import naive_scores as naive
import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from support import assert_close, on_path, paths
from test_drop_in import assert_same, outcome

import crosstally as ct
from crosstally import metrics

seeds = st.integers(0, 10**6).map(np.random.default_rng)


def weights_for(random, rows):
    """As the function gets them, and as the naive version does."""
    weights = random.choice([0, 0.5, 1, 3], rows)
    weights[:4] = 2
    return (weights, weights) if random.random() < 0.5 else (None, np.ones(rows))


def classes_and_chances(random, count):
    """Every class occurs, and scores tie."""
    classes = np.append(np.arange(count), random.integers(0, count, random.integers(1, 22)))
    chances = random.integers(1, 4, (len(classes), count))
    return classes, chances / chances.sum(axis=1, keepdims=True)


@given(seeds, paths)
def test_two_classes(random, path):
    classes, chances = classes_and_chances(random, 2)
    given, weights = weights_for(random, len(classes))
    scores, sides = chances[:, 1], (classes == 0, classes == 1)
    with on_path(path):
        found = {
            name: getattr(metrics, name)(classes, scores, sample_weight=given)
            for name in ("roc_auc_score", "average_precision_score", "log_loss", "brier_score_loss")
        }
        *rates, cuts = metrics.roc_curve(
            classes, scores, sample_weight=given, drop_intermediate=False
        )
        precision, recall, rising = metrics.precision_recall_curve(
            classes, scores, sample_weight=given
        )
    assert_close(found["roc_auc_score"], naive.roc_auc(classes, scores, weights))
    assert_close(metrics.auc(*rates), naive.roc_auc(classes, scores, weights))
    assert_close(
        found["average_precision_score"], naive.average_precision(classes, scores, weights)
    )
    assert_close(found["log_loss"], naive.log_loss(classes, chances, weights))
    assert_close(found["brier_score_loss"], naive.brier(classes, chances, weights) / 2)
    assert list(cuts[:0:-1]) == list(rising) == sorted(set(scores[weights > 0]))
    for rate, side in zip(rates, sides, strict=True):
        assert list(rate) == pytest.approx([naive.rate_at(x, side, scores, weights) for x in cuts])
    expected = [naive.precision_at(x, classes, scores, weights) for x in rising]
    assert list(precision) == pytest.approx([*expected, 1])
    assert list(recall) == pytest.approx(rates[1][::-1])


@given(seeds, paths)
def test_many_classes(random, path):
    classes, chances = classes_and_chances(random, 4)
    given, weights = weights_for(random, len(classes))
    names = pd.Series(np.array(list("abcd"))[classes]) if random.random() < 0.5 else classes
    each = [(classes == at, chances[:, at], weights) for at in range(4)]
    pairs = [
        naive.roc_auc(classes == a, chances[:, a], np.isin(classes, [a, b]))
        for a, b in itertools.permutations(range(4), 2)
    ]
    expected = {
        metrics.log_loss: naive.log_loss(classes, chances, weights),
        metrics.brier_score_loss: naive.brier(classes, chances, weights),
        metrics.top_k_accuracy_score: naive.top_k(classes, chances, weights, 2),
        metrics.average_precision_score: sum(naive.average_precision(*x) for x in each) / 4,
        functools.partial(metrics.roc_auc_score, multi_class="ovr"): sum(
            naive.roc_auc(*x) for x in each
        )
        / 4,
    }
    with on_path(path):
        for function, value in expected.items():
            assert_close(function(names, chances, sample_weight=given), value)
        assert_close(metrics.roc_auc_score(names, chances, multi_class="ovo"), sum(pairs) / 12)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
@given(seeds, st.sampled_from([None, "micro", "macro", "weighted", "samples"]), st.booleans())
def test_indicators_are_averaged_as_the_peer_does(name, random, average, is_partial):
    inputs = random.integers(0, 2, (9, 3)), random.integers(0, 5, (9, 3)) / 4
    options = {
        "average": average,
        "sample_weight": random.choice([1, 2], 9) if is_partial else None,
    }
    options |= {"max_fpr": 0.4} if is_partial and name == "roc_auc_score" else {}
    (found, warned), (expected, peer_warned) = (
        outcome(getattr(module, name), inputs, options) for module in (metrics, sklearn.metrics)
    )
    assert_same(found, expected)
    assert warned == peer_warned


@given(seeds, paths, st.sampled_from([0, 1e9]), st.sampled_from([np.float64, np.float32, np.int64]))
def test_regression(random, path, offset, kind):
    rows = 700 if random.random() < 0.04 else random.integers(4, 12)
    truth, predicted = (offset + random.choice([1.1, 2.7, 3, 900], (2, rows, 2))).astype(kind)
    if rows > 100:  # The naive variance is quadratic in the rows, so they repeat.
        truth, predicted = truth[:7], predicted[:7]
    given, weights = weights_for(random, len(truth))
    times = rows // len(truth)
    inputs = [None if x is None else x.repeat(times, axis=0) for x in (truth, predicted, given)]
    expected = [naive.regression(truth[:, at], predicted[:, at], weights) for at in range(2)]
    with on_path(path):
        for name in expected[0]:
            found = getattr(metrics, name)(*inputs[:2], sample_weight=inputs[2], multioutput=[1, 3])
            assert_close(found, (expected[0][name] + 3 * expected[1][name]) / 4, 1e-11)


@given(seeds, paths, st.sampled_from(list(naive.DISTANCES)), st.sampled_from([1, 1e-170, 1e170]))
def test_silhouettes(random, path, metric, scale):
    rows = random.integers(4, 20)
    points = random.normal(size=(rows, random.integers(2, 7))) * (random.random((rows, 1)) < 0.9)
    points += 0 if metric == "cosine" else 1e7
    clusters = np.append([0, 0, 7], random.integers(0, random.integers(1, 9), rows - 3))
    exact_scale = 2.0 ** round(math.log2(scale))
    with on_path(path):
        found = metrics.silhouette_samples(points * exact_scale, clusters, metric=metric)
        score = metrics.silhouette_score(points, clusters, metric=metric)
    expected = naive.silhouettes(points, clusters, metric)
    assert list(found) == pytest.approx(expected, abs=1e-9)
    assert_close(score, np.mean(expected), 1e-9)


def test_rounding_errors_are_not_followed():
    assert metrics.r2_score([0.1, 0.1, 0.1], [0.1, 0.2, 0.1]) == 0
    singles = np.float32([3.3, 3.3, 3.3001, 3.3]), np.float32([3, 3.5, 3.25, 3.4])
    assert_close(metrics.r2_score(*singles), -208921913974 / 11025)
    assert_close(metrics.log_loss([1, 0, 1], np.float32([1, 0, 0.5])), math.log(2) / 3)
    assert metrics.log_loss([0, 1], [1e-20, 1.0]) == pytest.approx(5e-21, rel=1e-12, abs=0)
    assert_close(metrics.roc_auc_score([0, 0, 1, 0, 1, 1], 0.5 + 1e-12 * np.arange(6)), 8 / 9)
    assert metrics.roc_auc_score([0, 1], [2**62, 2**62 + 1]) == 1


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("log_loss", ([0, 1], [1.0, 0.5])),
        ("log_loss", ([0, 1], np.float32([1, 0.5]))),
        ("mean_absolute_percentage_error", ([0, 2, 4], [1, 2, 5])),
        ("mean_absolute_percentage_error", ([1e-20, 2e-20], [2e-20, 3e-20])),
    ],
)
def test_an_epsilon_is_followed_with_a_warning(name, inputs):
    with pytest.warns(ct.UndefinedMetricWarning, match="count as that"):
        assert_close(getattr(metrics, name)(*inputs), getattr(sklearn.metrics, name)(*inputs), 1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    "name", ["roc_auc_score", "roc_curve", "log_loss", "r2_score", "mean_absolute_error"]
)
def test_what_is_not_finite_is_refused(name, bad):
    with pytest.raises(ValueError, match=r"contains (NaN|infinity)"):
        getattr(metrics, name)([0, 1, 1], [0.5, bad, 0.5], sample_weight=[1, 0, 1])


@pytest.mark.parametrize("module", ["metrics", "metrics.cluster", "metrics.pairwise"])
def test_every_public_name_resolves(module):
    ours, theirs = {}, {}
    exec(f"from crosstally.{module} import *", ours)
    exec(f"from sklearn.{module} import *", theirs)
    for name in theirs.keys() - {"cluster", "__builtins__"}:
        assert ours[name] is (getattr(metrics, name) if name in metrics._OURS else theirs[name])
    assert not hasattr(importlib.import_module(f"crosstally.{module}"), "no_such_score")
    assert metrics.cluster.silhouette_score is metrics.silhouette_score


def test_the_patch_reaches_scorers_and_is_undone():
    X, y = load_iris(return_X_y=True)
    scoring = ["f1_macro", "roc_auc_ovr", "neg_log_loss"]
    search = GridSearchCV(
        LogisticRegression(max_iter=999), {"C": [1]}, scoring=scoring, refit=False, cv=2
    )
    before, expected = dict(vars(sklearn.metrics)), search.fit(X, y).cv_results_
    distant = sklearn.metrics.silhouette_score(X, y, metric="manhattan")
    for _ in range(2):
        metrics.patch_sklearn()
    try:
        assert sklearn.metrics.cluster.rand_score is metrics.rand_score
        assert sklearn.metrics.silhouette_score(X, y, metric="manhattan") == distant
        found = search.fit(X, y).cv_results_
    finally:
        metrics.unpatch_sklearn()
    assert search.scorer_["f1_macro"]._score_func is metrics.f1_score
    for name in scoring:
        assert found[f"mean_test_{name}"] == pytest.approx(expected[f"mean_test_{name}"])
    assert vars(sklearn.metrics) == before
    assert sklearn.metrics.get_scorer("f1_macro")._score_func is before["f1_score"]
