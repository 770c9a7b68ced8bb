"""Davies-Bouldin and cluster kappa against their naive versions, and their invariants."""

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_close,
    big_endian,
    containers,
    on_path,
    paths,
    read_only,
    strided,
    undefined_allowed,
)

import crosstally as ct
from crosstally._kernels import geometry

LAYOUTS = [
    np.ndarray.tolist,
    np.asfortranarray,
    strided,
    read_only,
    big_endian,
    lambda X: X.astype(np.float32),
    lambda X: X.astype(np.float16),
    pd.DataFrame,
    lambda X: pl.DataFrame(X, orient="row"),
    lambda X: pa.table({str(at): column for at, column in enumerate(X.T)}),
]


@st.composite
def clusterings(draw):
    """Features are quarters, which every float type and every shift below holds exactly."""
    ids = draw(st.sampled_from([[0, 1], [1, 2, 4], [7, -5, 10**12, 3, 2], ["b", "a", "c"]]))
    assignments = ids[:2] + draw(st.lists(st.sampled_from(ids), min_size=4, max_size=14))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    reach, width = draw(st.sampled_from([2, 200])), draw(st.sampled_from([1, 2, 2, 64, 131]))
    return random.integers(-reach, reach, (len(assignments), width)) / 4, assignments


@given(
    clusterings(),
    st.sampled_from(LAYOUTS),
    containers,
    paths,
    st.sampled_from([2, 2, 1, 3.5]),
    st.sampled_from([1, 1, 2, 400]),
)
def test_davies_bouldin_matches_naive(clustering, layout, container, path, p, q):
    X, assignments = clustering
    with on_path(path), undefined_allowed():
        found = ct.davies_bouldin(layout(X), container(assignments), p=p, q=q)
    assert_close(found, naive.davies_bouldin(X, assignments, p, q))


@given(clusterings(), paths, st.sampled_from([1, 2, 3]))
def test_centroids_match_naive(clustering, path, p):
    X, assignments = clustering
    with on_path(path):
        centroids = ct.Centroids().update(X + 1e9, assignments)
        distances = centroids.distances(p=p)
    clusters = naive.members_by_cluster(X + 1e9, assignments)
    centres = [naive.centroid(rows) for rows in clusters]
    assert centroids.labels == sorted(set(assignments))
    assert centroids.sizes.tolist() == [len(rows) for rows in clusters]
    np.testing.assert_allclose(centroids.centers, np.array(centres, float), rtol=1e-15)
    expected = [[float(naive.minkowski(a, b, p)) for b in centres] for a in centres]
    np.testing.assert_allclose(distances, expected, rtol=1e-12, atol=1e-13)


@given(clusterings(), paths, st.sampled_from([0, 1e9]), st.data())
def test_any_row_order_batching_and_merge_order(clustering, path, shift, data):
    X, assignments = clustering[0] + shift, np.array(clustering[1])

    def batches():
        order = np.array(data.draw(st.permutations(range(len(X)))))
        cuts = sorted(data.draw(st.lists(st.integers(0, len(X)), max_size=4)))
        return [(X[rows], assignments[rows]) for rows in np.split(order, cuts)]

    with on_path(path), undefined_allowed():
        centroids = sum(ct.Centroids().update(*batch) for batch in batches())
        scatter = sum(ct.Scatter(centroids).update(*batch) for batch in batches())
        assert_close(scatter.davies_bouldin(), naive.davies_bouldin(X, assignments.tolist()))


@given(
    clusterings(),
    st.sampled_from([0, 1e9, -(2.0**45)]),
    st.sampled_from([1, 2.0**-30, 2.0**-700, 2.0**600]),
)
def test_shifting_scaling_and_relabelling_change_nothing(clustering, shift, scale):
    X, assignments = clustering
    with undefined_allowed():
        moved = ct.davies_bouldin((X + shift) * scale, [f"#{label}"[::-1] for label in assignments])
        assert_close(moved, ct.davies_bouldin(X, assignments))


@given(clusterings())
def test_thread_count_changes_no_bit(clustering):
    X, assignments = clustering
    with on_path("threaded"), undefined_allowed():
        assert len({ct.davies_bouldin(X / 7, assignments, threads=n) for n in (1, 2, 5)}) == 1


def test_close_centroids_far_from_the_others_keep_their_digits():
    X = np.array(
        [[-1e9], [-1e9 + 1], [1e9], [1e9 + 1e-3], [1e9 + 3e-3], [1e9 + 4e-3], [1e9 + 9e-3]]
    )
    assignments = [0, 0, 1, 1, 1, 2, 2]
    assert_close(ct.davies_bouldin(X, assignments), naive.davies_bouldin(X, assignments))


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("wxyz")), min_size=1), paths)
def test_cluster_kappa_matches_brute_force(rows, path):
    a, b = map(list, zip(*rows, strict=True))
    with on_path(path), undefined_allowed():
        match, swapped = ct.cluster_kappa(a, b), ct.cluster_kappa(b, a)
    expected = naive.cluster_kappa(a, b)
    assert_close(match.kappa, expected)
    assert_close(swapped.kappa, expected)
    assert naive.kappa(naive.rows_of(a, [match.mapping.get(x, x) for x in b])) == expected


@pytest.mark.parametrize(("table", "best"), [([3, 1, 1, 0], 2 / 17), ([2, 1, 1, 0], 1 / 5)])
def test_cluster_kappa_beats_one_assignment_on_the_counts(table, best):
    a, b = np.repeat([0, 0, 1, 1], table), np.repeat([0, 1, 0, 1], table)
    assert ct.cluster_kappa(a, b).kappa == best
    assert ct.cluster_kappa(a, 1 - b).kappa == best


def test_only_an_evident_pairing_may_pass_the_limit_of_the_solver():
    ids = np.arange(2001).repeat(2)
    assert ct.cluster_kappa(ids, ids[::-1]).kappa == 1
    competing = np.append(ids, [1, 1, 1]), np.append(ids, [0, 0, 0])
    with pytest.raises(ct.InputError, match=r"2,001 clusters with 2,001 .* limit of 4,000,000"):
        ct.cluster_kappa(*competing)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_width_matches_naive_with_the_same_signatures(dtype):
    random, assignments = np.random.default_rng(0), np.arange(12) % 3
    signatures = set()
    for width in [*range(1, 35), 63, 64, 65, 127]:
        X = random.normal(size=(12, width)).astype(dtype)
        expected = naive.davies_bouldin(X.astype(np.float64), assignments.tolist())
        assert_close(ct.davies_bouldin(X, assignments), expected)
        signatures.add((len(geometry._anchored_sums.loaded), len(geometry._squares.loaded)))
    assert len(signatures) == 1
