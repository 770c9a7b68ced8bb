"""A cell with several readings stops the run, and each way out gives the right number."""

import json

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import pick

import crosstally as ct


def score(log, **options):
    return ct.score(log, **{"truth": "t", "predicted": "p", "metrics": "accuracy"} | options)


def accuracy(log, **options):
    return pick(score(log, **options), "accuracy")["value"]


def mean(log, **options):
    return pick(ct.score(log, value="v", **options), "mean")["value"]


def json_lines(write, **columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return write("".join(json.dumps(row) + "\n" for row in rows), "log.jsonl")


@pytest.mark.parametrize("far", [99, 4, 4.5, -1, -7.5])
@pytest.mark.parametrize("scale", [{"labels": "0..3"}, {"scale": "0..3"}])
def test_a_prediction_far_outside_the_scale_is_invalid(far, scale):
    log = {"t": [3 if far > 0 else 0, 3, 0, 1], "p": [far, 3.9, -0.9, 2]}
    options = {"round": True, **scale}
    with pytest.raises(ct.InputError, match=r"row 1, column 'p'.*missing=.*clip="):
        score(log, **options)
    assert accuracy(log, clip=True, **options) == 3 / 4
    assert accuracy(log, invalid="wrong", **options) == 2 / 4
    assert accuracy(log, invalid="drop", missing=[far], **options) == 2 / 3
    assert score(log, clip=True, **options).rows["clipped"] == {"p": 3}
    assert score(log, invalid="wrong", **options).rows["clipped"] == {"p": 2}


@pytest.mark.parametrize("scale", [None, "0..20"])
def test_a_step_is_the_gap_between_declared_labels(scale):
    log = {"t": [20, 0, 20], "p": [29, -9, 30]}
    assert accuracy(log, labels="0,10,20", scale=scale, round=True, invalid="wrong") == 2 / 3


def test_continuous_scores_and_ratings_far_outside_the_scale():
    log = {"t": [3, 1, 2], "p": [99, 1, 2]}
    options = {"continuous": True, "scale": "0..3", "metrics": "mae"}
    with pytest.raises(ct.InputError, match=r"missing=.*clip="):
        score(log, **options)
    assert pick(score(log, invalid="drop", **options), "mae")["value"] == 0
    assert pick(score(log, clip=True, **options), "mae")["value"] == pytest.approx(0.4998 / 3)
    options = {"raters": "t,p", "labels": "0..3", "round": True}
    with pytest.raises(ct.InputError, match=r"missing=.*clip="):
        ct.raters(log, **options)
    assert ct.raters(log, missing=[99], **options).rows["rated_once"] == 1
    assert ct.raters(log, clip=True, **options).rows["rated_once"] == 0


def test_clip_needs_a_scale():
    with pytest.raises(ct.InputError, match="needs a scale"):
        score({"t": [1], "p": [1]}, round=True, clip=True)


@pytest.mark.parametrize(("code", "number"), [("0117", 117), ("1E3", 1000)])
def test_codes_that_are_the_same_number(code, number, tmp_path):
    log = {"t": [code, "5"], "p": [str(number), "5"]}
    with pytest.raises(ct.InputError, match=rf"'{code}'.*as_text=.*labels="):
        score(log)
    assert accuracy(log, as_text=True) == 0.5
    assert accuracy(log, labels=[5, number]) == accuracy(log, map={number: number}) == 1
    for name, cell in (("a", code), ("b", number)):
        score({"t": [cell], "p": [cell]}, save=tmp_path / name)
    with pytest.raises(ct.InputError, match="different codes"):
        ct.merge([tmp_path / "a", tmp_path / "b"])


def test_ordinary_spellings_of_numbers():
    assert accuracy({"t": ["3", "+3", "1e+05"], "p": ["3.0", "3.0e0", "100000"]}) == 1
    assert accuracy({"t": ["01", "02", "10"], "p": ["01", "02", "10"]}) == 1


@pytest.mark.parametrize("variant", ["pass", "Pass.", "\uff30ass"])
@pytest.mark.parametrize("invalid", ["error", "wrong"])
def test_labels_that_look_alike(variant, invalid):
    log = {"t": ["Pass", "Fail"], "p": [variant, "Fail"]}
    with pytest.raises(ct.InputError, match=r"ignore_case=.*as_text="):
        score(log, invalid=invalid)
    assert accuracy(log, invalid=invalid, ignore_case=True) == 1
    assert accuracy(log, invalid=invalid, as_text=True) == 0.5
    assert accuracy(log, invalid=invalid, labels=["Pass", "Fail", variant]) == 0.5


def test_lookalikes_in_every_command_and_across_tallies(tmp_path):
    log = {"id": [1, 2], "t": ["Pass", "Fail"], "p": ["pass", "Fail"], "q": ["Pass", "Fail"]}
    for name in "tp":
        score({"t": log[name], "p": log[name]}, save=tmp_path / name)
    calls = [
        lambda: ct.raters(log, raters="t,p"),
        lambda: ct.compare(log, id="id", truth="t", predicted="p,q"),
        lambda: ct.score(log, truth="p", probability="id", positive="Pass"),
        lambda: ct.merge([tmp_path / "t", tmp_path / "p"]),
    ]
    for call in calls:
        with pytest.raises(ct.InputError, match="ignore_case="):
            call()


def test_open_answers_that_are_like_no_truth_are_simply_wrong():
    log = {"t": ["a", "b", "c"], "p": ["a", "Sorry", "sorry."]}
    assert accuracy(log, invalid="wrong") == 1 / 3


def test_ignore_case_holds_for_options():
    log = {"t": ["PASS", "fail.", "SKIP", "NA"], "p": ["ok", "FAIL", "pass", "pass"]}
    options = {"labels": "Fail,Pass", "map": "OK=pass", "missing": "Skip", "invalid": "drop"}
    results = score(log, ignore_case=True, metrics="f1", **options)
    assert [pick(results, "f1", label=label)["value"] for label in ("Fail", "Pass")] == [1, 1]
    assert results.rows["used"] == {"p": 2}
    log = {"t": ["Yes", "no", "YES"], "p": [1, 0, 1]}
    results = ct.score(log, truth="t", probability="p", positive="yEs", ignore_case=True)
    assert pick(results, "brier")["value"] == 0
    assert accuracy({"t": ["a", "A"], "p": ["A", "A"]}, labels="a,A", ignore_case=True) == 0.5


def test_a_cell_that_nearly_matches_an_option():
    log, options = {"v": ["C", "c", "I", "I"]}, {"map": "C=1,I=0", "invalid": "wrong"}
    with pytest.raises(ct.InputError, match=r"row 2.*'C' in map=.*ignore_case="):
        mean(log, **options)
    assert mean(log, ignore_case=True, **options) == 0.5
    assert accuracy({"t": ["Pass", "no"], "p": ["pass", "no"]}, map="Pass=pass") == 1
    with pytest.raises(ct.InputError, match="'skip' in missing="):
        score({"t": ["Skip", "a"], "p": ["a", "a"]}, missing="skip", invalid="drop")


def test_a_subject_that_shares_no_label_with_the_truth():
    log = {"t": ["yes", "no"], "p": ["Y", "N"]}
    with pytest.raises(ct.InputError, match=r"map=.*labels="):
        score(log)
    assert (accuracy(log, map="Y=yes,N=no"), accuracy(log, labels="yes,no,Y,N")) == (1, 0)


@pytest.mark.parametrize("word", ["NULL", "null", "Null", "\\N", "<NA>", "#REF!", "#DIV/0!"])
def test_words_for_a_missing_cell(word):
    log = {"t": ["None", "b", word], "p": ["None", "b", "b"]}
    with pytest.raises(ct.InputError, match="row 3"):
        score(log)
    assert accuracy(log, invalid="drop") == 1
    assert accuracy(log, labels=["None", "b", word]) == 2 / 3


@pytest.mark.parametrize("error", ["#REF!", "#UNCALCULATED!"])
def test_a_failed_formula_is_never_a_blank(error):
    log = {"t": [1, 2, 3], "p": [1, 2, 3], "s": ["1", "2", error]}
    calls = [
        lambda **x: ct.raters(log, raters="t,s", **x),
        lambda **x: score(log, second="s", **x),
        lambda **x: score(log, second="s", continuous=True, metrics="mae", **x),
    ]
    for call in calls:
        with pytest.raises(ct.InputError, match=r"row 3.*recalculate"):
            call()
        assert not any(call(invalid="drop").rows["blank"].values())


@pytest.mark.parametrize(("third", "positive"), [(-999, 1), (-1, None)])
def test_a_third_value_of_a_binary_truth(third, positive):
    def brier(**options):
        log = {"t": [0, 1, third], "p": [0, 1, 1]}
        results = ct.score(log, truth="t", probability="p", positive=positive, **options)
        return pick(results, "brier")["value"]

    with pytest.raises(ct.InputError, match=rf"{third}.*labels=.*missing="):
        brier()
    assert brier(missing=[third], invalid="drop") == 0
    assert brier(labels=[third, 0, 1]) == pytest.approx(1 / 3)


@pytest.mark.parametrize("is_json", [False, True])
def test_a_comma_with_two_readings(is_json, write):
    log = write('t,v\n1200,"1,200"\n2,2\n')
    if is_json:
        log = json_lines(write, t=["1200", "2"], v=["1,200", "2"])
    for call in (mean, lambda log: score(log, predicted="v")):
        with pytest.raises(
            ct.InputError, match=r"1.2 with decimal=',', or as 1200 with thousands="
        ):
            call(log)
    assert (mean(log, decimal=","), mean(log, thousands=",")) == (pytest.approx(1.6), 601)
    assert (mean(log, invalid="drop"), mean(log, invalid="wrong")) == (2, 1)
    assert accuracy(log, predicted="v", thousands=",") == 1
    assert accuracy(log, predicted="v", invalid="wrong") == 0.5


@pytest.mark.parametrize("cells", [["2,5", "3"], ["1,250", "2,750"]])
@pytest.mark.parametrize("invalid", ["drop", "wrong"])
def test_a_column_of_decimal_commas_is_never_skipped(cells, invalid):
    log = {"t": [1, 3], "v": cells}
    for call in (mean, lambda log, **x: score(log, predicted="v", round=True, **x)):
        with pytest.raises(ct.InputError, match="decimal=','"):
            call(log, invalid=invalid)


def test_other_separators():
    assert mean({"v": ["1\xa0200,5", "0,5"]}, thousands=" ", decimal=",") == 600.5
    assert mean({"v": ["1.200,5", "0,5"]}, thousands=".", decimal=",") == 600.5
    assert mean({"v": ["1,2", "4"]}, decimal=".", invalid="wrong") == 2
    assert accuracy({"t": [3], "p": ["3,6"]}, decimal=",", round=True, scale="0..3") == 1
    with pytest.raises(ct.InputError, match="must differ"):
        mean({"v": [1]}, thousands=",", decimal=",")


def test_a_point_marks_thousands_in_the_text_of_every_format(write, tmp_path):
    cells = {"t": [1200, 1200.5, 1.25], "v": ["1.200", "1.200,5", "1,250"]}
    rows = [{"t": t, "v": v} for t, v in zip(*cells.values(), strict=True)]
    pq.write_table(pa.table(cells), parquet := tmp_path / "log.parquet")
    document = write(json.dumps(rows), "log.json")
    marks = {"thousands": ".", "decimal": ","}
    frame = dd.from_pandas(pa.table(cells).to_pandas(), npartitions=2)
    for log in (cells, rows, frame, parquet, document, json_lines(write, **cells)):
        assert mean(log, **marks) == pytest.approx(2401.75 / 3)
    assert accuracy({"t": [1200, 2], "p": ["1.200", "2"]}, **marks) == 1


def test_a_point_in_a_real_number_never_marks_thousands(write):
    for log in ({"v": ["1.200", 1.234]}, json_lines(write, v=["1.200", 1.234])):
        assert mean(log, thousands=".", decimal=",") == pytest.approx(1201.234 / 2)
        assert mean(log) == pytest.approx(2.434 / 2)
    assert accuracy({"t": ["1.234", "a"], "p": [1.234, "a"]}, as_text=True) == 1
    assert mean({"g": [1.234, "a"], "v": [1, 0]}, where="g=1.234", as_text=True) == 1


def test_lists_are_no_labels(write):
    log = json_lines(write, t=[["x", "y"], ["x"]], p=[["y", "x"], ["x"]])
    for call in (score, lambda log: ct.raters(log, raters="t,p")):
        with pytest.raises(ct.InputError, match=r"is a list.*as_text="):
            call(log)
    assert accuracy(log, as_text=True) == 0.5


TENTHS = [x / 10 for x in range(11)]
TIES = [x / 100 for x in range(5, 100, 10)]


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (
            {"t": [1.2, 0.1, 5.3, 1], "p": [2.2, 1.1, 6.3, 2.01]},
            {"predicted": "p", "continuous": True, "metrics": "adjacent_agreement"},
        ),
        ({"t": TENTHS[1:], "p": TIES}, {"predicted": "p", "labels": TENTHS, "round": True}),
        (
            {"t": [0.1, 0.2, 0.3, 0.3, 0.1], "p": [0.1, 0.2, 0.3, 0.4, 0]},
            {"predicted": "p", "labels": TENTHS[1:4], "round": True, "invalid": "wrong"},
        ),
        (
            {"t": [0.1, 0.2, 0.3], "p": [0.1, 0.3, 0.3], "low": [0.1] * 3},
            {"predicted": "p", "labels": TENTHS, "round": True, "scale": "low..0.3"},
        ),
        (
            {"t": [0.7, 1.1, 0.9, 0.8], "p": [0.7, 1.1, 2.1, 1.5998]},
            {"predicted": "p", "continuous": True, "scale": "0.7..1.1", "invalid": "drop"},
        ),
        ({"t": [1, 0, 1, 0], "p": [0.2, 0.15, 0.6, 0.55]}, {"probability": "p"}),
        ({"t": [1, 0, 1, 0], "p": [0.35, 0.4, 0.45, 0.5]}, {"probability": "p", "digits": 1}),
        (
            {"t": [1, 2, 3, 4, 5], "p": [1, 0.7, -999.9, 99999999, 1e30]},
            {
                "predicted": "p",
                "missing": "-999.9,99999999,1e30",
                "map": "0.7=2",
                "invalid": "drop",
            },
        ),
    ],
)
def test_float32_gives_what_the_same_digits_give(log, options):
    single = pa.table({name: np.array(cells, np.float32) for name, cells in log.items()})
    text = {name: list(map(str, cells)) for name, cells in log.items()}
    found, expected = (ct.score(source, truth="t", **options) for source in (single, text))
    assert found.rows == expected.rows
    values = [[row["value"] for row in results.to_dicts()] for results in (found, expected)]
    assert values[0] == pytest.approx(values[1], abs=1e-5)
