"""Gates that must not pass, and verdicts that must not be missed."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from support import SHARED, command, command_json, pick

import crosstally as ct

RUN = {"id": "q", "value": "ok"}


def run_text(values):
    return "q,ok\n" + "".join(f"{at},{value}\n" for at, value in enumerate(values))


@pytest.mark.parametrize("rule", ["mean.diff.low>-0.02", "losses<=5", "p>0.05"])
def test_a_gate_on_a_pair_needs_a_baseline(write, rule):
    logs = [write(run_text([1] * 50), "monday.csv"), write(run_text([0] * 50), "tuesday.csv")]
    with pytest.raises(ct.InputError, match="needs a baseline"):
        ct.compare(logs, **RUN, require=rule)
    assert ct.compare(logs, **RUN, require=rule, baseline="monday").passed is False


@pytest.mark.parametrize("empty", ["q,ok,split\n", "", "q,ok,split\n0,1,train\n"])
def test_a_run_with_no_rows_lacks_every_question(write, tmp_path, empty):
    logs = [write("q,ok,split\n0,1,test\n1,1,test\n", "good.csv"), write(empty, "crashed.csv")]
    options = RUN | {"where": "split=test", "require": "mean>0.5"}
    with pytest.raises(ct.InputError, match="'crashed' lacks 2"):
        ct.compare(logs, **options)
    for invalid, mean in (("wrong", 0), ("drop", None)):
        results = ct.compare(logs, **options, invalid=invalid, save=tmp_path / "saved")
        for found in (results, ct.merge(tmp_path / "saved", require="mean>0.5")):
            assert pick(found, "mean", subject="crashed")["value"] == mean
            assert (found.passed, found.rows["lacking"]["crashed"]) == (False, 2)


def test_only_a_rule_on_the_run_column_removes_a_run():
    log = {"q": [1, 1], "ok": [1, 0], "model": ["a", "b"], "split": ["test", "train"]}
    assert ct.compare(log, **RUN, run="model", where="model!=b").rows["lacking"] == {"a": 0}
    with pytest.raises(ct.InputError, match="'b' lacks 1"):
        ct.compare(log, **RUN, run="model", where="split=test")


@pytest.mark.parametrize(("invalid", "pooled"), [("error", None), ("drop", None), ("wrong", 0.5)])
def test_a_run_that_lacks_a_task_has_no_pooled_value(invalid, pooled):
    log = {"model": [*"aaaabb"], "task": [*"xxyyxx"], "q": [1, 2] * 3, "ok": [1, 1, 1, 0, 1, 1]}
    options = {"run": "model", "by": "task", "invalid": invalid, "require": "pooled:mean>0.7"}
    results = ct.compare(log, **RUN, **options)
    assert pick(results, "mean", subject="b", summary="pooled")["value"] == pooled
    assert pick(results, "rank", subject="a", summary="pooled")["value"] == 1
    assert (results.passed, results.rows["lacking"]) == (False, {"a": 0, "b": 2})


def test_a_missing_loss_is_not_scored_zero():
    log = {"q": [1, 2], "a": [1.5, 2], "b": [None, 3]}
    with pytest.raises(ct.InputError, match="would be the best value"):
        ct.compare(log, id="q", value="a,b", best="low", invalid="wrong")
    with pytest.raises(ct.InputError, match="drop") as refusal:
        ct.compare(log, id="q", value="a,b", best="low")
    assert "wrong" not in str(refusal.value)


def test_a_huge_value_in_a_third_run_ties_no_others():
    log = {"q": [1, 2, 3], "a": [0.5, 0.7, 0.2], "b": [0.4, 0.6, 0.3], "c": [1e13, 0, 0]}
    results = ct.compare(log, id="q", value="a,b,c", baseline="b")
    found = [pick(results, x, subject="a", versus="b")["value"] for x in ("wins", "losses")]
    assert found == [2, 1]
    assert [pick(results, "rank", subject=x)["value"] for x in "cab"] == [1, 2, 3]
    assert len(results.changes()) == 6


@pytest.mark.parametrize("questions", [3, 6, 200])
def test_a_constant_difference_gets_the_sign_test(questions):
    old = np.arange(questions) / 400
    log = {"q": np.arange(questions), "old": old, "new": old + 0.01}
    results = ct.compare(log, id="q", value="old,new", baseline="old")
    assert pick(results, "p", versus="old")["value"] == 2 * 0.5**questions
    assert (pick(results, "mean", versus="old")["low"] > 0) == (questions >= 6)


@pytest.mark.parametrize("is_truth_first", [False, True])
def test_truths_with_no_prediction(write, is_truth_first):
    files = [write("id,p\n1,a\n", "answers.csv"), write("id,t\n1,a\n2,b\n3,a\n4,b\n", "truths.csv")]
    log, joined = files[:: -1 if is_truth_first else 1]
    options = {"truth": "t", "predicted": "p", "join": joined, "on": "id"}
    with pytest.raises(ct.InputError, match=r"invalid='drop'.*invalid='wrong'"):
        ct.score(log, **options)
    for invalid, expected in (("wrong", (0.25, 4)), ("drop", (1, 1))):
        row = pick(ct.score(log, **options, invalid=invalid), "accuracy")
        assert (row["value"], row["n"]) == expected
        row = pick(ct.compare(log, **options, id="id", invalid=invalid), "mean")
        assert (row["value"], row["n"]) == expected


def test_shards_do_not_count_each_other_as_unanswered(write, tmp_path):
    options = {"truth": "t", "predicted": "p", "join": write("id,t\n1,a\n2,b\n"), "on": "id"}
    for name, row in (("x", "1,a"), ("y", "2,b")):
        shard = write(f"id,p\n{row}\n", f"{name}.csv")
        ct.score(shard, **options, invalid="wrong", save=tmp_path / f"{name}.tally")
    with pytest.raises(ct.InputError, match="Score the logs together"):
        ct.merge(tmp_path / "*.tally")


@pytest.mark.parametrize("rows", [4, 5000, 3_000_000])
def test_one_log_cannot_be_merged_twice(write, tmp_path, rows):
    half = "1\n" * (rows // 2)
    first, second = (write(f"v\n{half}{x}\n{half}", f"{x}.csv") for x in "01")
    for name, log in (("first", first), ("again", first), ("second", second)):
        ct.score(log, value="v", save=tmp_path / name)
    with pytest.raises(ct.InputError, match="counted twice"):
        ct.merge([tmp_path / "first", tmp_path / "again"])
    assert ct.merge([tmp_path / "first", tmp_path / "second"]).rows["read"] == 2 * rows + 2


def test_a_copy_of_a_log_is_the_same_log(write, tmp_path):
    log = write(run_text([1, 0] * 1000))
    for at, path in enumerate([log, shutil.copy(log, tmp_path / "copy.csv")]):
        ct.score(path, value="ok", save=tmp_path / f"{at}.tally")
    with pytest.raises(ct.InputError, match="counted twice"):
        ct.merge(tmp_path / "*.tally")


TWO_CLASSES = {"t": [1] * 10 + [0] * 90, "p": [1] * 6 + [0] * 94}
LABELS = {"truth": "t", "predicted": "p"}


@pytest.mark.parametrize("rule", ["accuracy<=80", "kappa>=70", "abs(kappa)>=-0.5"])
def test_a_limit_outside_the_range_is_refused(rule):
    with pytest.raises(ct.InputError, match="outside the range"):
        ct.score(TWO_CLASSES, **LABELS, require=rule)


def test_a_gate_on_two_classes_says_which(write):
    rule = {"require": "sensitivity>=0.8"}
    with pytest.raises(ct.InputError, match=r"sensitivity\[1\].*positive.*average"):
        ct.score(TWO_CLASSES, **LABELS, **rule)
    assert ct.score(TWO_CLASSES, **LABELS, **rule, average="macro").passed is True
    results = ct.score(TWO_CLASSES, **LABELS, **rule, positive=1, ci=True)
    assert results.passed is False
    assert [pick(results, x)["value"] for x in ("sensitivity", "specificity")] == [0.6, 1]
    assert pick(results, "sensitivity")["low"] == pick(results, "sensitivity", label=1)["low"]
    headline = repr(ct.score(TWO_CLASSES, **LABELS, metrics="sensitivity")).split("\n\n")[0]
    assert all(text in headline for text in ("sensitivity[0]", "sensitivity[1]", "0.600"))
    assert "0.800" not in headline


def test_more_classes_have_a_macro_average():
    log = {"t": [0, 1, 2, -999], "p": [0, 1, 1, 1]}
    assert "macro" in repr(ct.score(log, **LABELS, metrics="sensitivity"))
    with pytest.raises(ct.InputError, match="declare them with labels="):
        ct.score(log, **LABELS, positive=1)
    assert (
        pick(ct.score(log, **LABELS, positive=1, labels="-999,0..2"), "specificity")["value"]
        == 1 / 3
    )


def test_the_size_of_a_class_row_is_its_support():
    log = {"t": [0] * 50 + [1] * 48 + [2] * 2, "p": [0] * 50 + [1] * 50, "g": [*"xy"] * 50}
    results = ct.score(log, **LABELS, by="g", mean_over="g")
    for summary in ("mean", "pooled"):
        sizes = [pick(results, "sensitivity", label=x, summary=summary)["n"] for x in range(3)]
        assert sizes == [50, 48, 2]
    with pytest.raises(ct.InputError, match="would check nothing"):
        ct.score(log, **LABELS, min_n=30, require="sensitivity[2]>=0.5")


def test_intervals_of_labels_are_robust_by_default():
    assert pick(ct.score(TWO_CLASSES, **LABELS, ci=True), "kappa")["method"] == "bayesian_bootstrap"


def test_rows_without_data_are_counted(write, tmp_path):
    log = write("t,p\n1,1\n,\n0,0\nt,p\n1,0\n")
    results = ct.score(log, **LABELS, save=tmp_path / "saved")
    for found in (results, ct.merge(tmp_path / "saved")):
        assert [found.rows[key] for key in ("read", "empty", "header")] == [3, 1, 1]
        assert "1 empty, 1 of headers" in repr(found)


def test_float32_scores_tie_with_the_same_scores_as_text(write, tmp_path):
    scores = np.random.default_rng(0).random(50)
    pd.DataFrame({"q": range(50), "ok": scores.astype("f4")}).to_parquet(tmp_path / "new.parquet")
    results = ct.compare(
        [tmp_path / "new.parquet", write(run_text(scores), "old.csv")], **RUN, baseline="old"
    )
    assert [pick(results, x, versus="old")["value"] for x in ("wins", "losses", "p")] == [0, 0, 1]


FAULTS = SHARED / "faults" / "cases.json"


@pytest.mark.parametrize("case", json.loads(FAULTS.read_text()) if FAULTS.exists() else [])
def test_known_faults(case, monkeypatch):
    monkeypatch.chdir(FAULTS.parent)
    arguments = shlex.split(case["command"])[1:]
    if case["may_stop"] and command(*arguments).exit_code == 2:
        return
    rows = command_json(*arguments)["results"]
    row = next(row for row in rows if case["row"].items() <= row.items())
    if case["right"] is None:
        assert row["value"] <= case["at_most"]
    else:
        assert row["value"] == pytest.approx(case["right"], abs=1e-6)
