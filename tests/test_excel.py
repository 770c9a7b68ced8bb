"""Workbooks follow the rules of CSV."""

import datetime
import re
import sys
import zipfile

import openpyxl
import pytest
from support import command, command_json, pick

import crosstally as ct

ROWS = [["day", "t", "p"], [datetime.date(2026, 1, 2), 1, "1"], ['a,\n"b', 2.0, 1], [True, 2, 2]]
TEXT = 'day,t,p\n2026-01-02,1,1\n"a,\n""b",2,1\ntrue,2,2\n'
FLAGS = ("--truth", "t", "--predicted", "p", "--by", "day")


@pytest.fixture
def book(tmp_path):
    def book(name="log.xlsx", **sheets):
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
            sheet["H20"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")
        workbook.save(tmp_path / name)
        return tmp_path / name

    return book


@pytest.mark.parametrize("rows", [ROWS, [["Scores of May"], [], *([None, *row] for row in ROWS)]])
def test_a_sheet_is_as_its_csv(rows, book, write, tmp_path):
    path = book(scores=rows, notes=[])
    (tmp_path / "~$log.xlsx").write_bytes(b"lock")
    from_folder = command_json("score", tmp_path, *FLAGS)
    expected = command_json("score", write(TEXT), *FLAGS)
    assert command_json("score", path, *FLAGS) == from_folder == expected
    assert command_json("score", "-", *FLAGS, stdin=path.read_bytes()) == expected
    assert command_json("score", tmp_path, *FLAGS) == expected  # The CSV alone.


def rewritten(path, pattern, new):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_stem("new"), "w") as book:
        for name in old.namelist():
            book.writestr(name, re.sub(pattern, new, old.read(name)))
    return path.with_stem("new")


def test_a_formula_is_its_result_and_no_blank_without_one(book):
    path = book(r=[["a", "b"], [1, 1], [2, 2], [2, "=A3"]])
    with pytest.raises(ct.InputError, match="'=A3' is text among numbers"):
        ct.raters(path, raters="a,b")
    for saved, used in ((b'"B4"><f>A3</f><v>2</v>', 3), (b'"B4" t="str"><f>A3</f><v></v>', 2)):
        results = ct.raters(
            rewritten(path, rb'"B4"><f>A3</f>(<v ?/>|<v></v>)', saved), raters="a,b"
        )
        assert results.rows["ratings"]["b"] == {"used": used, "blank": 3 - used, "invalid": 0}


def test_a_wrong_size_does_not_cut_the_sheet_short(book):
    path = rewritten(book(scores=ROWS), rb'dimension ref="[^"]*"', b'dimension ref="A1:C2"')
    assert command_json("score", path, *FLAGS)["rows"]["read"] == 3


def test_several_sheets_need_a_name(book):
    path = book(first=ROWS, second=ROWS[:3])
    assert "'first', 'second'. Name one with --sheet" in command("score", path, *FLAGS).stderr
    assert "Did you mean 'second'" in command("score", path, *FLAGS, "--sheet", "Second").stderr
    joined = book("keys.xlsx", keys=[["t", "g"], [1, "x"], [2, "y"]])
    assert (
        ct.score(path, truth="t", predicted="p", sheet="second", by="g", join=joined, on="t").rows[
            "read"
        ]
        == 2
    )


def test_an_error_cell_is_no_blank(book):
    with pytest.raises(ct.InputError, match=r"sheet 'r', .*line 3, column 'b': '#DIV/0!'"):
        ct.raters(book(r=[["a", "b"], [1, 1], [2, "#DIV/0!"]]), raters="a,b")


def test_causes_are_named(book, write, monkeypatch):
    assert "is not an Excel workbook" in command("score", write(TEXT, "a.xlsx"), *FLAGS).stderr
    assert "has no data rows" in command("score", book(), *FLAGS).stderr
    path = book(scores=ROWS)
    monkeypatch.setattr("crosstally._sources.workbooks._MOST_CELLS", 8)
    assert "past the limit of 8 cells" in command("score", path, *FLAGS).stderr
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "crosstally[excel]" in command("score", path, *FLAGS).stderr


def test_a_real_workbook(logs):
    results = ct.raters(logs / "runs/xlsx/prev_iaa_data.xlsx", raters="worker*")
    assert pick(results, "fleiss_kappa")["value"] == pytest.approx(0.8153043637, abs=1e-10)
