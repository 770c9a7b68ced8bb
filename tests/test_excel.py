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
    of_csv_alone = command_json("score", tmp_path, *FLAGS)
    assert of_csv_alone | {"warnings": []} == expected


def rewritten(path, pattern, new):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_stem("new"), "w") as book:
        for name in old.namelist():
            book.writestr(name, re.sub(pattern, new, old.read(name)))
    return path.with_stem("new")


def test_a_formula_is_its_result_and_no_blank_without_one(book):
    path = book(r=[["a", "b"], [1, 1], [2, 2], [2, "=A3"]])
    with pytest.raises(ct.InputError, match="line 4, column 'b': '#UNCALCULATED!'"):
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
    monkeypatch.setattr("crosstally._sources.sheet_cells._MOST_CELLS", 8)
    assert "past the limit of 8 cells" in command("score", path, *FLAGS).stderr
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "crosstally[excel]" in command("score", path, *FLAGS).stderr


def test_the_sheet_with_the_named_columns_is_read(book):
    notes = [["Read me"], ["t", "the truth"], ["p", "the prediction"]]
    path = book(notes=notes, scores=ROWS, ratings=[["r1", "r2"], [1, 1], [1, 2]])
    assert command_json("score", path, *FLAGS)["rows"]["read"] == 3
    assert pick(ct.raters(path, raters="r*"), "agreement")["value"] == 0.5
    with pytest.raises(ct.InputError, match="no sheet with all of the columns"):
        ct.score(path, truth="day", predicted="r1")
    path = book(two=[["r1", "r2"], [1, 1]], three=[["r1", "r2", "r3"], [1, 1, 2]])
    with pytest.raises(ct.InputError, match=r"'two', 'three'\. Name one with sheet="):
        ct.raters(path, raters="r*")


def merged(path, *references):
    cells = "".join(f'<mergeCell ref="{reference}"/>' for reference in references)
    return rewritten(
        path, b"</sheetData>", f"</sheetData><mergeCells>{cells}</mergeCells>".encode()
    )


def test_merged_cells_are_filled(book):
    rows = [["Title"], ["ok", "task"], [1, "x"], [0], [1, "y"], [0], [0], [1, "z"], []]
    path = merged(book(r=rows), "A1:B1", "B3:B4", "B5:B7", "A8:A9", "B8:B9")
    results = ct.score(path, value="ok", by="task")
    means = [pick(results, "mean", group={"task": task}) for task in "xyz"]
    assert [(row["value"], row["n"]) for row in means] == [
        (0.5, 2),
        (pytest.approx(1 / 3), 3),
        (1, 1),
    ]


def test_a_note_across_the_table_is_no_row_that_agrees(book):
    path = merged(book(r=[["t", "p"], ["a", "b"], ["b", "b"], ["A note"]]), "A4:B4")
    with pytest.raises(ct.InputError, match="line 4"):
        ct.score(path, truth="t", predicted="p")


@pytest.mark.parametrize(
    ("results", "recalculates", "mean"), [("00", True, None), ("00", False, 0), ("10", True, 0.5)]
)
def test_zeros_that_a_script_saved_are_no_results(results, recalculates, mean, book):
    path = book(r=[["ok", "id"], *([f"={result}+0", 1] for result in results)])
    path = rewritten(path, rb"<f>(\d)\+0</f>(<v ?/>|<v></v>)", rb"<f>\1+0</f><v>\1</v>")
    if not recalculates:
        path = rewritten(path.rename(path.with_stem("old")), b'fullCalcOnLoad="1"', b"")
    if mean is None:
        with pytest.raises(ct.InputError, match="line 2, column 'ok': '#UNCALCULATED!'"):
            ct.score(path, value="ok")
    else:
        assert pick(ct.score(path, value="ok"), "mean")["value"] == mean


def test_cells_are_read_as_excel_shows_them(book):
    path = book(r=[["t", "p", "g"], [3, 777, "a_x000D_b"], [1, 1, "a_x000D_b"]])
    path = rewritten(path, b"<v>777</v>", b"<v>2.9999999999999996</v>")
    results = ct.score(path, truth="t", predicted="p", by="g", metrics="accuracy")
    assert pick(results, "accuracy", group={"g": "a\rb"})["value"] == 1


def test_an_error_value_is_no_label(book):
    path = book(r=[["t", "p"], ["a", "a"], ["b", "b"], ["b", "#REF!"]])
    with pytest.raises(ct.InputError, match="'#REF!'"):
        ct.score(path, truth="t", predicted="p")


def test_a_strict_workbook_is_named(book):
    ordinary = b"schemas.openxmlformats.org/spreadsheetml/2006"
    path = rewritten(book(scores=ROWS), ordinary, b"purl.oclc.org/ooxml/spreadsheetml")
    assert "is a Strict Open XML workbook" in command("score", path, *FLAGS).stderr


def test_a_real_workbook(logs):
    results = ct.raters(logs / "runs/xlsx/prev_iaa_data.xlsx", raters="worker*")
    assert pick(results, "fleiss_kappa")["value"] == pytest.approx(0.8153043637, abs=1e-10)
