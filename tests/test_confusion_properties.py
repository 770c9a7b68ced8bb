"""Every confusion metric against its naive version, and what must not change it."""

from fractions import Fraction

import naive
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, containers, on_path, paths, undefined_allowed

import crosstally as ct
from crosstally._formulas.labels import METRICS

ALPHABETS = [
    [0, 1, 2],
    [False, True],
    [-3, -1, 0, 4, 5],
    list(range(20, 60, 3)),
    [5, 10**12, -(10**15)],
    [2**62, 2**62 + 1, 2**62 + 3],
    [-(2**63), 2**63 - 1, 0],
    [1.0, 2.0, 4.0],
    ["none", "partial", "full"],
    ["", "é", "eight---", "nine-----", "long, the A same ends", "long, the B same ends"],
]
weight_values = st.sampled_from([0, 1, 2, 0.1, 1e-9, 3.7e8]) | st.floats(0.001, 100)


@st.composite
def samples(draw, alphabets=ALPHABETS):
    alphabet = draw(st.sampled_from(alphabets))
    size = draw(st.integers(1, 30))
    column = st.lists(st.sampled_from(alphabet), min_size=size, max_size=size)
    weights = draw(st.none() | st.lists(weight_values, min_size=size, max_size=size))
    return alphabet, draw(column), draw(column), weights


def assert_matches_naive(tally, rows, labels, is_ordered):
    assert tally.labels == labels
    scores = {x: Fraction(at if isinstance(x, str) else x) for at, x in enumerate(labels)}
    for name in [*naive.PER_CLASS, *naive.UNORDERED, *(naive.ORDERED if is_ordered else ())]:
        with undefined_allowed() as caught:
            found = tally.metric(name, average="macro" if name in naive.PER_CLASS else None)
        expected = naive.single_figure(name, rows, scores)
        if name == "smd" and abs(naive.total(rows) - 1) < 1e-3:
            continue  # n − 1 is then mostly the rounding of the weights' sum.
        assert_close(found, expected)
        assert len(caught) == (expected is None)
    for name, formula in naive.PER_CLASS.items():
        with undefined_allowed():
            for found, label in zip(tally.metric(name), labels, strict=True):
                assert_close(found, formula(rows, label))


def test_every_metric_has_a_naive_version():
    assert set(METRICS) == {*naive.PER_CLASS, *naive.UNORDERED, *naive.ORDERED}


@given(samples(), containers, containers, paths, st.data())
def test_metrics_match_naive(sample, first, second, path, data):
    alphabet, truth, predicted, weights = sample
    declared = data.draw(st.none() | st.permutations(alphabet))
    with on_path(path):
        tally = ct.Confusion(declared).update(first(truth), second(predicted), weights)
        labels = declared or sorted({*truth, *predicted})
        is_ordered = bool(declared) or not isinstance(labels[0], str)
        assert_matches_naive(tally, naive.rows_of(truth, predicted, weights), labels, is_ordered)


@given(samples(ALPHABETS[:4]))
def test_functions_match_naive(sample):
    _, truth, predicted, weights = sample
    rows, scores = naive.rows_of(truth, predicted, weights), {x: int(x) for x in sample[0]}
    with undefined_allowed():
        for name in ("sensitivity", "specificity", "balanced_accuracy"):
            found = getattr(ct, name)(truth, predicted, sample_weight=weights, average="macro")
            assert_close(found, naive.single_figure(name, rows, scores))
        assert_close(ct.accuracy(truth, predicted, sample_weight=weights), naive.accuracy(rows))
        for weighting in (None, "linear", "quadratic"):
            found = ct.kappa(truth, predicted, weighting=weighting, sample_weight=weights)
            name = f"{weighting}_kappa" if weighting else "kappa"
            assert_close(found, naive.single_figure(name, rows, scores))


@given(samples(), paths, st.data())
def test_any_row_order_batching_and_merge_order(sample, path, data):
    _, truth, predicted, weights = sample
    order = data.draw(st.permutations(range(len(truth))))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(truth)), max_size=5)))
    batches = [
        [column and [column[row] for row in rows] for column in (truth, predicted, weights)]
        for rows in np.split(np.array(order), cuts)
    ]
    with on_path(path):
        streamed = ct.Confusion()
        for batch in batches:
            streamed.update(*batch)
        merged = sum(data.draw(st.permutations([ct.Confusion().update(*b) for b in batches])))
        rows, labels = naive.rows_of(truth, predicted, weights), sorted({*truth, *predicted})
        for tally in (streamed, merged):
            assert_matches_naive(tally, rows, labels, not isinstance(labels[0], str))


@given(samples([[0, 1, 2], [0, 1, 2, 3, 4, 5]]), st.permutations("abcdef"))
def test_relabelling_changes_no_unordered_figure(sample, names):
    _, truth, predicted, weights = sample
    before = ct.Confusion().update(truth, predicted, weights)
    after = ct.Confusion().update([names[t] for t in truth], [names[p] for p in predicted], weights)
    with undefined_allowed():
        for name in [*naive.PER_CLASS, *naive.UNORDERED]:
            average = "macro" if name in naive.PER_CLASS else None
            expected = pytest.approx(before.metric(name, average=average), abs=1e-12, nan_ok=True)
            assert after.metric(name, average=average) == expected


@given(samples(), containers)
def test_thread_count_changes_no_bit(sample, container):
    _, truth, predicted, weights = sample
    results = set()
    with on_path("threaded"), undefined_allowed():
        for threads in (1, 2, 5):
            tally = ct.Confusion().update(container(truth), predicted, weights, threads=threads)
            results.add((tally.counts.tobytes(), repr(tally.kappa()), repr(tally.mcc())))
    assert len(results) == 1


@st.composite
def long_columns(draw):
    """Runs of several blocks, near the ends of each type, with strays that a sample misses."""
    dtype = draw(st.sampled_from(["i1", "u1", "i2", "u4", "i8", "u8"]))
    limits, span = np.iinfo(dtype), draw(st.sampled_from([1, 2, 3, 4, 5, 16, 100, 256]))
    low = draw(st.sampled_from([limits.min, limits.max - span + 1, limits.max // 4]))
    low = min(low, limits.max - span + 1)
    random = np.random.default_rng(draw(st.integers(0, 99)))
    column = random.integers(low, low + span - 1, 4999, dtype, endpoint=True)
    strays = [limits.min, limits.max, max(low - 1, limits.min), min(low + span, limits.max)]
    for stray in draw(st.lists(st.sampled_from(strays), max_size=2)):
        column[draw(st.sampled_from([1, 4094, 4097, 4998]))] = stray
    return column


@given(long_columns(), st.data())
def test_long_integer_columns_are_counted_exactly(truth, data):
    predicted = data.draw(long_columns().filter(lambda column: column.dtype == truth.dtype))
    tally = ct.Confusion().update(truth, predicted)
    assert tally.labels == sorted({*truth.tolist(), *predicted.tolist()})
    position = {label: at for at, label in enumerate(tally.labels)}
    expected = np.zeros((len(position), len(position)), int)
    for t, p in zip(truth.tolist(), predicted.tolist(), strict=True):
        expected[position[t], position[p]] += 1
    assert np.array_equal(tally.counts, expected)


@given(st.lists(st.text("ab\0é", max_size=30), min_size=1, max_size=40), containers, paths)
def test_any_two_different_texts_are_different_labels(words, container, path):
    words = [word + "." for word in words]  # NumPy's own text drops a NUL at the end.
    if "\0" in "".join(words):
        container = pa.array  # pandas compares text only up to a NUL.
    with on_path(path):
        tally = ct.Confusion().update(container(words), words)
    assert tally.labels == sorted(set(words))
    assert np.diag(tally.counts).tolist() == [words.count(word) for word in tally.labels]


def test_long_texts_that_differ_only_in_the_middle():
    words = [f"the same start {number:04} and the same end" for number in range(2000)]
    assert ct.Confusion().update(pa.array(words), words).accuracy() == 1


@given(long_columns(), st.sampled_from([1, 3]))
def test_long_groups_are_counted_exactly(groups, classes):
    truth = np.arange(len(groups)) % classes
    log = {"g": groups, "t": truth, "p": truth * 0}
    rows = ct.score(log, truth="t", predicted="p", by="g", metrics="accuracy").to_dicts()[:-1]
    found = {int(row["group"]["g"]): (row["n"], row["value"]) for row in rows}
    members = {group: truth[groups == group] for group in set(groups.tolist())}
    assert found == {group: (len(own), np.mean(own == 0)) for group, own in members.items()}
