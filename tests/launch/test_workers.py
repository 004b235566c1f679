"""Scripts share a process until one fails."""

import subprocess
from types import SimpleNamespace

import pytest

from mcfmt.jobs.workers import Workers

SCRIPT = """
import os, pathlib
from mcfmt.errors import InputError
if snakemake.params.settings == "bad":
    raise InputError("scan.csv: empty; fill it")
pathlib.Path(snakemake.output.pid).write_text(f"{os.getpid()} {os.environ['OMP_NUM_THREADS']}")
"""


def test_a_worker_serves_the_next_script_and_is_replaced_after_bad_input(tmp_path, capfd):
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
    assert run()[0] != first[0]
    workers.close()
