"""One tiny cohort, run once, and then used as a lab would use it."""

import shutil

import numpy as np
import pandas
import pytest
from cohorts import AMOUNTS, ROWS, list_cases, write_cohort, write_scan
from commands import mcfmt as command
from commands import table, tiny_study, write_study

import mcfmt

pytestmark = pytest.mark.slow

HOSTILE = '</script><img src=x onerror="console.error(1)">{{7*7}}'


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Two days of one animal, and another whose scan is damaged."""
    folder = tmp_path_factory.mktemp("cohort") / "a lab's mice"
    folder.mkdir()
    regions = {HOSTILE: {"sphere": {"centre": [3, 5, 4], "radius": 2}}}
    study = write_cohort(folder, amounts=regions)
    (folder / "b7.csv").rename(folder / "b7.kept")
    (folder / "b7.csv").write_bytes(b"\0\1\2")
    with pytest.warns(UserWarning, match=r"case b7 is left out: .*b7\.csv"):
        return mcfmt.run(study, out=folder, keep_going=True)


@pytest.fixture
def copy(cohort, tmp_path):
    return shutil.copytree(cohort.folder.parents[1], tmp_path / "copy")


def stamps(folder):
    files = folder.glob("results/mice/[ab]*/**/*.*")
    return {path: path.stat().st_mtime_ns for path in files}


def test_the_results_are_a_tidy_table_and_images_in_the_anatomys_frame(cohort):
    amounts = mcfmt.Results(cohort.folder).amounts
    assert amounts[["case", "region", "animal", "group", "day"]].values.tolist() == [
        ["a0", HOSTILE, "A", "control", 0],
        ["a7", HOSTILE, "A", "control", 7],
    ]
    np.testing.assert_allclose(amounts.amount, [AMOUNTS["a0"], AMOUNTS["a7"]], rtol=0.5)
    assert (cohort.cases, list(cohort.failed)) == (["a0", "a7"], ["b7"])
    assert cohort.checks.query("case == 'b7'").verdict.tolist() == ["fail"]
    (why,) = cohort.checks.query("case == 'b7'").detail
    assert "b7.csv" in why
    assert "a lab's mice" not in why  # tables get mailed
    (groups,) = cohort.tables["groups"].itertuples()
    assert (groups.day, groups.animals, groups.left_out, groups.reference_animals) == (
        7,
        0,
        "b7",
        1,
    )
    assert cohort.tables["animals"].change.tolist() == pytest.approx([1, 3], rel=0.3)
    assert pandas.read_excel(cohort.folder / "tables.xlsx").amount.tolist() == [*amounts.amount]
    image = cohort.image("a7")
    peak = image.affine @ [*np.unravel_index(image.values.argmax(), image.values.shape), 1]
    assert peak[1:3] == pytest.approx([5, 4], abs=1.6)
    assert image.at(peak[:3]) == image.values.max() > image.sd.max() > 0
    assert image._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(mcfmt.InputError, match="give one of a0, a7"):
        cohort.image()


def test_the_image_of_a_scan_that_failed_says_so(copy):
    (copy / "results/mice/a7/checks.csv").write_text("case,check,verdict\na7,geometry,fail\n")
    results = mcfmt.Results(copy / "results/mice")
    titles = [results.image(case).plot().get_suptitle() for case in ("a0", "a7")]
    assert ["failed the check of geometry" in title for title in titles] == [False, True]


def test_a_bad_file_stops_the_run_or_fails_it_each_time(copy):
    with pytest.raises(mcfmt.InputError, match=r"(?s)case b7: .*b7\.csv.*--keep-going"):
        mcfmt.run(copy / "study.yaml", out=copy)
    assert "the case b7 is left out" in command("run", "-k", cwd=copy, status=2)


def test_a_new_animal_runs_alone_and_a_job_that_fails_costs_only_its_case(copy):
    before = stamps(copy)
    (copy / "b7.kept").replace(copy / "b7.csv")
    write_scan(copy / "c7.csv", 0.01)
    list_cases(copy, "b7", "blocked,C,treated,7,c7.csv,thin.nii.gz\n", "a7", "a0")
    (copy / "results/mice/blocked").mkdir()
    (copy / "results/mice/records/blocked").write_text("a file, where its records belong")
    printed = command("run", "--keep-going", cwd=copy, status=2)
    assert "the case blocked is left out: anatomy: " in printed
    assert before.items() < stamps(copy).items()
    rows = table(copy / "results/mice/tables/amounts.csv")
    assert [row["case"] for row in rows] == ["b7", "a7", "a0"]
    assert "cannot be written" in (copy / "results/mice/report.html").read_text()


def test_a_new_raster_traces_only_its_new_spots_and_leaves_the_other_cases_alone(copy):
    (copy / "raster.csv").write_text("name,x,y,z\n1,0,3,2.5\n2,0,3,5.5\n3,0,7,2.5\n4,0,7,5.4\n")
    write_scan(copy / "c.csv", 0.01)
    rows = [
        "case,animal,group,day,measurements,anatomy,sources",
        "c,C,,7,c.csv,thin.nii.gz,raster.csv",
    ]
    rows += [ROWS[case].strip() + "," for case in ("a0", "a7")]
    (copy / "cohort.csv").write_text("\n".join(rows))
    before = stamps(copy)
    command("run", "--until", "amount_tables", cwd=copy)
    after = stamps(copy)
    assert {path: after[path] for path in before if path.suffix == ".h5"}.items() <= before.items()
    assert [path.name[:7] for path in after.keys() - before.keys()] == ["source_"]


def test_a_deleted_result_is_made_again_and_the_first_variant_may_fail_alone(tmp_path):
    write_study(tmp_path / "study.yaml", tiny_study(cases={"one": {}, "two": {}}, targets={}))
    results = tmp_path / "results/tiny"
    (results / "records").mkdir(parents=True)
    (results / "records/one").write_text("a file, where its records belong")
    assert "the case one is left out" in command("run", "-k", cwd=tmp_path, status=2)
    assert {row["case"] for row in table(results / "tables/tissues.csv")} == {"two"}
    write_study(tmp_path / "study.yaml", tiny_study(cases={"two": {}}, targets={}))
    command("run", cwd=tmp_path)
    (results / "tables/optodes.csv").unlink()
    command("run", cwd=tmp_path)
    assert (results / "tables/optodes.csv").exists()
