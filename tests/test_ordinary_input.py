"""Files and tables as their writers really make them."""

import contextlib
import datetime
import decimal
import json
import uuid
import warnings

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command, command_json, on_path, paths, pick

import crosstally as ct

ROWS = [{"g": 'a "b", c', "t": 1, "p": 1.5}, {"g": "d", "t": 2, "p": 2.25}] * 3


def scored(source, **options):
    options = {"truth": "t", "predicted": "p", "by": "g", "round": True} | options
    return ct.score(source, **options).to_json()


@pytest.mark.parametrize("path", ["usual", "threaded"])
@pytest.mark.parametrize(
    ("header", "rows", "flag", "options"),
    [
        ("", '"a ""b"", c",1,1.5\nd,2,2.25\n', "--columns", {"columns": "g,t,p"}),
        ("", '"a ""b"", c";1;1.5\nd;2;2.25\n', "--columns", {"columns": ["g", "t", "p"]}),
        ("g:t:p\n", 'a "b", c:1:1.5\nd:2:2.25\n', "--separator", {"separator": ":"}),
        (
            " g  t\tp\n",
            '"a ""b"", c"   1 \t1.5 \r\n\td 2 2.25\n',
            "--separator",
            {"separator": "space"},
        ),
        ("g,t,p\n", '"a \\"b\\", c",1,1.5\nd,2,2.25\n', "--escape", {"escape": "\\"}),
        ("g,t,p\n", 'a "b"\\, c,1,1.5\nd,2,2.25\n', "--escape", {"escape": "\\", "quote": "none"}),
        ("g,t,p\n", "'a \"b\", c',1,1.5\nd,2,2.25\n", "--quote", {"quote": "'"}),
        (
            "g\tt\tp\n",
            'a "b", c\t1,0\t1,5\nd\t2\t2,25\n',
            "--decimal",
            {"decimal": ",", "separator": "tab"},
        ),
    ],
)
def test_reader_options(write, header, rows, flag, options, path):
    log = write(header + rows * 3)
    with on_path(path):
        assert scored(log, **options) == scored(ROWS)
    flags = [f"--{name}={value}" for name, value in options.items() if isinstance(value, str)]
    run = ("score", log, "--truth=t", "--predicted=p", "--by=g", "--round")
    assert not flags or command_json(*run, *flags) == json.loads(scored(ROWS))
    assert flag in command(*run).stderr


def test_what_reader_options_leave_ambiguous(write):
    with pytest.raises(ct.InputError, match="may mark thousands"):
        scored(write("g;t;p\na;1;1.250\n"), decimal=",")
    with pytest.raises(ct.InputError, match="has 3 cells, but columns= has 4"):
        scored(write("a,1,1\n"), columns="g,t,p,x")
    with pytest.raises(ct.InputError, match="separator= must be one ASCII character"):
        scored(ROWS, separator="::")
    results = scored(write("g,t,p\na,1,\\N\n"), escape="\\", missing="\\N", invalid="wrong")
    assert json.loads(results)["rows"]["wrong"] == {"p": 1}


def test_qrels_joined_to_a_judge(logs):
    folder = logs / "runs" / "llmjudge"
    output = command_json(
        *("score", folder / "llmjudge_test_qrel_idx.txt", "--join", folder / "willia-umbrela1.txt"),
        *("--separator=space", "--columns=query,zero,passage,human", "--on=query,passage"),
        *("--join-columns=query,zero,passage,judge", "--truth=human", "--predicted=judge"),
    )
    row = pick(output["results"], "kappa")
    assert (round(row["value"], 10), row["n"]) == (0.2862720172, 4423)


def test_parquet_named_after_its_codec(tmp_path):
    for codec in ("gzip", "snappy", "zstd"):
        pd.DataFrame(ROWS).to_parquet(tmp_path / f"a.parquet.{codec}", compression=codec)
        assert scored(tmp_path / f"a.parquet.{codec}") == scored(ROWS)


def test_a_hugging_face_folder(write, tmp_path):
    table, name = pa.Table.from_pylist(ROWS), "data-00000-of-00001.arrow"
    write('{"splits": ["test"]}', "dataset_dict.json")
    write("{\n}", "test/dataset_info.json")
    write(json.dumps({"_data_files": [{"filename": name}]}, indent=2), "test/state.json")
    for file in (name, "cache-1f.arrow"):
        with pa.ipc.new_stream(tmp_path / "test" / file, table.schema) as writer:
            writer.write_table(table)
    assert scored(tmp_path) == scored(tmp_path / "test") == scored(table)


def test_a_comma_in_a_name(write):
    log = write('"g, h",t,"p, final",p\na,1,1,0\n')
    flags = ("--truth=t", "--predicted=p, final,p", "--by=g, h", "--mean-over=g, h")
    rows = command_json("score", log, *flags)["results"]
    assert pick(rows, "accuracy", group={"g, h": "a"}, subject="p, final")["value"] == 1
    assert pick(rows, "accuracy", group={"g, h": "a"}, subject="p")["value"] == 0


@pytest.mark.parametrize("rows", ["", "d,,1\n"])
@pytest.mark.parametrize("output", ["table", "json", "csv", "markdown"])
def test_a_shard_with_no_valid_row_is_saved(write, tmp_path, rows, output):
    flags = (
        "--truth=t",
        "--predicted=p",
        "--by=g",
        "--invalid=drop",
        "--ci",
        "--mean-over=g",
        "--save",
    )
    more = ("--format", output, "--html", tmp_path / "page")
    done = command("score", write("g,t,p\n" + rows), *flags, tmp_path / "1.tally", *more)
    assert (done.exit_code, "Warning" in done.stderr) == (0, True), done.stderr
    command_json("score", write("g,t,p\nd,1,1\n"), *flags, tmp_path / "2.tally")
    merged = ct.merge(f"{tmp_path}/*.tally").rows
    assert (merged["used"], merged["invalid"]) == ({"p": 1}, {"p": len(rows) > 0})


def test_a_column_that_arrow_cannot_hold():
    frame = pl.DataFrame(ROWS).with_columns(big=pl.lit(2**100, pl.Int128))
    assert scored(frame) == scored(ROWS)
    assert str(2**100) in scored(frame, by="big")


TEXTS, INTEGERS = ["a", "b", "é", "1"], [0, 1, 2, 100]
LEAVES = [
    *(pa.array(TEXTS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *(
        pa.array([b"a", b"b", b"\xff", b"1"], x)
        for x in (pa.binary(), pa.binary(1), pa.binary_view())
    ),
    *(pa.array(INTEGERS, kind) for kind in (pa.int8(), pa.uint64(), pa.float32(), pa.float64())),
    *(pa.array([0, 1, 2**31 - 1, -(2**31) + 1], kind) for kind in (pa.date32(), pa.timestamp("s"))),
    *(pa.array([0, 1, 2**63 - 1, 5], x) for x in (pa.timestamp("us", "UTC"), pa.duration("s"))),
    pa.array([0, 1.5, float("inf"), float("nan")]).cast(pa.float16()),
    pa.array([True, False] * 2),
    pa.array([datetime.time(at) for at in range(4)]),
    pa.array(map(decimal.Decimal, ["0", "1.0", "2.5", "3"])),
    pa.array([uuid.UUID(int=at).bytes for at in range(4)], pa.uuid()),
    pa.array([[("k", at)] for at in range(4)], pa.map_(pa.string(), pa.int8())),
    pa.array([(at, 1, 1) for at in range(4)], pa.month_day_nano_interval()),
    pa.UnionArray.from_sparse(
        pa.array([0, 1, 0, 1], pa.int8()), [pa.array(TEXTS), pa.array(INTEGERS)]
    ),
    pa.nulls(4),
]
places = st.lists(st.sampled_from([0, 1, 2, 3, None]), min_size=4, max_size=4)
WRAPPERS = {
    "plain": lambda values, _: values,
    "dictionary": lambda values, at: pa.DictionaryArray.from_arrays(
        pa.array(at, pa.int8()), values
    ),
    "ordered": lambda values, at: pa.DictionaryArray.from_arrays(
        pa.array(at, pa.uint64()), values, ordered=True
    ),
    "runs": lambda values, _: pa.RunEndEncodedArray.from_arrays([2, 3, 4, 5], values)[1:],
    "list": lambda values, _: pa.ListArray.from_arrays([0, 1, 1, 3, 4], values),
    "struct": lambda values, _: pa.StructArray.from_arrays([values], ["0"]),
}


@given(
    st.sampled_from(LEAVES),
    st.lists(st.sampled_from(list(WRAPPERS)), max_size=2),
    places,
    st.sampled_from(
        ["truth", "predicted", "by", "unit", "weight", "on", "features", "assignments", "array"]
    ),
    st.sampled_from(["x", "x.0"]),
    st.sampled_from([{}, {"invalid": "drop"}]),
    st.booleans(),
    paths,
)
def test_every_arrow_type_gives_a_result_or_an_input_error(
    tmp_path, leaf, wrappers, at, role, name, options, is_file, path
):
    chunks = [leaf, pa.concat_arrays([leaf[2:], leaf[:2]])]
    with contextlib.suppress(pa.ArrowException):
        chunks[1] = pc.take(leaf, pa.array(at, pa.int8()))
    for wrapper in wrappers:
        with contextlib.suppress(
            pa.ArrowException
        ):  # Arrow does not nest every type in every other.
            chunks = [WRAPPERS[wrapper](chunk, at) for chunk in chunks]
    log = table = pa.table({"x": pa.chunked_array(chunks), "t": [0, 1] * 4, "p": [0, 1] * 4})
    if is_file:
        with contextlib.suppress(pa.ArrowException, OSError):
            pq.write_table(table, tmp_path / "a.parquet")
            log = tmp_path / "a.parquet"
    with (
        on_path(path),
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(ct.InputError),
    ):
        if role == "array":
            assert ct.accuracy(table["x"], table["x"]) == 1
            return
        if role in ("features", "assignments"):
            results = ct.clusters(
                log, **{"features": "t", "assignments": "p", role: name}, **options
            )
        else:
            more = {"join": table.select(["x"])[:4]} if role == "on" else {"round": is_file}
            results = ct.score(
                log, **{"truth": "t", "predicted": "p", role: name}, **options, **more
            )
        assert json.loads(results.to_json())["rows"]["read"] == 8


def test_layouts_that_hold_ordinary_labels():
    words = ["a", "b", None, "b"]
    views = pa.DictionaryArray.from_arrays([0, 1, 2, 1], pa.array(words[:3], pa.string_view()))
    unlike = [pa.DictionaryArray.from_arrays([0, 1], own) for own in (words[:2], words[2:])]
    for column in (views, pa.chunked_array(unlike), pc.run_end_encode(pa.array(words))):
        log = {"t": column, "p": ["a", "b", "a", "a"]}
        results = ct.score(pa.table(log), truth="t", predicted="p", invalid="drop")
        assert (pick(results, "accuracy")["value"], results.rows["used"]) == (2 / 3, {"p": 3})
