"""Read and write any of our HDF5 files by what it holds."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcfmt.data.fitted_optics import FittedOptics
from mcfmt.data.greens import Factors, Greens
from mcfmt.data.measurements import ErrorDraws, Measurements
from mcfmt.data.simulation import Seeds, Simulation
from mcfmt.inference.posterior import Posterior
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.io.store import forward, inverse, optics, posterior, runs
from mcfmt.io.store.hdf5 import KINDS, reading
from mcfmt.scene.anatomy import Anatomy

_FORMATS: dict[str, tuple[type, Callable[..., None], Callable[..., Any]]] = {
    "simulation": (Simulation, runs.write_simulation, lambda path: runs.read_simulation(path)[0]),
    "seeds": (Seeds, runs.write_seeds, runs.read_seeds),
    "measurements": (Measurements, inverse.write_measurements, inverse.read_measurements),
    "reconstruction": (Reconstruction, inverse.write_reconstruction, inverse.read_reconstruction),
    "anatomy": (Anatomy, forward.write_anatomy, forward.read_anatomy),
    "greens": (Greens, forward.write_greens, forward.read_greens),
    "jacobian": (Factors, forward.write_factors, forward.read_factors),
    "errors": (ErrorDraws, inverse.write_errors, inverse.read_errors),
    "posterior": (Posterior, posterior.write_posterior, posterior.read_posterior),
    "optics": (FittedOptics, optics.write_optics, optics.read_optics),
    "lcurve": (LCurve, inverse.write_lcurve, inverse.read_lcurve),
}


@dataclass(frozen=True)
class Labelled:
    """A result, with further attributes for its file."""

    result: Any
    attributes: dict[str, Any]


def kind_of(result: Any) -> str | None:
    return next((kind for kind, (cls, *_) in _FORMATS.items() if isinstance(result, cls)), None)


def write(path: str | Path, result: Any, **attributes: Any) -> None:
    if isinstance(result, Labelled):
        result, attributes = result.result, result.attributes | attributes
    _FORMATS[kind_of(result) or ""][1](path, result, **attributes)


def kind_in(path: str | Path, kinds: tuple[str, ...] = KINDS) -> str:
    with reading(path, *kinds) as file:
        return file.attrs["format"].removeprefix("mcfmt/")


def read(path: str | Path, kinds: tuple[str, ...] = KINDS) -> Any:
    return _FORMATS[kind_in(path, kinds)][2](path)
