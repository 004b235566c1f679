"""The workflow from end to end."""

import os
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
from commands import MCFMT, ROOT, dataset, mcfmt, table, tiny_study, write_study

from mcfmt import load


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("results/*/*/*/greens/*.h5")}


@pytest.mark.slow
def test_the_small_study_finds_its_dye_survives_a_kill_and_reuses_its_photons(tmp_path):
    work, study = tmp_path / "données du labo", ROOT / "config/small.yaml"
    results = work / "results/small"
    victim = subprocess.Popen(
        [*MCFMT, "run", study, "--out", work], stderr=subprocess.DEVNULL, start_new_session=True
    )
    while len(stamps(work)) < 20:
        assert victim.poll() is None
        time.sleep(0.02)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    finished = {path: path.read_bytes() for path in stamps(work)}

    mcfmt("run", study, "--out", work)
    assert all(path.read_bytes() == before for path, before in finished.items())
    assert len(stamps(work)) == 2 * (12 + 16)
    for row in table(results / "tables/targets.csv")[:3]:
        assert 0.75 < float(row["ratio"]) < 1.3
        assert float(row["distance_mm"]) < 0.75
    assert list(table(results / "tables/linear_fit.csv")[0]) == ["case", "method", "sse", "r2"]
    assert len(list(results.glob("figures/*.png"))) >= 3
    for path in results.rglob("*.h5"):
        with h5py.File(path) as file:
            assert file.attrs["format_version"] == 1

    image = "results/small/main/mc/reconstruction.h5"
    mcfmt("run", study, "--out", tmp_path / "calm", image)
    first = dataset(work / image, "yield")
    np.testing.assert_allclose(
        first, dataset(tmp_path / "calm" / image, "yield"), atol=1e-6 * first.max()
    )

    before = stamps(work)
    mcfmt("run", study, "--out", work, image, "--config", "reconstruction={lambda: 0.01}")
    assert stamps(work) == before
    assert dataset(work / image, "yield").max() < 0.8 * first.max()


@pytest.mark.slow
def test_only_what_changed_reruns_whatever_snakemake_is_told_to_watch(tmp_path):
    study, jacobian = tiny_study(), "results/tiny/main/mc/jacobian.h5"
    path = write_study(tmp_path / "tiny.yaml", study)
    mcfmt("run", path, "--out", tmp_path, jacobian)
    before = stamps(tmp_path)
    study["detectors"][0]["side"] = 2
    mcfmt("run", write_study(path, study), "--out", tmp_path, jacobian)
    changed = {file.name.split("_")[0] for file, _ in stamps(tmp_path).items() - before.items()}
    assert changed == {"detector"}

    mcfmt("run", path, "--out", tmp_path, jacobian, "--config", "rel_error=0.05", "photons=1e6")
    assert (
        "2000 of them kept" in (tmp_path / "results/tiny/logs/main/mc/source_0001.log").read_text()
    )
    for result in map(load, stamps(tmp_path)):
        assert 0.04 < result.fluence_stderr.sum() / result.fluence.sum() <= 0.05

    blind = ["--config", "seed=9", "--rerun-triggers", "mtime"]
    mcfmt("run", path, "--out", tmp_path, jacobian, *blind)
    assert {load(file).seed for file in stamps(tmp_path)} == {9}


@pytest.mark.slow
@pytest.mark.parametrize(("options", "jobs"), [([], 16), (["--config", "block=1"], 319)])
def test_the_default_study_has_a_gpu_job_for_each_block(tmp_path, options, jobs):
    command = [sys.executable, "-m", "snakemake", "-n", "--cores", "2", "-d", tmp_path, *options]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert printed.count("gpu=1") == printed.count("rule greens:") == 2 * 2 * jobs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sead": 1}, "did you mean seed"),
        ({"sources": [{"type": "isotropic", "positions": [[-5, 0, 0]]}]}, "not in tissue"),
    ],
)
def test_a_bad_study_stops_before_any_photon(tmp_path, change, message):
    path = write_study(tmp_path / "bad.yaml", tiny_study(**change))
    assert message in mcfmt("run", path, "--out", tmp_path, status=2)
    assert not (tmp_path / "results").exists()
