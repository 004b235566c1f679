"""The tables that gather every case's findings."""

import io

import openpyxl
import pytest
from cohorts import write_cohort

from mcfmt import InputError
from mcfmt.analysis.groups import readings
from mcfmt.jobs import records
from mcfmt.launch.start import validated
from mcfmt.pipeline.findings import Findings, tabulate_amounts, with_interval
from mcfmt.pipeline.workbook import workbook_of
from mcfmt.study.schema.cases import Subject
from mcfmt.tables.writing import write_table


def test_a_dose_is_the_cases_or_its_animals_or_the_studys(tmp_path):
    cases = {"a0": {"dose_nmol": 2}}
    study = validated(write_cohort(tmp_path, dose_nmol=5, cases=cases)).study
    assert study.doses == {"a0": 2, "a7": 2, "b7": 5}
    given = {"before": 0, "first": 2, "unknown": None}
    cases = {name: Subject(animal="A", dose_nmol=dose) for name, dose in given.items()}
    assert study.model_copy(update={"cases": cases}).doses == {"first": 2}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"reference": "sham"}, "no group sham; give one of control, treated"),
        ({"over": "muscle"}, "groups.over: is muscle"),
        ({"quantity": "percent_id_per_g"}, "%ID/g needs a calibration"),
    ],
)
def test_groups_that_cannot_be_compared_are_refused(tmp_path, groups, message):
    with pytest.raises(InputError, match=message):
        validated(write_cohort(tmp_path, groups=groups))


def test_the_workbook_has_numbers_as_numbers_and_names_as_typed(tmp_path):
    row = {"region": "=1+1", "animal": "007", "amount": 0.25, "high": float("inf"), "day": 7.0}
    tables = {"amounts": ("", row), "noise_a_mc": ("a", {"x": 1}), "noise_b_mc": ("b", {"x": 2})}
    paths = [f"{tmp_path}/tables/{name}.csv" for name in tables]
    for path, (case, own) in zip(paths, tables.values(), strict=True):
        write_table(path, list(own), [own])
        records.write(
            str(tmp_path),
            path,
            records.Record(stage="", stage_version=1, digest="", seconds=0, warnings=[], case=case),
        )
    book = openpyxl.load_workbook(io.BytesIO(workbook_of(paths, str(tmp_path))))
    assert book.sheetnames == ["amounts", "noise", "about"]
    assert list(book["amounts"].values)[1] == ("=1+1", "007", 0.25, "inf", 7)
    assert book["amounts"]["A2"].data_type == "s"
    assert list(book["noise"].values) == [("table", "x"), ("noise_a_mc", 1), ("noise_b_mc", 2)]


def test_a_dose_gives_the_share_in_a_gram_and_a_region_the_ratios_to_it(tmp_path):
    shared = {"amount": 1, "low": 0.5, "high": 2, "least": 0.1, "data": "measured"}
    shared |= with_interval("concentration", (0.2, 0.1, 0.3))
    found = Findings(
        checks=[],
        wild=[],
        optics=[{"tissue": "body"}],
        amounts=[shared | {"region": name} for name in ("tumour", "muscle")],
        ratios=[{"region": "tumour", "over": "muscle", "ratio": 8, "low": 5, "high": 12}],
    )
    write_table(checks := tmp_path / "c.csv", ("case", "verdict"), [{"case": "a", "verdict": "ok"}])
    given = {"a": {"animal": "m1"}}, {}, {"a": 2.0}, "muscle", checks
    amounts, ratios, optics, *_ = tabulate_amounts([(("a", "mc"), found)], "s", True, *given)
    # 0.2 nmol/mL is a tenth of 2 nmol in each gram.
    assert [row["percent_id_per_g"] for row in amounts.rows] == pytest.approx([10, 10])
    assert [row.get("ratio_high") for row in amounts.rows] == [12, None]
    assert amounts.rows[0]["over"] == "muscle"
    assert optics.rows[0][optics.columns[-1]] == "ok"
    assert ratios.rows[0]["animal"] == "m1"
    (reading,) = readings(amounts.rows, "ratio")
    assert (reading.series.region, reading.value) == ("tumour", pytest.approx(8))
