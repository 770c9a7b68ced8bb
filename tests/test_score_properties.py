"""Every result row of `score`, on random logs and options, beside naive loops."""

import contextlib
import functools
import itertools
from fractions import Fraction
from typing import NamedTuple

import naive
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import assert_close, on_path, paths

import crosstally as ct
from crosstally._formulas.labels import METRICS

WRONG = "wrong"
COSTS = {
    "kappa": lambda t, p: t != p,
    "linear_kappa": lambda t, p: abs(t - p),
    "quadratic_kappa": lambda t, p: (t - p) ** 2,
}


class Row(NamedTuple):
    g: str
    h: str
    u: int
    t: int | None
    a: int | None
    b: int | None
    w: int


def logs(invalid):
    scores = st.sampled_from([0, 1, 2, 5] + [None] * (invalid != "error"))
    keys = st.sampled_from(["x", "y", ""]), st.sampled_from("mn"), st.integers(0, 3)
    row = st.builds(Row, *keys, scores, scores, scores, st.integers(0, 9))
    return st.lists(row, min_size=1, max_size=20)


def valid_rows(rows, columns, options):
    """For each column, its (truth, prediction, weight) on the rows that are valid for all."""
    lacking = WRONG if options["invalid"] == "wrong" else None
    cells = [
        [lacking if (x := getattr(row, name)) is None else x for name in columns] for row in rows
    ]
    kept = [(row, own) for row, own in zip(rows, cells, strict=True) if None not in (row.t, *own)]
    return [
        [(row.t, own[at], Fraction(row.w if options["weight"] else 1)) for row, own in kept]
        for at in range(len(columns))
    ]


@functools.lru_cache(1000)
def figures(rows, classes):
    found = {}
    for name in METRICS:
        if name == "adjacent_agreement":
            near = naive.weight_where(rows, lambda t, p: p != WRONG and abs(t - p) <= 1)
            found[name, None] = naive.divide(near, naive.total(rows))
        elif name in naive.ORDERED and any(p == WRONG and w for _, p, w in rows):
            found[name, None] = None
        else:
            weighed = [row for row in rows if row[2]]
            found[name, None] = naive.single_figure(name, weighed, {x: x for x in classes})
        for label in classes if name in naive.PER_CLASS else ():
            found[name, label] = naive.PER_CLASS[name](rows, label)
    return found


def expected_rows(rows, columns, options):
    """By summary, group, metric and label: the figure, less the second column's, and its rows."""

    def by_group(names):
        groups = {}
        for row in rows:
            groups.setdefault(tuple((name, getattr(row, name)) for name in names), []).append(row)
        for group, members in groups.items():
            sides = valid_rows(members, columns, options)
            classes = options["labels"] or {x for side in sides for row in side for x in row[:2]}
            yield (
                group,
                sides,
                [figures(tuple(side), frozenset(classes) - {WRONG}) for side in sides],
            )

    def result(values):
        return naive.difference(*values) if len(values) > 1 else values[0]

    expected, over = {}, options["mean_over"]
    kept = [name for name in "gh" if name != over]
    for summary, names in [(None, "gh"), ("pooled", ""), *[("pooled", kept)] * bool(over)]:
        for group, sides, found in by_group(names):
            for key in found[0]:
                expected[summary, group, *key] = result([side[key] for side in found]), sides
            if len(sides) > 1:
                pairs = [(a[0] == a[1], b[0] == b[1]) for a, b in zip(*sides, strict=True)]
                p = naive.mcnemar_p(pairs.count((True, False)), pairs.count((False, True)))
                is_defined = pairs and not (options["unit"] or options["weight"])
                expected[summary, group, "mcnemar_p", None] = p if is_defined else None, sides
    members = {}
    for group, _, found in by_group("gh") if over else ():
        for key in found[0]:
            coarser = tuple(pair for pair in group if pair[0] != over)
            members.setdefault((coarser, *key), []).append([side[key] for side in found])
    for (group, name, label), values in members.items():
        means = {"mean": naive.mean}
        if name.endswith(("kappa", "correlation")):
            means["fisher_mean"] = naive.fisher_mean
        for summary, mean in means.items():
            figure = result([mean(side) for side in zip(*values, strict=True)])
            expected[summary, group, name, label] = (
                figure,
                expected["pooled", group, "kappa", None][1],
            )
    return expected


@contextlib.contextmanager
def unless_no_label_is_shared():
    """A few random rows may have no label in common, which is refused as a likely mistake."""
    try:
        yield
    except ct.InputError as error:
        assume("shares no label with the truth" not in str(error))
        raise


@pytest.mark.filterwarnings("ignore:The baseline")
@given(st.data(), st.sampled_from([dict, pd.DataFrame, pl.DataFrame, pa.table]), paths)
def test_every_result_row_matches_naive(data, frame, path):
    choices = {
        "invalid": ["error", "drop", "wrong"],
        "labels": [None, [5, 0, 1, 2, 3]],
        "weight": [None, None, "w"],
        "baseline": [None, "b"],
        "mean_over": [None, "g", "h"],
    }
    options = {name: data.draw(st.sampled_from(values)) for name, values in choices.items()}
    options["unit"] = None if options["weight"] else data.draw(st.sampled_from([None, "u"]))
    rows = data.draw(logs(options["invalid"]))
    assume(any(row.t is not None for row in rows))
    log = dict(zip(Row._fields, map(list, zip(*rows, strict=True)), strict=True))
    joining = {}
    if data.draw(st.booleans()):
        # A blank cell of the joined column becomes a row with no partner.
        log["id"] = list(range(len(rows)))
        pairs = [(at, a) for at, a in enumerate(log.pop("a")) if a is not None]
        joining = {"join": [{"id": at, "a": a} for at, a in [(-1, 0), *pairs[::-1]]], "on": "id"}
    with on_path(path), unless_no_label_is_shared():
        results = ct.score(
            frame(log),
            truth="t",
            predicted=["a", "b"],
            by="g,h",
            metrics=list(METRICS),
            ci=None if options["weight"] else 0.9,
            resamples=4,
            interval=None if options["weight"] else data.draw(st.sampled_from([None, "textbook"])),
            **options,
            **joining,
        )
    compared = [("a",), ("b",), *[("a", "b")] * bool(options["baseline"])]
    expected = {columns: expected_rows(rows, columns, options) for columns in compared}
    for row in results.to_dicts():
        if row["metric"] == "p":  # test_one_path and test_compare check it.
            continue
        columns = tuple(filter(None, [row["subject"], row["versus"]]))
        key = row["summary"], tuple(row["group"].items()), row["metric"], row["label"]
        figure, (own, *_) = expected[columns].pop(key)
        assert_close(row["value"], figure, 1e-10)
        if row["label"] is None:
            assert row["n"] == len(own)
        else:
            assert row["n"] == sum(truth == row["label"] for truth, *_ in own)
        assert figure is not None or row["note"]
        assert row["low"] is None or row["low"] < row["high"]
        if figure is not None and row["method"] == "fleiss_cohen_everitt":
            interval = naive.kappa_interval(own, COSTS[row["metric"]], 0.9)
            assert (row["low"], row["high"]) == pytest.approx(interval, abs=1e-7)
        if figure is not None and (row["metric"], row["method"]) == ("accuracy", "clopper_pearson"):
            interval = naive.clopper_pearson(int(figure * len(own)), len(own), 0.9)
            assert (row["low"], row["high"]) == pytest.approx(interval, abs=1e-9)
    assert not list(itertools.chain(*expected.values()))
    for name in "ab":
        [own] = valid_rows(rows, [name], options)
        fates = {"used": len(own), "invalid": len(rows) - len(own)}
        fates["wrong"] = sum(p == WRONG for _, p, _ in own)
        assert {fate: results.rows[fate][name] for fate in fates} == fates
    assert results.rows.get("baseline") == (fates if options["baseline"] else None)
