"""Intervals on small and nearly perfect samples."""

import naive
import numpy as np
import pytest
import simulation
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import command, pick

import crosstally as ct
from crosstally._formulas.labels import METRICS
from crosstally._results.exact import paired_interval


def score(log, **options):
    return ct.score(log, **{"truth": "t", "predicted": "p"} | options)


@pytest.mark.parametrize(
    "setting",
    [
        simulation.Setting(100, None, 0.95, (0.8, 0.15, 0.05)),
        simulation.Setting(250, "unequal", 0.6, (1 / 3,) * 3),
        simulation.Setting(250, "equal", 0.99, (0.8, 0.15, 0.05)),
    ],
)
def test_coverage(setting):
    found = simulation.coverage(setting, 600, "robust", 200)
    assert len(found) == 16
    assert {name: share for name, (share, _) in found.items() if share < 0.925} == {}


@pytest.mark.parametrize(
    "setting",
    [simulation.RunSetting(200, 10, False, 0.6), simulation.RunSetting(100, 0, True, 0.85)],
)
def test_coverage_of_compare(setting):
    shares = simulation.compare_coverage(setting, 600, 200)
    assert len(shares) == 10
    assert {name: share for name, share in shares.items() if share < 0.925} == {}


def test_too_many_groups_times_resamples_are_refused():
    log = {"t": [0, 1] * 500, "p": [0, 1] * 500, "g": np.arange(1000) // 2}
    options = {"by": "g", "ci": True, "resamples": 1_000_000}
    with pytest.raises(ct.InputError, match=r"500 groups .* limit of 250,000,000.*500000"):
        score(log, metrics="kappa", **options)
    assert (
        pick(score(log, metrics="accuracy", **options), "accuracy", summary="pooled")["low"] > 0.99
    )


def test_width_where_the_textbook_is_right():
    setting = simulation.Setting(500, None, 0.6, (1 / 3,) * 3)
    robust, textbook = (simulation.coverage(setting, 100, x, 500) for x in ("robust", "textbook"))
    assert all(1 <= robust[name][1] / width < 1.12 for name, (_, width) in textbook.items())


@given(
    st.integers(0, 30), st.integers(0, 30), st.integers(1, 300), st.sampled_from([0.8, 0.95, 0.99])
)
def test_a_difference_in_accuracy_agrees_with_mcnemar(wins, losses, ties, level):
    log = {"t": [1] * (wins + losses + ties)}
    log["p"], log["b"] = [1] * wins + [0] * losses + [1] * ties, [0] * wins + [1] * (losses + ties)
    runs = [
        ("accuracy", score(log, baseline="b", metrics="accuracy", ci=level, interval="robust")),
        ("mean", ct.score(log, value="p", baseline="b", ci=level)),
    ]
    for metric, results in runs:
        row = pick(results, metric, versus="b")
        assert row["low"] <= row["value"] <= row["high"]
        assert (row["low"] > 0 or row["high"] < 0) == (naive.mcnemar_p(wins, losses) < 1 - level)


@pytest.mark.parametrize("rows", [10, 60])
def test_the_paired_interval_covers_every_pair_of_chances(rows):
    wins, losses = np.array([(w, x) for w in range(rows + 1) for x in range(rows + 1 - w)]).T
    low, high, _ = paired_interval(wins, losses, rows, 0.95)
    samples = np.array([wins, losses, rows - wins - losses]).T
    for win in np.linspace(0.001, 0.9, 12):
        for loss in np.linspace(0.001, 0.999 - win, 8):
            chances = stats.multinomial.pmf(samples, rows, [win, loss, 1 - win - loss])
            assert chances[(low <= win - loss) & (win - loss <= high)].sum() >= 0.94


@pytest.mark.parametrize("interval", ["textbook", "robust"])
@pytest.mark.parametrize("unit", [None, "u"])
@pytest.mark.parametrize("predicted", [[0, 1, 2, 1] * 3, [0] * 12])
def test_no_interval_has_zero_width(interval, unit, predicted):
    log = {"t": [0, 1, 2, 1] * 6, "p": predicted * 2, "b": predicted * 2}
    log |= {"g": [0] * 12 + [1] * 12, "u": np.arange(24) // 4}
    options = {"by": "g", "mean_over": "g", "baseline": "b", "metrics": list(METRICS), "unit": unit}
    rows = [row for row in score(log, interval=interval, **options).to_dicts() if row["method"]]
    for row in rows:
        if row["low"] is None:
            assert row["value"] is None
        else:
            assert row["low"] <= row["value"] + 1e-12, row
            assert row["value"] - 1e-12 <= row["high"] > row["low"] + 1e-3, row
    assert len(rows) > 200


@pytest.mark.parametrize("interval", [None, "robust"])
def test_what_flawless_rows_prove(interval):
    log = {"t": [0, 1] * 1000, "p": [0, 1, 1, 1] * 500, "b": [0, 1, 1, 1] * 500}
    results = score(log, baseline="b", require="accuracy.diff.low>-0.02", interval=interval)
    assert results.passed
    assert pick(results, "accuracy", versus="b")["high"] == pytest.approx(1 - 0.025 ** (1 / 2000))
    perfect = {"t": [0, 1] * 5, "p": [0, 1] * 5}
    assert score(perfect, require="kappa.low>0.9", interval=interval).passed is False


def test_robust_intervals_depend_only_on_the_seed():
    log = simulation.sample(simulation.Setting(250, "equal", 0.85, (1 / 3,) * 3), 1)
    for unit in (None, "unit"):
        rows = score(log, interval="robust", unit=unit).to_dicts()
        backwards = {name: column[::-1] for name, column in log.items()}
        assert score(backwards, interval="robust", unit=unit, threads=1).to_dicts() == rows
    row = pick(score(log, interval="robust"), "kappa")
    tally = ct.Confusion().update(log["t"], log["p"])
    assert tally.interval("kappa", interval="robust") == (row["low"], row["high"])
    assert row["method"] == "bayesian_bootstrap"


def test_values_have_only_robust_intervals():
    done = command("score", "absent.csv", "--value=x", "--interval=textbook")
    assert (done.exit_code, "one of 'robust' here" in done.stderr) == (2, True)
