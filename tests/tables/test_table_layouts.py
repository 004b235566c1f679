"""No cell of a table moves, no row vanishes, and no unit is overlooked."""

import datetime
import re
import zipfile

import numpy as np
import pytest
from books import write_book
from scipy.io import savemat

from mcfmt import InputError, read_measurements
from mcfmt.io.formats.lab import read_channels, read_optodes, read_tissues

LONG = "source,detector,fluorescence"
COLUMNS = LONG.split(",")
MATRIX = {"S1 D1": 1.5, "S1 D2": 2.5, "S2 D1": 4.5, "S2 D2": 5.5}


@pytest.fixture
def text(tmp_path):
    def write(content):
        (tmp_path / "t.txt").write_text(content)
        return tmp_path / "t.txt"

    return write


@pytest.fixture
def book(tmp_path):
    return lambda edit=None, **sheets: write_book(tmp_path / "t.xlsx", sheets, edit=edit)


def outcome(path):
    """Each pair's value, or why it was left out."""
    data = read_measurements(path)
    found = [*zip(data.pairs, data.values.round(9).tolist(), strict=True), *data.left_out]
    return {" ".join(pair): value for pair, value in found}


def check(path, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_measurements(path)
    else:
        assert outcome(path) == expected


NAN = "not a number"
GAP = {"1 1": 10.5, "1 2": NAN}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("src  det  value  exc  use\n1    1    10.5   900  1\n1    2           800  1", GAP),
        ("src  det  value  exc\n1    1    10.5   900\n1    2    11.5", GAP),
        ("value  src  det\n 10.5    1    1\n         1    2", GAP),
        ("src det   fl   ex\n  1   1 10.5  900\n  1   2       800", GAP),
        ("# src  det  value  exc\n  1    1    10.5   900\n  1    2           800", GAP),
        ("src  det  value  exc  note\n1    1    10.5   900\n1    2           800", GAP),
        ("src  det  value  note\n1    1    10.5   a fine one\n1    2           no light", GAP),
        ("source name  detector  value\nS 1          1         2.5", {"S 1 1": 2.5}),
        ("src  det  value\n---  ---  -----\n1    1    2.5", {"1 1": 2.5}),
        ("src det value note\n1 1 2.5 ok\n1 2 3.5", {"1 1": 2.5, "1 2": 3.5}),
        ("src  det  value\n1    1    10.5\n     2    11.5", "row 3: source is empty"),
        ("source detector value exc\n1 1 10.5 900\n1 2 800", "row 3: has 3 cells for 4"),
        ("source detector value exc use\n1 1 10.5 900 1\n1 2  800 1", "row 3: has 4 cells"),
        (f"{LONG},exc,active\n1,1,10.5,900,1\n1,2,800,1", "row 3: .* 1 may belong to the last"),
        (f"{LONG},exc\n1,1,10.5,900\n1,2,800", "row 3: .* may belong to the last"),
        (f"{LONG},active\n1,1,10.5,1\n1,2,11.5", {"1 1": 10.5, "1 2": 11.5}),
        (f"{LONG}\n1,1,10.5\n1,2", GAP),
    ],
)
def test_an_empty_cell_moves_no_other(text, content, expected):
    check(text(content), expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"{LONG},notes\n1,1,10,5\n1,2,11,25", "row 2: 10,5 may be one number"),
        (f"{LONG},\n1,1,10,5", "row 2: 10,5 may be one number"),
        (f"{LONG},run\n1,1,10.5,\n1,2,11,5", "row 3: 11,5"),
        (f"{LONG},run\n1,1,10\n1,2,11,5", "row 3: 11,5"),
        (f"{LONG},exc\n1,1,10.5,900\n1,2,11,5,", "row 3: 11,5"),
        (f"{LONG},exc\n1,1,0,05", "row 2: 0,05"),
        (f"{LONG},run\n1,1,10,5\n1,2,11.5,5", {"1 1": 10, "1 2": 11.5}),
        (f"{LONG},exc\n1,1,10,900,\n1,2,11,800,", {"1 1": 10, "1 2": 11}),
        (f'{LONG},notes\n1,1,2.5,"loose\n1,2,3.5,\n1,3,4.5,', "row 2: a quote runs on"),
        (f'{LONG},notes\n1,1,2.5,a\n1,2,3.5,"\n1,3,4.5,"\n1,4,1.5,', "row 3: a quote runs on"),
        (f'{LONG},"notes\n1,1,2.5,a"\n1,2,3.5,', "row 1: a quote runs on"),
        (f'{LONG},notes\nA,B,2.5,"a\nA,C,sat,b"', "row 2: a quote runs on"),
        (f'{LONG}\n1,1,2.5\n1",2,3.5', "row 3: source is 1.; remove the stray quote"),
        (f'"Scan 3\n{LONG}\n1,1,2.5', "row 1: a quote hides the header"),
        (f'{LONG},notes\n1,1,2.5,"two,\nlines"\n1,2,3.5,5" lens', {"1 1": 2.5, "1 2": 3.5}),
        pytest.param(f'{LONG}\n"' + "1,1,2.5\n" * 20000, "row 2: a cell has no end", id="long"),
    ],
)
def test_commas_and_quotes_move_no_cell(text, content, expected):
    check(text(content), expected)


@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#NV", "#¡DIV/0!", "#Н/Д", "#NAME?", "Err:502"])
def test_a_spreadsheets_error_is_no_comment_and_no_name(text, error):
    check(text(f"value,src,det\n10.5,1,1\n{error},1,2"), GAP)
    check(text(f"{LONG}\n1,1,10.5\n{error},2,3"), "row 3: source is .*; mend the formula")
    with pytest.raises(InputError, match="row 2: mua_emission is"):
        read_tissues(text(f"name,mua,mua_em\nliver,0.1,{error}"))


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("\n\nSOURCE,Detector,Fluorescence\n1,2,3.5", {"1 2": 3.5}),
        ("#2,1,3.5\n# a remark, on 2 lines", {"2 1": "commented out"}),
        ("#1,1,3.5", {}),
        ("\nTotal,,10.5\nExported by the scanner", {}),
        ("\ndetector,source,fluorescence\n1,2,3.5", "row 4: starts another table"),
        ("Second mouse\n1,2,3.5", "row 3: detector is empty"),
        ("S2", "row 3: detector is empty"),
        ("SD,1,3.5", {"SD 1": 3.5}),
    ],
)
def test_each_row_is_read_listed_or_refused(text, rest, expected):
    whole = expected if isinstance(expected, str) else {"1 1": 10.5} | expected
    check(text(f"{LONG}\n1,1,10.5\n{rest}"), whole)


def test_rows_that_start_with_a_hash(text):
    check(text(f"{LONG}\n#1,#1,2.5\n#2,#1,3.5"), {"#1 #1": 2.5, "#2 #1": 3.5})
    check(text("src det value\n1 1 2.5\n# 1 2 3.5"), {"1 1": 2.5, "1 2": "commented out"})
    retired = text(f"{LONG}\n1,1,2.5\n2,2,2.5\n#1,2,3.5\n#9,1,3.5")
    assert read_channels(retired).pairs == [("1", "1"), ("2", "2"), ("1", "2")]
    with pytest.raises(InputError, match="row 3: starts another table"):
        read_optodes(text("name,x,y,z\nA,1,2,3\n# Detectors\nB,1,2,3"), "source")


def test_what_a_workbook_does_not_hold_is_refused(book):
    check(book(a=[COLUMNS, [1, 1, 2], [1, 2, "=C2*2"]]), "row 3: fluorescence is a formula")
    check(book(a=[COLUMNS, [1, 1, datetime.date(2024, 5, 1)]]), "row 2: fluorescence is the date")
    check(book(a=[COLUMNS, [datetime.date(2024, 1, 2), 1, 1]]), "row 2: source is the date")
    check(book(a=[COLUMNS, [1, 1, 2], ["=A2"]]), "row 3: source is a formula")
    check(book(a=[["source", "D1", "=B1"], ["S1", 1.5, 2.5]]), "row 1: a title is a formula")
    check(book(a=[[1.5, "=A1"], [3.5, 4.5], [5.5, 6.5]]), "row 1: fluorescence is a formula")
    check(book(a=[COLUMNS, [1, 1, True]]), "row 2: fluorescence is 'True'")
    check(book(a=[COLUMNS, [1, 1, 2, None, *COLUMNS]]), "row 2: starts another table")
    check(book(a=[[*COLUMNS, "twice"], [1, 1, 2, "=C2*2"]]), {"1 1": 2})


@pytest.mark.parametrize(("stored", "expected"), [(4, {"1 1": 4}), (0, "no stored value")])
def test_a_formula_gives_its_stored_value_but_no_placeholder(book, stored, expected):
    with zipfile.ZipFile(path := book(a=[COLUMNS, [1, 1, "=2*2"]])) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % stored, part))
    check(path, expected)


def test_merged_rows(book):
    def edit(sheet):
        sheet.merge_cells("A2:A3")

    rows = [COLUMNS, ["S1", 1, 2.5], [None, 2, 3.5]]
    check(book(edit, a=rows), {"S1 1": 2.5, "S1 2": 3.5})
    check(book(lambda sheet: sheet.merge_cells("C2:C3"), a=rows), "row 3: source is empty")
    rows[2][0] = "S1"
    check(book(lambda sheet: sheet.merge_cells("C2:C3"), a=rows), "row 3: fluorescence is merged")


@pytest.mark.parametrize(
    ("title", "value"),
    [
        *[(title, 100) for title in ("value (log10)", "log10(value)", "Log10 fluorescence")],
        *[(title, 10**0.2) for title in ("value [dBm]", "value_dB", "value in decibels")],
        ("value\n,,dB", 10**0.2),
        ("value (a.u.)\n,,(dB)", 10**0.2),
        ("ln(fluorescence)", np.e**2),
        ("relative fluorescence", 2),
        ("value (photodiode analog)", 2),
        *[(title, None) for title in ("log fluorescence", "value (OD)", "-log10(value)")],
        *[(f"value ({unit})", None) for unit in ("O.D.", "neper", "Np", "bel", "‰")],
        *[(title, None) for title in ("value %", "% value", "value (dBV)", "value (20 log10)")],
    ],
)
def test_a_logarithm_is_converted_or_refused(text, title, value):
    expected = {"1 1": round(value, 9)} if value else "fluorescence is in"
    check(text(f"source,detector,{title}\n1,1,2"), expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("src det value (dB)\n1 1 20", {"1 1": 100}),
        ("src det value dB\n1 1 20", {"1 1": 100}),
        (f"{LONG},log fluorescence\n1,1,100,2.0", {"1 1": 100}),
        (f"{LONG} (dB),exc\n1,1,20,30", "speaks of db, but excitation has no unit"),
        (f"{LONG},log excitation\n1,1,20,3.5", "excitation is in 'log'"),
        (f"{LONG} (dB),sigma\n1,1,20,1", "give sigma in %"),
        (f"{LONG},sigma (dB)\n1,1,20,1", "sigma is in db"),
        (f"Values in dB\n{LONG} (linear)\n1,1,20", {"1 1": 20}),
        (f"{LONG},unit\n1,1,20,dBm", "speaks of dbm"),
        *[
            (f"{note}\n{LONG}\n1,1,20", "speaks of")
            for note in ("In decibels", "log scale", "Signal (OD)", "% of the brightest", "ln(F)")
        ],
        *[
            (f"{note}\n{LONG}\n1,1,20", {"1 1": 20})
            for note in ("Scan log", "% 1% lipid", "gain (dB),20", "OD 2 filter", "Popliteal LN")
        ],
    ],
)
def test_a_scale_stated_elsewhere(text, content, expected):
    check(text(content), expected)


@pytest.mark.parametrize(
    ("title", "cell"), [("sigma (%)", 5), ("SD %", 5), ("sigma", "5%"), ("relative sd", 0.05)]
)
def test_a_relative_sigma(text, book, title, cell):
    def edit(sheet):
        sheet["D2"].number_format = "0%"

    assert read_measurements(text(f"{LONG},{title}\n1,1,-200,{cell}")).sigma == pytest.approx([10])
    shown = book(edit, a=[[*COLUMNS, title], [1, 1, 200, 0.05]])
    assert read_measurements(shown).sigma == pytest.approx([10])


@pytest.mark.parametrize(
    "note",
    [
        *("All in Centimeters", "Positions (in)", "inches", "units: m", "in microns", "[µm]"),
        *("Positions in dm", "Positions (px)", "Voxel coordinates", "in 0.1 mm"),
    ],
)
def test_another_length_in_any_note_is_refused(text, book, note):
    table, rows = "name,x,y,z\nA,1,2,3", [["name", *"xyz"], ["A", 1, 2, 3]]
    for make in (
        lambda: text(f"{note}\n{table}"),
        lambda: text(f"{table}\n# {note}"),
        lambda: book(a=[rows[0], [*rows[1], None, note]]),
        lambda: book(a=rows, README=[[note]]),
    ):
        with pytest.raises(InputError, match="speaks of"):
            read_optodes(make(), "source")


def test_units_in_a_column_a_variable_or_a_sheets_title(text, book, tmp_path):
    savemat(tmp_path / "o.mat", {"id": [1, 2], **dict.fromkeys("xyz", (1, 2)), "units": "cm"})
    sheet = book(pos_cm=[["name", *"xyz"], ["A", 1, 2, 3]])
    for path in (tmp_path / "o.mat", sheet, text("name,x,y,z,unit\nA,1,2,3,m")):
        with pytest.raises(InputError, match="speaks of"):
            read_optodes(path, "source")
    with pytest.raises(InputError, match="speaks of m,"):
        read_optodes(text(",m,m,m\nname,x,y,z\nA,1,2,3"), "source")
    for note in ("Values per centimetre", "cm⁻¹", "in 1/m", "inverse centimeters", "OD per mm"):
        with pytest.raises(InputError, match="speaks of"):
            read_tissues(text(f"name,mua\nliver,1\n# {note}"))


@pytest.mark.parametrize("note", ["200 micron fibres", "Sex: M", "core (µm),200", "in millimetres"])
def test_a_note_on_something_else_is_no_unit(text, note):
    assert read_optodes(text(f"{note}\nname,x,y,z\nA,1,2,3"), "source")[0].position == (1, 2, 3)


@pytest.mark.parametrize("title", ["g (%)", "log10 n"])
def test_a_pure_number_has_no_scale(text, title):
    with pytest.raises(InputError, match="give plain numbers"):
        read_tissues(text(f"name,mua,{title}\nliver,1,0.9"))


def test_a_headers_unit_may_be_a_word(text):
    path = text("name  x (centimetres)  y (microns)  z (mm)\nA     1                2000         3")
    assert read_optodes(path, "source")[0].position == (10, 2, 3)


@pytest.mark.parametrize("corner", ["source", "Source/Detector", "source\\detector", "", "value"])
def test_a_matrix_in_each_format(text, book, corner):
    rows = [[corner, "D1", "D2"], ["S1", 1.5, 2.5], ["S2", 4.5, 5.5]]
    for delimiter in ",\t;":
        table = "\n".join(delimiter.join(map(str, row)) for row in rows)
        check(text(f"Fluorescence for each source and detector\n{table}"), MATRIX)
    check(book(a=[["Scan 3"], *([None, *row] for row in rows)]), MATRIX)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("detector,S1,S2\nD1,1.5,4.5\nD2,2.5,5.5", MATRIX),
        (",S1,S2\nD1,1.5,4.5\nD2,2.5,5.5", MATRIX),
        ("source,785\nsource,D1,D2,mean\nS1,1.5,2.5,2\nS2,4.5,5.5,5\nMean,3,4,3.5", MATRIX),
        ("D2,D1,source\n2.5,1.5,S1\n5.5,4.5,S2", MATRIX),
        ("S1,detector,S2\n1.5,D1,4.5\n2.5,D2,5.5", MATRIX),
        ("source,D1,#REF!\nS1,1.5,2.5", "row 1: a title is #REF!"),
        ("source,D1,D2\n,1.5,2.5\n,4.5,5.5", "row 2: source is empty"),
        ("source,1,2\n1,10.5,", GAP),
        ("src  1     2\n1    10.5", GAP),
        ("detector/source,1,2\n7,1.5,2.5", {"1 7": 1.5, "2 7": 2.5}),
        ("source/detector,left,right\nA,1,2", {"A left": 1, "A right": 2}),
        ("Fluorescence (dB)\nsource,1,2\n1,10,20", {"1 1": 10, "1 2": 100}),
        ("source,D1 (dB),D2 (dB)\n1,10,20", {"1 D1": 10, "1 D2": 100}),
        ("All in dB\nsource,1,2\n1,10,20", "speaks of db"),
        (",1,2\n1,1.5,2.5\n2,4.5,5.5", "cannot tell whether the rows"),
        ("source,S1,S2\nD1,1.5,4.5", "cannot tell whether the rows"),
        ("source,detektor,fluorescence\n1,1,2.5", "has the column detector"),
        ("source,channel,counts\n1,1,2.5", "has the column detector, fluorescence"),
        ("source,detctor1,fluorescense1\n1,1,2.5", "has the column detector"),
        ("source,x,y,z\n1,1,2,3", "has the column detector"),
        ("source,D1,D2,D3\nS1,1.5,3.5", "row 2: has 3 cells for 4"),
        ("source,D1,D1\nS1,1.5,3.5", "row 1: a name appears twice"),
        ("source,1,2\n1,1.5,2.5\n\nsource,3,4\n2,1.5,2.5", "row 4: starts another table"),
        ("source,1,2\n1,1.5,2.5\n\nsource,1,2\n1,900,800", "row 5: 1 appears twice"),
        ("Excitation\nsource,1,2\n1,1.5,2.5", "no matrix of fluorescence"),
    ],
)
def test_a_matrix_is_read_right_or_refused(text, content, expected):
    check(text(content), expected)


def test_matrices_on_several_sheets_are_matched_by_name(book):
    emitted = [["source", "D1", "D2"], ["S1", 1.5, 2.5], ["S2", 4.5, 5.5]]
    excited = [["detector", "s2", "s1"], ["D2", 55, 25], ["D1", None, 15]]
    data = read_measurements(book(Excitation=excited, Fluorescence=emitted))
    assert (data.excitation / data.values).tolist() == [10] * 3
    assert data.left_out == ((("S2", "D1"), "not a number"),)
    check(book(mouse1=emitted, mouse2=emitted), "all fit")
    check(book(fl=emitted[:2], exc=emitted), "lacks the pair")


BARE = {"1 1": 1.5, "1 2": 2.5, "2 1": 4.5, "2 2": 5.5}
ROWS = "rows: sources\n"
UNSURE = "or name a matrix's rows and columns"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1.5,2.5\n4.5,5.5", BARE),
        ("source x detector\n1.5,2.5\n4.5,5.5", BARE),
        ("A row for each source\n1,5;2,5\n\n4,5;5,5", BARE),
        ("# rows are sources\n1.5e+00 2.5e+00\n4.5e+00 5.5e+00", BARE),
        ("900,40,7\n35,,800", {"1 1": 900, "1 2": 40, "1 3": 7, "2 1": 35, "2 3": 800, "2 2": NAN}),
        ("D1,D2\n1.5,2.5\n4.5,5.5", {"1 D1": 1.5, "1 D2": 2.5, "2 D1": 4.5, "2 D2": 5.5}),
        ("S1,S2\n1.5,4.5\n2.5,5.5", {"S1 1": 1.5, "S1 2": 2.5, "S2 1": 4.5, "S2 2": 5.5}),
        ("S1,1.5,2.5\nS2,4.5,5.5", {"S1 1": 1.5, "S1 2": 2.5, "S2 1": 4.5, "S2 2": 5.5}),
        ('"D1" "D2"\n"S1" 1.5 2.5\n"S2" 4.5 5.5', MATRIX),
        ("     S1   S2\nD1  1.5  4.5\nD2  2.5  5.5", MATRIX),
        (ROWS + "1.5,2.5,\n4.5,5.5,", BARE),
        (ROWS + "Mouse 3,\n,\n1.5,2.5\n4.5,5.5\n,", BARE),
        (ROWS + "1.5,\n4.5,5.5", BARE | {"1 2": NAN}),
        (ROWS + "NaN,sat\n4.5,5.5", BARE | {"1 1": NAN, "1 2": "saturated"}),
        ("1.5,2.5\n,\n4.5,5.5", "row 2: leaves the rows' numbers"),
        (",\n1.5,2.5\n4.5,5.5", "row 1: leaves the rows' numbers"),
        ("D1,D2\n,\n1.5,2.5\n4.5,5.5", "row 2: leaves the rows' numbers"),
        ("# 0.5 0.5\n1.5 2.5\n4.5 5.5", "row 1: leaves the rows' numbers"),
        ("2024,\n1.5,2.5\n4.5,5.5", "row 1: leaves the rows' numbers"),
        ("S1,,\nS2,4.5,5.5", {"S1 1": NAN, "S1 2": NAN, "S2 1": 4.5, "S2 2": 5.5}),
        (ROWS + "In dB\n1.5,2.5\n4.5,5.5", "speaks of db"),
        (ROWS + "Excitation\n1.5,2.5\n4.5,5.5", "no matrix of fluorescence"),
        ("1.5 2.5 3.5\n4.5     6.5", "row 2: has .* cells"),
        (ROWS + "1.5,2.5\n4.5,5.5,6.5", "row 3: has more cells"),
        ("1,1,10.5\n1,2,11.5\n2,1,12.5", UNSURE),
        ("1,1,900\n1,2,40\n2,1,35", UNSURE),
        ("10,1.5,2.5\n20,4.5,5.5", UNSURE),
        ("0,1,2\n1.5,2.5,3.5\n4.5,5.5,6.5", UNSURE),
        ("D1,D2,D3\n1,2.5,3.5\n2,5.5,6.5", UNSURE),
        ("u,v,counts\n1.5,2.5,3.5\n4.5,5.5,6.5", UNSURE),
        ("A row for each detector\n1.5,2.5\n4.5,5.5", UNSURE),
    ],
)
def test_a_matrix_without_names_is_numbered_or_refused(text, content, expected):
    check(text(content), expected)


def test_bare_matrices_in_a_workbook_and_from_matlab(book, tmp_path):
    emitted = np.array([[1.5, 2.5], [4.5, 5.5]])
    light = {"fluorescence": emitted, "excitation": 3 * emitted}
    savemat(tmp_path / "s.mat", light | {"rows": "sources"})
    sheets = {key: [[ROWS], *a.tolist()] for key, a in light.items()}
    for path in (tmp_path / "s.mat", book(**sheets)):
        check(path, BARE)
        assert read_measurements(path).excitation.tolist() == [4.5, 7.5, 13.5, 16.5]


def test_a_gap_in_a_workbooks_bare_matrix(book):
    check(book(a=[[ROWS], [1.5], [4.5, 5.5]]), BARE | {"1 2": NAN})
    check(book(a=[[1.5, 2.5], [], [4.5, 5.5]]), "row 2: leaves the rows' numbers")
