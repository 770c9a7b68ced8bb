"""The kernels that read text, held to Python's own parsers."""

import csv
import io
import json
import math
import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import on_path, paths, pick

import crosstally as ct
from crosstally._encoding.arrow import python_values
from crosstally._encoding.cells import numbers_in
from crosstally._encoding.keys import key_text
from crosstally._kernels import json_text
from crosstally._kernels.text import NO_BYTE, pad, survey
from crosstally._sources.fields import cells_at, cells_to_arrow
from crosstally._sources.sources import open_source
from crosstally._sources.text.dialect import Dialect

KEYS = ["a", "b", "é/😀", "0", "a long key that goes past one stride of bytes"]
PATHS = [("a",), ("b", "a"), ("b", 0), ("b", 1, "é/😀"), (KEYS[2],), (KEYS[4],)]
texts = st.text(st.sampled_from('ab"\\/\n\x00é😀\ud83d {[:,'), max_size=5) | st.just(
    "x" * 31 + "\\y" * 20
)
leaves = st.none() | st.booleans() | st.integers(-3, 3) | st.integers() | st.floats() | texts
values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=6,
)
records = st.lists(
    st.dictionaries(st.sampled_from(KEYS), values, max_size=4), min_size=1, max_size=4
)
edits = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 2), st.text('"\\{}[],:0-.eu \tN', max_size=2)),
    max_size=2,
)
# It has every field, so that each is known whatever the other rows hold.
FIRST = json.dumps(
    {"a": None, "b": {"a": None, "0": None, "1": {KEYS[2]: None}}, KEYS[2]: None, KEYS[4]: None}
)


def columns_of(path, names):
    [part] = open_source(path, Dialect()).parts
    batches = [batch for piece in part.pieces(names) for batch in piece.batches() if batch.rows]
    return [[x for batch in batches for x in python_values(batch.columns[name])] for name in names]


def as_python_reads(line):
    """None if the line is no object, and a flag for whether it has a key twice."""
    repeats = []

    def to_dict(pairs):
        repeats.append(len(dict(pairs)) < len(pairs))
        return dict(pairs)

    try:
        record = json.loads(line, object_pairs_hook=to_dict)
    except ValueError:
        return None, False
    return record if isinstance(record, dict) else None, any(repeats)


def at(record, path):
    for step in path:
        [record] = cells_at([record], [str(step) if isinstance(record, dict) else step])
    return record


@given(records, st.booleans(), st.sampled_from([(",", ":"), (" ,\t", " : ")]), edits, paths)
@example([{"a": math.inf}], True, (",", ":"), [], "usual")
def test_json_lines_reads_as_python_does(write, rows, is_ascii, separators, changes, path):
    lines = [json.dumps(row, ensure_ascii=is_ascii, separators=separators) for row in rows]
    lines = [line.replace("/", "\\/").encode(errors="backslashreplace").decode() for line in lines]
    for place, length, new in changes:
        start = place % (len(lines[-1]) + 1)
        lines[-1] = lines[-1][:start] + new + lines[-1][start + length :]
    parsed = [as_python_reads(line) for line in [FIRST, *lines] if line.strip()]
    log, names = (
        write("\n".join([FIRST, *lines]), "a.jsonl"),
        [".".join(map(str, x)) for x in PATHS],
    )
    try:
        with on_path(path):
            found = columns_of(log, names)
    except ct.InputError as error:
        message = str(error)
    else:
        assert parsed[-1][0] is not None
        for cells, steps in zip(found, PATHS, strict=True):
            expected = [cells_to_arrow([at(record, steps)])[0].as_py() for record, _ in parsed]
            assert list(map(key_text, cells)) == list(map(key_text, expected))
        return
    assert parsed[-1][0] is None or (parsed[-1][1] and "duplicate key" in message)
    assert f"line {len(lines) + 1}:" in message


def test_escapes_at_every_place_in_a_stride_are_checked_as_python_does():
    random = np.random.default_rng(0)
    valid = ["a", "u", "é", r"\\", r"\\", r"\"", r"\n", r"\/", r"\b", r"\u00e9", r"\uAF09"]
    others = ["\\", '"', "\t", r"\x", r"\U0041", r"\u", r"\u00g9", r"\u00G9", r"\u0:00", r"\u@000"]
    root, keys = np.array([[1, 1, -1, 1, 1]]), np.zeros(1, np.uint8)
    for _ in range(3000):
        parts = random.choice(valid, random.integers(50)).tolist()
        if random.integers(2):
            parts.insert(random.integers(len(parts) + 1), random.choice(others))
        line = '{"a": "' + "".join(parts) + '", "b": "\\\\"}\n'
        spans = np.zeros((2, 1, 2), np.int32)
        status, _, _ = json_text.find_fields(pad(line.encode())[:-1], root, keys, *spans)
        assert (status == json_text.DONE) == (as_python_reads(line)[0] is not None), line


@given(
    st.lists(st.sampled_from([*'\n\r, \t"\\é\0', "\r\n", "x", "x" * 30, "x" * 31]), max_size=8),
    st.sampled_from([ord("\\"), NO_BYTE]),
)
@example(["x" * 31, "\r\n", "x" * 30, "\n", ","], NO_BYTE)
def test_a_survey_finds_what_a_pattern_does(parts, escape):
    text = "".join(parts)
    has_marks = '"' in text or chr(escape) in text
    assert survey(pad(text.encode()), ord(","), ord('"'), escape) == (
        len(re.findall("\r\n|\r|\n", text)),
        text.isascii(),
        not has_marks and not re.search("(^|[\r\n])[, \t]", text),
    )


def test_a_key_in_the_place_of_one_of_the_row_before_is_read_for_what_it_is(write):
    long = "k" * 40
    rows = [
        {"a": {"b": 1}, "b": 2, f"{long}1": 3},
        {"a": 0, "b": 4, "bb": 0, f"{long}2": 0},
        {"c": {"b": 0}, "b": 5, f"{long}1": 6},
        {"a": {"b": 7}, "bb": 0},
    ]
    log = write("\n".join(map(json.dumps, rows)), "a.jsonl")
    assert columns_of(log, ["a.b", "b", f"{long}1"]) == [
        [1, None, None, 7],
        [2, 4, 5, None],
        [3, None, 6, None],
    ]


@pytest.mark.parametrize("blank_rows", [0, 40_000, 100_000])
def test_totals_are_found_at_the_end_of_a_long_block(write, blank_rows):
    log = write("a,b\n" + "1,1\n" * 50_000 + "Total,2\n" + ",\n" * blank_rows)
    with pytest.raises(ct.InputError, match=r"line 50002: .* marks the last row as totals"):
        columns_of(log, ["a", "b"])


def test_what_json_dumps_writes_in_fields_that_are_not_used(write):
    odd = r"""{"t": 1, "x": "cut \ud83d", "x": 1e999, "y": %s}""" % ("9" * 5000)
    late = r"""{"t": 1, "caf\u00e9": {"a\/b": 1}}"""
    with on_path("threaded"):
        log = write(f"{odd}\n" * 9 + late, "a.jsonl")
        results = ct.score(log, truth="t", predicted="café.a/b", invalid="wrong")
    assert pick(results, "accuracy")["value"] == 0.1


@given(
    st.lists(
        st.from_regex(r"-?[0-9]{0,9}\.?[0-9]{0,10}[-.:/]?", fullmatch=True), min_size=1, max_size=3
    ),
    paths,
)
@example(["0.1", "-123456.123456789", ".5", "5."], "usual")
def test_numbers_are_parsed_exactly(cells, path):
    def exact(cell):
        try:
            return float(cell)
        except ValueError:
            return math.nan

    with on_path(path):
        found = numbers_in(pa.array(cells))
    np.testing.assert_array_equal(found, list(map(exact, cells)))


@given(
    st.lists(
        st.lists(st.text("xé 1", max_size=40), min_size=3, max_size=3), min_size=1, max_size=6
    ),
    st.sampled_from(["\n", "\r\n"]),
    paths,
)
def test_text_with_no_quotes_reads_as_python_does(write, rows, ending, path):
    text = "".join(",".join(row) + ending for row in [["a", "b", "c"], *rows])
    expected = [row for row in csv.reader(io.StringIO(text)) if "".join(row).strip()][1:]
    with on_path(path):
        assert (
            list(map(list, zip(*columns_of(write(text), ["a", "b", "c"]), strict=True))) == expected
        )


@given(
    st.lists(
        st.tuples(*[st.sampled_from(["a", "é", "ab", "", "x" * 8, "x" * 17])] * 2),
        min_size=1,
        unique=True,
    ),
    st.data(),
    paths,
)
def test_a_join_finds_what_a_dict_does(keys, data, path):
    asked = data.draw(st.lists(st.sampled_from([*keys, ("a", "b")]), min_size=1))
    known = {key: at for at, key in enumerate(keys) if "" not in key}
    log = [{"i": i, "j": j, "t": known.get((i, j), -1)} for i, j in asked]
    other = [{"i": i, "j": j, "p": at} for at, (i, j) in enumerate(keys)]
    with on_path(path):
        results = ct.score(log, join=other, on="i,j", truth="t", predicted="p", invalid="wrong")
    matched = [key for key in asked if key in known]
    assert pick(results, "accuracy")["value"] == pytest.approx(len(matched) / len(asked))
    assert results.rows["unused_joined"] == len(keys) - len(set(matched))
