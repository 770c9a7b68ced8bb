"""`score`: result rows from a log, and their output formats."""

import csv
import io
import json

import naive
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, command, command_json, on_path, paths, pick

import crosstally as ct
from crosstally._formulas.catalog import METRICS

LOG = "item,human,model\n10,0,0\n10,1,1\n10,2,1\n2,1,1\n2,1,1\n"
FLAGS = ("--truth", "human", "--predicted", "model")

scores = st.sampled_from([0, 1, 2, 5])
log_rows = st.tuples(st.sampled_from(["x", "y", ""]), scores, scores, scores, st.integers(0, 9))


# A few random rows may well have no label in common.
@pytest.mark.filterwarnings("ignore:.* shares no label with the truth")
@given(
    st.lists(log_rows, min_size=1, max_size=20),
    st.sampled_from([dict, pd.DataFrame, pl.DataFrame, pa.table]),
    st.sampled_from([None, [5, 0, 1, 2, 3]]),
    st.sampled_from([None, "w"]),
    paths,
)
def test_every_result_row_matches_naive(rows, frame, labels, weight, path):
    log = dict(zip("gtabw", map(list, zip(*rows, strict=True)), strict=True))
    with on_path(path):
        results = ct.score(
            frame(log),
            truth="t",
            predicted=["a", "b"],
            by="g",
            metrics=list(METRICS),
            labels=labels,
            weight=weight,
        ).to_dicts()
    expected = {}
    for group in [*set(log["g"]), None]:
        for subject, at in (("a", 2), ("b", 3)):
            own = [(r[1], r[at], r[4] if weight else 1) for r in rows if group in (r[0], None)]
            own = naive.rows_of(*zip(*own, strict=True))
            classes = {x: x for x in labels or {label for row in own for label in row[:2]}}
            for name in METRICS:
                figure = naive.single_figure(name, own, classes)
                expected[group, subject, name, None] = figure, len(own)
                for label in classes if name in naive.PER_CLASS else ():
                    figure = naive.PER_CLASS[name](own, label)
                    expected[group, subject, name, label] = figure, len(own)
    for row in results:
        figure, n = expected.pop(
            (row["group"].get("g"), row["subject"], row["metric"], row["label"])
        )
        assert_close(row["value"], figure)
        assert (row["n"], bool(row["note"])) == (n, figure is None)
        assert row["summary"] == (None if row["group"] else "pooled")
    assert not expected


def test_json_has_the_documented_shape(write):
    assert command_json("score", write(LOG), *FLAGS, "--metrics", "accuracy") == {
        "results": [
            {"group": {}, "summary": None, "subject": "model", "versus": None}
            | {"metric": "accuracy", "label": None, "value": 0.8, "n": 5}
            | {"low": None, "high": None, "method": None, "note": None}
        ],
        "rows": {"read": 5, "used": {"model": 5}, "invalid": {"model": 0}, "wrong": {"model": 0}},
        "level": None,
        "gates": [],
        "passed": None,
        "selection": None,
    }


def test_every_output_has_the_same_rows(write):
    results = ct.score(write(LOG), truth="human", predicted="model", by="item")
    rows = results.to_dicts()
    assert json.loads(results.to_json())["results"] == rows
    flat = [{"group.item": row.pop("group").get("item")} | row for row in rows]
    assert results.to_arrow().to_pylist() == flat
    assert pa.Table.from_pandas(results.to_pandas()).to_pylist() == flat
    as_text = [{key: "" if x is None else str(x) for key, x in row.items()} for row in flat]
    printed = command("score", write(LOG), *FLAGS, "--by", "item", "--format", "csv")
    assert list(csv.DictReader(io.StringIO(printed.stdout))) == as_text
    assert "5 read, 5 used" in printed.stderr


def test_table_and_markdown(write):
    arguments = ("score", write(LOG), *FLAGS, "--by", "item", "--metrics", "accuracy,kappa")
    table = command(*arguments).stdout.splitlines()
    assert [line.split() for line in table[2:5]] == [
        ["2", "model", "2", "1.000", "n/a"],
        ["10", "model", "3", "0.667", "0.500"],
        ["(pooled)", "model", "5", "0.800", "0.583"],
    ]
    assert "kappa (item 2, model): undefined" in table[6]
    assert (
        "| 10 | model | 3 | 0.667 | 0.500 |" in command(*arguments, "--format", "markdown").stdout
    )


@pytest.mark.parametrize(
    ("values", "labels", "has_quadratic"),
    [([0, 1], None, False), ([0, 1, 2], None, True), ("abc", None, False), ("abc", "c,a,b", True)],
)
def test_default_metrics(values, labels, has_quadratic):
    rows = ct.score({"t": list(values)}, truth="t", predicted="t", labels=labels).to_dicts()
    five = ["sensitivity", "specificity", "balanced_accuracy", "accuracy", "kappa"]
    assert [r["metric"] for r in rows if r["label"] is None] == five + [
        "quadratic_kappa"
    ] * has_quadratic


def test_an_ordered_categorical_orders_a_parquet_file(tmp_path):
    order = ["none", "partial", "full"]
    log = {"t": ["none", "partial", "full", "full"], "p": ["none", "partial", "full", "partial"]}
    frame = pd.DataFrame(log, dtype=pd.CategoricalDtype(order, ordered=True))
    frame.to_parquet(tmp_path / "log.parquet")
    for source in (frame, tmp_path / "log.parquet"):
        assert pick(ct.score(source, truth="t", predicted="p"), "quadratic_kappa")["value"] == 0.8


def test_only_the_needed_columns_are_decoded(tmp_path):
    path = tmp_path / "log.parquet"
    pq.write_table(pa.table({"t": [0, 1], "p": [0, 1], "essay": ["x" * 99, "y" * 99]}), path)
    start = pq.read_metadata(path).row_group(0).column(2).dictionary_page_offset
    data = bytearray(path.read_bytes())
    data[start : start + 12] = b"\xff" * 12
    path.write_bytes(data)
    assert pick(ct.score(path, truth="t", predicted="p"), "kappa")["value"] == 1
    with pytest.raises(ct.InputError, match="damaged"):
        ct.score(path, truth="t", predicted="p", by="essay")


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (LOG, ["--by", "itme"], "Did you mean 'item'?"),
        (LOG, ["--metrics", "kapa"], "Did you mean 'kappa'?"),
        (LOG, ["--labels", "0,1"], "line 4, column 'human': '2' is not in --labels"),
        (LOG, ["--labels", "3..0"], "must run upwards"),
        (
            LOG + "-1,0,0\n",
            ["--weight", "item"],
            "line 7, column 'item': '-1' cannot be a --weight",
        ),
        (LOG + "2,1,\n", [], "line 7, column 'model': the empty cell is missing"),
        (LOG + "2,1,1.5\n", [], "'1.5' is fractional"),
        (LOG + "2,1,huh\n", [], "line 7, column 'model': 'huh' is text among numbers"),
        ("human,model\na,b\n", ["--metrics", "smd"], "smd needs ordered labels"),
        ("human,model\n", [], "no data rows"),
        ("", [], "is empty"),
    ],
)
def test_bad_input_gives_one_message_and_no_result(write, text, flags, message):
    done = command("score", write(text), *FLAGS, *flags)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_crash_is_neither_success_nor_a_failed_gate(write, monkeypatch):
    monkeypatch.setattr(ct, "score", lambda *_, **__: 1 / 0)
    assert command("score", write(LOG), *FLAGS).exit_code == 3
