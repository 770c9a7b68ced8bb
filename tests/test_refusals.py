"""What gates, pairing and saving refuse, and the rarer ways in which they end."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from support import command, pick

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
        ({"value": "blank", "invalid": "drop"}, "Each of the 4 rows is invalid"),
        ({"unit": "u"}, "differ in"),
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


@pytest.mark.parametrize("limit", ["run_matrix.MOST_ANSWERS", "runs._MOST_PAIRED_VALUES"])
def test_the_limits_of_compare(limit, monkeypatch):
    monkeypatch.setattr(f"crosstally._kinds.{limit}", 0)
    with pytest.raises(ct.InputError, match="past the limit of 0"):
        ct.compare(LOG, **RUNS)


def test_compare_with_no_intervals_no_baseline_or_no_telling_column(write):
    results = ct.compare(LOG, id="q", run="run", **LABELS, metrics="mean,f1", ci=False)
    assert {row["low"] for row in results.to_dicts()} == {None}
    assert pick(results, "mean", subject="b", versus="a")["value"] == 0.5
    with pytest.raises(ct.InputError, match="need compare and a baseline="):
        results.changes()
    path = write("q,x\n1,1\n1,1\n")
    with pytest.raises(ct.InputError, match="samples="):
        ct.compare(path, id="q", value="x")
    with pytest.raises(ct.InputError, match="twice"):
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
        log,
        truth="t",
        predicted="p",
        round=True,
        labels=[0, 0.5, 1, 2],
        scale="0.5..top",
        clip=True,
    )
    assert (pick(results, "accuracy")["value"], results.rows["clipped"]) == (1, {"p": 2})


def test_of_merge(tmp_path):
    ct.score(LOG, **LABELS, save=(scores := tmp_path / "scores"))
    ct.compare(LOG, **RUNS, save=(runs := tmp_path / "runs"))
    for source, options, message in [
        (scores, {"level": "ordinal"}, "does not go with a tally of labels"),
        (scores, {"baseline": "x"}, "here there was none"),
        (scores, {"pass_at": 1}, "does not go with a tally of labels"),
        (runs, {"level": "ordinal"}, "does not go with a tally of runs"),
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


@pytest.mark.parametrize(
    "predicted",
    [
        {"p": np.array([1, 0])},
        pd.DataFrame({"p": [1, 0]}),
        pd.Series(["p", "t"]),
        np.array([1, 0]),
        np.array(["p", "p"]),
        [np.array([1, 0])],
    ],
)
def test_data_in_the_place_of_column_names(predicted):
    with pytest.raises(ct.InputError, match=r"takes names, but this \w+ holds data"):
        ct.score({"t": [0, 1], "p": [0, 1]}, truth="t", predicted=predicted)


def test_column_names_may_come_from_a_frame():
    log = pd.DataFrame({"t": [0, 1], "p": [0, 1]})
    for names in (log.columns[1:], log.columns.to_numpy()[1:], {"p": 0}.keys()):
        assert ct.score(log, truth="t", predicted=names).rows["used"] == {"p": 2}


def test_a_flag_with_one_value_is_not_given_two(write):
    run = ("score", write("t,u,p\n0,1,0\n1,0,1\n"), "--predicted", "p", "--truth", "t")
    assert command(*run, "--truth", "t").exit_code == 0
    done = command(*run, "--truth", "u")
    assert (done.exit_code, "--truth takes one value" in done.stderr) == (2, True)


def test_the_positive_class_of_sensitivity_and_specificity():
    truth, predicted = [1] * 5 + [0] * 5, [1, 1, 1, 0, 0] + [0] * 5
    assert ct.sensitivity(truth, predicted, positive=1) == 0.6
    assert ct.specificity(truth, predicted, positive=True) == 1
    assert ct.specificity(truth, predicted, positive=0) == 0.6
    for options, message in (
        ({"positive": "1"}, "not among"),
        ({"positive": 1, "average": "macro"}, "not both"),
    ):
        with pytest.raises(ct.InputError, match=message):
            ct.sensitivity(truth, predicted, **options)
    with pytest.raises(ct.InputError, match="the truth has -999, 0"):
        ct.specificity([1, 0, -999], [1, 0, 1], positive=1)
    assert ct.specificity([1, 0, 2], [1, 0, 1], positive=1, labels=[0, 1, 2]) == 0.5


def test_the_interval_of_a_confusion_is_robust_by_default():
    interval = ct.Confusion.from_counts([[48, 2], [1, 49]]).interval
    assert interval("kappa") == interval("kappa", interval="robust")
    assert interval("kappa")[0] < interval("kappa", interval="textbook")[0]


def test_warnings_are_listed_in_results_and_in_json():
    log = {"x": [0, 2, 10, 14], "y": [1] * 4, "a": [0, 0, 1, 1]}
    with pytest.warns(ct.InputWarning):
        results = ct.clusters(log, features="x,y", assignments="a", standardize=True)
    assert results.warnings == ["Left out, as constant: 'y'."]
    assert json.loads(results.to_json())["warnings"] == results.warnings
    assert json.loads(ct.clusters(log, features="x", assignments="a").to_json())["warnings"] == []


@pytest.mark.parametrize("kind", [ct.InputError, ct.InputWarning, ct.UndefinedMetricWarning])
def test_errors_and_warnings_can_be_pickled(kind):
    copy = pickle.loads(pickle.dumps(kind("Use --invalid drop.")))
    assert (type(copy), copy.args) == (kind, ("Use --invalid drop.",))
