"""The benchmark finds out which peers can run before it times any."""

import importlib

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
