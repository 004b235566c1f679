"""A scan that cameras took: their bins as detectors, and their frames as values."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcfmt.data.measurements import Channels
from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.camera import read_counts
from mcfmt.io.formats.images import tiff
from mcfmt.scene.optodes import Detector, Optode, names_of
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume
from mcfmt.study.schema.data import Camera, Frames, Scan

_SOURCE = "{source}"


@dataclass(frozen=True)
class Rig:
    """The body that the cameras see, and the names of the sources that light it."""

    data_dir: Path
    body: Volume
    sources: list[str]

    def detectors(self, scan: Scan) -> list[dict[tuple[int, int], Detector]]:
        """For each camera, by the row and column of its bins."""
        found, cameras = [], scan.cameras or []
        for number, camera in enumerate(cameras, 1):
            with concerning(f"cameras[{number - 1}]"):
                prefix = f"v{number}" * (len(cameras) > 1)
                found.append(camera.view().detectors(self.body, self._shape(camera), prefix))
        return found

    def channels(self, scan: Scan, known: Sequence[Optode]) -> Channels:
        pairs, emitted, excited = [], [], []
        for camera, detectors in zip(scan.cameras or (), self.detectors(scan), strict=True):
            if not set(detectors.values()) <= set(known):
                raise InputError(
                    "cameras: their views differ from the measurements'; give the same"
                )
            bins, names = (slice(None), *np.transpose(list(detectors))), [*detectors.values()]
            pairs += list(itertools.product(camera.sources or self.sources, names_of(names)))
            emission = self._rates(camera, camera.emission, scan.saturation)[bins].ravel()
            if frames := camera.excitation:
                excited.append(self._rates(camera, frames, scan.saturation)[bins].ravel())
            if camera.leakage:
                lit = np.isfinite(excited[-1])
                emission[lit] -= camera.leakage * excited[-1][lit]
                emission[~lit] = np.inf
            emitted.append(emission)
        excitation = np.concatenate(excited) if len(excited) == len(emitted) else None
        return Channels(pairs, [""] * len(pairs), np.concatenate(emitted), excitation)

    def _paths(self, camera: Camera, frames: Frames) -> list[Path]:
        names = camera.sources or self.sources if _SOURCE in frames.file else [""]
        return [self.data_dir / frames.file.replace(_SOURCE, name) for name in names]

    def _shape(self, camera: Camera) -> tuple[int, ...]:
        return tiff.frame_shape(self._paths(camera, camera.emission)[0])

    def _rates(self, camera: Camera, frames: Frames, saturation: float | None) -> Floats:
        """Counts per unit of exposure, as [source, row, column]."""
        paths, shape, stacks = self._paths(camera, frames), self._shape(camera), []
        each = len(camera.sources or self.sources) // len(paths)
        for path in paths:
            stacks.append(stack := tiff.read_frames(path))
            if stack.shape != (each, *shape):
                raise InputError(
                    f"{path}: has {len(stack)} frames of {stack.shape[1:]} pixels; give "
                    f"{each} of {shape}, one for each source"
                )
        dark = self.data_dir / frames.dark if frames.dark else None
        counts = read_counts(camera.view(), np.concatenate(stacks), dark, saturation)
        return counts / frames.exposure
