"""Somewhere for a run's caches, where the home folder is read-only."""

import os
import tempfile
from pathlib import Path

from mcfmt.progress import to_stderr


def _is_writable(folder: Path) -> bool:
    if not folder.is_absolute():  # jobs start in another folder
        return False
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _base(variable: str, below_home: str) -> Path:
    usual = os.path.expanduser(below_home)  # noqa: PTH111 (Path's raises if there is no home)
    return Path(os.environ.get(variable) or usual)


def keep_caches_writable(working_folder: Path) -> None:
    """Call this before Snakemake starts, which fails without a cache.

    Numba and Matplotlib follow the same variable, and a cluster's nodes see the working folder.
    """
    caches = _base("XDG_CACHE_HOME", "~/.cache")
    if not _is_writable(caches / "snakemake"):
        to_stderr(
            f"note: {caches} cannot be written, so each working folder compiles and caches its own "
            "code; to share it, set XDG_CACHE_HOME to a folder that you can write to"
        )
        caches = working_folder.absolute() / ".snakemake/cache"
        os.environ["XDG_CACHE_HOME"] = str(caches)
    if not _is_writable(_base("XDG_CONFIG_HOME", "~/.config") / "matplotlib"):
        # Or every job that draws would list the fonts again, and warn.
        os.environ.setdefault("MPLCONFIGDIR", str(caches / "matplotlib"))
