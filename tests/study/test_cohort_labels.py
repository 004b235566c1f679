"""Animals, groups, days and further columns, as labs type them."""

import csv
import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcfmt import InputError
from mcfmt.report.figures.cohort import Axis
from mcfmt.study.loading.cases import completed
from mcfmt.tables.days import dates_of
from mcfmt.tables.writing import write_table


def cases_of(folder, titles, *cells):
    rows = [f"c{k};c{k}.csv;{cell}\n" for k, cell in enumerate(cells)]
    (folder / "t.csv").write_text(f"case;measurements;{titles}\n" + "".join(rows))
    return list(completed({"cohort": "t.csv"}, folder)["cases"].values())


@pytest.mark.parametrize("key", ["animal", "group"])
def test_names_that_mean_different_things_stay_apart(tmp_path, key):
    names = ["0,5 mg/kg", "0,05 mg/kg", "5 mg/kg", "1.1", "1.10", "1.01", "+/+", "+/-", "-/-"]
    names += ["Cre+", "Cre-", "Cre", "AA", "Aa", "aa", "1-1", "11", "1 1", "1,000 U", "1 U", "1,0"]
    assert [case[key] for case in cases_of(tmp_path, key, *names)] == names


@pytest.mark.parametrize(
    "names",
    [
        ["Control", "control", " CONTROL "],
        ["m1", "M01", "m 1", "m-1", "m_001"],
        ["7", "007", "7.0"],
        ["0.5 mg/kg", "0,5 mg/kg", "0.50mg/kg"],
        ["anti-PD1", "Anti PD-1"],
        ["+/-", "+/−"],
    ],
)
def test_spellings_of_one_name_are_one_in_the_table_and_under_cases(tmp_path, names):
    assert {case["group"] for case in cases_of(tmp_path, "group", *names)} == {names[0]}
    typed = {"cases": {f"c{k}": {"animal": name} for k, name in enumerate(names)}}
    assert {case["animal"] for case in completed(typed, tmp_path)["cases"].values()} == {names[0]}


def test_an_animal_has_one_group(tmp_path):
    found = cases_of(tmp_path, "animal;group", "m1;sham", "m1;", "n/a;none", "n/a;-", "m2;n/a")
    assert [case.get("group") for case in found] == ["sham", "sham", "none", "-", None]
    with pytest.raises(InputError, match="animal 1 is in the group sham in the case c0, and in x"):
        cases_of(tmp_path, "animal;group", "1;sham", "01;x")


@pytest.mark.parametrize(
    ("title", "cells", "days"),
    [
        (
            "day",
            ["6h", "24 h", "2d", "D3", "4", "1 week", "wk2", "-1"],
            [0.25, 1, 2, 3, 4, 7, 14, -1],
        ),
        ("timepoint", ["0", "90 min", "48 hrs p.i.", "Pre", "pre"], [0, 0.0625, 2, "Pre", "Pre"]),
        ("timepoint (h)", ["12", "24"], [0.5, 1]),
        ("time_h", ["12", "2d"], [0.5, 2]),
        ("hours", ["12", "36"], [0.5, 1.5]),
        ("week", ["1", "1,5"], [7, 10.5]),
        ("week;day;date;time", ["1;3;1.3.26;10:30", "1;5;3.3.26;9:00"], [3, 5]),
        ("day", ["20260228", "2026-03-01", "1 Mar 2026"], ["2026-02-28", *["2026-03-01"] * 2]),
        ("date", ["01/03/2026", "15/03/2026"], ["2026-03-01", "2026-03-15"]),
        ("day", ["3/1/26", "3/15/26"], ["2026-03-01", "2026-03-15"]),
        ("day", ["01/03/2026", "03/01/2026"], ["01/03/2026", "03/01/2026"]),
        ("day", ["13/03/2026", "03/14/2026"], ["13/03/2026", "03/14/2026"]),
        ("day;laser notes;gain (g)", ["1;new;2", "2;;3"], [1, 2]),
        ("day", ["01.03.2026", "March 8, 2026"], ["2026-03-01", "2026-03-08"]),
        ("animal;day", ["a;2026-03-01 9:00", "b;2026-03-01 11:00"], ["2026-03-01"] * 2),
        (
            "animal;day",
            ["a;2026-03-01 9:00", "a;2026-03-01 1:30 PM"],
            ["2026-03-01 09:00", "2026-03-01 13:30"],
        ),
    ],
)
def test_days_are_read_in_any_unit_and_as_dates(tmp_path, title, cells, days):
    assert [case["day"] for case in cases_of(tmp_path, title, *cells)] == days


def test_a_workbooks_dates_are_days(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["case", "measurements", "day"])
    book.active.append(["a", "a.csv", datetime.date(2026, 3, 1)])
    book.active.append(["b", "b.csv", 20260308])
    book.save(tmp_path / "t.xlsx")
    cases = completed({"cohort": "t.xlsx"}, tmp_path)["cases"]
    assert [case["day"] for case in cases.values()] == ["2026-03-01", "2026-03-08"]


def test_animals_that_a_workbook_has_made_one_number_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in (["case", "scan", "animal"], ["a", "a.csv", 1.1], ["b", "b.csv", 1.1]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"row 3: .* may have been typed as 1\.10"):
        completed({"cohort": "t.xlsx"}, tmp_path)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.dates(datetime.date(2000, 1, 1), datetime.date(2060, 1, 1)),
    st.lists(st.integers(0, 400), min_size=1, max_size=4),
    st.sampled_from(
        [
            "%Y%m%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%y",
            "%m-%d-%y",
            "%y-%m-%d",
            "%d-%b-%y",
        ]
    ),
)
def test_no_date_is_read_as_another(start, steps, form):
    dates = {f"{(day := start + datetime.timedelta(step)):{form}}": day for step in steps}
    if found := {text: moment.date() for text, moment in dates_of(dates).items()}:
        assert found == dates
    else:
        assert form in ("%d/%m/%Y", "%m/%d/%Y", "%m-%d-%y", "%y-%m-%d")


def test_days_keep_their_digits_and_their_distances(tmp_path):
    days = [260301.25, 1260301.0, 1 / 3]
    write_table(tmp_path / "t.csv", ["day"], [{"day": day} for day in days])
    assert (tmp_path / "t.csv").read_text().split() == ["day", "260301.25", "1260301", "0.333333"]
    rows = csv.DictReader(["day", "2026-03-08", "2026-02-28", "2026-03-01"])
    last, *others = Axis.of(list(rows)).places.values()
    assert [last - place for place in others] == [8, 7]


@pytest.mark.parametrize(
    ("title", "cells", "message"),
    [
        ("day", ["2026-03-01", "7"], "give dates throughout"),
        ("timepoint", ["4", "24h"], "row 2: timepoint is 4, and another is 24h"),
        ("day;hours", ["1;2", "1;6"], "row 3: only hour tells it from another"),
        ("basline", ["a.csv", "b.csv"], "did you mean baseline"),
        ("EM gain", ["10", "100"], "'EM gain' differs between the scans"),
        ("binning", ["4", ""], "'binning' differs between the scans"),
        ("power (%)", ["50", "100"], "in no known unit"),
        ("exposure", ["1", "500 ms"], "in no known unit"),
        ("exposure", ["1", ""], "row 3: exposure is ''"),
        ("exposure", ["auto", "auto"], "exposure is 'auto'"),
    ],
)
def test_a_column_in_doubt_is_refused(tmp_path, title, cells, message):
    with pytest.raises(InputError, match=message):
        cases_of(tmp_path, title, *cells)


def test_harmless_columns_change_nothing_and_say_nothing(tmp_path, caplog):
    titles = "notes;weight (g);weight gain;sex;dose (mg/kg);gain;exposure (s);power"
    found = cases_of(tmp_path, titles, "low power;21;1;f;2;10;5;high", ";23,5;2;m;1;10,0;5;high")
    assert found == [{"measurements": {"file": f"c{k}.csv"}} for k in (0, 1)]
    assert not caplog.records


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("dose_nmol", ("2", "0,5")),
        ("Dose (pmol)", ("2000", "500")),
        ("injected dose [µmol]", ("0.002", "5e-4")),
        ("dose", ("2 nmol", "500pmol")),
        ("dose (mg/kg);dose_nmol", ("10;2", "0;0.5")),
    ],
)
def test_a_dose_is_read_in_nmol(tmp_path, caplog, title, cells):
    assert [case["dose_nmol"] for case in cases_of(tmp_path, title, *cells)] == pytest.approx(
        [2, 0.5]
    )
    assert not caplog.records


def test_a_dose_in_doubt_is_not_guessed(tmp_path, caplog):
    assert "dose_nmol" not in cases_of(tmp_path, "dose", "2", "3")[0]
    assert "head it dose_nmol" in caplog.text
    for cell in ("1,500", "1.500", "2 mg", "-1"):
        with pytest.raises(InputError, match=f"dose_nmol is '{cell}'"):
            cases_of(tmp_path, "dose_nmol", "2,5", cell)
