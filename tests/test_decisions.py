"""Intervals, comparisons and gates."""

from collections import Counter

import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_close, command, command_json, pick, reference, undefined_allowed

import crosstally as ct
from crosstally._formulas.labels import METRICS

random = np.random.default_rng(0)
LOG = pd.DataFrame({"g": random.integers(0, 3, 600), "u": random.integers(0, 40, 600)})
LOG["t"] = random.integers(0, 3, 600)
for name, share in (("p", 0.7), ("b", 0.6)):
    LOG[name] = np.where(random.random(600) < share, LOG.t, random.integers(0, 3, 600))


def score(log=LOG, **options):
    return ct.score(log, **{"truth": "t", "predicted": "p"} | options)


def ends(row):
    return row["low"], row["high"]


def test_reference_errors_and_intervals():
    for table in reference("confusion_tables.json"):
        tally = ct.Confusion.from_counts(table["counts"])
        if table["accuracy_interval"][0] is not None:
            assert tally.interval("accuracy") == pytest.approx(
                table["accuracy_interval"], abs=1e-11
            )
        for name in ("kappa", "linear_kappa", "quadratic_kappa"):
            with undefined_allowed():
                low, high = tally.interval(
                    name, level=stats.norm.cdf(1) - stats.norm.cdf(-1), interval="textbook"
                )
            if table[name]["standard_error"] == 0:
                assert low < high
            else:
                assert_close((high - low) / 2, table[name]["standard_error"])


@pytest.mark.parametrize("unit", [None, "u"])
def test_every_row_has_an_interval_that_depends_only_on_the_seed(unit):
    options = {"by": "g", "mean_over": "g", "baseline": "b", "metrics": list(METRICS), "unit": unit}
    rows = score(ci=True, resamples=300, **options).to_dicts()
    for row in rows:
        if row["metric"] not in ("mcnemar_p", "p"):
            assert row["low"] <= row["value"] <= row["high"]
            is_resampled = row["metric"] != "accuracy"
            assert (row["method"] == "unit_bayesian_bootstrap") == (bool(unit) and is_resampled)
    assert score(LOG[::-1], ci=True, resamples=300, threads=1, **options).to_dicts() == rows
    assert score(ci=True, resamples=300, seed=1, **options).to_dicts() != rows


@pytest.mark.parametrize(
    ("interval", "kappa_method", "macro_method"),
    [
        (None, "bayesian_bootstrap", "bayesian_bootstrap"),
        ("textbook", "fleiss_cohen_everitt", "bayesian_bootstrap"),
    ],
)
def test_pooled_rows_ungrouped_rows_and_tallies_agree(interval, kappa_method, macro_method):
    choice = {"interval": interval} if interval else {}
    pooled, plain = score(by="g", ci=0.9, **choice).to_dicts(), score(ci=0.9, **choice).to_dicts()
    tally = ct.Confusion().update(LOG.t, LOG.p)
    for name, method in [
        ("accuracy", "clopper_pearson"),
        ("kappa", kappa_method),
        ("sensitivity", macro_method),
    ]:
        row = pick(pooled, name, summary="pooled")
        expected = tally.interval(
            name, 0.9, average="macro" if name == "sensitivity" else None, **choice
        )
        assert (ends(row), ends(pick(plain, name)), row["method"]) == (expected, expected, method)
    exact = stats.binomtest(tally.counts[2, 2], tally.counts[2].sum()).proportion_ci(0.9)
    assert ends(pick(plain, "sensitivity", label=2)) == pytest.approx(exact)


def test_groups_resampled_in_runs_share_one_draw_of_units(monkeypatch):
    expected = score(by="g", unit="u", ci=True, resamples=99).to_dicts()
    monkeypatch.setattr("crosstally._results.intervals._VALUES_AT_ONCE", 1)
    monkeypatch.setattr("crosstally._results.bootstrap._BLOCK_VALUES", 300)
    assert score(by="g", unit="u", ci=True, resamples=99).to_dicts() == expected


@pytest.mark.parametrize("unit", [None, "u"])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_bootstrap_intervals_are_a_little_wider_than_resampling_the_rows(unit, level):
    log = LOG
    rows = score(log, baseline="b", metrics="f1", ci=level, unit=unit, resamples=20_000).to_dicts()
    batches = [batch for _, batch in log.groupby(unit or log.index)]
    batches = [list(zip(x.t, x.p, x.b, strict=True)) for x in batches]

    def f1(sample, at):
        cells = Counter((row[0], row[at]) for row in sample)
        return naive.single_figure("f1", [(*cell, n) for cell, n in cells.items()], {})

    for versus, figure in [(None, lambda x: f1(x, 1)), ("b", lambda x: f1(x, 1) - f1(x, 2))]:
        low, high = naive.bootstrap_interval(batches, figure, level, 1000)
        robust_low, robust_high = ends(pick(rows, "f1", versus=versus))
        for margin in (low - robust_low, robust_high - high):
            assert -0.04 < margin / (high - low) < 0.15


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        ("accuracy>=0.7", True),
        ("accuracy<=0.7", True),
        ("accuracy>0.7", False),
        ("accuracy<0.7", False),
        ("accuracy.diff>=-0.1", True),
        ("accuracy.diff<-0.1", False),
        ("accuracy>=0.70000000001", False),
    ],
)
def test_a_value_at_its_limit_equals_it(rule, passed):
    log = {"t": [1] * 10, "p": [1] * 7 + [0] * 3, "b": [1] * 8 + [0] * 2}
    assert score(log, baseline="b", require=rule).passed is passed


def test_the_range_of_a_limit_depends_on_the_metric():
    for rule in ("accuracy>=80", "accuracy.diff>-2", "kappa<-1.5"):
        with pytest.raises(ct.InputError, match="outside the range"):
            score(baseline="b", require=rule)
    assert score(baseline="b", require=["smd<80", "kappa.diff>-2"]).passed


def test_errors_spell_an_option_as_its_caller_does():
    with pytest.raises(ct.InputError, match=r"^ci= must be between 0 and 1"):
        score(ci=95)
    with pytest.raises(ct.InputError, match=r"^level must be"):
        ct.Confusion().interval("kappa", 95)
    with pytest.raises(ct.InputError, match=r"^mean_over='a --b' must also be a by= column"):
        score(mean_over="a --b")


def test_a_tiny_limit_is_not_zero():
    log = {"t": [1] * 99, "p": [1] * 99, "b": [0] * 99}
    assert score(log, baseline="b", require="mcnemar_p<1e-15").passed


def test_a_difference_uses_the_rows_valid_for_both():
    log = LOG.assign(b=LOG.b.where(LOG.u > 9))
    rows, both = score(log, baseline="b", invalid="drop").to_dicts(), log.dropna()
    difference = pick(rows, "kappa", versus="b")
    assert_close(difference["value"], ct.kappa(both.t, both.p) - ct.kappa(both.t, both.b))
    assert (difference["n"], pick(rows, "kappa")["n"]) == (len(both), 600)
    wins, losses = (((both[x] == both.t) & (both[y] != both.t)).sum() for x, y in ("pb", "bp"))
    assert_close(
        pick(rows, "mcnemar_p", versus="b")["value"], stats.binomtest(wins, wins + losses).pvalue
    )
    with pytest.warns(UserWarning, match="unit= changes only intervals"):
        score(unit="u")
    listed = score(predicted="p,b", baseline="b", unit="u").to_dicts()
    assert {(r["subject"], r["versus"]) for r in listed} == {("p", None), ("p", "b"), ("b", None)}
    assert pick(listed, "mcnemar_p", versus="b")["value"] is None


def test_weak_intervals_say_so():
    rows = score(
        {"t": [0] * 9 + [1], "p": [0] * 9 + [1]}, metrics="kappa,mcc", ci=True, interval="textbook"
    ).to_dicts()
    assert (
        "30 disagreements, and may be too narrow: try --interval robust"
        in pick(rows, "kappa")["note"]
    )
    assert pick(rows, "mcc")["note"] is None


@pytest.mark.parametrize("unit", [None, "u"])
def test_what_has_no_textbook_interval_gets_the_robust_one(unit):
    options = {"baseline": "b", "unit": unit, "ci": True, "resamples": 99}
    textbook, robust = (score(interval=x, **options).to_dicts() for x in ("textbook", "robust"))
    differing = {a["method"] for a, b in zip(textbook, robust, strict=True) if a != b}
    assert differing == (set() if unit else {"fleiss_cohen_everitt"})


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        ("kappa>=0.5", True),
        ("mcc > .9", False),
        ("f1[2]<1", True),
        ("kappa.low>0.7", False),
        ("accuracy.diff.high>0", True),
    ],
)
def test_gates(rule, passed):
    results = score(by="g", baseline="b", metrics="accuracy", require=rule)
    assert (results.passed, results.level) == (
        passed,
        0.95 if "low" in rule or "high" in rule else None,
    )
    assert all(row["summary"] is None for row in results.gates[0]["failures"])


def test_undefined_values_fail():
    assert score({"t": [1], "p": [1]}, require="kappa<=1").passed is False
    log = {"x": [0, 2, 10, 14], "a": [0, 0, 1, 1]}
    assert (
        ct.clusters(log, features="x", assignments="a", require="davies_bouldin<0.2").passed
        is False
    )
    with pytest.raises(ct.InputError, match="matches no result row"):
        score(require="f1[9]>0")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ci 95", "between 0 and 1"),
        ("--ci 0", "between 0 and 1"),
        ("--require kapa>0", "no metric"),
        ("--require kappa=1", "is not METRIC"),
        ("--require kappa.diff>0", "needs a --baseline"),
        ("--require kappa[1]>0", "not a per-class"),
    ],
)
def test_bad_combinations_are_refused_before_the_log_is_opened(flags, message):
    done = command("score", "absent.csv", "--truth", "t", "--predicted", "p", *flags.split())
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_short_answers(logs):
    run = ("score", logs / "asap_short_answers.csv", "--truth", "h1", "--predicted", "svm")
    gate = ("--require", "quadratic_kappa>=0.7")
    assert command_json(*run, *gate)["passed"] is True
    output = command_json(*run, *gate, "--by", "item", "--ci", "--interval=textbook", status=1)
    assert [row["group"]["item"] for row in output["gates"][0]["failures"]] == [*"234578", "10"]
    assert "item 7, svm: 0.549, which is 0.151 under" in command(*run, *gate, "--by", "item").stdout
    for item, figures in reference("logs.json")["asap_short_answers.csv"]["by_item"].items():
        row = pick(output["results"], "quadratic_kappa", group={"item": item})
        assert ends(row) == pytest.approx(figures["quadratic_kappa_interval"], abs=1e-9)


def test_judges(logs):
    expected = reference("logs.json")["llm_judges.parquet"]
    long = pd.read_parquet(logs / "llm_judges.parquet")
    wide = long.pivot(index=["query", "doc", "human"], columns="model", values="pred").reset_index()
    versus = expected["baseline"]
    options = {
        "truth": "human",
        "predicted": expected["intervals_for"],
        "baseline": versus,
        "ci": True,
        "interval": "textbook",
    }
    by_row = ct.score(wide, **options).to_dicts()
    assert ends(pick(by_row, "kappa")) == pytest.approx(expected["kappa_interval_rows"], abs=1e-9)
    assert_close(pick(by_row, "kappa", versus=versus)["value"], expected["kappa_difference"])
    assert_close(pick(by_row, "mcnemar_p", versus=versus)["value"], expected["mcnemar_p"])
    # The reference values are percentiles of plain resamples, which are too narrow for 25 units.
    by_query = ct.score(wide, unit="query", resamples=10_000, **options).to_dicts()
    for other, key in ((None, "kappa"), (versus, "kappa_difference")):
        low, high = ends(pick(by_query, "kappa", versus=other))
        plain_low, plain_high = expected[f"{key}_interval_unit_query"]
        assert low < plain_low < plain_high < high
        assert high - low < 2 * (plain_high - plain_low)
