"""What each kind of odd array gets."""

import math
import pickle
from decimal import Decimal

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import assert_close, big_endian, on_path, read_only, strided

import crosstally as ct

X = np.array([[0.0, 0], [1, 0], [0, 2], [5, 1], [10, 10], [11, 13], [9, 10], [-7, 8]])
ASSIGNMENTS = [0, 0, 0, 0, 1, 1, 1, 2]


def test_a_zero_denominator_is_nan_with_one_warning_at_the_caller():
    with pytest.warns(ct.UndefinedMetricWarning, match="kappa is undefined") as caught:
        assert math.isnan(ct.kappa([2, 2, 2], [2, 2, 2]))
    assert [warning.filename for warning in caught] == [__file__]


def test_an_undefined_mean_names_its_class():
    with pytest.warns(ct.UndefinedMetricWarning, match="class 'b', and so is its mean"):
        assert math.isnan(ct.Confusion().update(["a", "b"], ["a", "a"]).precision(average="macro"))


@pytest.mark.parametrize(
    "column",
    [
        [1, 2, None],
        [1, 2, math.nan],
        ["a", "b", None],
        ["a", "b", math.nan],
        ["a", "b", pd.NA],
        np.array([1, 2, np.nan]),
        np.ma.masked_array([1, 2, 3], [0, 0, 1]),
        pd.Series([1, 2, None], dtype="Int64"),
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series(["a", "b", None]),
        pd.Categorical(["a", "b", None]),
        pd.Categorical(["a", "b", None], ordered=True),
        pl.Series([1, 2, None]),
        pl.Series(["a", "b", None], dtype=pl.Categorical),
        pa.array(["a", "b", None]),
    ],
)
def test_a_missing_label_is_an_error(column):
    with pytest.raises(ct.InputError, match=r"predicted at row 2: .* is missing"):
        ct.accuracy([1, 1, 1], column)


def test_the_first_bad_row_is_named_whichever_thread_meets_it():
    truth, predicted = [1.0] * 40, [1.0] * 40
    truth[33] = predicted[17] = math.nan
    with on_path("threaded"), pytest.raises(ct.InputError, match="predicted at row 17"):
        ct.accuracy(truth, predicted)


def test_numbers_mixed_with_text_must_be_declared():
    mixed = [1, 2, "skip"]
    with pytest.raises(ct.InputError, match=r"truth at row 2: 'skip' .*labels="):
        ct.accuracy(mixed, mixed)
    with pytest.raises(ct.InputError, match="predicted at row 0: '1'"):
        ct.accuracy([1, 2], ["1", "2"])
    with pytest.raises(ct.InputError, match="truth at row 0: 'a'"):
        ct.Confusion().update([1], [1]).update(["a"], ["a"])
    with pytest.raises(ct.InputError, match="numbers and the other's are text"):
        ct.Confusion().update([1], [1]) + ct.Confusion().update(["a"], ["a"])
    assert ct.accuracy(mixed, [1, 1, "skip"], labels=mixed) == 2 / 3
    with pytest.raises(ct.InputError, match="needs ordered labels"):
        ct.kappa(mixed, mixed, labels=mixed, weighting="linear")


def test_a_value_is_one_label_in_any_type():
    tally = ct.Confusion().update([4, 4.0, np.uint8(4), Decimal(4)], np.full(4, 4, np.float32))
    assert repr(tally.labels) == "[4]"
    assert repr(ct.Confusion().update([True, False], [1, 0]).labels) == "[0, 1]"
    assert repr(ct.Confusion().update(np.array([True]), [False]).labels) == "[False, True]"


def test_integers_never_pass_through_floats():
    big = 2**53
    assert ct.Confusion().update([big, big + 1, 1.0], [big, big, 1]).labels == [1, big, big + 1]
    tally = ct.Confusion().update(np.array([2**64 - 1, 2**64 - 2], np.uint64), np.array([-1, -2]))
    assert (tally.labels, tally.accuracy()) == ([-2, -1, 2**64 - 2, 2**64 - 1], 0)


def test_a_fractional_label_must_be_declared():
    with pytest.raises(ct.InputError, match=r"truth at row 1: 1\.5 is fractional.*labels="):
        ct.accuracy([1, 1.5], [1, 1])
    assert ct.accuracy([1, 1.5], [1, 1], labels=[1, 1.5]) == 0.5
    assert ct.accuracy(np.array([0.1, 1], np.float32), [0.1, 1], labels=[0.1, 1]) == 1


def test_a_label_outside_labels_is_an_error():
    with pytest.raises(ct.InputError, match="predicted at row 1: 7 is not in labels="):
        ct.kappa(np.array([0, 1]), np.array([0, 7]), labels=[0, 1])
    with pytest.raises(ct.InputError, match="label 7"):
        ct.Confusion([0, 1]) + ct.Confusion().update([7], [7])


def test_sparse_labels_cost_only_their_number():
    labels = np.array([5, 10**12, -3])
    assert ct.Confusion().update(labels, labels).counts.shape == (3, 3)
    many = np.arange(50_000) * 1000
    tally = ct.Confusion().update(many, many)
    assert tally.kappa() == tally.linear_kappa() == tally.quadratic_kappa() == 1
    with pytest.raises(ct.InputError, match="past the limit"):
        _ = tally.counts


def test_categoricals_match_by_value():
    values = ["low", "high", "low"]
    first = pd.Categorical(values, ["low", "high"], ordered=True)
    second = pd.Categorical(values, ["high", "low"], ordered=True)
    assert ct.accuracy(first, second) == 1
    with pytest.raises(ct.InputError, match="no single order"):
        ct.kappa(first, second, weighting="linear")


@pytest.mark.parametrize(
    "ordered",
    [
        lambda values, order: pd.Series(pd.Categorical(values, order, ordered=True)),
        lambda values, order: pl.Series(values, dtype=pl.Enum(order)),
    ],
)
def test_an_ordered_categorical_gives_positions_even_to_unused_categories(ordered):
    order, truth, predicted = ["z", "unused", "b", "a"], [0, 2, 3, 3], [0, 3, 3, 2]
    words = [[order[at] for at in column] for column in (truth, predicted)]
    tally = ct.Confusion().update(ordered(words[0], order), words[1])
    assert tally.labels == ["z", "b", "a"]
    assert tally.quadratic_kappa() == ct.kappa(truth, predicted, weighting="quadratic")


def test_text_with_no_order_has_no_distances():
    with pytest.raises(ct.InputError, match="labels="):
        ct.kappa(["a", "b"], ["a", "b"], weighting="quadratic")


def test_batches_merge_by_label_and_adding_changes_neither():
    first, second = ct.Confusion().update([5], [7]), ct.Confusion().update([1], [5]).update([], [])
    assert (first + second).counts.tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    sum([first]).update([1], [1])
    assert (first.labels, first.total, second.labels) == ([5, 7], 1, [1, 5])
    assert pickle.loads(pickle.dumps(first)).update([5], [5]).total == 2


def test_counts_in_the_billions():
    assert_close(ct.Confusion.from_counts([[7e9, 1e9], [2e9, 5e9]]).kappa(), 22 / 37, 1e-15)
    assert ct.Confusion.from_counts([[2**53 + 1, 0], [0, 2]]).total == 2**53 + 3
    with pytest.raises(ct.InputError, match="64-bit"):
        sum([ct.Confusion.from_counts([[2**62]])] * 2)


@pytest.mark.parametrize("cells", [[10**12, 3, 2, 5], [10**10, 1, 1, 0], [4, 1, 2, 10**17]])
def test_a_rare_class_among_billions(cells):
    tally = ct.Confusion.from_counts(np.reshape(cells, (2, 2)))
    expected = float(naive.kappa(naive.rows_of([0, 0, 1, 1], [0, 1, 0, 1], cells)))
    assert tally.kappa() == pytest.approx(expected, rel=1e-12, abs=0)
    assert_close(tally.linear_kappa(), expected)
    assert_close(tally.quadratic_kappa(), expected)


@pytest.mark.parametrize("weight", [-1, math.nan, math.inf, None, "2"])
def test_a_bad_weight_is_an_error(weight):
    with pytest.raises(ct.InputError, match="sample_weight at row 1"):
        ct.accuracy([0, 1], [0, 1], sample_weight=[1, weight])


def test_weights_add_up_in_float64_without_drift():
    rows = np.zeros(3_000_000, np.int8)
    total = ct.Confusion().update(rows, rows, np.full(len(rows), 0.1, np.float32)).total
    assert total == pytest.approx(len(rows) * float(np.float32(0.1)), rel=1e-15)
    total = ct.Confusion().update(rows, rows, np.full(len(rows), 0.1)).total
    assert total == pytest.approx(300_000, rel=1e-15)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_size_of_the_weights_does_not_matter(scale):
    tally = ct.Confusion().update([0, 0, 1, 1], [0, 1, 0, 1], np.array([20, 5, 10, 15]) * scale)
    assert_close(tally.kappa(), 0.4)


@pytest.mark.parametrize(
    "layout",
    [strided, read_only, big_endian, np.asfortranarray, lambda x: np.array(x, np.float16)],
)
def test_any_layout_gives_the_plain_result(layout):
    other = ASSIGNMENTS[::-1]
    assert ct.kappa(np.array(ASSIGNMENTS), np.array(other)) == ct.kappa(layout(ASSIGNMENTS), other)
    assert ct.davies_bouldin(X, ASSIGNMENTS) == ct.davies_bouldin(layout(X), layout(ASSIGNMENTS))


def test_tensors():
    torch = pytest.importorskip("torch")
    features = torch.tensor(X, dtype=torch.bfloat16, requires_grad=True)
    labels = torch.tensor(ASSIGNMENTS)
    assert ct.davies_bouldin(features, labels) == ct.davies_bouldin(X, ASSIGNMENTS)
    assert ct.accuracy(labels, list(labels), sample_weight=features[:, 1]) == 1


@pytest.mark.parametrize("features", [X / 3 + 1e9, X * 1e-9])
def test_offset_and_tiny_features(features):
    expected = naive.davies_bouldin(features, ASSIGNMENTS)
    assert_close(ct.davies_bouldin(features, ASSIGNMENTS), expected)


def test_a_million_float32_rows_near_1000():
    features = (X / 7 + 1000).astype(np.float32)
    found = ct.davies_bouldin(np.tile(features, (125_000, 1)), np.tile(ASSIGNMENTS, 125_000))
    assert_close(found, naive.davies_bouldin(features, ASSIGNMENTS))


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, None, "x"])
@pytest.mark.parametrize("row", [2, 7])
def test_a_feature_that_is_not_finite_is_an_error_in_either_pass(value, row):
    features = X.tolist()
    features[row][1] = value
    for tally in (ct.Centroids(), ct.Scatter(ct.Centroids().update(X, ASSIGNMENTS))):
        with pytest.raises(ct.InputError, match=f"row {row}, column 1"):
            tally.update(features, ASSIGNMENTS)


def test_clusters_with_the_same_centroid():
    features = [[0.1], [0.7], [0.7], [0.7], [0.1], [0.7], [9]]
    with pytest.warns(ct.UndefinedMetricWarning, match="clusters 'b' and 'c'"):
        assert ct.davies_bouldin(features, list("bbbccca")) == math.inf


@pytest.mark.parametrize(
    ("assignments", "message"), [([0] * 8, "at least two"), (range(8), "its own cluster")]
)
def test_too_few_or_too_many_clusters(assignments, message):
    with pytest.raises(ct.InputError, match=message):
        ct.davies_bouldin(X, assignments)


def test_minus_one_is_noise_or_a_cluster_as_stated():
    noisy = [*ASSIGNMENTS[:-1], -1]
    with pytest.raises(ct.InputError, match="noise=-1"):
        ct.davies_bouldin(X, noisy)
    assert_close(ct.davies_bouldin(X, noisy, noise="none"), ct.davies_bouldin(X, ASSIGNMENTS))
    assert ct.davies_bouldin(X, noisy, noise=-1) == ct.davies_bouldin(X[:-1], noisy[:-1])
    assert ct.cluster_kappa([0, 1, -1, 1], [1, 0, 0, -1], noise=-1).kappa == 1


def test_the_two_passes_must_see_the_same_rows():
    centroids = ct.Centroids().update(X, ASSIGNMENTS)
    with pytest.raises(ct.InputError, match="different cluster sizes"):
        ct.Scatter(centroids).update(X[1:], ASSIGNMENTS[1:]).davies_bouldin()
    with pytest.raises(ct.InputError, match="cluster 9 was not in the first pass"):
        ct.Scatter(centroids).update(X[:1], [9])
    with pytest.raises(ct.InputError, match="1 features"):
        ct.Scatter(centroids).update(X[:, :1], ASSIGNMENTS)
    with pytest.raises(ct.InputError, match="same centroids"):
        ct.Scatter(centroids) + ct.Scatter(ct.Centroids().update(X + 1, ASSIGNMENTS))


def test_frames_must_keep_their_column_order():
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ct.InputError, match="same order"):
        ct.Centroids().update(frame, ASSIGNMENTS).update(frame[["b", "a"]], ASSIGNMENTS)


def test_a_failed_update_leaves_the_tally_as_it_was():
    tally, centroids = ct.Confusion().update([0], [1]), ct.Centroids().update(X, ASSIGNMENTS)
    with on_path("threaded"):
        with pytest.raises(ct.InputError):
            tally.update([5] * 30 + [None], [5] * 31)
        with pytest.raises(ct.InputError):
            centroids.update(X[:, :1], ASSIGNMENTS)
    assert (tally.labels, tally.total, centroids.sizes.tolist()) == ([0, 1], 1, [4, 3, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ct.kappa([1, 2], [1]), "same length"),
        (lambda: ct.kappa(np.eye(2), np.eye(2)), "one dimension"),
        (lambda: ct.kappa("ab", "ab"), "list or an array"),
        (lambda: ct.kappa([[1, 2]], [[1, 2]]), "is a list"),
        (lambda: ct.kappa([math.inf], [1]), "infinite"),
        (lambda: ct.kappa(np.array([1], "M8[ns]"), [1]), "is a datetime64"),
        (lambda: ct.kappa([1], [1], labels=[1, 1.0]), "more than once"),
        (lambda: ct.kappa([1], [1], weighting="cubic"), "weighting"),
        (lambda: ct.kappa([1], [1], threads=0), "threads"),
        (lambda: ct.sensitivity([1], [1], average="micro"), "average"),
        (lambda: ct.Confusion.from_counts([[1, 2]]), "square"),
        (lambda: ct.Confusion.from_counts([[1, -2], [0, 1]]), "row 0, column 1"),
        (lambda: ct.davies_bouldin([1, 2, 3], [0, 0, 1]), "two dimensions"),
        (lambda: ct.davies_bouldin(X, ASSIGNMENTS, p=0), "p must"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(ct.InputError, match=message):
        call()


@pytest.mark.parametrize("low", [-(2**63), -130, 0, 2**63 - 301])
@pytest.mark.parametrize("span", [2, 261, 262, 300])
def test_labels_keep_their_order_whether_near_or_far_apart(low, span):
    truth = np.array([low + span, low, low + 1])
    tally = ct.Confusion().update(truth, truth[[1, 1, 2]])
    assert list(tally.labels) == [low, low + 1, low + span]
    assert tally.sensitivity().tolist() == [1, 1, 0]
