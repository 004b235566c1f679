"""One run at a time owns a study's results, and only its own jobs may write there."""

import fcntl
import json
import os
import uuid
from pathlib import Path
from typing import IO

from mcfmt.atomic import PARTIAL_FILES, replacing
from mcfmt.errors import InputError
from mcfmt.progress import to_stderr

# Jobs inherit it, on a cluster too: the name of their run, for each folder that it has claimed.
_CLAIMS = "MCFMT_CLAIMS"

_held_locks: list[IO[str]] = []


def _claims() -> dict[str, str]:
    return json.loads(os.environ.get(_CLAIMS, "{}"))


def claim(folder: str) -> None:
    """Keep other runs out of a results folder until this process ends.

    Snakemake's own lock is a file that outlives `kill -9`. The system drops this one by itself.
    """
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        lock = Path(folder, ".lock").open("w")  # noqa: SIM115 (held until the process ends)
    except OSError as error:
        raise InputError(
            f"{folder}: {error.strerror}; run in a folder that you can write"
        ) from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{folder}: another run is writing here; wait, or change name") from None
    except OSError:
        to_stderr(f"warning: {folder} cannot be locked; start one run at a time")
    _held_locks.append(lock)
    for leftover in Path(folder).rglob(PARTIAL_FILES):
        leftover.unlink(missing_ok=True)
    with replacing(Path(folder, ".run")) as scratch:
        scratch.write_text(name := uuid.uuid4().hex)
    os.environ[_CLAIMS] = json.dumps(_claims() | {folder: name})


def is_superseded(folder: str) -> bool:
    """Whether this job has outlived its run, and another has taken the folder since."""
    if (name := _claims().get(folder)) is None:
        return False
    try:
        return Path(folder, ".run").read_text() != name
    except FileNotFoundError:
        return True
