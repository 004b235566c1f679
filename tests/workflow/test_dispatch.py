"""Ranges of Green's functions on unequal workers."""

import h5py
import numpy as np
import pytest
from commands import dataset, mcfmt, table, tiny_study, write_study

JACOBIAN = "results/tiny/main/mc/jacobian.h5"


@pytest.mark.slow
def test_ranges_follow_the_powers_change_no_result_and_keep_finished_work(tmp_path):
    path = write_study(tmp_path / "tiny.yaml", tiny_study())
    mcfmt("run", path, "--out", tmp_path / "each", JACOBIAN, "--profile", "local-cpu")
    study = tiny_study(dispatch="proportional", workers=[{"power": 2}, {"power": 1}])
    write_study(path, study)
    mcfmt("run", path, "--out", tmp_path, "results/tiny/tables/speedup.csv")
    for name in ("excitation/values", "emission/values"):
        assert np.array_equal(
            dataset(tmp_path / JACOBIAN, name), dataset(tmp_path / "each" / JACOBIAN, name)
        )
    files, workers = sorted(tmp_path.glob("results/tiny/main/mc/greens/*.h5")), []
    for file in files:
        with h5py.File(file) as opened:
            workers.append(opened.attrs["worker"])
    assert np.bincount(workers).tolist() == [4, 2]
    rows = table(tmp_path / "results/tiny/tables/load_balance.csv")
    assert [(row["strategy"], row["devices"]) for row in rows if row["basis"] == "measured"] == [
        ("proportional", "2")
    ]

    # As after a kill: one function is missing, and another is cut short. Powers are now measured.
    files[0].unlink()
    files[1].write_bytes(files[1].read_bytes()[:999])
    (tmp_path / JACOBIAN).unlink()
    kept = [file.stat().st_mtime_ns for file in files[2:]]
    write_study(path, study | {"workers": [{}, {"device": "cpu"}]})
    mcfmt("run", path, "--out", tmp_path, JACOBIAN)
    assert (tmp_path / "results/tiny/dispatch/power_1.json").exists()
    assert [file.stat().st_mtime_ns for file in files[2:]] == kept
    assert np.array_equal(
        dataset(tmp_path / JACOBIAN, name), dataset(tmp_path / "each" / JACOBIAN, name)
    )
