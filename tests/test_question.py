"""`--question`, and the hint for a repeated id."""

import json

import pytest

import crosstally
from crosstally import InputError

OPTIONS = {"id": "id", "run": "run", "value": "v", "metrics": "mean"}


def log(*rows):
    return dict(zip(["run", "id", "q", "v"], map(list, zip(*rows, strict=True)), strict=True))


def means(results):
    return sorted(row["value"] for row in results.to_dicts() if not row.get("versus"))


A = [("a", 1, "secret one", 1), ("a", 2, "secret twö", 0)]
SWAPPED = [("b", 1, "secret twö", 1), ("b", 2, "secret one", 1)]


def test_different_questions_are_refused():
    with pytest.raises(InputError, match=r"id '1'.*'a' and 'b'.*2 ids.*question=.none") as error:
        crosstally.compare(log(*A, *SWAPPED), question="q", **OPTIONS)
    assert "secret" not in str(error.value)
    assert means(crosstally.compare(log(*A, *SWAPPED), question="none", **OPTIONS)) == [0.5, 1]


def test_samples_must_agree():
    with pytest.raises(InputError, match=r"rows of the run 'a'.*1 id differs"):
        crosstally.compare(log(*A, ("a", 1, "x", 0)), question="q", samples=True, **OPTIONS)


def test_either_form_of_an_accent_matches():
    rows = log(*A, ("b", 1, "secret one", 1), ("b", 2, "secret two\u0308", 1))
    assert means(crosstally.compare(rows, question="q", **OPTIONS)) == [0.5, 1]


def test_blanks_and_spaces_match():
    rows = log(*A, ("a", 1, " ", 0), ("b", 1, None, 1), ("b", 2, " secret twö\n", 1))
    assert means(crosstally.compare(rows, question="q", samples=True, **OPTIONS)) == [0.25, 1]
    with pytest.raises(InputError, match="has 2 rows"):
        crosstally.compare(rows, question="q", **OPTIONS)


def test_labels_in_a_wide_log():
    rows = {"id": [1, 1, 2], "q": [7, None, 8], "t": [1, 1, 0], "a": [1, 0, 0], "b": [1, 1, 0]}
    options = {"id": "id", "truth": "t", "predicted": ["a", "b"], "samples": True, "question": "q"}
    assert means(crosstally.compare(rows, metrics="mean", **options)) == [0.75, 1]
    with pytest.raises(InputError, match="1 id differs"):
        crosstally.compare(rows | {"q": [7, 9, 8]}, **options)


def test_saved_tallies(tmp_path):
    same = [("c", *row[1:]) for row in A]
    for name, rows in {"a": A, "b": SWAPPED, "c": same}.items():
        crosstally.compare(log(*rows), question="q", save=tmp_path / name, **OPTIONS)
        assert b"secret" not in (tmp_path / name).read_bytes()
    assert means(crosstally.merge([tmp_path / "a", tmp_path / "c"], metrics="mean")) == [0.5, 0.5]
    different = [tmp_path / "a", tmp_path / "b"]
    with pytest.raises(InputError, match="2 ids differ"):
        crosstally.merge(different)
    assert means(crosstally.merge(different, question="none", metrics="mean")) == [0.5, 1]


@pytest.mark.parametrize(
    ("files", "hint"),
    [
        ([["x", "y", "z"]], "'1'. They differ in 'filter'. Score"),
        ([["x", "y", "y"]], "'1'. Score"),
        ([["x"], ["x"]], "They come from different files"),
    ],
)
def test_hint_for_repeats(tmp_path, files, hint):
    for number, filters in enumerate(files):
        rows = [
            {"run": "a", "id": 1, "v": 1, "filter": name, "seconds": at, "response": f"r{at}"}
            for at, name in enumerate(filters)
        ]
        (tmp_path / f"{number}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=hint):
        crosstally.compare(str(tmp_path / "*.jsonl"), **OPTIONS)
