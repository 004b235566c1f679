"""Start-up of a run: find the study, refuse a bad one, and guard its results folder."""

import fcntl
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import yaml

from mcfmt.atomic import PARTIAL_FILES, replacing
from mcfmt.errors import InputError
from mcfmt.progress import to_stderr
from mcfmt.study.load import read_yaml, validate
from mcfmt.study.plan import Located, Plan

# Where the user typed the command. Jobs inherit it, because they start in the working folder.
LAUNCH_FOLDER = "MCFMT_LAUNCH_FOLDER"
PAPER_KINDS = ("accuracy", "two_step")

_held_locks: list[IO[str]] = []


def bundled(name: str) -> Path:
    """`workflow`, `profiles` or `config`: in the wheel, or at the root of a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "bundled" / name
    return installed if installed.exists() else package.parents[1] / name


def readable_by_snakemake(study: Path, folder: Path) -> Path:
    """The study or, since Snakemake reads only UTF-8, a copy of it in the working folder."""
    try:
        study.read_text("utf-8")
    except UnicodeDecodeError:
        content, copy = read_yaml(study), folder / ".snakemake/studies" / study.name
        data_dir = study.absolute().parent / Path(str(content.get("data_dir", "."))).expanduser()
        with replacing(copy) as scratch:
            scratch.write_text(
                yaml.safe_dump(content | {"data_dir": str(data_dir)}, sort_keys=False)
            )
        return copy
    return study


def plan_study(
    config: Mapping[str, Any],
    files: Sequence[str | Path],
    overrides: Mapping[str, Any],
    *,
    changed_folder: bool,
) -> Located[Any]:
    """Plan from Snakemake's merged `config`, its `files`, and the `overrides` of --config."""
    # After --directory, only the shell's PWD remembers where the command was typed.
    typed_in = os.environ.get("PWD", "") if changed_folder else ""
    launch = Path(os.environ.setdefault(LAUNCH_FOLDER, typed_in or str(Path.cwd())))
    paths = [Path(file).absolute() for file in files] or [launch / "config"]
    contents = {path: read_yaml(path) for path in paths if files}
    owners = [path for path, content in contents.items() if "data_dir" in content] or paths[:1]
    base = launch if "data_dir" in overrides else owners[-1].parent
    data_dir = (base / Path(str(config.get("data_dir", "."))).expanduser()).resolve()
    path = _shortened(paths[0], launch)
    study = validate(config, path, data_dir)
    return (Plan if study.kind == "tomography" else Located)(study, path, data_dir)


def companion(name: str, main: Located[Any]) -> Located[Any]:
    """A bundled study that runs beside the main one, with its seed, device and data folder."""
    path = bundled("config") / f"{name}.yaml"
    shared = main.keys("seed", "device", "gpu_model", "paper_counts")
    study = validate(read_yaml(path) | shared, path)
    return Located(study, path, main.data_dir)


def _shortened(path: Path, launch: Path) -> Path:
    return path.relative_to(launch) if path.is_relative_to(launch) else path


def check_device(kind: str) -> None:
    """Refuse `cuda` without a GPU at once, where the jobs would run on this machine."""
    if kind == "cuda":
        from mcfmt.transport.devices import usable_gpus

        usable_gpus(kind)


def claim(folder: str) -> None:
    """Keep other runs out of a results folder until this process ends.

    Snakemake's own lock is a file that outlives `kill -9`. The system drops this one by itself.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    lock = (Path(folder) / ".lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{folder}: another run is writing here; wait, or change name") from None
    except OSError:
        to_stderr(f"warning: {folder} cannot be locked; start one run at a time")
        return
    _held_locks.append(lock)
    for leftover in Path(folder).rglob(PARTIAL_FILES):
        leftover.unlink(missing_ok=True)
