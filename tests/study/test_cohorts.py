"""What a cohort's files and keys come to, without running it."""

import shutil

import cohorts
import numpy as np
import openpyxl
import pytest
from cohorts import STUDY, list_cases, write_cohort, write_scan
from commands import tiny_study, write_study

from mcfmt import InputError
from mcfmt.jobs import shelf
from mcfmt.launch.start import plan_study, validated
from mcfmt.pipeline import admission, greens
from mcfmt.report.figures import cohort, numbers
from mcfmt.study.loading.cases import completed
from mcfmt.study.loading.yaml_files import read_yaml


def unchecked(path):
    return plan_study(read_yaml(path), [path], {})


def traced(plan):
    """Each Green's function's digest, by its file."""
    roles = (greens.functions(each, name) for each in plan.each() for name in plan.folders)
    functions = (function for role in roles for listed in role.values() for function in listed)
    return {each.path.removeprefix(f"{plan.results}/"): each.digest for each in functions}


def test_cases_with_one_body_share_its_functions_even_from_a_copy_of_its_file(tmp_path):
    study = write_cohort(tmp_path)
    shutil.copy(tmp_path / "thin.nii.gz", tmp_path / "copy.nii.gz")
    list_cases(tmp_path, "a0", "a7,A,control,7,a7.csv,copy.nii.gz\n", "b7")
    plan = validated(study)
    assert len(traced(plan)) == 2 * (4 + 6)
    assert len(plan.body_folders) == 2


def test_variants_with_the_same_tissues_share_their_functions(tmp_path):
    cases = {"a": {}, "b": {}, "dark": {"tissues": {"slab": {"mua": 0.2}}}}
    plan = validated(write_study(tmp_path / "s.yaml", tiny_study(cases=cases)))
    assert {file.split("/")[0] for file in traced(plan)} == {"a", "dark"}
    assert plan.of("b").body == "b"


@pytest.mark.parametrize("rows", [("a7", "b7"), ("a0", "a7")])
def test_another_case_changes_no_photons_of_the_rest_wherever_it_is_listed(tmp_path, rows):
    study = write_cohort(tmp_path)
    after = traced(validated(study))
    list_cases(tmp_path, *rows)
    assert traced(validated(study)).items() <= after.items()


def test_photons_come_back_from_the_shelf_of_another_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = validated(write_cohort(tmp_path))
    (function,) = greens.in_block(plan.of("a0"), "mc", "source_0001")
    old = (
        tmp_path / f"results/_superseded/mice/main/mc/greens/source_0001.{function.digest[:16]}.h5"
    )
    old.parent.mkdir(parents=True)
    old.write_text("photons")
    assert shelf.restore(plan.results, function.path, function.digest)
    assert (tmp_path / function.path).read_text() == "photons"


def test_a_case_gives_only_what_differs(tmp_path):
    other = {"sphere": {"centre": [3, 3, 4], "radius": 1}}
    cases = {
        "one": {"measurements": {"file": "a0.csv"}, "amounts": {"bead": None, "other": other}},
        "two": {
            "measurements": {"file": "b7.csv"},
            "anatomy": {"volume": {"file": "thick.nii.gz"}},
            "amounts": {"other": other},
        },
    }
    anatomy = {"volume": {"file": "thin.nii.gz", "labels": {1: "slab"}}}
    one, two = validated(write_cohort(tmp_path, cohort=None, cases=cases, anatomy=anatomy)).each()
    assert (list(one.study.amounts), list(two.study.amounts)) == (["other"], ["bead", "other"])
    assert (one.grid.shape[0], two.grid.shape[0]) == (6, 7)
    assert two.scan("measurements").calibrated
    assert one.scan("measurements").values[0] != two.scan("measurements").values[0]


def test_a_table_of_tissues_labels_every_anatomy_and_cases_refine_the_rows(tmp_path):
    (tmp_path / "tissues.csv").write_text("label,name,mua,musp,g,n\n1,slab,0.03,0.8,0.5,1.37\n")
    study = {key: STUDY[key] for key in STUDY.keys() - {"anatomy", "tissues", "measurements"}}
    study |= {"tissue_table": "tissues.csv", "cases": {"b7": {"group": "sham"}}}
    write_cohort(tmp_path)
    plan = validated(write_study(tmp_path / "study.yaml", study))
    assert plan.anatomy("b7").tissues[0].name == "slab"
    assert plan.study.cases["b7"].labels() == {"animal": "B", "group": "sham", "day": 7}


def test_with_cameras_a_row_names_the_folder_of_the_frames(tmp_path):
    frames = {"file": "emission.tif", "dark": "dark.tif"}
    camera = {"centre": [6, 5, 4], "right": [0, 1, 0], "down": [0, 0, -1], "pixel": 1, "binning": 1}
    cameras = [camera | {"emission": frames}] * 2
    study = write_cohort(tmp_path, detectors=[], measurements={"cameras": cameras})
    (tmp_path / "cohort.csv").write_text(
        "case,measurements,anatomy,baseline\nx,A\\day 7,thin.nii.gz,A/before\n"
    )
    keys = unchecked(study).of("x").study.measurements
    assert {(c.emission.file, c.emission.dark) for c in keys.cameras} == {
        ("A/day 7/emission.tif", "dark.tif")
    }
    assert keys.baseline.cameras[0].emission.file == "A/before/emission.tif"


def test_every_bad_file_is_named_and_costs_only_its_case_when_going_on(tmp_path):
    study = write_cohort(tmp_path)
    (tmp_path / "a0.csv").write_text("source,detector,fluorescence\n1,1,many\n")
    (tmp_path / "thick.nii.gz").unlink()
    with pytest.raises(InputError, match=r"(?s)case a0: .*a0\.csv.*case b7: .*thick.*--keep-going"):
        validated(study)
    admission.check(plan := unchecked(study), keep_going=True)
    assert (plan.cases, list(plan.failed)) == (["a7"], ["a0", "b7"])
    assert len(traced(plan)) == 4 + 6


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        (["a0", "A0,B,,,b7.csv,thin.nii.gz\n"], {}, "row 3: the case A0 is in row 2 too"),
        (["../up,A,,,a0.csv,thin.nii.gz\n"], {}, "row 2: case is '../up'"),
        (["a0", "x,A,,,,thin.nii.gz\n"], {}, "x: measurements is empty"),
        (["a0", "x,A,,,a0.csv,\n"], {}, "x: anatomy is empty"),
        (["tables,A,,,a0.csv,thin.nii.gz\n"], {}, "names a folder of results"),
        ([f"c{k},A,,,a0.csv,thin.nii.gz\n" for k in range(1001)], {}, "at most 1,000"),
        (
            ["a0", "a7"],
            {"measurements": {"calibrated": "perhaps"}},
            r"^[^\n]*: measurements.cal.*$",
        ),
        (
            ["a0"],
            {"cases": {"a0": {"anatomy": {"voxl": 1}}}},
            r"^[^\n]*cases.a0.anatomy.voxl.*l\?$",
        ),
        (["a0", "a7"], {"cases": {"a7": {"measurements": {"calibrated": False}}}}, "only some"),
        (
            ["a0"],
            {"calibration": {"file": "a7.csv", "concentrations": {"slab": 1}}},
            "its calibration.json",
        ),
    ],
)
def test_a_bad_cohort_is_explained_once(tmp_path, rows, changes, message):
    list_cases(tmp_path, *rows)
    with pytest.raises(InputError, match=message):
        unchecked(write_study(tmp_path / "study.yaml", STUDY | changes))


def test_the_table_reads_the_same_as_people_save_it(tmp_path):
    wanted = {
        "007": {"measurements": {"file": "s/a.csv"}, "animal": "1", "group": "None", "day": 0.5},
        "b": {"measurements": {"file": "b.csv"}, "animal": "1", "group": "None", "day": 14},
    }
    typed = "Study of May\n\nCase;Mouse;Treatment;Day;Scan\n007;1;None;0,5;s\\a.csv\n;;;;\n"
    (tmp_path / "typed.csv").write_bytes(f"{typed}b;01;none;Day 14;b.csv\n".encode("utf-16"))
    book = openpyxl.Workbook()
    book.active.append(["case", "animal", "group", "day", "measurements"])
    book.active.append(["007", 1, "None", 0.5, "s/a.csv"])
    book.active.append(["b", 1, "None", 14, "b.csv"])
    book.save(tmp_path / "book.xlsx")
    for name in ("typed.csv", "book.xlsx"):
        assert completed({"cohort": name}, tmp_path)["cases"] == wanted


def test_a_baseline_takes_off_the_background_whatever_the_gains_were(tmp_path):
    study = write_cohort(tmp_path)
    write_scan(tmp_path / "a0.csv", 0.01, noise=0)
    write_scan(tmp_path / "a7.csv", 0.01, background=1e-3, noise=0)
    write_scan(tmp_path / "before.csv", 0, background=1e-3, gains=np.linspace(1, 3, 24), noise=0)
    lines = (tmp_path / "before.csv").read_text().splitlines(keepends=True)
    (tmp_path / "before.csv").write_text("".join(lines[:-1]))
    rows = "dye,a0.csv,,thin.nii.gz\nlater,a7.csv,before.csv,thin.nii.gz\n"
    (tmp_path / "cohort.csv").write_text(f"case,measurements,baseline,anatomy\n{rows}")
    dye, later = (own.scan("measurements") for own in validated(study).each())
    np.testing.assert_allclose(later.values, dye.values[:-1], rtol=1e-6)
    assert later.left_out == ((("4", "6"), "without baseline"),)
    shutil.copy(tmp_path / "a7.csv", tmp_path / "before.csv")
    with pytest.raises(InputError, match=r"case later: .*baseline: it is the scan itself"):
        validated(study)


def test_the_plot_has_each_scans_interval_and_each_groups_mean_for_each_dye():
    def row(case, animal, group, day, dye):
        amount = cohorts.AMOUNTS[case] * (2 if dye == "red" else 1)
        found = {"case": case, "region": "r", "dye": dye, "data": "measured", "lifetime_ns": 1}
        found |= {"amount": amount, "low": amount / 2, "high": amount * 2, "verdict": "ok"}
        found |= {"least": amount / 4, "lifetime_ns_low": 0.9, "lifetime_ns_high": 1.1}
        return {
            k: str(v) for k, v in (found | {"animal": animal, "group": group, "day": day}).items()
        }

    scans = [("a0", "A", "$x$", 0), ("a7", "A", "$x$", 7), ("b7", "B", "$x$", 7)]
    rows = [row(*scan, dye) for scan in scans for dye in ("green", "red")]
    figure = cohort.course(rows, study="s", calibrated=True)
    assert [axes.get_ylabel()[:8] for axes in figure.axes] == ["∫ yield ", "lifetime"] * 2
    red = [each for each in numbers.plotted(figure) if each["panel"] == "3: r, red"]
    means = [0.02, (0.06 * 0.04) ** 0.5]
    assert [each["y"] for each in red if each["series"] == "$x$: mean"] == pytest.approx(means)
    assert [each["y"] for each in red if each["series"] == "$x$, B: interval"][:2] == [0.02, 0.08]
