"""How often intervals cover the truth, and what they cost."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from logfiles import MILLION, responses, write_log
from processes import measure_command
from publishing import duration, figure, megabytes
from racing import best_time, kappa_of, labels
from scipy.stats import beta
from sklearn.metrics import cohen_kappa_score

import crosstally as ct

TRIALS = 2000
METHODS = {
    "accuracy": "accuracy",
    "kappa": "kappa",
    "quadratic_kappa": "quadratic kappa",
    "f1": "F1",
}


@pytest.mark.parametrize(("units", "size"), [(500, 1), (100, 10), (25, 10)])
@pytest.mark.parametrize("accuracy", [0.6, 0.75, 0.85, 0.95, 0.98])
def test_coverage(record, units, size, accuracy):
    """Three equally likely classes. A unit's own accuracy is beta, with a correlation of 0.1."""
    random = np.random.default_rng([units, round(100 * accuracy)])
    kappa = (accuracy - 1 / 3) / (2 / 3)
    true = {"accuracy": accuracy, "kappa": kappa, "quadratic_kappa": kappa, "f1": accuracy}
    own = beta(9 * accuracy, 9 * (1 - accuracy)).rvs((TRIALS, units, 1), random_state=random)
    truth = random.integers(0, 3, (TRIALS, units, size))
    errors = (random.random(truth.shape) >= own) * random.integers(1, 3, truth.shape)
    trial, unit, _ = np.indices(truth.shape).reshape(3, -1)
    log = {"trial": trial, "unit": unit, "t": truth.ravel(), "p": ((truth + errors) % 3).ravel()}
    options = {"unit": "unit"} if size > 1 else {}
    results = ct.score(
        log, truth="t", predicted="p", by="trial", metrics=list(true), ci=True, **options
    )
    rows = results.to_pandas().query("summary.isna() and label.isna()")
    row = {"Sample": f"{units} units of {size} rows" if options else f"{units} rows"}
    row["True accuracy"] = f"{accuracy:.0%}"
    for name, value in true.items():
        found = rows[rows.metric == name]
        covered = ((found.low <= value) & (value <= found.high)).mean()
        assert len(found) == TRIALS
        if accuracy <= 0.85 and units >= 100:
            assert 0.93 <= covered <= (1 if found.method.iloc[0] == "clopper_pearson" else 0.97)
        row[METHODS[name]] = f"{covered:.1%}"
    record("coverage", row)


def test_cost_beside_a_file_run(record):
    table, counts = responses(20 * MILLION, 200)
    run = partial(ct.score, write_log(table, "log.parquet"), truth="human", predicted="model")

    def check(results):
        [row] = [row for row in results.to_dicts() if row["metric"] == "kappa"]
        assert row["value"] == pytest.approx(kappa_of(counts.sum(axis=0)))
        assert results.level is None or row["low"] < row["value"] < row["high"]

    pairs = [[best_time(partial(run, ci=ci), check) for ci in (None, True)] for _ in range(20)]
    plain, with_intervals = np.min(pairs, axis=0)
    work = "2,000 resamples of one table, beside reading its 20M rows of Parquet"
    measured = f"{with_intervals / plain - 1:+.0%} on {duration(plain)}"
    record("interval cost", {"Work": work, "Measured": measured, "Goal": "under +10%"})


def test_units_beside_a_loop(record):
    truth, predicted = labels(MILLION, 3)
    log, random = (
        {"u": np.arange(MILLION) // 100, "t": truth, "p": predicted},
        np.random.default_rng(0),
    )
    expected = cohen_kappa_score(truth, predicted)

    def check(results):
        [row] = results.to_dicts()
        assert row["low"] < row["value"] == pytest.approx(expected)

    def loop():
        draws = (random.integers(0, 10_000, 10_000) for _ in range(20))
        sides = truth.reshape(10_000, 100), predicted.reshape(10_000, 100)
        return [cohen_kappa_score(*(side[units].ravel() for side in sides)) for units in draws]

    run = partial(ct.score, log, truth="t", predicted="p", unit="u", metrics="kappa", ci=True)
    ours = best_time(run, check, 3)
    peer = 100 * best_time(
        loop, lambda kappas: np.testing.assert_allclose(kappas, expected, atol=0.01)
    )
    work = "2,000 resamples of 10,000 units, beside a scikit-learn loop (20 rounds timed, × 100)"
    measured = f"{duration(ours)}: {figure(peer / ours)}× as fast"
    record("interval cost", {"Work": work, "Measured": measured, "Goal": "100×"})


def test_a_million_units(record):
    human, model = labels(10 * MILLION, 3)
    table = pa.table({"student": np.arange(len(human)) // 10, "human": human, "model": model})
    path = write_log(table, "units.parquet")
    flags = ("--truth", "human", "--predicted", "model", "--ci", "--unit", "student")
    found, output = measure_command("score", path, *flags)
    row = next(row for row in output["results"] if row["metric"] == "kappa")
    expected = kappa_of(np.bincount(3 * human + model).reshape(3, 3))
    assert row["low"] < row["value"] == pytest.approx(expected, rel=1e-12)
    assert row["value"] < row["high"] < row["low"] + 0.001
    measured = f"{duration(found['seconds'])}, {megabytes(found['peak'], 2000)}"
    work = "2,000 resamples of 1M units of 10 rows"
    record("interval cost", {"Work": work, "Measured": measured, "Goal": "2 GB"})
