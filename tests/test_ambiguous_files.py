"""Files that have several readings get an error, and following its advice gives the right value."""

import json
import os
import pickle
import zipfile
from collections import Counter
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command, on_path, pick

import crosstally as ct
from crosstally._sources.parts import shares_of
from crosstally._sources.sources import open_source
from crosstally._sources.text.dialect import Dialect

both_paths = pytest.mark.parametrize("path", ["usual", "threaded"])


def mean(source, value="v", **options):
    row = pick(ct.score(source, value=value, metrics="mean", **options), "mean")
    return row["value"], row["n"]


def batches_of(source, columns, **dialect):
    parts = open_source(source, replace(Dialect(), **dialect)).parts
    return [batch for part in parts for piece in part.pieces(columns) for batch in piece.batches()]


def skipped(source, **dialect):
    return sum(
        (Counter(batch.skipped) for batch in batches_of(source, ["v"], **dialect)), Counter()
    )


def test_a_quote_that_may_swallow_rows(write):
    log = write('x\tv\n"a\t0\nb\t0\nc"\t1\nd\t1\n', "a.tsv")
    with pytest.raises(ct.InputError, match=r"line 2.*quote='none'"):
        mean(log)
    assert (mean(log, quote="none"), mean(log, quote='"')) == ((0.5, 4), (1, 2))
    assert mean(write('x,v\n"Well,\nyes",1\n"a, b",0\n')) == (0.5, 2)


def test_a_header_that_looks_like_data(write):
    log = write("7,2\n8,3\n9,4\n")
    with pytest.raises(ct.InputError, match=r"columns=.*header_rows="):
        mean(log, "2")
    assert (mean(log, "2", header_rows=1), mean(log, columns="id,v")) == ((3.5, 2), (3, 3))
    assert mean(log, columns="id,v", header_rows=1) == (3.5, 2)
    assert mean(write(",0,1\n0,5,6\n1,7,8\n"), "1") == (7, 2)
    assert mean(write("model,2024\na,1\nb,3\n"), "2024", where="model=b") == (3, 1)


@both_paths
@pytest.mark.parametrize("ending", ["\n", "", "\n,\n\n"])
@pytest.mark.parametrize("title", ["Total", "overall", '"Mean:"'])
def test_a_last_row_of_totals(write, path, ending, title):
    log = write("trait,v\n" + "style,1\ncontent,0\n" * 20 + f"{title},20{ending}")
    with on_path(path):
        with pytest.raises(ct.InputError, match=r"line 42.*last_row=.*totals.*last_row=.*data"):
            mean(log)
        assert mean(log, last_row="totals") == (0.5, 40)
        assert mean(log, last_row="data") == (40 / 41, 41)
        assert skipped(log, last_row="totals") == Counter(totals=1, empty=ending[1:].count("\n"))


def test_which_last_rows_are_totals(write):
    assert mean(write("trait,v\noverall,1\nstyle,2\noverall,3\n")) == (2, 3)
    assert mean(write("id,v\na,1\nb,3\nSum,4\nMean,2\n"), last_row="totals") == (2, 2)
    assert mean(write("id,v\na,1\nb,3\n,4\n"), last_row="totals") == (2, 2)
    first = write("id,v\nq1,1\nq2,0\nTotal,1\n", "a.csv")
    assert mean([first, write("id,v\nq3,1\nq4,1\n", "b.csv")], last_row="totals") == (0.75, 4)
    with pytest.raises(ct.InputError, match="may be a title or data"):
        mean([first, write("id,v\nq3,1\nEverything,1\n", "b.csv")], last_row="totals")


@pytest.mark.parametrize("option", [{"last_row": "totals"}, {"header_rows": 2}, {"sheet": "a"}])
def test_an_option_that_picks_rows_is_never_ignored(write, option):
    for source in (write('{"v": 1}\n', "a.jsonl"), {"v": [1]}):
        with pytest.raises(ct.InputError, match=f"{next(iter(option))}= is for"):
            mean(source, **option)


@both_paths
def test_further_header_rows(write, path):
    ids = '"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n'
    survey = write(f'ResponseId,v\nResponse ID,"Is it\nright?"\n{ids}R_1,1\nR_2,0\n')
    with on_path(path):
        assert mean(survey) == mean(survey, header_rows=3) == (0.5, 2)
        assert skipped(survey) == {"header": 2}
        assert mean(write("ResponseId,v\nResponse ID,Right?\nR_1,1\n")) == (1, 1)
        assert mean(write("id,v\n" + "unit,10\n" * 60 + "a,1\n"), header_rows=61) == (1, 1)
        assert skipped(write("id,v\na,1\nid,v\nb,0\n")) == {"header": 1}


def test_thousands_beside_a_decimal_comma(write):
    log = write("id;v\na;1.200,5\nb;1.200\nc;1,250\n")
    with pytest.raises(ct.InputError, match=r"line 2.*thousands="):
        mean(log, decimal=",")
    assert mean(log, decimal=",", thousands=".") == (pytest.approx(2401.75 / 3), 3)


@both_paths
@pytest.mark.parametrize("null", ['""', "", " "])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("escape", [None, "\\"])
def test_blank_rows(write, path, null, ending, escape):
    narrow = write(ending.join(["v", *["1", null] * 20, ""]), "a.csv")
    wide = write(ending.join(["id,v", *["a,1", f"{null},{null}", ""] * 20, "b,1"]), "b.csv")
    with on_path(path):
        assert mean(narrow, invalid="wrong", escape=escape) == (0.5, 40)
        with pytest.raises(ct.InputError, match=r"line 3.*invalid="):
            mean(narrow, escape=escape)
        assert (mean(wide), skipped(wide, escape=escape)) == ((1, 21), {"empty": 40})


def inspect_log(path, samples, status="success", **header):
    contents = {"status": status, "eval": {"model": path.stem, **header}}
    if path.suffix == ".json":
        path.write_text(json.dumps(contents | ({"samples": samples} if samples else {})))
        return path
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps(contents))
        for at, sample in enumerate(samples):
            archive.writestr(f"samples/{at}.json", json.dumps(sample))
    return path


def test_a_part_with_no_rows_tells_its_constants(write, tmp_path):
    for name, text in {"a.csv": "id,v\n", "b.csv": "", "c.jsonl": "", "d.json": ""}.items():
        write(text, name)
    pq.write_table(pa.table({}), tmp_path / "e.parquet")
    inspect_log(tmp_path / "f.eval", [])
    inspect_log(tmp_path / "g.json", [])
    batches = batches_of(f"{tmp_path}/{{run}}.*", ["v", "run"], records="samples")
    assert [(x.rows, x.constants) for x in batches] == [(0, {"run": run}) for run in "abcdefg"]
    batches = batches_of(f"{tmp_path}/[fg].*", ["v", "eval.model"], records="samples")
    assert [batch.constants for batch in batches] == [{"eval.model": run} for run in "fg"]
    write("v\n1\n", "h.csv")
    assert mean(tmp_path, records="samples") == (1, 1)


@pytest.mark.parametrize("extension", ["eval", "json"])
def test_an_inspect_run_that_did_not_finish(tmp_path, extension):
    samples = [{"id": "a", "epoch": 1, "v": 1}, {"id": "b", "epoch": 1, "v": 1}]
    header = {"dataset": {"sample_ids": list("abcd")}, "config": {"epochs": 2}}
    log = inspect_log(tmp_path / f"a.{extension}", samples, "cancelled", **header)
    with pytest.raises(ct.InputError, match=r"status 'cancelled'.*invalid='drop'"):
        mean(log, records="samples")
    assert mean(log, records="samples", invalid="drop") == (1, 2)
    assert mean(log, records="samples", invalid="wrong") == (0.25, 8)


@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
def test_a_shard_in_which_every_sample_failed(tmp_path, write, extension):
    write('{"id": 1, "v": 1, "w": 1}\n', "b.jsonl")
    failed, name = pd.DataFrame({"id": [2, 3, 4], "why": "timeout"}), tmp_path / f"a.{extension}"
    if extension == "jsonl":
        failed.to_json(name, orient="records", lines=True)
    else:
        getattr(failed, f"to_{extension}")(name, index=False)
    assert mean(tmp_path, invalid="wrong") == (0.25, 4)
    assert ct.score(tmp_path, value="v,w", invalid="drop").rows["used"] == {"v": 1, "w": 1}
    with pytest.raises(ct.InputError, match=r"no column 'v', although.*invalid="):
        mean(tmp_path)
    with pytest.raises(ct.InputError, match=r"no column 'idd'\. Did you mean 'id'"):
        mean(tmp_path, "idd", invalid="wrong")
    [share] = shares_of(open_source(tmp_path, Dialect(invalid="wrong")).parts[0])
    [piece] = pickle.loads(pickle.dumps(share)).pieces(["v"])
    assert [batch.columns["v"].null_count for batch in piece.batches()] == [3]
    write("7,1\n8,1\n", "c.csv")
    with pytest.raises(ct.InputError, match=r"c\.csv has no column"):
        mean(tmp_path, invalid="wrong")


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" , ", " : ")])
@pytest.mark.parametrize("prefix", ["", "by."])
def test_a_late_field_that_matches_a_glob(write, separators, prefix):
    def log(last):
        rows = [{"r1": 1, "r2": 1, "note": 'a "r9": 1'}, {"r1": 2, "r2": 2, "rest": {}}] * 200 + [
            last
        ]
        rows = [{"by": row, "id": 1} for row in rows] if prefix else rows
        return write("\n".join(json.dumps(row, separators=separators) for row in rows), "a.jsonl")

    with on_path("threaded"):
        assert ct.raters(log({"r1": 1, "r2": 2, "x": {"r3": 1}}), raters=f"{prefix}r*")
        late = log({"r1": 1, "r": 2})
        with pytest.raises(ct.InputError, match=rf"as in '{prefix}r\*,{prefix}r'"):
            ct.raters(late, raters=f"{prefix}r*")
        ratings = ct.raters(late, raters=f"{prefix}r*,{prefix}r").rows["ratings"]
    assert ratings[f"{prefix}r"]["used"] == 1


def test_a_late_field_after_other_new_fields(write):
    rows = ['{"r1": 1, "r2": 1}'] * 120_000 + ['{"r1": 2, "r2": 2, "x": 1}'] * 9
    assert ct.raters(write("\n".join(rows), "a.jsonl"), raters="r*").rows["read"] == 120_009
    with pytest.raises(ct.InputError, match=r"'r\*,r3'"):
        ct.raters(write("\n".join([*rows, '{"x": 1, "r3": 1}']), "a.jsonl"), raters="r*")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("value", ["v", "v*"])
def test_the_default_layout_of_pandas(write, indent, value):
    log = write(pd.DataFrame({"v": [1, 0, 1], "w": 2}).to_json(indent=indent), "a.json")
    with pytest.raises(ct.InputError, match="orient='records'"):
        mean(log, value)


def test_a_placeholder_matches_hidden_names_but_no_by_products(write, tmp_path):
    for folder in ("a", "__home__ckpt", ".__ckpt", "_temporary", ".ipynb_checkpoints"):
        write("v\n1\n", f"{folder}/log.csv")
    rows = ct.score(f"{tmp_path}/{{model}}/log.csv", value="v", by="model", metrics="mean")
    models = {row["group"].get("model") for row in rows.to_dicts()}
    assert models == {"a", "__home__ckpt", ".__ckpt", None}


@pytest.mark.parametrize("name", ["_b.csv", ".old/b.csv", "b.txt", "a.csv.1", "part-00001"])
def test_a_file_that_may_be_a_log_is_not_passed_over(write, tmp_path, name):
    for by_product in ("_temporary/a.csv", "._a.csv", ".a.csv.crc", "_SUCCESS"):
        write("v\n7\n", by_product)
    write("v\n1\n", "a.csv")
    assert mean(tmp_path) == (1, 1)
    other = write("v\n0\n", name)
    with pytest.raises(ct.InputError, match=r"may be logs.*\[!_\.\]\*\.csv|may be logs.*\.\.\."):
        mean(tmp_path)
    assert (mean([tmp_path, other]), mean(f"{tmp_path}/[!_.]*.csv")) == ((0.5, 2), (1, 1))


def test_the_same_file_twice(write, tmp_path):
    log = write("v\n1\n", "logs/a.csv")
    os.symlink(log, tmp_path / "soft.csv")
    os.link(log, tmp_path / "hard.csv")
    for other in (log, tmp_path / "soft.csv", tmp_path / "hard.csv"):
        with pytest.raises(ct.InputError, match="given twice"):
            mean([log, other])
    assert mean([f"{log.parent}/*", log.parent, log]) == (1, 1)
    assert "given twice" in command("score", "-", "-", "--value=v", stdin="v\n1\n").stderr


def test_tallies_that_share_one_of_their_files(write, tmp_path):
    a, b, c = (write(f"v\n{at}\n", f"{at}.csv") for at in range(3))
    for name, logs in {"x.tally": (a, b), "y.tally": (b, c)}.items():
        assert command("score", *logs, "--value=v", "--save", tmp_path / name).exit_code == 0
    with pytest.raises(ct.InputError, match=r"1\.csv"):
        ct.merge(f"{tmp_path}/*.tally")


def rows_read(log, change):
    """Read a log, and change it after the first piece."""
    with on_path("threaded"):
        [part] = pickle.loads(pickle.dumps(open_source(log, Dialect()).parts))
        rows = 0
        for at, piece in enumerate(part.pieces(["v"])):
            rows += sum(batch.rows for batch in piece.batches())
            if not at:
                change()
    return rows


def test_a_parquet_file_that_is_replaced(tmp_path):
    for name, value in {"a.parquet": 1, "b.parquet": 0}.items():
        pq.write_table(pa.table({"v": [value] * 12}), tmp_path / name, row_group_size=4)
    with pytest.raises(ct.InputError, match="changed while"):
        rows_read(
            tmp_path / "a.parquet", lambda: os.replace(tmp_path / name, tmp_path / "a.parquet")
        )


@pytest.mark.parametrize("rows", [10, 2000, 3000])
@pytest.mark.parametrize(("name", "row"), [("a.csv", "{}\n"), ("a.jsonl", '{{"v": {}}}\n')])
def test_text_may_grow_but_not_be_rewritten(write, name, row, rows):
    def text(value, count):
        return ("v\n" if name == "a.csv" else "") + row.format(value * 1000) * count

    def append():
        with log.open("a") as file:
            file.write(row.format(1) * 5)

    log = write(text(1, 2000), name)
    os.utime(log, (0, 0))
    with pytest.raises(ct.InputError, match="changed while"):
        rows_read(log, lambda: write(text(2, rows), name))
    write(text(1, 2000), name)
    assert rows_read(log, append) == 2005
