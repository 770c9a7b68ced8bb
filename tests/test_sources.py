"""Formats, dialects, folders, streams and damaged files."""

import contextlib
import csv
import gzip
import io
import json
import os
import signal
import subprocess
import sys
import threading

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command, command_json, on_path, paths, pick

import crosstally as ct

FLAGS = ("--truth", "t", "--predicted", "p")
TABLE = pa.table({"g": ["a", "b", "a", "b"], "t": [0, 1, 2, 1], "p": [0, 1, 1, 1]})
groups = st.sampled_from(["1", "01", "NA", "", "é", 'a "b"', "x,y;z|", "two\nlines", "#c"])
labels = st.sampled_from([[0, 1, 12], ["no", "None", "yes, sir"], [True, False]])
tables = labels.flatmap(
    lambda own: st.lists(
        st.builds(lambda g, t, p: {"g": g, "t": t, "p": p}, groups, *[st.sampled_from(own)] * 2),
        min_size=1,
        max_size=12,
    )
)


def scored(source, **options):
    results = ct.score(source, **{"truth": "t", "predicted": "p", "by": "g"} | options)
    return json.loads(results.to_json())


def as_delimited(rows, **dialect):
    ending, lines = dialect.pop("lineterminator", "\n"), []
    for row in [rows[0].keys(), *(row.values() for row in rows)]:
        csv.writer(line := io.StringIO(), lineterminator="\r\n", **dialect).writerow(row)
        lines.append(line.getvalue()[:-2] + ending)
    return "".join(lines)


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_binary(rows, kind):
    table, sink = pa.Table.from_pylist(rows), io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, sink, row_group_size=3)
    else:
        with (pa.ipc.new_file if kind == "arrow" else pa.ipc.new_stream)(sink, table.schema) as out:
            out.write_table(table, max_chunksize=3)
    return sink.getvalue()


def every_format(rows):
    yield "log.CSV", as_delimited(rows).encode()
    yield "log.ndjson", as_json_lines(rows).encode()
    for kind in ("parquet", "arrow", "arrows"):
        yield f"log.{kind}", as_binary(rows, kind)


@given(tables, paths, st.sampled_from(["", "gz", "zst"]))
def test_one_log_in_every_format_gives_one_result(write, rows, path, packing):
    expected = scored(pa.Table.from_pylist(rows))
    with on_path(path):
        for name, data in every_format(rows):
            if packing:
                name = f"{name}.{packing}"
                data = pa.compress(data, "gzip" if packing == "gz" else "zstd", asbytes=True)
            assert scored(write(data, name)) == expected


@given(tables, paths, st.data())
def test_one_log_in_every_dialect_gives_one_result(write, rows, path, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    separator, ending = choose(*",;\t|"), choose("\n", "\r\n", "\r")
    rename = choose(str, str.upper, " {} ".format, "{} ".format)
    if rename("g") == " g ":
        rename = {"g": " g", "t": "t ", "p": " p"}.get
    quoting = choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    renamed = [{rename(key): value for key, value in row.items()} for row in rows]
    text = as_delimited(renamed, delimiter=separator, lineterminator=ending, quoting=quoting)
    header, _, body = text.partition(ending)
    blank = choose("", ending, "  " + ending, separator * 2 + ending, f'""{separator}""{ending}')
    title = choose("", f"Scores, as of May{ending}{ending}", f"sep={separator}{ending}")
    text = choose("", "\ufeff") + title + header + ending + blank + body + blank
    encoding = choose(None, "utf-16")
    content = text.removesuffix(choose("", ending)).removeprefix("\ufeff" * bool(encoding))
    with on_path(path):
        found = scored(write(content.encode(encoding or "utf-8")), encoding=encoding)
    found["rows"].pop("empty", None)
    assert found == scored(pa.Table.from_pylist(rows))


@given(tables, paths, st.data())
def test_a_cut_file_gives_an_error_or_what_its_bytes_say(write, rows, path, data):
    name, whole = data.draw(st.sampled_from(list(every_format(rows))))
    if packing := data.draw(st.sampled_from([None, None, "gzip", "zstd"])):
        name, whole = f"{name}.{packing}", pa.compress(whole, packing, asbytes=True)
    cut = whole[: data.draw(st.integers(0, len(whole) - 1))]
    try:
        with on_path(path):
            found = scored(write(cut, name))
    except ct.InputError:
        return
    assert name in ("log.CSV", "log.ndjson", "log.arrows")
    if name == "log.CSV":
        remaining = list(csv.DictReader(io.StringIO(cut.decode(), newline=""), strict=True))
        remaining = [row for row in remaining if any(row.values())]
    elif name == "log.ndjson":
        remaining = list(map(json.loads, cut.splitlines()))
    else:
        remaining = pa.ipc.open_stream(cut).read_all().to_pylist()
    found["rows"].pop("empty", None)
    assert found == scored(pa.Table.from_pylist(remaining))


@pytest.mark.parametrize("path", ["usual", "threaded"])
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "t,p\n1,1\n1\n1,1\n", "line 3: '1' has 1 cells"),
        ("a.csv", 't,p,x\n1,1,"a\nb"\n\n1,1,2,3\n', "line 5: '1,1,2,3' has 4 cells"),
        ("a.csv", 't,p,x\n1,1,a\n1,1,"b\n1,1,c\n', "line 3: a quote opens"),
        ("a.csv", 't,p,x\n1,1,"b\n1,1,c\n1,1,"d"\n', "line 2: a quote opens"),
        ("a.csv", 't,p,"x\n1,1,b\n1,1,c\n', "quote in its header"),
        ("a.csv", "t,p\n" + "1,1\r\n" * 30 + ",\n\n1,x\n", "line 34, column 'p': 'x'"),
        ("a.csv", "t;p\n1;1\n2;2,0\n", "line 3, column 'p': '2,0' has a decimal comma"),
        ("a.csv", "id,t,p\n1,1,1\n2,2,1\nTotal,3,2\n", "line 4: 'Total' marks the last row"),
        ("a.csv", "id,t,p\nx,1,1\ny,2,1\nSum,3,2\n,,\n", "line 4: 'Sum' marks the last row"),
        ("a.csv", "t,p\npoints,points\n1,1\n2,2\n", "line 2, column 't': 'points'"),
        ("a.csv", "t,p,P\n1,1,1\n".replace("p,", " P,"), "more than one column"),
        ("a.csv", "t,p,x\n1,1,é\n".encode("cp1252"), "line 2 is not UTF-8 text.*encoding="),
        ("a.csv", "t,p\n1,1\n".encode("utf-16-le"), "encoding="),
        ("a.jsonl", '{"t": 1, "p": 1}\n\n{"t": 1, "p"', "line 3.*cut off"),
        ("a.jsonl", '{"t": 1, "p": 1}\n\n{"t": 1}\n', "line 3, column 'p'.*missing"),
        ("a.jsonl", '{"t": 1, "p": 1, "p": 2}\n', "duplicate key"),
        ("a.jsonl", '{"t": 1, "p": 1}\n[1]', "not a JSON object"),
        ("a.jsonl", '{"t": 1, "p": 1, "x": ' + "[" * 999 + "]" * 999 + "}", "limit of 200"),
        ("a.parquet", "t,p\n1,1\n", "damaged"),
        ("a.xls", "PK", "Save or unpack it as CSV"),
    ],
    ids=range(20),
)
def test_a_damaged_file_is_an_error_that_says_where(write, name, text, message, path):
    with on_path(path), pytest.raises(ct.InputError, match=f"{name}.*{message}"):
        ct.score(write(text, name), truth="t", predicted="p")


def test_rows_that_only_look_odd_are_data(write):
    text = 'g,t,p\n5" disk,poor,poor\n#1,good,good\naverage,good,poor\n'
    assert scored(write(text))["rows"]["used"] == {"p": 3}
    assert scored(write('g, t, p\na, "1", 1\n')) == scored(write("g,t,p\na,1,1\n", "b.csv"))
    assert scored(write("t, g, p\n1, a, 1\n")) == scored(write("g,t,p\na,1,1\n", "b.csv"))


def test_a_row_past_the_size_limit(write, monkeypatch):
    monkeypatch.setattr("crosstally._sources.text.lines.LONGEST_ROW", 1000)
    with on_path("threaded"), pytest.raises(ct.InputError, match="line 3 is past the limit"):
        scored(write('g,t,p\na,1,1\n"b,1,1\n' + "c,1,1\n" * 1000))


def test_nested_mixed_and_late_json_fields(write):
    text = '{"m": null, "p": 1}\n' * 20 + '{"m": {"t": 1}, "p": "1"}\n{"m": {"t": 2.0}, "p": NaN}\n'
    with on_path("threaded"):
        found = scored(write(text, "a.jsonlines"), truth="m.t", by=None, invalid="wrong")
    assert found["rows"] == {"read": 22, "used": {"p": 2}, "invalid": {"p": 20}, "wrong": {"p": 1}}


def test_nested_fields_of_typed_tables(tmp_path):
    table = pa.table({"m": [{"h": {"t": t}} for t in TABLE["t"].to_pylist()], "p": TABLE["p"]})
    pq.write_table(table, tmp_path / "a.parquet")
    for source in (table, pl.from_arrow(table), tmp_path / "a.parquet"):
        assert scored(source, truth="m.h.t", by=None) == scored(TABLE, by=None)


def test_files_may_differ_in_order_and_types(write, tmp_path):
    write("p,t,g\n0.0,0,a\n", "logs [1]/1.csv")
    write('{"t": "1", "p": 1, "g": "b"}\n', "logs [1]/2.jsonl")
    write("g,t,p\n", "logs [1]/3.csv")
    write("", "logs [1]/_SUCCESS")
    pq.write_table(TABLE[2:], tmp_path / "logs [1]" / "4.parquet")
    for source in (
        tmp_path / "logs [1]",
        f"{tmp_path}/*/*",
        [f"{tmp_path}/*/*", f"{tmp_path}/*/1*"],
    ):
        assert scored(source) == scored(TABLE)
    write("", "logs [1]/notes.md")
    with pytest.warns(UserWarning, match="Not read.*notes"):
        scored(tmp_path / "logs [1]")
    with pytest.raises(ct.InputError, match="No file or folder matches"):
        scored(f"{tmp_path}/*.none")


def test_folder_keys_are_columns(tmp_path):
    table = TABLE.set_column(0, "g", pa.array(["01", "a/b c", None, "01"]))
    pq.write_to_dataset(table, tmp_path, partition_cols=["g"])
    assert scored(tmp_path) == scored(f"{tmp_path}/**/*.parquet") == scored(table)


def test_standard_input():
    rows, expected = TABLE.to_pylist(), scored(TABLE)
    for name, data in every_format(rows):
        for sent in [data, gzip.compress(data)] if "CSV" in name or "json" in name else [data]:
            assert command_json("score", "-", *FLAGS, "--by", "g", stdin=sent) == expected


def test_streams_and_iterables_of_tables():
    frames = [TABLE[:1].to_pandas(), pl.from_arrow(TABLE[1:3]), TABLE[3:]]
    query = duckdb.from_arrow(TABLE)
    for source in (frames, iter(frames), TABLE.to_reader(1), query):
        assert scored(source) == scored(TABLE)
    with pytest.raises(ct.InputError, match="row 5, column 'p'"):
        scored(iter([TABLE, pd.DataFrame({"g": ["a"], "t": [1], "p": [None]})]))


def test_clusters_refuses_what_it_could_read_only_once():
    done = command("clusters", "-", "--features", "t", "--assignments", "p", stdin="t,p\n")
    assert (done.exit_code, "two passes" in done.stderr) == (2, True)
    with pytest.raises(ct.InputError, match="two passes"):
        ct.clusters(TABLE.to_reader(), features="t", assignments="p")


def test_progress_rises_to_one(write):
    shares = []
    with on_path("threaded"):
        results = ct.score(
            write("t,p\n" + "1,1\n" * 99), truth="t", predicted="p", progress=shares.append
        )
    assert pick(results, "accuracy")["n"] == 99
    assert (shares, shares[-1], len(shares) > 2) == (sorted(shares), 1, True)


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal and signals")
@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_run_shows_progress_only_on_a_terminal_and_can_be_interrupted(on_terminal):
    screen, errors = os.openpty() if on_terminal else os.pipe()
    code = "from crosstally._cli import app, progress; progress._QUIET_SECONDS = 0; app.main()"
    chunks = []

    def watch():
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as shown:
            chunks.extend(iter(lambda: shown.read(4096), b""))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    with subprocess.Popen(
        [sys.executable, "-c", code, "score", "-", *FLAGS],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=os.environ | {"TERM": "xterm", "CROSSTALLY_NUM_THREADS": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdin.write(b"t,p\n" + b"1,1\n" * 4_000_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stdout.read()) == (130, b"")
    os.close(errors)
    watcher.join(60)
    shown = b"".join(chunks).decode()
    assert "Traceback" not in shown
    assert ("Reading" in shown) if on_terminal else (shown == "Interrupted.\n")
