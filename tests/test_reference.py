"""Figures computed outside this project, and the real logs."""

import pytest
from sklearn.datasets import load_iris
from support import assert_close, command_json, pick, reference, undefined_allowed

import crosstally as ct

KAPPAS = ("kappa", "linear_kappa", "quadratic_kappa")
RATES = ("sensitivity", "specificity", "balanced_accuracy")


def expected_for(log):
    return reference("logs.json")[log]


def test_confusion_tables():
    for table in reference("confusion_tables.json"):
        tally = ct.Confusion.from_counts(table["counts"])
        with undefined_allowed():
            assert_close(tally.accuracy(), table["accuracy"])
            for name in KAPPAS:
                assert_close(tally.metric(name), table[name]["value"])
            for name in RATES:
                for found, expected in zip(tally.metric(name), table[name], strict=True):
                    assert_close(found, expected)


def test_clusterings():
    for case in reference("clusterings.json"):
        X, labels = (case["X"], case["labels"]) if "X" in case else load_iris(return_X_y=True)
        for key, expected in case["davies_bouldin"].items():
            with undefined_allowed():
                assert_close(ct.davies_bouldin(X, labels, p=int(key[1]), q=int(key[4])), expected)


def test_short_answers(logs):
    singles = ["accuracy", "kappa", "quadratic_kappa", "adjacent_agreement", "correlation", "smd"]
    rows = command_json(
        *("score", logs / "asap_short_answers.csv", "--truth", "h1", "--predicted", "svm,h2"),
        *("--by", "item", "--metrics", ",".join([*singles, *RATES])),
    )["results"]
    expected = expected_for("asap_short_answers.csv")
    for item, figures in expected["by_item"].items():
        where = {"group": {"item": item}, "subject": "svm"}
        assert pick(rows, "kappa", **where)["n"] == figures["n"]
        for name in singles:
            assert_close(pick(rows, name, **where)["value"], figures[name])
        for name in RATES:
            classes = [r for r in rows if where.items() <= r.items() and r["metric"] == name][1:]
            assert [row["value"] for row in classes] == pytest.approx(figures[name], abs=1e-12)
        human = pick(rows, "quadratic_kappa", group={"item": item}, subject="h2")
        assert_close(human["value"], figures["quadratic_kappa_h2"])
    pooled = pick(rows, "quadratic_kappa", summary="pooled", subject="svm")
    assert_close(pooled["value"], expected["quadratic_kappa"]["pooled"])


def test_benchmark_predictions(logs):
    log = "benchmark_predictions.parquet"
    rows = ct.score(logs / log, truth="label", predicted="pred", by="task").to_dicts()
    for task, figures in expected_for(log)["by_task"].items():
        for name in ("accuracy", "kappa", "sensitivity"):
            row = pick(rows, name, group={"task": task})
            assert_close(row["value"], figures[name])
            assert row["n"] == figures["n"]


def test_judges(logs):
    log = "llm_judges.parquet"
    rows = ct.score(logs / log, truth="human", predicted="pred", by="model").to_dicts()
    for model, kappa in expected_for(log)["kappa"].items():
        assert_close(pick(rows, "kappa", group={"model": model})["value"], kappa)


@pytest.mark.parametrize(
    ("log", "features", "methods"),
    [
        ("pisa_tickets_usa.csv", "z_*", ("kmeans", "som")),
        ("wine_som_kmeans.csv", "[!sk]*", ("som", "kmeans")),
    ],
)
def test_clustered_logs(logs, log, features, methods):
    output = command_json(
        *("clusters", logs / log, "--features", features, "--by", "split", "--train", "train"),
        *("--assignments", ",".join(f"{method}_*" for method in methods)),
    )
    expected = expected_for(log)
    for key, figures in expected["by_split_and_k"].items():
        split, k = key.split("/")
        first, second = (f"{method}_{k}" for method in methods)
        rows = [row for row in output["results"] if row["group"] == {"split": split}]
        for method in methods:
            found = pick(rows, "davies_bouldin", subject=f"{method}_{k}")
            assert_close(found["value"], figures[method], 1e-9)
        found = pick(rows, "cluster_kappa", subject=first, versus=second)
        assert_close(found["value"], figures["cluster_kappa"])
    if "selected" in expected:
        assert (
            output["selection"].items()
            > {"subject": expected["selected"], "confirmed": True}.items()
        )
