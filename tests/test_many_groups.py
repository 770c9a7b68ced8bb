"""The steps that keep very many groups fast, each against a plain reference."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import on_path, paths

from crosstally._encoding.coded import Coded, take_values
from crosstally._encoding.keys import in_natural_order
from crosstally._kernels.counting import count_cells


@given(st.lists(st.none() | st.text(max_size=70), min_size=2, max_size=12), st.data())
def test_taking_text_agrees_with_arrow(texts, data):
    values = pa.array(texts, pa.string())[1:]
    codes = np.array(data.draw(st.lists(st.integers(0, len(values) - 1))), np.int64)
    taken = take_values(values, codes)
    taken.validate(full=True)
    assert taken.equals(values.take(codes))


@pytest.mark.parametrize("code", [-1, 2])
def test_taking_text_out_of_range_is_refused(code):
    with pytest.raises(IndexError):
        take_values(pa.array(["a", "b"]), np.array([0, code]))


@given(
    st.sampled_from(["", "a long shared prefix "]),
    st.lists(
        st.tuples(st.sampled_from(["a", "abcdefghij", "abcdefghik", "é"]), st.integers(0, 10**12)),
        min_size=1,
        unique=True,
    ),
)
def test_natural_order_of_keys_that_begin_alike(prefix, keys):
    texts = [f"{prefix}{word}{number}" for word, number in keys]
    ranked = in_natural_order(Coded(np.arange(len(texts)), pa.array(texts)))
    assert ranked.values.to_pylist() == [f"{prefix}{word}{number}" for word, number in sorted(keys)]
    assert ranked.tolist() == texts


@given(
    st.lists(
        st.tuples(st.integers(-2, 3), st.integers(0, 2), st.sampled_from([1, 7, 2**31 - 1, 2**40])),
        min_size=1,
    ),
    paths,
)
def test_merged_counts_do_not_overflow(cells, path):
    expected = Counter()
    for first, second, rows in cells:
        expected[first, second] += rows
    *columns, rows = map(np.array, zip(*cells, strict=True))
    with on_path(path):
        keys, counts, _ = count_cells(columns, rows)
    assert list(zip(zip(*keys, strict=True), counts, strict=True)) == sorted(expected.items())
