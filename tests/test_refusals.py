"""What gates, pairing and saving refuse, and the rarer ways in which they end."""

import pandas as pd
import pytest
from support import pick

import crosstally as ct
from crosstally._tallies.container import read_container, write_container

LOG = pd.DataFrame({"q": [1, 2, 1, 2], "run": [*"aabb"], "x": [1, 0, 1, 1], "t": [*"uvuv"]})
LOG = LOG.assign(p=[*"uuuv"], half=0.5, u=range(4), blank=None)
RUNS, LABELS = {"id": "q", "run": "run", "value": "x"}, {"truth": "t", "predicted": "p"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"best": "top"}, "'high' or 'low'"),
        ({"value": "x,half"}, "name one column"),
        ({"by": "run"}, "different columns"),
        ({"require": "pass@2>0"}, "needs its k"),
        ({"pass_at": "0"}, "whole numbers from 1"),
        ({"pass_at": 1, "value": "half"}, "0 or 1"),
        ({"changes": "changes.csv"}, "needs a baseline="),
        ({"changes": "one", "save": "one", "baseline": "a"}, "different files"),
        ({"baseline": "c"}, "no run 'c'"),
        ({"value": "blank", "invalid": "drop"}, "None of the 4 rows"),
        ({"unit": "u"}, "more than one"),
        ({"value": None, "metrics": "quadratic_kappa"} | LABELS, "needs ordered labels"),
        (
            {"value": None, "metrics": "kappa", "samples": True, "id": "half"}
            | LABELS
            | {"truth": "half", "labels": [0.5, "u", "v"]},
            "sample",
        ),
    ],
)
def test_of_compare(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ct.InputError, match=message):
        ct.compare(LOG, **RUNS | options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("limit", ["lineup.MOST_ANSWERS", "verdict._MOST_PAIRED_FIGURES"])
def test_the_limits_of_compare(limit, monkeypatch):
    monkeypatch.setattr(f"crosstally._commands.compare.{limit}", 0)
    with pytest.raises(ct.InputError, match="past the limit of 0"):
        ct.compare(LOG, **RUNS)


def test_compare_with_no_intervals_no_baseline_or_no_telling_column(write):
    results = ct.compare(LOG, id="q", run="run", **LABELS, metrics="f1", ci=False)
    assert {row["low"] for row in results.to_dicts()} == {None}
    assert pick(results, "mean", subject="b", versus="a")["value"] == 0.5
    with pytest.raises(ct.InputError, match="need a baseline="):
        results.changes()
    path = write("q,x\n1,1\n1,1\n")
    with pytest.raises(ct.InputError, match="samples="):
        ct.compare(path, id="q", value="x")
    with (
        pytest.warns(UserWarning, match="more than once"),
        pytest.raises(ct.InputError, match="given twice"),
    ):
        ct.compare([path, f"{path.parent}/./{path.name}"], id="q", value="x")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "mcnemar_p"}, "needs a baseline="),
        ({"require": "mean:kappa>0"}, "needs mean_over="),
        ({"require": "f1[w]>0", "labels": "u,v"}, "not in labels="),
        ({"join": {"q": []}, "on": "q"}, "has no data rows"),
        (
            {"truth": "k", "join": {"q": [9], "k": ["u"]}, "on": "q", "invalid": "drop"},
            "no partner",
        ),
        ({"scale": "0..1", "as_text": True}, "needs numbers"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*rows of the truth")
def test_of_score(options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.score(LOG, **LABELS | options)


def test_many_failures_come_worst_first_and_undefined_ones_last():
    log = {"g": range(60), "x": [*range(59, 0, -1), None]}
    lines = str(ct.score(log, value="x", by="g", invalid="drop", require="mean>100")).splitlines()
    assert (lines[-51][:14], lines[-1][:19]) == ("  g 58, x: 1.0", "  Left out: 10 more")
    lines = str(ct.score(log, value="x", by="g", invalid="drop", require="mean>1")).splitlines()
    assert lines[-1].startswith("  g 59, x: undefined")


def test_a_scale_within_declared_labels():
    log = {"t": [0.5, 1, 2], "p": [0.1, 1.9, 1.9], "top": [1, 1, 2]}
    results = ct.score(
        log, truth="t", predicted="p", round=True, labels=[0, 0.5, 1, 2], scale="0.5..top"
    )
    assert (pick(results, "accuracy")["value"], results.rows["clipped"]) == (1, {"p": 2})


def test_of_merge(tmp_path):
    ct.score(LOG, **LABELS, save=(scores := tmp_path / "scores"))
    ct.compare(LOG, **RUNS, save=(runs := tmp_path / "runs"))
    for source, options, message in [
        (scores, {"level": "ordinal"}, "only with tallies of raters"),
        (scores, {"baseline": "x"}, "here there was none"),
        (scores, {"pass_at": 1}, "goes only with tallies of compare"),
        (runs, {"min_n": 1}, "does not go with tallies of compare"),
        (runs, {"best": "low"}, "here it was 'high'"),
        ([], {}, "no tally"),
        ([ct.Confusion()], {}, "not the tally of a log"),
    ]:
        with pytest.raises(ct.InputError, match=message):
            ct.merge(source, **options)
    with pytest.raises(ct.InputError, match="cannot be read"):
        ct.load(tmp_path / "absent")
    tally = ct.load(scores)
    assert repr(tally) == "LogTally(runs=1, rows=4)"
    with pytest.raises(TypeError):
        tally + ct.Confusion()


def test_a_tally_from_another_writer_names_what_is_wrong(tmp_path):
    ct.score(LOG, **LABELS, save=(path := tmp_path / "tally"))
    header, table = read_container(path)
    entries = {name: x for name, x in header.entries.items() if name not in ("version", "kind")}
    odd = entries | {"subjects": [entries["subjects"][0] | {"storage": "sketch"}]}
    for own, columns, message in [
        (odd, table, "sketch"),
        (entries, table.drop(["rows"]), "no column 'rows'"),
    ]:
        write_container(path, "log", own, columns)
        with pytest.raises(ct.InputError, match=message):
            ct.load(path)
