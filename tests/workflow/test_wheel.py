"""What is installed works without the checkout."""

import subprocess
import sys
import zipfile

import pytest
from commands import ROOT, mcfmt, table


@pytest.mark.slow
def test_from_the_wheel_init_and_run_make_a_report(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (work := tmp_path / "première étude").mkdir()
    installed = {"cwd": work, "env": {"PYTHONPATH": str(tmp_path / "site")}}
    mcfmt("init", **installed)
    assert "exists already" in mcfmt("init", status=2, **installed)
    assert "site/mcfmt/bundled/workflow/Snakefile" in mcfmt(
        "run", "--verbose", "--config", "seed=2", "photons=5000", **installed
    )
    assert (work / "results/study/report.html").exists()
    assert float(table(work / "results/study/tables/targets.csv")[0]["distance_mm"]) < 1
