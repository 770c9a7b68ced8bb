"""crosstally.metrics against scikit-learn and imbalanced-learn."""

import inspect
import pickle
import warnings
from unittest import mock

import imblearn.metrics
import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier
from support import assert_close, on_path, paths, python

from crosstally import metrics

PEERS = {
    name: next(
        getattr(module, name)
        for module in (sklearn.metrics, sklearn.metrics.cluster, imblearn.metrics)
        if hasattr(module, name)
    )
    for name in metrics._OURS
    if "patch" not in name
}
OF_SCORES = ("_curves", "_probabilities", "_ranking", "_regression", "_silhouette")
OF_LABELS = [name for name in PEERS if not getattr(metrics, name).__module__.endswith(OF_SCORES)]
ALPHABETS = [[0, 1], [False, True], [1, 2, 5], [-1, 1], [0.0, 1.0, 2.0], ["a", "b"], list("xyz")]
OPTIONS = {
    "adjusted": [False, True],
    "average": [None, "binary", "micro", "macro", "weighted", "samples"],
    "average_method": ["min", "max", "geometric", "arithmetic"],
    "beta": [0, 0.5, 2],
    "digits": [0, 2, 4],
    "dtype": [np.int64, float],
    "eps": [None, 0.5],
    "output_dict": [False, True],
    "replace_undefined_by": [np.nan, 1.0],
    "samplewise": [False, True],
    "sparse": [False, True],
    "weights": [None, "linear", "quadratic"],
    "zero_division": ["warn", 0, 1.0, np.nan],
}


def outcome(function, inputs, options):
    """What a call returns or raises, and whether it warns of an undefined value."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*inputs, **options)
        except (ValueError, TypeError, ZeroDivisionError) as error:
            return error, False
    return result, any(issubclass(w.category, UndefinedMetricWarning) for w in caught)


def assert_same(found, expected):
    if isinstance(expected, Exception):
        for kind in (ValueError, TypeError, ZeroDivisionError):
            assert isinstance(found, kind) or not isinstance(expected, kind), expected
        return
    assert type(found) is type(expected), found
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_same(tuple(found.values()), tuple(expected.values()))
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif sparse.issparse(expected):
        assert_same(found.toarray(), expected.toarray())
    elif isinstance(expected, str | None):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11, strict=True)


@st.composite
def calls(draw, name):
    parameters = inspect.signature(PEERS[name]).parameters
    rows, alphabet = draw(st.integers(1, 12)), draw(st.sampled_from(ALPHABETS))

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows))

    if "X" in parameters:
        features = np.random.default_rng(draw(st.integers(0, 99))).normal(size=(rows, 3))
        return (features, column(alphabet)), {}
    wrappers = st.sampled_from([list, np.array, pd.Series, pl.Series])
    inputs = [draw(wrappers)(column(alphabet)) for _ in range(2)]
    if draw(st.integers(0, 3)) == 0:
        wrappers = st.sampled_from(
            [np.array, np.ndarray.tolist, sparse.csr_array, sparse.csc_matrix]
        )
        marks, alphabet = draw(st.sampled_from([[0, 1], [0.0, 1.0], [-1, 1]])), [0, 1, 2]
        # One entry is always set: with none, the peer's dtypes are those of an empty sum.
        matrices = np.array([[column(marks) for _ in alphabet] for _ in range(2)])
        matrices[:, :, 0] = marks[1]
        inputs = [draw(wrappers)(matrix.T) for matrix in matrices]
    extra = "q" if isinstance(alphabet[0], str) else 7
    choices = OPTIONS | {
        "labels": [None, None, alphabet[::-1], alphabet[:1], [*alphabet, extra]],
        "normalize": [None, "true", "pred", "all"] if "matrix" in name else [True, False],
        "pos_label": [1, 1, alphabet[0]],
        # Halves add up exactly, so that both sides agree on what is zero.
        "sample_weight": [None, column([0, 1, 3]), column([0.5, 2.0]), column([5.0, 5.0, -0.5])],
    }
    if "specificity" in name:
        del choices["sample_weight"]  # The peer's weighted specificity is wrong: see below.
    if name.startswith(("sensitivity", "specificity")):
        choices["pos_label"] = [1, extra, alphabet[0] if isinstance(extra, str) else 0]
    return inputs, {
        key: draw(st.sampled_from(choices[key])) for key in parameters if key in choices
    }


def test_there_are_49_with_their_peers_signatures():
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, repr(p.default)) for p in parameters]

    assert len(PEERS) == 49
    for name, peer in PEERS.items():
        ours = getattr(metrics, name)
        assert described(ours) == described(peer)
        assert pickle.loads(pickle.dumps(ours)) is ours


@pytest.mark.parametrize("name", OF_LABELS)
@settings(max_examples=settings().max_examples * 2 // 3)
@given(data=st.data(), path=paths)
def test_same_as_the_peer(name, data, path):
    inputs, options = data.draw(calls(name))
    expected, peer_warned = outcome(PEERS[name], inputs, options)
    with on_path(path), mock.patch("crosstally.metrics._targets._SLICE_ROWS", 5):
        found, warned = outcome(getattr(metrics, name), inputs, options)
    is_split_up = name.startswith("adjusted_mutual") and not isinstance(expected, Exception)
    if is_split_up and any(len(set(side)) == len(side) > 1 for side in inputs):
        return  # With every sample alone, the peer divides one rounding error by another.
    if isinstance(expected, str) and isinstance(found, str):
        # A figure that ends in a 5 may round either way.
        assert found.count("\n") == expected.count("\n")
        options["digits"] = 9
        found, expected = (
            outcome(f, inputs, options)[0] for f in (metrics.classification_report, PEERS[name])
        )
    if name == "davies_bouldin_score" and isinstance(expected, float):
        # The peer's distances go wrong in the 8th digit. Ours are held to exact arithmetic below.
        assert_close(found, expected, 1e-6)
        return
    assert_same(found, expected)
    assert warned == peer_warned


def test_adjusted_mutual_information_on_many_rows():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 30, 20_000), random.geometric(0.1, 20_000)
    assert_close(
        metrics.adjusted_mutual_info_score(a, b), PEERS["adjusted_mutual_info_score"](a, b), 1e-10
    )


@pytest.mark.parametrize(
    "bad",
    [
        [0, None],
        [0.5, 1],
        [0, np.nan],
        np.array([0, 1], object),
        [b"a", b"b"],
        ["a", None],
        "ab",
        [],
        [0],
    ],
)
@pytest.mark.parametrize("name", ["accuracy_score", "f1_score", "confusion_matrix"])
def test_what_the_peer_refuses_is_refused(name, bad):
    expected = outcome(PEERS[name], (bad, bad if len(bad) == 2 else [0, 1]), {})[0]
    assert isinstance(expected, Exception)
    assert_same(
        outcome(getattr(metrics, name), (bad, bad if len(bad) == 2 else [0, 1]), {})[0], expected
    )


@pytest.mark.parametrize(
    "change", [lambda X: X + 1e9, lambda X: X * 1e-9, lambda X: np.float32(X + 1000)]
)
def test_digits_that_the_peer_loses_are_kept(change):
    X, labels = load_iris(return_X_y=True)
    expected = naive.davies_bouldin(change(X), labels.tolist())
    assert_close(metrics.davies_bouldin_score(change(X), labels), expected)


def test_counts_do_not_overflow():
    weights = np.array([7, 1, 2, 5]) * 10**9
    inputs = [0, 0, 1, 1], [0, 1, 0, 1]
    assert_close(metrics.class_likelihood_ratios(*inputs, sample_weight=weights)[0], 40 / 7)
    assert metrics.confusion_matrix([0, 1], [0, 1], sample_weight=[2**62 + 1, 1])[0, 0] == 2**62 + 1
    assert (
        metrics.confusion_matrix([0, 1, 1], [0, 1, 1], sample_weight=[2**63 - 1] * 3)[1, 1]
        == 2.0**64
    )


def test_weighted_specificity_is_that_of_repeated_rows():
    truth, predicted, weights = [0, 0, 1, 1], [0, 1, 0, 1], [7, 1, 2, 5]
    expected = PEERS["specificity_score"](np.repeat(truth, weights), np.repeat(predicted, weights))
    assert metrics.specificity_score(truth, predicted, sample_weight=weights) == expected == 7 / 8


def test_conventions_that_hide_a_problem_warn():
    X, labels = [[-1], [1], [-2], [2], [9], [11]], [0, 0, 1, 1, 2, 2]
    with pytest.warns(UndefinedMetricWarning, match="same centroid"):
        assert_close(
            metrics.davies_bouldin_score(X, labels), PEERS["davies_bouldin_score"](X, labels)
        )
    scores = [0, 1, 3, 3], [0, 3, 3, 1]
    with pytest.warns(UserWarning, match="gap"):
        found = metrics.cohen_kappa_score(*scores, weights="quadratic")
    assert_close(found, PEERS["cohen_kappa_score"](*scores, weights="quadratic"))


def test_scorers_in_two_processes():
    X, y = load_iris(return_X_y=True)
    model = DecisionTreeClassifier(random_state=0)
    ours, theirs = (
        sklearn.metrics.make_scorer(f, average="macro")
        for f in (metrics.f1_score, PEERS["f1_score"])
    )
    expected = cross_val_score(model, X, y, scoring=theirs)
    assert cross_val_score(model, X, y, scoring=ours, n_jobs=2) == pytest.approx(expected)
    search = GridSearchCV(model, {"max_depth": [None]}, scoring=ours, n_jobs=2).fit(X, y)
    assert search.best_score_ == pytest.approx(expected.mean())


def test_scikit_learn_is_neither_imported_nor_needed():
    code = """
import sys, warnings
from crosstally import metrics
for name in sys.argv[1:]:
    first = [[0], [1], [5], [7]] if name.startswith(("davies", "calinski")) else [0, 1, 0, 1]
    getattr(metrics, name)(first, [0, 0, 1, 1], **({"beta": 2} if name == "fbeta_score" else {}))
metrics.roc_auc_score([0, 1], [0.1, 0.2]), metrics.log_loss([0, 1], [0.1, 0.2])
metrics.r2_score([0, 1], [1, 2]), metrics.cluster.silhouette_score([[0], [1], [5]], [0, 0, 1])
print("sklearn" in sys.modules)
sys.modules["sklearn"] = None
with warnings.catch_warnings(record=True) as caught:
    print(metrics.precision_score([1, 0], [0, 0]), caught[0].category.__name__)
try:
    metrics.f1_score([0], [0], average="mean")
except ValueError as error:
    print(isinstance(error, TypeError))
from crosstally.metrics import *
try:
    from crosstally.metrics import RocCurveDisplay
except ImportError as error:
    print(str(error).split()[-1])
"""
    printed = python(code, *OF_LABELS).split()
    assert printed == ["False", "0.0", "UndefinedMetricWarning", "True", "scikit-learn"]


def test_the_warning_for_an_undefined_metric_opens_in_another_process():
    with pytest.warns(UndefinedMetricWarning) as caught:
        metrics.precision_score([0, 1], [0, 0])
    warning = caught[0].message
    copy = pickle.loads(pickle.dumps(warning))
    assert (type(copy), copy.args) == (type(warning), warning.args)
    code = (
        "import pickle, sys; warning = pickle.loads(bytes.fromhex(sys.argv[1]));"
        "from sklearn.exceptions import UndefinedMetricWarning as Theirs;"
        "print(isinstance(warning, Theirs), warning)"
    )
    assert python(code, pickle.dumps(warning).hex()) == f"True {warning}"
