"""Run the installed commands as a user would."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import h5py
import yaml

ROOT = Path(__file__).resolve().parents[1]
MCFMT = [sys.executable, "-m", "mcfmt"]


def mcfmt(*arguments, cwd=None, status=0, env=None):
    """Returns all that the command printed."""
    done = subprocess.run(
        [*MCFMT, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=280,
        check=False,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def small_study(**changes):
    return yaml.safe_load((ROOT / "config/small.yaml").read_text()) | changes


def tiny_study(**changes):
    """The small study with six optodes and few photons, for tests of wiring."""
    study = small_study(name="tiny", photons=2000)
    study["sources"][0]["grid"]["count"] = study["detectors"][0]["grid"]["count"] = [1, 3, 1]
    return study | changes


def write_study(path, study):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(study, sort_keys=False))
    return path


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def dataset(path, name):
    with h5py.File(path) as file:
        return file[name][()]
