"""Units, darks and exposures of a scan's table; names with #; and workbooks of several tables."""

import numpy as np
import pytest
from books import write_book
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from mcfmt import InputError, read_measurements
from mcfmt.io.formats.lab import read_optodes, read_tissues
from mcfmt.tables.headers import Column
from mcfmt.tables.sheets import read_sheet
from mcfmt.tables.timing import read_response

LONG = ["source", "detector", "fluorescence"]
COHORT = {
    "case": Column("case", required=True, numeric=False),
    "scan": Column("scan", required=True, numeric=False),
    "animal": Column("animal", numeric=False),
}


@pytest.fixture
def scan(tmp_path):
    def write(header, *rows, above=""):
        lines = [above, f"source,detector,{header}"]
        lines += [row if row[0] == "," else f"1,{k},{row}" for k, row in enumerate(rows, 1)]
        (tmp_path / "s.csv").write_text("\n".join(lines))
        return tmp_path / "s.csv"

    return write


@pytest.fixture
def book(tmp_path):
    def write(sheets, hidden=(), edit=None):
        return write_book(tmp_path / "t.xlsx", {"Sheet": [["Scan 3"]], **sheets}, hidden, edit)

    return write


def ratios(path):
    data = read_measurements(path, calibrated=True)
    return data.values / data.excitation


@pytest.mark.parametrize(
    ("header", "ratio"),
    [
        ("fluorescence (nW),excitation (µW)", 1e-3),
        ("fluorescence_pW,excitation uW", 1e-6),
        ("fluorescence [nanowatts],excitation / W", 1e-9),
        ("fluorescence (counts),excitation (kcounts)", 1e-3),
        ("fluorescence (kcps),excitation (Mcps)", 1e-3),
        ("fluorescence (counts/ms),excitation (counts s⁻¹)", 1e3),
        ("fluorescence (nW/mm²),excitation (µW/cm^2)", 0.1),
        ("fluorescence (pA),excitation (nA)", 1e-3),
        ("fluorescence (1e-3),excitation", 1e-3),
        ("fluorescence (counts),excitation (×10³ counts)", 1e-3),
        ("fluorescence (10⁻⁶ W),excitation (mW)", 1e-3),
        ("fluorescence,excitation (counts/1000)", 1e-3),
        ("fluorescence,excitation (millions)", 1e-6),
        ("fluorescence (×1000),excitation (×1000)", 1),
        ("fluorescence (counts),excitation", 1),
        ("fluorescence (a.u.),excitation (785 nm)", 1),
        ("fluorescence (Cy5.5),excitation (laser)", 1),
        ("fluorescence (net counts),excitation (counts)", 1),
        ("fluorescence (RFU),excitation (RFU)", 1),
        ("fluorescence (day 10),excitation (100 averages)", 1),
        ("fluorescence (counts/100 ms),excitation (100 ms)", 1),
        ("fluorescence (p/s/cm²/sr),excitation (p/s/cm²/sr)", 1),
        ("fluorescence (dBm),excitation (dBW)", 1e-3),
        ("fluorescence,excitation\n,,nW,µW", 1e-3),
    ],
)
def test_both_colours_are_brought_to_one_unit(scan, caplog, header, ratio):
    assert ratios(scan(header, "2,2")) == pytest.approx([ratio])
    assert "dB" in header or not caplog.text


@pytest.mark.parametrize(
    ("title", "ratio"),
    [
        ("Fluorescence in nW and excitation in µW", 1e-3),
        ("# emission unit: counts; excitation unit: kcounts", 1e-3),
        (",,nW,µW", 1e-3),
        ("All values in nW", 1),
        *[(note, 1) for note in ("Excitation: 100 mW", "excitation (mW),20", "Objective ×10")],
        *[(note, 1) for note in ("Excitation: NA", "power,20,mW", "Data in a table", "1e3 cells")],
        ("# 1e7 photons", 1),
    ],
)
def test_a_title_may_give_the_units(scan, title, ratio):
    path = scan("fluorescence,excitation", "2,2", above=title)
    assert ratios(path) == pytest.approx([ratio])
    assert "nW" in title or read_measurements(path).values[0] == 2


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("fluorescence (counts),excitation (µW)", "cannot be brought to one unit"),
        ("fluorescence (cps),excitation (counts)", "cannot be brought to one unit"),
        ("fluorescence (lux),excitation (klux)", "cannot be brought to one unit"),
        ("fluorescence (nW),excitation", "cannot be brought to one unit"),
        ("fluorescence (100 ms),excitation (10 ms)", "different settings"),
        ("fluorescence (gain 100),excitation", "different settings"),
        ("fluorescence (×1000),excitation", "may have been applied"),
        ("fluorescence (counts),sigma", "no share of the incident light"),
        ("fluorescence,exposure", "exposure should not be left"),
    ],
)
def test_what_is_no_ratio_cannot_be_called_calibrated(scan, caplog, header, message):
    assert len(read_measurements(scan(header, "2,3")).pairs) == 1
    assert not caplog.text
    with pytest.raises(InputError, match=f"s.csv.*{message}"):
        read_measurements(scan(header, "2,3"), calibrated=True)


def test_scans_in_different_units_compare_and_saturate_as_written(scan):
    nano = read_measurements(scan("value (nW),sigma (pW)", "2000,500", "4095,1"), saturation=4095)
    micro = read_measurements(scan("value (µW),sigma", "2,0.0005"))
    assert [*nano.values, *nano.sigma] == pytest.approx([*micro.values, *micro.sigma])
    shares = read_measurements(scan("value (nW),laser power (mW)", "6,3"), calibrated=True)
    assert shares.values == pytest.approx([2e-6])


def test_each_sheet_has_its_own_unit(book):
    rows = [["S1", 2, 2], ["S2", 2, 2]]
    titled = {f"{name}": [["source", "D1", "D2"], *rows] for name in ("fl (nW)", "excitation_uW")}
    assert ratios(book(titled)) == pytest.approx([1e-3] * 4)
    cornered = {n: [[f"source ({u})", "D1", "D2"], *rows] for n, u in (("fl", "pW"), ("exc", "nW"))}
    assert ratios(book(cornered)) == pytest.approx([1e-3] * 4)


@settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20, derandomize=True
)
@given(st.lists(st.floats(0.1, 3), min_size=14, max_size=14))
def test_darks_and_settings_are_undone(scan, drawn):
    rows = []
    for dark, lit_dark, time, lit_time, gain, power, density in np.reshape(drawn, (2, 7)):
        glow, lit = 5 * time * gain * power, 700 * lit_time * power * 10**-density
        cells = glow + dark, lit + lit_dark, dark, lit_dark, 1e3 * time, lit_time, gain, 1, power
        rows.append(",".join(map(str, (*cells, density))))
    header = (
        "fluorescence,excitation,dark,dark_ex,Exposure time (ms),excitation_exposure_s,"
        "fl gain,ex gain,Laser power [mW],ND excitation (OD)"
    )
    data = read_measurements(scan(header, *rows), calibrated=True)
    assert [*data.values, *data.excitation] == pytest.approx([5, 5, 700, 700])


@pytest.mark.parametrize(
    ("header", "rows", "values"),
    [
        ("value,integration time (ms)", ["4,500", "16,2000"], [8, 8]),
        ("value (counts/s),exposure", ["4,1", "4,2"], [4, 4]),
        ("value,exp (s),laser (mW)", ["4,1,1", "24,2,3"], [4, 4]),
        ("value,EM gain", ["4,1", "40,10"], [4, 4]),
        ("value,ND filter", ["4,", "0.04,2"], [4, 4]),
        ("value (kcounts),background (counts)", ["4,100", "5,200"], [3900, 4800]),
        ("value,exc,exposure", ["4,9,2", "6,9,2"], [2, 3]),
        ("value,exposure,dark", ["4,,", "5,,"], [4, 5]),
        ("value,exposure,active", ["4,2,1", "5,,0"], [2]),
        ("value,PMT voltage", ["4,800", "5,800"], [4, 5]),
        ("value,gain (dB),exposure,power", ["4,20,500 ms,high", "5,20,500 ms,high"], [4, 5]),
        ("value,offset (mm),background sd,signal/background", ["4,1,2,3", "5,4,5,6"], [4, 5]),
        ("value,dark subtracted,transmitted", ["4,1,70", "5,1,90"], [4, 5]),
    ],
)
def test_a_setting_is_applied_once(scan, header, rows, values):
    assert read_measurements(scan(header, *rows)).values == pytest.approx(values)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("value,exc,exposure", ["4,9,1", "4,9,2"], "fluorescence_exposure and excitation_exposure"),
        ("value,exc,OD", ["4,9,2"], "fluorescence_od and excitation_od"),
        ("value,exc,dark", ["4,9,2"], "fluorescence_dark and excitation_dark"),
        ("value,gain (dB)", ["4,20", "4,30"], "as a linear factor"),
        ("value,ND", ["4,2", "4,4"], "scale is not certain"),
        ("value,filter", ["4,ND2", "4,ND4"], "'filter' bears on the light"),
        ("value,PMT voltage", ["4,700", "4,800"], "bears on the light"),
        ("value,shutter (ms)", ["4,100", "4,200"], "bears on the light"),
        ("value,offset", ["104,100", "105,100"], "bears on the light"),
        ("value,gain setting", ["4,high", "4,low"], "bears on the light"),
        ("value,exposure", ["4,1", "4,"], "row 4: exposure is ''"),
        ("value,exposure", ["4,1", "4,0"], "above 0"),
        ("value,dark", ["4,100"], "mostly below dark"),
        ("value (corrected),dark", ["4,1"], "may allow for dark"),
        ("value,unit", ["4,nW", "4,µW"], "speaks of nw and of muw"),
    ],
)
def test_a_setting_in_doubt_is_refused(scan, header, rows, message):
    with pytest.raises(InputError, match=message):
        read_measurements(scan(header, *rows))


def test_one_exposure_in_a_matlab_file(tmp_path):
    columns = {"source": [1, 1], "detector": [1, 2], "fluorescence": [4.0, 6], "exposure": 2}
    savemat(tmp_path / "s.mat", columns)
    assert read_measurements(tmp_path / "s.mat").values.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("firsts", "expected"),
    [
        (["#1", "#2", "sham"], ["#1", "#2", "sham"]),
        (["m1", "#12L", "#3 (left)"], ["m1", "#12L", "#3 (left)"]),
        (["#M1", "#M2"], ["#M1", "#M2"]),
        (["#1", "# #2", "##3", "# a note"], ["#1"]),
        (["m1", "#m2", "# m3"], ["m1"]),
        (["1", "#1", "# 2"], ["1"]),
        (["1", "#2"], "row 3: #2 may be a name"),
        (["# 1", "sham"], "row 2: # 1 may be a name"),
        (["#M1", "sham"], "row 2: #M1 may be a name"),
    ],
)
def test_a_hash_is_a_name_or_a_comment_or_refused(tmp_path, firsts, expected):
    rows = [f"{first},c{k},{k}.csv" for k, first in enumerate(firsts)]
    (path := tmp_path / "c.csv").write_text("\n".join(["animal,case,scan", *rows, "#1 was ill"]))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_sheet(path, COHORT, ["cohort"])
    else:
        assert [row.name("animal") for row in read_sheet(path, COHORT, ["c"]).rows] == expected


def test_optodes_and_pairs_named_with_a_hash(tmp_path):
    (path := tmp_path / "t.txt").write_text("name x y z\n#1 1 2 3\nref 1 2 3\n# 2 old fibres")
    assert [each.name for each in read_optodes(path, "source")] == ["#1", "ref"]
    path.write_text(
        "src  det  value  exc\n#1   1    10.5   900\nref  1    2.5    9\n#2   1           800"
    )
    data = read_measurements(path)
    assert data.pairs == (("#1", "1"), ("ref", "1"))
    assert data.left_out == ((("#2", "1"), "not a number"),)


def block(corner, value):
    return [[corner, "D1", "D2"], ["S1", value, 2.5], ["S2", 4.5, 5.5]]


KINDS = {
    "data": (lambda v: [LONG, [1, 1, v]], lambda p: read_measurements(p).values[0]),
    "fluorescence": (lambda v: block("source", v), lambda p: read_measurements(p).values[0]),
    "sources": (
        lambda v: [["name", *"xyz"], ["A", v, 0, 0]],
        lambda p: read_optodes(p, "source")[0].position[0],
    ),
    "tissues": (lambda v: [["name", "mua"], ["a", v]], lambda p: read_tissues(p)[0]["a"]["mua"]),
    "cohort": (
        lambda v: [["case", "scan"], [v, "a.csv"]],
        lambda p: float(read_sheet(p, COHORT, ["cohort"]).rows[0].name("case")),
    ),
}


@pytest.mark.parametrize("title", KINDS)
def test_only_the_one_visible_table_is_read(book, title):
    rows, read = KINDS[title]
    both = {title: rows(9), "day 7": rows(1)}
    assert read(book(both, hidden=[title])) == 1
    with pytest.raises(InputError, match="day 7"):
        read(book(both))
    with pytest.raises(InputError, match="the sheet is hidden"):
        read(book({title: rows(9)}, hidden=[title]))
    last = len(rows(1))
    with pytest.raises(InputError, match=f"row {last}: is hidden"):
        read(book({title: rows(1)}, edit=lambda s: s.row_dimensions.group(last, hidden=True)))


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": [LONG, [1, 1, 2]], "other": block("source", 1)},
        {"data": [LONG, [1, 1, 2]], "other": [[*LONG[:2], "dark"], [1, 1, 2]]},
        {"fluorescence": block("source", 1), "other": [[1.5, 2.5], [3.5, 4.5]]},
    ],
)
def test_light_on_another_sheet_is_not_passed_over(book, sheets):
    with pytest.raises(InputError, match="other"):
        read_measurements(book(sheets))


def test_rows_that_a_filter_hides_are_read(book, caplog):
    def show_one_source(sheet):
        sheet.auto_filter.ref = "A1:C3"
        sheet.auto_filter.add_filter_column(0, ["1"])
        sheet.row_dimensions[3].hidden = True

    path = book({"data": [LONG, [1, 1, 4], [2, 1, 5]]}, edit=show_one_source)
    assert read_measurements(path).values.tolist() == [4, 5]
    assert not caplog.text


def test_a_hidden_column_of_a_matrix_is_refused(book):
    path = book(
        {"a": block("source", 1)}, edit=lambda s: s.column_dimensions.group("C", hidden=True)
    )
    with pytest.raises(InputError, match="column C is hidden"):
        read_measurements(path)


def test_one_workbook_holds_a_table_of_each_kind(book, caplog):
    sheets = {title: KINDS[title][0](3) for title in ("sources", "tissues", "cohort")}
    sheets |= {"detectors": KINDS["sources"][0](7), "fiducials": KINDS["sources"][0](8)}
    sheets |= {"scan": [[*LONG[:2], "value"], [1, 1, 3]], "irf": [["t", "irf"], [0, 3], [0.1, 1]]}
    path = book(sheets)
    assert [KINDS[title][1](path) for title in ("data", "sources", "tissues", "cohort")] == [3] * 4
    assert read_response(path).values.tolist() == [3, 1]
    assert not caplog.text
