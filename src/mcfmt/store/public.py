"""Save and load the library's results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.measurements import Measurements
from mcfmt.store import inverse, runs
from mcfmt.store.hdf5 import reading
from mcfmt.transport.results import Seeds, Simulation

Storable = Simulation | Seeds | Measurements | Reconstruction

_FORMATS: dict[str, tuple[type, Callable[..., None], Callable[..., Any]]] = {
    "simulation": (Simulation, runs.write_simulation, lambda path: runs.read_simulation(path)[0]),
    "seeds": (Seeds, runs.write_seeds, runs.read_seeds),
    "measurements": (Measurements, inverse.write_measurements, inverse.read_measurements),
    "reconstruction": (Reconstruction, inverse.write_reconstruction, inverse.read_reconstruction),
}


def save(path: str | Path, result: Storable) -> None:
    """Write a Simulation, Seeds, Measurements or Reconstruction to HDF5, whole or not at all."""
    for kind, write, _ in _FORMATS.values():
        if isinstance(result, kind):
            return write(path, result)
    raise InputError(f"cannot save a {type(result).__name__}; give one of {', '.join(_FORMATS)}")


def load(path: str | Path) -> Any:
    """Read what `save`, a command or the workflow wrote, as the class that `save` takes."""
    with reading(path, *_FORMATS) as file:
        kind = file.attrs["format"].removeprefix("mcfmt/")
    return _FORMATS[kind][2](path)
