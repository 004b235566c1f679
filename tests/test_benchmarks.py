"""The benchmark finds out which peers can run before it times any."""

import importlib
import subprocess
import sys

import pytest
from commands import ROOT


@pytest.mark.parametrize("failure", ["raise RuntimeError('Unknown')", "import os; os._exit(3)"])
def test_a_peer_without_opencl_is_left_out_with_the_cure(tmp_path, monkeypatch, capsys, failure):
    (tmp_path / "pmmc.py").write_text(f"def run(settings):\n    {failure}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    for folder in (tmp_path, ROOT / "benchmarks"):
        monkeypatch.syspath_prepend(folder)
    peers = importlib.import_module("peers")
    monkeypatch.delitem(peers.PEERS, "pmcxcl")
    assert peers.usable_peers() == {}
    assert "pocl-opencl-icd" in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.parametrize(("keyword", "status"), [("hulst", 0), ("no_such_test", 1)])
def test_a_gpus_first_hour_goes_on_without_pmcx_and_after_a_failure(tmp_path, keyword, status):
    pytest.importorskip("numba_cuda")
    options = f"slab1 --device scalar --seconds 0.02 --functions 1 -k {keyword}".split()
    options += ["--parts", "check", "rates", "functions", "study", "sweep"]
    command = [sys.executable, ROOT / "benchmarks/gpu.py", *options]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == status
    written = (tmp_path / "gpu-results.md").read_text()
    assert ("2 passed" in written) == (status == 0)
    assert "pmcx is left out" in written
    assert written.count("| slab1 |") == 3
    titles = [line[3:] for line in written.splitlines() if line.startswith("## ")]
    assert titles[:2] == ["A short check of physics", "Photons per ms"]
    assert titles[-3:] == ["A study", "Quorums", "Launches"]
