"""A result belongs to its inputs, whatever has happened to the folder that holds it."""

import os
import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from commands import ROOT, dataset, forked, mcfmt, table, tiny_study, write_study

from mcfmt import InputError, load
from mcfmt.jobs import claim
from mcfmt.jobs.job import running
from mcfmt.jobs.settings import Settings
from mcfmt.launch.start import validated
from mcfmt.pipeline import greens

STUDY = tiny_study(methods=["mc", "fem"], cases={"a": {}, "b": {}}, targets={})
YIELDS = "results/tiny/tables/tissues.csv"
JACOBIAN = "results/tiny/a/mc/jacobian.h5"
FUNCTION = "results/tiny/a/mc/greens/source_0001.h5"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    mcfmt("run", write_study(folder / "s.yaml", STUDY), YIELDS, cwd=folder)
    return folder


@pytest.fixture
def copy(finished, tmp_path, monkeypatch):
    """Without Snakemake's records, and with file times that say nothing."""
    shutil.copytree(finished / "results", tmp_path / "results")
    for path in tmp_path.rglob("*"):
        os.utime(path, (2e9, 2e9))
    write_study(tmp_path / "s.yaml", STUDY)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def attribute(path, name):
    with h5py.File(path) as file:
        return file.attrs[name]


def photons(folder):
    return {path: path.read_bytes() for path in folder.glob("results/tiny/*/*/greens/*.h5")}


def test_a_copied_folder_keeps_its_photons_and_follows_an_edit(copy):
    before, image = photons(copy), dataset("results/tiny/a/mc/reconstruction.h5", "yield")
    mcfmt("run", "s.yaml", YIELDS, "--config", "reconstruction={lambda: 0.1}")
    assert photons(copy) == before
    smoother = load("results/tiny/a/mc/reconstruction.h5")
    assert smoother.lam == 0.1
    assert smoother.image.max() < image.max()

    absorbed = load(FUNCTION).energy.absorbed
    mcfmt("run", "s.yaml", JACOBIAN, "--config", "tissues={slab: {mua: 0.2}}")
    assert load(FUNCTION).energy.absorbed > 1.2 * absorbed
    assert not (copy / YIELDS).exists()


@pytest.mark.slow
def test_a_removed_case_and_method_are_moved_aside_and_their_photons_come_back(copy):
    before = photons(copy)
    (copy / "results/tiny/b/notes.txt").write_text("mine")
    write_study(copy / "less.yaml", STUDY | {"methods": ["mc"], "cases": {"a": {}}})
    assert "results/_superseded/tiny" in mcfmt("run", "less.yaml", YIELDS)
    assert {(row["case"], row["method"]) for row in table(copy / YIELDS)} == {("a", "mc")}
    assert not (copy / "results/tiny/a/fem").exists()
    assert [path.name for path in (copy / "results/tiny/b").iterdir()] == ["notes.txt"]
    mcfmt("run", "s.yaml", "results/tiny/b/mc/jacobian.h5", "results/tiny/b/data/jacobian.h5")
    assert photons(copy) == before


def test_a_full_disk_during_a_top_up_keeps_the_earlier_photons(copy):
    before = photons(copy)
    command = ["run", "s.yaml", FUNCTION, "--config", "photons=4000"]
    _, printed = forked(*command, largest_file=len(before[copy / FUNCTION]) // 2)
    assert "source_0001.h5: cannot be written" in printed
    assert photons(copy) == before


def test_a_jobs_stale_functions_share_launches(copy, monkeypatch, in_blocks):
    monkeypatch.setenv("MCFMT_CLAIMS", "{}")
    monkeypatch.setattr(claim, "_held_locks", [])
    plan, sizes = validated(copy / "s.yaml", ["seed=5"]), in_blocks(32)
    functions = greens.in_block(plan.of("a"), "mc", "source_0001-0002")
    params = SimpleNamespace(settings=Settings({}, 1, plan.results, "cpu"))
    given = SimpleNamespace(
        rule="greens", params=params, wildcards={}, log=["job.log"], resources={}, threads=1
    )
    claim.claim("results/tiny")
    with running(given) as job:
        for _ in range(2):  # the second time, both are current
            greens.update(job, "results/tiny/a/anatomy.h5", functions, job.machine())
    claim._held_locks.pop().close()
    assert sizes == [2]
    assert [load(each.path).seed for each in functions] == [5, 5]


def test_a_job_that_outlives_its_run_saves_nothing(copy, monkeypatch):
    monkeypatch.setenv("MCFMT_CLAIMS", "{}")
    monkeypatch.setattr(claim, "_held_locks", [])
    plan = validated(copy / "s.yaml", ["seed=5"])
    functions = greens.in_block(plan.of("a"), "mc", "source_0001")
    params = SimpleNamespace(settings=Settings({}, 1, plan.results, "cpu"))
    zombie = SimpleNamespace(
        params=params, wildcards={}, log=["zombie.log"], resources={}, threads=1
    )
    claim.claim("results/tiny")
    claim._held_locks.pop().close()  # as when the run is killed
    mcfmt("run", "s.yaml", FUNCTION, "--config", "seed=6")
    with running(zombie) as job:
        greens.update(job, "results/tiny/a/anatomy.h5", functions, job.machine())
    assert load(FUNCTION).seed == 6
    assert "a later run has taken over" in (copy / "zombie.log").read_text()


@pytest.mark.parametrize("name", [FUNCTION, JACOBIAN, "results/tiny/a/mc/reconstruction.h5"])
def test_a_changed_byte_in_any_array_is_noticed(copy, name):
    path, places = copy / name, []

    def note(_, item):
        if isinstance(item, h5py.Dataset) and item.size and item.dtype.kind == "f":
            places.append(item.id.get_offset() or item.id.get_chunk_info(0).byte_offset)

    with h5py.File(path) as file:
        file.visititems(note)
    whole = np.fromfile(path, np.uint8)
    assert len(places) >= 4
    for place in places:
        (whole ^ (np.arange(whole.size) == place + 3)).astype(np.uint8).tofile(path)
        with pytest.raises(InputError, match=rf"{path.name}: damaged"):
            load(path)


@pytest.mark.slow
def test_an_edited_script_repeats_all_but_the_photons(copy):
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, copy / "edited" / name)
    with (copy / "edited/workflow/scripts/lcurve.py").open("a") as script:
        script.write("# edited\n")
    before, version = photons(copy), attribute(JACOBIAN, "stage_version")
    mcfmt("run", "s.yaml", YIELDS, env={"PYTHONPATH": str(copy / "edited/src")})
    assert photons(copy) == before
    assert attribute(JACOBIAN, "stage_version") != version


def test_a_copied_folder_is_current_and_a_users_files_stay(copy):
    mine = [copy / "results/tiny/a/mc/first try.h5", copy / "results/tiny/a (copy)/mc/lcurve.h5"]
    shutil.copytree("results/tiny/a/mc/greens", "results/tiny/backup/mc/greens")
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("results/tiny/a/mc/lcurve.h5", path)
    os.utime(YIELDS, (1e9, 1e9))  # as cp leaves it: older than its inputs
    assert "Nothing to be done" in mcfmt("run", "s.yaml", YIELDS)
    assert len(list(copy.glob("results/tiny/backup/mc/greens/*"))) == 6
    assert all(path.exists() for path in mine)


def test_a_dry_run_moves_nothing(copy):
    before = set(copy.glob("results/**/*"))
    assert "stale" in mcfmt("run", "s.yaml", YIELDS, "-pn", "--config", "seed=5")
    assert set(copy.glob("results/**/*")) == before


def test_an_edited_table_is_made_again(copy):
    text = (copy / YIELDS).read_text()
    (copy / YIELDS).write_text(text.replace("slab", "liver"))
    mcfmt("run", "s.yaml", YIELDS)
    assert (copy / YIELDS).read_text() == text
    (edited,) = copy.glob("results/_superseded/tiny/tables/tissues.*.csv")
    assert "liver" in edited.read_text()


def test_a_trial_in_a_linked_folder_takes_effect_and_costs_no_photons(copy):
    (copy / "results/tiny/a").rename(copy / "elsewhere")
    (copy / "results/tiny/a").symlink_to(copy / "elsewhere")
    function, jacobian = (copy / FUNCTION).read_bytes(), attribute(JACOBIAN, "digest")
    mcfmt("run", "s.yaml", JACOBIAN, "--config", "photons=1000")
    assert load(FUNCTION).photons == 1000
    assert attribute(JACOBIAN, "digest") != jacobian
    mcfmt("run", "s.yaml", FUNCTION)
    assert (copy / FUNCTION).read_bytes() == function
