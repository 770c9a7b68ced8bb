"""Groups, units, ids, join keys and `--where` values that can be spelt in several ways."""

import pandas as pd
import pyarrow as pa
import pytest
from support import assert_close, assert_same_results, pick

import crosstally as ct
from crosstally._encoding.key_rules import folded_texts
from crosstally._encoding.spelling import folded_spelling


def sizes(results):
    rows = (row for row in results.to_dicts() if row["metric"] == "mean" and not row["summary"])
    return {row["group"]["g"]: row["n"] for row in rows}


def grouped(keys, **options):
    return sizes(ct.score({"g": keys, "v": ["True"] * len(keys)}, value="v", by="g", **options))


def test_spaces_and_a_final_zero_do_not_split_groups():
    assert grouped([" a ", "a", "a\t", " ", None]) == {"a": 3, "": 2}
    assert grouped(["é\xa0", "é"]) == {"é": 2}
    assert (
        grouped(["3", "3.0", "3.00", "-0.0"]) == grouped([3.0, 3.0, 3.0, 0.0]) == {"3": 3, "0": 1}
    )
    distinct = ["0117", "117", "1.1", "1.10", "v2", "v2.0", "NA"]
    assert grouped(distinct) == dict.fromkeys(distinct, 1)
    assert grouped(["3", "3.0", " 3"], as_text=True) == {"3": 2, "3.0": 1}


@pytest.mark.parametrize(
    "other", ["Math", "math.", "\uff4d\uff41\uff54\uff48", "math\0", "ma\u200bth", "\ufeffmath"]
)
def test_groups_that_differ_only_in_case_are_refused(other):
    with pytest.raises(ct.InputError, match=r"Column 'g'.*ignore_case=.*as_text="):
        grouped(["math", other])
    assert grouped(["math", other], ignore_case=True) == {"math": 2}
    assert grouped(["math", other], as_text=True) == {"math": 1, other: 1}


def test_spellings_are_compared_across_saved_tallies(tmp_path):
    def merged(**options):
        for at, key in enumerate(["a", "A"]):
            ct.score({"g": [key], "v": [1]}, value="v", by="g", save=paths[at], **options)
        return sizes(ct.merge(paths))

    paths = [tmp_path / "first", tmp_path / "second"]
    with pytest.raises(ct.InputError, match="'A', 'a'"):
        merged()
    assert merged(as_text=True) == {"a": 1, "A": 1}
    assert merged(ignore_case=True) == {"a": 2}


def test_a_spelling_that_was_filtered_out_is_no_conflict():
    log = {"g": pa.array(["a", "A", "a"]).dictionary_encode(), "v": [1, 0, 1]}
    assert sizes(ct.score(pa.table(log), value="v", by="g", where="v=1")) == {"a": 2}


def test_texts_are_folded_together_as_they_are_alone():
    texts = ["", ".", "A.", "A .", "a..", "Straße", "\uff21。", "B", "1.0"]
    assert folded_texts(pa.array(texts)).to_pylist() == list(map(folded_spelling, texts))


@pytest.mark.parametrize("cell", ["", " ", None, "n/a", "NaN", "#DIV/0!", "NULL"])
def test_a_missing_unit_is_invalid(cell):
    log = pd.DataFrame({"u": ["aB", "aB", "Ab", "c", cell, cell], "v": [1, 0, 1, 0, 1, 1]})
    with pytest.raises(ct.InputError, match=r"row 5, column 'u'.*invalid='drop'"):
        ct.score(log, value="v", unit="u")
    clean = ct.score(log[:4].assign(u=[1, 1, 2, 3]), value="v", unit="u")
    for invalid in ("drop", "wrong"):
        results = ct.score(log, value="v", unit="u", invalid=invalid)
        assert (results.rows["used"], results.rows["invalid"]) == ({"v": 4}, {"v": 2})
        assert_close(pick(results, "stderr")["value"], pick(clean, "stderr")["value"])


def test_a_unit_may_really_be_called_na():
    log = {"u": ["NA", "NA", "ZA", "BW"], "v": ["True", "False", "True", "True"]}
    with pytest.raises(ct.InputError, match="as_text="):
        ct.score(log, value="v", unit="u")
    expected = ct.score(log | {"u": [1, 1, 2, 3]}, value="v", unit="u")
    assert_same_results(ct.score(log, value="v", unit="u", as_text=True), expected)


@pytest.mark.parametrize("invalid", ["drop", "wrong"])
@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({"value": "p"}, "mean"),
        ({"truth": "t", "predicted": "p"}, "accuracy"),
        ({"truth": "t", "probability": "p"}, "brier"),
        ({"truth": "t", "predicted": "p", "continuous": True}, "rmse"),
    ],
)
def test_a_group_that_loses_every_row_fails_its_gate(options, metric, invalid):
    log = {"g": [*"aab"], "u": ["1", "2", ""], "t": [0, 1, 1], "p": [0, 1, 1]}
    if invalid == "wrong" and metric in ("brier", "rmse"):
        invalid = "drop"  # These kinds have no wrong answer to count.
    results = ct.score(
        log, **options, by="g", unit="u", invalid=invalid, require=f"{metric}>=0", ci=True
    )
    assert not results.passed
    assert pick(results, metric, group={"g": "b"})["n"] == 0


def test_join_keys_are_trimmed_and_whole_numbers_match(write):
    log = write("id,p\n1.0,a\n 2 ,b\n0117,a\n117,b\n")
    truths = write("id,t\n1,a\n2.0,b\n0117,a\n117,b\n", "truths.csv")
    results = ct.score(log, truth="t", predicted="p", join=truths, on="id")
    assert (pick(results, "accuracy")["value"], results.rows["used"]) == (1, {"p": 4})


def kept(cells, where, **options):
    log = pa.table({"c": cells, "v": [1] * len(cells)})
    return ct.score(log, value="v", where=where, **options).rows["used"]["v"]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_where_compares_numbers_and_booleans_in_every_format(extension, tmp_path):
    log = pd.DataFrame({"e": [True, False, False], "t": [0.0, 0.0, 0.7], "v": 1})
    path = tmp_path / f"log.{extension}"
    if extension == "jsonl":
        log.to_json(path, orient="records", lines=True)
    else:
        getattr(log, f"to_{extension}")(path, index=False)
    counts = {"e!=True": 2, "e=FALSE": 2, "e!=1": 2, "t!=0.0": 1, "t!=0": 1, "t= 0.70": 1}
    for where, count in counts.items():
        assert ct.score(path, value="v", where=where).rows["used"]["v"] == count, where


def test_where_compares_float32_at_its_precision():
    cells = pa.array([0.1, 0.2, 0.7, None], pa.float32())
    counts = {"c<=0.1": 1, "c>0.1": 2, "c>=0.7": 1, "c=0.1": 1, "c!=NaN": 3}
    assert {where: kept(cells, where) for where in counts} == counts


def test_where_does_not_confuse_ids():
    assert kept(["0117", "117", "117"], "c=0117") == 1
    assert kept([str(2**60), str(2**60 + 1)], f"c={2**60}") == 1
    for cells in (["117", "0117", "5"], ["1.1", "1.10", "5"]):
        where = f"c!={cells[0]}"
        with pytest.raises(ct.InputError, match=r"row 2.*same number.*as_text="):
            kept(cells, where)
        assert kept(cells, where, as_text=True) == 2
        assert kept(cells, [where, f"c!={cells[1]}"]) == 1


def test_where_does_not_miss_another_case():
    cells = ["train", " train ", "test"]
    assert kept(cells, "c!=train") == 1
    with pytest.raises(ct.InputError, match=r"row 1.*'Train'.*ignore_case="):
        kept(cells, "c!=Train")
    assert kept(cells, "c!=Train", ignore_case=True) == 1
    assert kept(cells, "c!=Train", as_text=True) == 3


RUNS = {"run": [*"aabb"], "id": ["x", "X", "x", "X"], "v": [0, 1, 1, 1]}
COMPARE = {"run": "run", "id": "id", "value": "v"}


def test_spellings_of_one_run_or_question_are_one():
    clean = ct.compare(RUNS, **COMPARE, baseline="a")
    assert pick(clean, "mean", subject="a")["n"] == 2
    log = RUNS | {"run": ["a", " a", "b ", "b"], "id": ["3", "4", "3.0", " 4"]}
    assert_same_results(ct.compare(log, **COMPARE, baseline="a"), clean)
    log["run"] = [*"aAbb"]
    with pytest.raises(ct.InputError, match=r"'run'.*'A', 'a'.*ignore_case="):
        ct.compare(log, **COMPARE)
    assert_same_results(ct.compare(log, **COMPARE, baseline="A", ignore_case=True), clean)


def test_a_missing_id_or_run_is_invalid():
    log = pd.concat(map(pd.DataFrame, [RUNS, {"run": ["b", ""], "id": ["n/a", "x"], "v": 0}]))
    with pytest.raises(ct.InputError, match=r"row 5, column 'id'.*invalid='drop'"):
        ct.compare(log, **COMPARE)
    with pytest.raises(ct.InputError, match=r"row 6, column 'run'"):
        ct.compare(log, **COMPARE, as_text=True)
    results = ct.compare(log, **COMPARE, invalid="drop")
    assert (results.rows["used"], results.rows["invalid"]) == ({"a": 2, "b": 2}, {"a": 0, "b": 1})
    assert pick(results, "mean", subject="b")["value"] == 1


@pytest.mark.parametrize(
    ("ids", "other_ids", "option"),
    [(["a", "B"], ["A", "b"], "ignore_case"), (["3", "3.0"], ["3", "3.0"], "as_text")],
)
def test_join_keys_follow_the_options(ids, other_ids, option):
    log, truths = {"id": ids, "p": [*"xy"]}, {"id": other_ids, "t": [*"xy"]}
    results = ct.score(log, truth="t", predicted="p", join=truths, on="id", **{option: True})
    assert pick(results, "accuracy")["value"] == 1
