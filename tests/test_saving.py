"""Saved tallies, and merging them."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import assert_same_results, command, command_json, pick

import crosstally as ct
from crosstally._tallies.container import read_container, write_container

SAVED = Path(__file__).parent / "saved"
X, IDS = [[1e9], [1e9 + 2], [1e9 + 10], [1e9 + 14], [5]], ["a", "a", "b", "b", -1]
LOG = pd.DataFrame({"g": ["01", "1", ""] * 20, "u": np.arange(60) % 7, "t": np.arange(60) // 7 % 3})
LOG["p"], LOG["b"] = LOG.t.where(LOG.u != 3, 1), LOG.t.where(LOG.u != 5)
PLAN = {
    "truth": "t",
    "predicted": "p,b",
    "by": "g",
    "unit": "u",
    "baseline": "b",
    "invalid": "wrong",
}
PLAN |= {"labels": "0..2", "map": "Tie=0", "round": True}

VALUES = {"value": "p", "baseline": "b", "by": "g", "unit": "u", "invalid": "drop", "where": "u<6"}
RUNS = {"id": "u", "run": "g", "value": "b", "samples": True, "invalid": "drop"}
STUDY = LOG.assign(c0=(LOG.u + 1) / 10, c1=0.1, c2=(8 - LOG.u) / 10, item=LOG.index // 3)
SHARED = {"by": "g", "unit": "u"}
SECOND = {"second": "b", "subgroup": "p", "scale": "0..2"}
LATER = {
    "probabilities": (
        ct.score,
        SHARED
        | {"truth": "t", "labels": "0..2", "positive": 2, "probability": "c0", "baseline": "c2"},
    ),
    "classes": (ct.score, SHARED | {"truth": "t", "class_columns": "c?", "digits": 3}),
    "continuous": (
        ct.score,
        {"truth": "t", "predicted": "c0", "continuous": True, "by": "g"} | SECOND,
    ),
    "seconds": (ct.score, SHARED | {"truth": "t", "predicted": "c2", "round": True} | SECOND),
    "rater_columns": (ct.raters, SHARED | {"raters": "t,p,b", "pairs": True, "level": "ordinal"}),
    "rating_rows": (ct.raters, {"id": "item", "rater": "g", "rating": "b", "invalid": "drop"}),
}
pytestmark = pytest.mark.filterwarnings("ignore:No cell matches|The baseline 'b'|rows.clipped")


def save_one_of_each(folder):
    """The files in tests/saved came from this, and must open in every later release."""
    labels = [2**70, 1.5, "1", 1]
    ct.Confusion(labels).update(labels, labels[::-1], [1, 2, 3, 0.5]).save(
        folder / "confusion.tally"
    )
    centroids = ct.Centroids(noise=-1).update(X, IDS)
    centroids.save(folder / "centroids.tally")
    ct.Scatter(centroids, q=2).update(X, IDS).save(folder / "scatter.tally")
    ct.score(LOG, **PLAN, join={"u": range(9)}, on="u", save=folder / "log.tally")
    ct.score(LOG, **VALUES, save=folder / "values.tally")
    ct.compare(LOG, **RUNS, save=folder / "runs.tally")
    for name, (call, options) in LATER.items():
        call(STUDY, **options, save=folder / f"{name}.tally")


@pytest.mark.parametrize("version", ["v1", "v2", "v3", "new"])
@pytest.mark.parametrize(
    "carry", [lambda tally: tally, lambda tally: pickle.loads(pickle.dumps(tally))]
)
def test_each_kind_opens_whole(tmp_path, version, carry):
    save_one_of_each(tmp_path)
    folder = tmp_path if version == "new" else SAVED / version
    kinds = ("confusion", "centroids", "scatter", "log")
    confusion, centroids, scatter, log = (
        carry(ct.load(folder / f"{kind}.tally")) for kind in kinds
    )
    assert repr(confusion.labels) == repr([2**70, 1.5, "1", 1])
    assert np.fliplr(confusion.counts).tolist() == np.diag([1, 2, 3, 0.5]).tolist()
    assert (centroids.labels, centroids.centers.tolist()) == (["a", "b"], [[1e9 + 1], [1e9 + 12]])
    assert centroids.update(X, IDS).sizes.tolist() == [4, 4]
    assert scatter.davies_bouldin() == pytest.approx(3 / 11, rel=1e-15)
    expected = ct.score(LOG, **PLAN, join={"u": range(9)}, on="u", ci=True)
    assert but_for_warnings(ct.merge(log, ci=True)) == but_for_warnings(expected)
    if version != "v1":
        values = carry(ct.load(folder / "values.tally"))
        assert_same_results(ct.merge(values, ci=True), ct.score(LOG, **VALUES, ci=True))
        runs = ct.merge(carry(ct.load(folder / "runs.tally")))
        if version != "v2":
            assert_same_results(runs, ct.compare(LOG, **RUNS))
        else:
            # A blank was a run's name when this tally was saved.
            named = ct.compare(LOG.replace({"g": {"": "!"}}), **RUNS)
            expected = json.loads(named.to_json().replace('"!"', '""'))
            assert runs.rows == expected["rows"]
            for row, expected_row in zip(runs.to_dicts(), expected["results"], strict=True):
                assert (row.pop("group"), row) == (
                    expected_row.pop("group"),
                    pytest.approx(expected_row),
                )


def test_empty_tallies_and_huge_counts(tmp_path):
    for tally in (ct.Confusion(), ct.Centroids(), ct.Confusion.from_counts([[2**60 + 1]], [True])):
        tally.save(tmp_path / "tally")
        assert repr(ct.load(tmp_path / "tally")) == repr(tally)


def test_merging_the_days_equals_scoring_them_at_once(tmp_path):
    days = [tmp_path / f"day{day}" for day in range(3)]
    for day, path in enumerate(days):
        ct.score(LOG[20 * day : 20 * day + 20], **PLAN, save=path)
    expected = ct.score(LOG, **PLAN, ci=True, mean_over="g", require="kappa>0.8").to_json()
    command_json("merge", *days[:2], "--save", tmp_path / "month")
    flags = ("--ci", "--mean-over", "g", "--require", "kappa>0.8")
    assert command_json("merge", days[2], tmp_path / "month", *flags, status=1) == json.loads(
        expected
    )
    assert (
        pick(ct.merge(sum(map(ct.load, days))), "kappa", summary="pooled", subject="p")["n"] == 60
    )
    done = command("merge", tmp_path / "month", days[1])
    assert (done.exit_code, "counted twice" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "change",
    [
        {"unit": None},
        {"labels": "0..3"},
        {"invalid": "drop"},
        {"by": "t"},
        {"weight": "u"},
        {"missing": 9},
    ],
)
def test_tallies_that_differ_are_refused(tmp_path, change):
    ct.score(LOG, **PLAN, save=tmp_path / "a")
    ct.score(LOG, **PLAN | change, save=tmp_path / "b")
    with pytest.raises(ct.InputError, match=f"differ in {next(iter(change))}="):
        ct.merge(f"{tmp_path}/*")


def test_a_cut_altered_or_newer_file_is_refused(write):
    data = (SAVED / "v1" / "confusion.tally").read_bytes()
    assert pq.read_table(SAVED / "v1" / "confusion.tally")["rows"].to_pylist() == [1] * 4
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            with pytest.raises(ct.InputError):
                ct.load(write(damaged))
    with pytest.raises(ct.InputError, match="newer format version 9"):
        ct.load(write(data.replace(b'"version": 1', b'"version": 9')))


def but_for_warnings(results):
    """Format 1 did not count what some warnings are about."""
    return json.loads(results.to_json()) | {"warnings": None}


def test_format_1_adds_to_a_new_tally(tmp_path):
    joined = {"join": {"u": range(9)}, "on": "u"}
    more = LOG.assign(u=LOG.u + 1)
    ct.score(more, **PLAN, **joined, save=tmp_path / "new")
    merged = ct.merge([SAVED / "v1" / "log.tally", tmp_path / "new"], ci=True)
    expected = ct.score(pd.concat([LOG, more]), **PLAN, **joined, ci=True)
    assert but_for_warnings(merged) == but_for_warnings(expected)
    assert merged.rows["unused_joined"] == 1


def test_a_saved_tally_holds_each_cell_once(tmp_path):
    log = {"g": [1, "1", 1.0], "t": ["4", "4.0", 4], "p": ["+4", 4, "4"]}
    ct.score(log, truth="t", predicted="p", by="g", save=tmp_path / "a")
    assert pq.read_table(tmp_path / "a")["rows"].to_pylist() == [3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "histogram"}, "unknown kind of tally 'histogram'"),
        ({"scoring": "ranks"}, "unknown kind of scoring 'ranks'"),
        ({"version": 0}, "unknown format version 0"),
        ({"runs": None}, "no proper 'runs'"),
    ],
)
def test_a_header_that_is_not_understood(tmp_path, change, message):
    header, table = read_container(SAVED / "v2" / "values.tally")
    entries = header.entries | change
    write_container(tmp_path / "a", entries.pop("kind"), entries, table)
    with pytest.raises(ct.InputError, match=message):
        ct.load(tmp_path / "a")


def test_a_fault_of_ours_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr("crosstally._tallies.saved_logs.restore_notes", lambda _: {}["bug"])
    with pytest.raises(KeyError):
        ct.load(SAVED / "v1" / "log.tally")


def test_a_save_that_is_stopped_leaves_the_old_file(write, monkeypatch):
    path = write("t,p\n1,1\n")
    with pytest.raises(ct.InputError, match="would be overwritten"):
        ct.score(path, truth="t", predicted="p", save=path)
    path.unlink()
    ct.Confusion().update([1], [1]).save(path)
    old = path.read_bytes()
    monkeypatch.setattr(os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ct.Confusion().save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (old, [path])


@pytest.mark.parametrize("version", ["v2", "v3"])
@pytest.mark.parametrize("name", LATER)
def test_the_later_kinds_open_whole(name, version):
    call, options = LATER[name]
    assert_same_results(
        ct.merge(SAVED / version / f"{name}.tally", ci=True), call(STUDY, **options, ci=True)
    )


@pytest.mark.parametrize(
    ("name", "cause", "accuracies"),
    [
        # Truths 0, 1, 3, 3 and predictions 0, 2, 99, 3, rounded to the scale 0..3.
        ("far", "outside the scale, such as 99", [0.75]),
        # Truths a, b, NULL, a and predictions a, NULL, NULL, a.
        ("null", "'NULL' as a class", [0.75]),
        # Truths pass, Pass, fail, pass and predictions pass, pass, fail, pass.
        ("label_case", "'Pass', 'pass' differ only in case", [0.75]),
        # One of two rows is right in the group EN, and both are in the group en.
        ("group_case", "differ only in case.*'EN', 'en'", [0.5, 1, 0.75]),
    ],
)
def test_an_older_tally_of_ambiguous_cells_keeps_its_results(name, cause, accuracies):
    with pytest.warns(ct.InputWarning, match=f"An older tally.*{cause}"):
        results = ct.merge(SAVED / "v2" / f"{name}.tally", metrics="accuracy")
    assert [row["value"] for row in results.to_dicts()] == accuracies
    assert len(results.warnings) == 1
