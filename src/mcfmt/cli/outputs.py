"""Find out before the work that its result can be written."""

import os
from pathlib import Path

from mcfmt.errors import InputError

HDF5, PICTURES = (".h5", ".hdf5"), (".png", ".pdf", ".svg")


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out: {folder}: {error.strerror}; choose another place") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"--out: {folder} is not writable; choose another place")


def is_hdf5(path: Path) -> bool:
    return path.suffix.lower() in HDF5


def prepare_file(path: Path, endings: tuple[str, ...]) -> None:
    if path.is_dir() or not path.name.lower().endswith(endings):
        raise InputError(
            f"--out: {path} is not a kind of file to write; end it in {', '.join(endings)}"
        )
    prepare_folder(path.parent)
