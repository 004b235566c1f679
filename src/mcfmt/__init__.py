"""Fluorescence molecular tomography by Monte Carlo.

The names in `__all__` are the public API and stay compatible. Every submodule is internal.
Lengths are in mm, coefficients in 1/mm and times in ns; arrays are indexed [x, y, z].
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcfmt.data.greens import Greens
from mcfmt.data.measurements import Measurements
from mcfmt.data.noise import Noise
from mcfmt.data.signature import Signature
from mcfmt.data.uncertain import Uncertain
from mcfmt.errors import InputError
from mcfmt.scene.cameras.camera import Camera
from mcfmt.scene.cameras.turntable import Turntable
from mcfmt.scene.dye import Dye
from mcfmt.scene.grid import Grid
from mcfmt.scene.medium import Medium
from mcfmt.scene.optodes import Detector, Disk, Fibre, Gaussian, Isotropic, Pattern, Pencil
from mcfmt.scene.region import region
from mcfmt.scene.sensors import Gates, Sensor
from mcfmt.scene.shapes import Box, Cylinder, Sphere
from mcfmt.scene.volume import Volume

if TYPE_CHECKING:
    from mcfmt.analysis.predict import Frames, predict
    from mcfmt.data.frames import RawFrame
    from mcfmt.data.recordings import Recording, pool_frames
    from mcfmt.data.simulation import Seeds, Simulation
    from mcfmt.fem.solve import diffusion
    from mcfmt.inference.amounts import quantify
    from mcfmt.inference.posterior import Draws, Posterior
    from mcfmt.inference.screening import screen
    from mcfmt.inference.summary import Amount, Amounts
    from mcfmt.inference.unmixing import unmix
    from mcfmt.inverse.reconstruct import Reconstruction, reconstruct
    from mcfmt.inverse.regions import fit_regions
    from mcfmt.io.formats.camera import read_frames
    from mcfmt.io.formats.lab import read_measurements, read_timed
    from mcfmt.io.formats.living_image import LivingImage, Mouse, read_living_image
    from mcfmt.io.formats.living_image_click import Click
    from mcfmt.io.store.public import load, save
    from mcfmt.launch.session import run
    from mcfmt.operators.jacobian import Jacobian
    from mcfmt.report.dye_image import DyeImage
    from mcfmt.report.results import Results
    from mcfmt.study.readers import read_anatomy, read_mask, read_optodes
    from mcfmt.study.segmentations import Segmentation, read_ct, read_outline, read_skin
    from mcfmt.transport.replay import find_seeds, replay
    from mcfmt.transport.simulate import monte_carlo, simulate

__version__ = "0.2.0"

__all__ = [
    "Amount",
    "Amounts",
    "Box",
    "Camera",
    "Click",
    "Cylinder",
    "Detector",
    "Disk",
    "Draws",
    "Dye",
    "DyeImage",
    "Fibre",
    "Frames",
    "Gates",
    "Gaussian",
    "Greens",
    "Grid",
    "InputError",
    "Isotropic",
    "Jacobian",
    "LivingImage",
    "Measurements",
    "Medium",
    "Mouse",
    "Noise",
    "Pattern",
    "Pencil",
    "Posterior",
    "RawFrame",
    "Reconstruction",
    "Recording",
    "Results",
    "Seeds",
    "Segmentation",
    "Sensor",
    "Signature",
    "Simulation",
    "Sphere",
    "Turntable",
    "Uncertain",
    "Volume",
    "diffusion",
    "find_seeds",
    "fit_regions",
    "load",
    "monte_carlo",
    "pool_frames",
    "predict",
    "quantify",
    "read_anatomy",
    "read_ct",
    "read_frames",
    "read_living_image",
    "read_mask",
    "read_measurements",
    "read_optodes",
    "read_outline",
    "read_skin",
    "read_timed",
    "reconstruct",
    "region",
    "replay",
    "run",
    "save",
    "screen",
    "simulate",
    "unmix",
]

# Numba and SciPy take a second to import, which a command that needs neither should not pay.
_LAZY = {
    "Amount": "inference.summary",
    "Amounts": "inference.summary",
    "Draws": "inference.posterior",
    "DyeImage": "report.dye_image",
    "Frames": "analysis.predict",
    "Jacobian": "operators.jacobian",
    "Posterior": "inference.posterior",
    "RawFrame": "data.frames",
    "Recording": "data.recordings",
    "pool_frames": "data.recordings",
    "read_frames": "io.formats.camera",
    "Reconstruction": "inverse.reconstruct",
    "Results": "report.results",
    "Seeds": "data.simulation",
    "Simulation": "data.simulation",
    "diffusion": "fem.solve",
    "find_seeds": "transport.replay",
    "fit_regions": "inverse.regions",
    "read_measurements": "io.formats.lab",
    "Click": "io.formats.living_image_click",
    "LivingImage": "io.formats.living_image",
    "Mouse": "io.formats.living_image",
    "read_living_image": "io.formats.living_image",
    "read_timed": "io.formats.lab",
    "read_anatomy": "study.readers",
    "read_ct": "study.segmentations",
    "read_skin": "study.segmentations",
    "read_outline": "study.segmentations",
    "Segmentation": "study.segmentations",
    "read_mask": "study.readers",
    "read_optodes": "study.readers",
    "run": "launch.session",
    "load": "io.store.public",
    "replay": "transport.replay",
    "save": "io.store.public",
    "monte_carlo": "transport.simulate",
    "predict": "analysis.predict",
    "quantify": "inference.amounts",
    "screen": "inference.screening",
    "reconstruct": "inverse.reconstruct",
    "simulate": "transport.simulate",
    "unmix": "inference.unmixing",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mcfmt' has no attribute {name!r}")
    return getattr(import_module(f"mcfmt.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
