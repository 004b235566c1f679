"""Scripts share a process until one fails, or it stays idle."""

import subprocess
from types import SimpleNamespace

import psutil
import pytest

from mcfmt.jobs import workers as pool
from mcfmt.jobs.workers import Workers

SCRIPT = """
import os, pathlib
from mcfmt.errors import InputError
if snakemake.params.settings == "bad":
    raise InputError("scan.csv: empty; fill it")
pathlib.Path(snakemake.output.pid).write_text(f"{os.getpid()} {os.environ['OMP_NUM_THREADS']}")
"""


def test_a_worker_serves_the_next_script_until_it_fails_or_idles(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 600)
    (script := tmp_path / "script.py").write_text(SCRIPT)
    workers, written = Workers(), tmp_path / "pid"

    def run(settings="good"):
        names = dict.fromkeys(("input", "wildcards", "resources"), {})  # noqa: RUF024
        names |= {"output": {"pid": str(written)}, "log": ["log"], "rule": "a", "threads": 3}
        workers.run(script, names | {"params": SimpleNamespace(settings=settings)})
        return written.read_text().split()

    first = run()
    assert run() == first
    assert first[1] == "3"
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        run("bad")
    assert capfd.readouterr().err == "error: scan.csv: empty; fill it\n"
    second = psutil.Process(int(run()[0]))
    assert second.pid != int(first[0])
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0)
    assert int(run()[0]) == second.pid
    second.wait(30)
    assert int(run()[0]) != second.pid
    workers.close()
